"""OpenAI's wire formats: reading and editing requests and replies, with no I/O."""
