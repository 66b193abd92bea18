"""Scenarios, risk forecasts and their attribution."""
