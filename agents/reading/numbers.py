"""Finding the number that a reply gives as its answer. When in doubt, there is none."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import NamedTuple

from .thinking import blank_thinking

_NUMBER = r"\$?(-?\d[\d,]{0,30}(?:\.\d+)?)(%?)"


class FoundNumber(NamedTuple):
    """A reply's number."""

    value: float
    percent: bool
    first: bool


def read_number(reply: str) -> float | None:
    """Find the number that a reply gives as its answer."""
    found = find_number(blank_thinking(reply))
    return found.value if found else None


def find_number(text: str) -> FoundNumber | None:
    """Like `read_number`, for a reply whose thinking has been blanked."""
    said = list(re.finditer(rf"(?:answer is|answer:|####|\A)\s*{_NUMBER}", text, re.I))
    if not said:
        return None
    last = said[-1]
    first = not re.search(r"[.\n]", text[: last.start()].strip())
    return FoundNumber(float(last[1].replace(",", "")), bool(last[2]), first)


def parse_number(cell: str) -> float | None:
    """The number that a whole text is."""
    found = re.fullmatch(_NUMBER, cell.strip())
    return float(found[1].replace(",", "")) if found else None


def number_text(value: float) -> str:
    """A number as canonical text."""
    return f"{Decimal(f'{value + 0.0:.12g}'):f}"
