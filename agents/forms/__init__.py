"""The kinds of answer that a question can take, one module for each."""
