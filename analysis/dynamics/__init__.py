"""How agents update: fitted and probed weights, which law holds, and influence."""
