"""One run of the user's program on one case."""
