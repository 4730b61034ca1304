"""Measures of a pipeline's trials. A pipeline has outcomes, and no stances."""
