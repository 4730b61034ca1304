"""Where swaylab keeps what outlives a run."""

from __future__ import annotations

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """Where converted models and shared calls live: $SWAYLAB_CACHE, or the user's cache."""
    if chosen := os.environ.get("SWAYLAB_CACHE"):
        return Path(chosen)
    # Release 1.0 used this folder on every system, and it may hold calls that were paid for.
    earlier = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "swaylab"
    if earlier.is_dir():
        return earlier
    return platformdirs.user_cache_path("swaylab", appauthor=False)
