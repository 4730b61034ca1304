"""Where swaylab keeps what outlives a run."""

from __future__ import annotations

import os
from pathlib import Path


def cache_folder() -> Path:
    """Where converted models live: $SWAYLAB_CACHE, or swaylab/ in the user's cache."""
    if chosen := os.environ.get("SWAYLAB_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "swaylab"
