"""The shapes in which files hold questions, each made into the same `Entry`."""
