"""What each paper claims and prints, and how a study bears it out."""
