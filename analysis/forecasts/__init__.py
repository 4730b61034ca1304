"""Forecasts: laws fitted on a pilot, and played out on teams that were not run."""
