"""The factor model and the ways to fit it."""
