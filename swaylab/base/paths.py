"""Paths as Python programs give them."""

from __future__ import annotations

import os
from pathlib import Path

from .errors import InputError


def as_path(given: object, what: str) -> Path:
    """A path, or an error that says `what` it was meant to be."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{what} must be a path, not {type(given).__name__}.")
    return Path(given)
