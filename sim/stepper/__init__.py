"""The Mesa model and its agents."""
