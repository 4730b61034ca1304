"""Tidy tables, the same as arrays, intervals, and importing logs."""
