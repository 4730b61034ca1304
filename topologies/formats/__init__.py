"""The notations in which people write a graph, one module for each family."""
