"""A user's own program, run unchanged behind a proxy that can replay, plant and guard."""
