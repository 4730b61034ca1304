"""Analyses of a whole study or sweep: comparisons, the paper's tables, plans and caveats."""
