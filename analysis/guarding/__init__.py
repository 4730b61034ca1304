"""What guards and their signals are worth."""
