"""Wrappers for scikit-learn and skfolio."""
