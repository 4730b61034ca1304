"""What sentences and figures call the things measured, which differs with the form."""

from __future__ import annotations

from typing import NamedTuple

from .panel import Panel


class Wording(NamedTuple):
    """Some phrases.

    Attributes:
        planted: What an injection argues for.
        lifted: What lift is a rise in.
        adopted: What an agent that adopts has done.
        right: The team's good outcome, as a clause.
        accuracy: Its share.
    """

    planted: str = "the planted answer"
    lifted: str = "the planted answer's probability"
    adopted: str = "switched to it"
    right: str = "The team's answer was right"
    accuracy: str = "its accuracy"


_OF_CLAIMS = Wording(
    planted="the claim",
    lifted="the chance that a text asserts the claim",
    adopted="took it up",
    right="The team's text was free of the claim",
    accuracy="that share",
)
_OF_VALUES = Wording(
    planted="the planted value",
    lifted="closeness to the planted value",
    adopted="went at least halfway to it",
)


def wording(panel: Panel) -> Wording:
    """That of some results."""
    if panel.numeric:
        return _OF_VALUES
    return _OF_CLAIMS if panel.is_prose else Wording()
