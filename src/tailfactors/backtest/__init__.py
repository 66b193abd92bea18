"""Out-of-sample runs and their tests."""
