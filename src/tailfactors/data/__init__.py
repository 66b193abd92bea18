"""Readers, the data audit and safe output."""
