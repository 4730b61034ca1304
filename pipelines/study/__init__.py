"""A study with a pipeline, checked and laid out."""
