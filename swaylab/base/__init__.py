"""What every other package needs: errors, settings, hashing, and reading files and sheets."""
