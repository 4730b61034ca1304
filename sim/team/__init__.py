"""The Mesa model, its agents, and the work of one round."""
