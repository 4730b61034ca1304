"""Reading questions from files and folders, and the bundled set."""
