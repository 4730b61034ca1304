"""A study's keys, their overrides, and laying it out as cells that are ready to run."""
