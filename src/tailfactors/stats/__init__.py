"""Numerical building blocks on plain arrays."""
