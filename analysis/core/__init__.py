"""Tidy tables, the same as arrays, and intervals."""
