"""A run's folder: choosing it, filling it and reading it back."""
