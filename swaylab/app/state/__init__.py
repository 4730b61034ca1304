"""What the app knows and does. Nothing here draws, so it can all be driven without a browser."""
