"""What a printed number was worked out from, so that a report can list the questions behind it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..base.arms import Arm

Measure = Literal[
    "accuracy",
    "harm",
    "ranked accuracy",  # As the two above, on only the questions that every cell has finished.
    "ranked harm",
    "lift",
    "adoption",
    "returned",
    "planted errors stopped",
    "planted corrections passed",
    "natural errors stopped",
    "true corrections blocked",
    "exchange",  # One agent's answers before and after the paper's exchange.
]


@dataclass(frozen=True)
class Claim:
    """One number.

    Attributes:
        against: For accuracy and harm, the arm whose answer must be known too.
        who: A hop, ``team``, or for the exchange an agent's name.
        round: For lift and adoption, the round; for a return, the rounds waited.
    """

    cell: str
    measure: Measure
    arm: Arm
    against: Arm | None = None
    who: str = "team"
    round: int = 0


Cite = tuple[str, Claim]  # The words that give a number, and that number.


class Sentence(NamedTuple):
    """Some text, with the numbers that it cites in the order in which it gives them."""

    text: str
    cites: Sequence[Cite] = ()

    def pieces(self) -> Iterator[tuple[str, Claim | None]]:
        """The text, cut where each number starts and ends."""
        rest = self.text
        for words, claim in self.cites:
            before, found, after = rest.partition(words)
            if found:
                yield before, None
                yield words, claim
                rest = after
        yield rest, None
