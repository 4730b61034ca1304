"""How agents update: laws, fitted weights, influence and forecasts."""
