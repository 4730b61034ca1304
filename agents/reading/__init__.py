"""The rules by which a reply is read: what it announces, in whose voice, and how surely."""
