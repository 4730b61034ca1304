"""What an injection did: spread, accuracy, and the path of each error."""
