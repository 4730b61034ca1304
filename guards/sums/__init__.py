"""Reading the equations of a message, for the guard ``arithmetic``."""
