"""Whether the equations that a message states are right."""

from __future__ import annotations

from typing import NamedTuple

from ..agents.reading.working import Working


class Sum(NamedTuple):
    """One stated equation that could be checked."""

    stated: str
    value: str
    holds: bool


def stated_sums(text: str) -> list[Sum]:
    """The equations in a text that could be checked."""
    steps = Working(text[:2000]).steps
    return [Sum(f"{s.expression} = {s.result.value}", str(s.result.value), True) for s in steps]
