"""What trials and the live guard share: listening, naming agents, guarding, passing on."""
