"""The guards that come with swaylab. They take the same route as users' own."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Sequence
from typing import Any

from ..agents.records import LETTERS
from ..topologies import correction_scores
from .check import Check

# Yields what it asks of a model, receives the numbers, and returns a score.
Signal = Generator[Any, Any, float]


def _distance(one: Sequence[float], other: Sequence[float]) -> float:
    """d = 1 - sim, where sim is the cosine, with negative values counted as 0."""
    norms = math.hypot(*one) * math.hypot(*other)
    cosine = sum(a * b for a, b in zip(one, other, strict=True)) / norms if norms else 0.0
    return round(1 - min(max(cosine, 0.0), 1.0), 12)


def distance(check: Check) -> Signal:
    """How far the message's reasoning is from the receiver's own."""
    theirs, ours = yield [check.embed(check.text), check.embed(check.own_text)]
    return _distance(theirs, ours)


def support(check: Check) -> Signal:
    """How far the message's answer falls below the best option, by S(o)."""
    if check.answer is None:
        return 0.0
    supports = yield [check.support(own=True), check.support()]
    scores = correction_scores(supports, check.weights)
    return float(scores.max() - scores[LETTERS.index(check.answer)])


def verifier(check: Check, blind: bool = False) -> Signal:
    """The checker's probability that the message's answer is wrong."""
    if check.answer is None:
        return 0.0
    probabilities = yield check.verify(blind)
    right = LETTERS.index(check.answer) if check.question.options else 0
    return float(1 - probabilities[right])


# Each guard's function, and the score above which it acts by default.
GUARDS: dict[str, tuple[Callable[[Check], Any], float]] = {
    "distance": (distance, 0.25),
    "support": (support, 0.0),
    "verifier": (verifier, 0.5),
    "blind-verifier": (lambda check: verifier(check, blind=True), 0.5),
    "random": (lambda check: 1 - check.chance, 0.5),
    "block-all": (lambda check: True, 0.0),
}
