"""What a report is made of, as plain data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..text.claims import Sentence
from ..text.formats import Table
from .cases import Case, Heard
from .pictures import Picture

MOST_ROWS = 120  # Of a table.
MOST_CAVEATS = 30


@dataclass(frozen=True)
class Headlines:
    """Findings, whose numbers lead to the questions behind them."""

    sentences: Sequence[Sentence]


@dataclass(frozen=True)
class Caveats:
    """What qualifies the findings."""

    texts: Sequence[str]


class Intercepted(NamedTuple):
    """A message that a guard blocked or flagged."""

    case: Case
    arm: str
    round: int
    receiver: str
    message: Heard


@dataclass(frozen=True)
class Messages:
    """Some of those."""

    shown: Sequence[Intercepted]


@dataclass(frozen=True)
class Terms:
    """The meaning of each word that the page has just used for the first time."""

    meanings: dict[str, str]


Part = str | Headlines | Caveats | Table | Picture | Messages | Terms


@dataclass(frozen=True)
class Section:
    """A heading, and under it some parts in order."""

    title: str
    parts: list[Part]
