"""Another system's log, made into the same tables that a run gives."""
