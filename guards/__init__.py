"""Runtime checks on messages. This imports neither Mesa, pandas nor SciPy."""

from .check import Check, Objection
from .guard import Guard

__all__ = ["Check", "Guard", "Objection"]
