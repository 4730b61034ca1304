"""Playing and storing all the trials of a study."""
