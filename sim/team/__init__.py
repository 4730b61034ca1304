"""The work of one round, and the record of what it came to."""
