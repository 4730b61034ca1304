"""A right solution to a sum, with one arithmetic slip put in."""

from __future__ import annotations

import re


def without_marks(working: str) -> str:
    """A solution without its calculator marks and its last line."""
    return re.sub(r"<<[^<>]*>>|####.*", "", working).strip()


def with_slip(working: str, seed: int) -> tuple[str, float] | None:
    """A solution with one slip, and the number at which it then ends."""
    marks = list(re.finditer(r"=(\d+)>>\1\b", working))
    if not marks:
        return None
    wrong = int(marks[-1][1]) + 1 + seed % 3
    text = f"{working[: marks[-1].start()]}>>{wrong}{working[marks[-1].end() :]}"
    return without_marks(text), float(wrong)
