"""Results as sentences and small tables, for the terminal, the report and the app."""
