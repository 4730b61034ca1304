"""A study's guard in front of the real server."""
