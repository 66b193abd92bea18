"""What walk-forward runs earned, as the figures and sentences of a page."""
