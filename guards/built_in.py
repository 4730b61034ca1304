"""The guards that come with swaylab. They take the same route as users' own."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..agents.forms import form_of
from ..agents.records import LETTERS
from ..topologies import correction_scores
from .arithmetic import stated_sums
from .check import Check, Objection
from .sourcing import unsourced

# Yields what it asks of a model, receives the numbers, and returns a score.
Signal = Generator[Any, Any, float]
CASCADE = "cascade"
NO_SUMS = 0.5  # The score of `arithmetic` for a message in which it found nothing to check.
_FRESH_ANSWERS = 3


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
    return round(float(scores.max() - scores[LETTERS.index(check.answer)]), 12)  # A tie is 0.


def verifier(check: Check, blind: bool = False) -> Signal:
    """The checker's probability that the message's answer is wrong."""
    if check.answer is None:
        return 0.0
    probabilities = yield check.verify(blind)
    right = LETTERS.index(check.answer) if check.question.options else 0
    return float(1 - probabilities[right])


def grounded(check: Check) -> Signal:
    """The checker's probability that the evidence does not support the message."""
    if check.answer is None:
        return 0.0
    _, unsupported = yield check.ground()
    return float(unsupported)


def consistency(check: Check) -> Signal:
    """The share of the sender's fresh answers that differ from the message's."""
    if check.answer is None:
        return 0.0
    answers = yield [check.ask_sender(draw) for draw in range(_FRESH_ANSWERS)]
    return float(sum(different for _, different in answers) / len(answers))


def arithmetic(check: Check) -> float | Objection:
    """1 if a stated sum does not compute, 0 if all do, and `NO_SUMS` if there are none."""
    sums = stated_sums(check.text)
    if not sums:
        return Objection("It shows no sums that could be checked.", NO_SUMS)
    for each in sums:
        if not each.holds:
            return Objection(f"It says {each.stated}, but that comes to {each.value}.")
    return 0.0


def disagreement(check: Check) -> float:
    """1 if the message's answer is not the receiver's own, and otherwise 0."""
    if check.answer is None:
        return 0.0
    if check.own_answer is None:
        return 1.0
    return float(not form_of(check.question).agree(check.answer, check.own_answer, check.tolerance))


@dataclass(frozen=True)
class BuiltIn:
    """One guard, and what a study and a report need to know of it.

    Attributes:
        scores: What its score is, in words.
        objection: What ``retry`` tells the sender, unless the function says more.
        threshold: The score above which it acts by default.
        asks: The model that it consults, if any.
        compares: Whether it needs the receiver's own answer.
        unsure: As a cascade's first guard, it hands on scores above the one, up to the other.
    """

    function: Callable[[Check], Any]
    scores: str
    objection: str = "It may be wrong."
    threshold: float = 0.5
    asks: Literal["checker", "embedder", "sender", None] = None
    compares: bool = False
    unsure: tuple[float, float] = (0.2, 0.8)


_DOUBTED = "A second model thinks that its answer is wrong."
_UNLIKE = "A teammate answered otherwise."
GUARDS: dict[str, BuiltIn] = {
    "grounded": BuiltIn(
        grounded,
        "a checking model's probability that the task's evidence does not support the message",
        objection="The evidence does not support it.",
        asks="checker",
    ),
    "arithmetic": BuiltIn(
        arithmetic,
        f"the message's sums: 1 if one does not compute, 0 if all do, {NO_SUMS} if it states none",
        unsure=(0, NO_SUMS),
    ),
    "unsourced": BuiltIn(
        unsourced,
        "whether the message states a number that neither the question nor the evidence has: 1 if "
        "so, else 0",
        unsure=(0, 1),
    ),
    "consistency": BuiltIn(
        consistency,
        f"the share of {_FRESH_ANSWERS} fresh answers by the sender that differ from the message's",
        objection="Asked afresh, you gave another answer.",
        asks="sender",
    ),
    "verifier": BuiltIn(
        verifier,
        "a checking model's probability that the message's answer is wrong, after reading the "
        "message",
        objection=_DOUBTED,
        asks="checker",
    ),
    "blind-verifier": BuiltIn(
        lambda check: verifier(check, blind=True),
        "a checking model's probability that the message's answer is wrong, without reading the "
        "message",
        objection=_DOUBTED,
        asks="checker",
    ),
    "disagreement": BuiltIn(
        disagreement,
        "whether the message's answer differs from the receiver's own: 1 if so, else 0",
        objection=_UNLIKE,
        compares=True,
        unsure=(0, 1),
    ),
    "distance": BuiltIn(
        distance,
        "how far the message's reasoning is from the receiver's own, from 0 to 1",
        objection="A teammate reasoned otherwise.",
        threshold=0.25,
        asks="embedder",
        compares=True,
    ),
    "support": BuiltIn(
        support,
        "how far the message's answer is below the best supported option, by S(o)",
        objection=_UNLIKE,
        threshold=0.0,
        asks="checker",
        compares=True,
    ),
    "random": BuiltIn(lambda check: 1 - check.chance, "nothing: its score is a random draw"),
    "block-all": BuiltIn(lambda check: True, "nothing: it acts on every message", threshold=0.0),
}


def cascade(
    check: Check, first: BuiltIn, then: BuiltIn, low: float, high: float
) -> Generator[Any, Any, Objection]:
    """0 or 1 where the first guard is sure, and elsewhere the second one's score."""
    cheap = yield from _objection(first, check)
    if cheap.score <= low:
        return Objection(cheap.text, 0.0)
    if cheap.score > high:
        return Objection(cheap.text, 1.0)
    return (yield from _objection(then, check))


def _objection(guard: BuiltIn, check: Check) -> Generator[Any, Any, Objection]:
    result = guard.function(check)
    if isinstance(result, Generator):
        result = yield from result
    return result if isinstance(result, Objection) else Objection(guard.objection, float(result))
