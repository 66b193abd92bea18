"""Closed-form and constrained portfolios."""
