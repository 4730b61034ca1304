"""Runtime checks on messages. This imports neither Mesa, pandas nor SciPy."""

from .check import Check
from .guard import Guard

__all__ = ["Check", "Guard"]
