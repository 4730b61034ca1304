"""A first look at a program: its agents, whether it replays, and a study for it."""
