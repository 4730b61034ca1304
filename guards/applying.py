"""Applying one guard to one message, with no I/O: whoever drives this answers what it asks."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

import numpy as np

from ..base.errors import SetupError
from .built_in import GUARDS, BuiltIn
from .check import ACTIONS, Action, Ask, Check, Objection
from .guard import Guard

Numbers = tuple[float, ...]


class Verdict(NamedTuple):
    """What a guard made of a message."""

    score: float
    action: Action
    objection: str


def apply(
    guard: Guard, function: Callable[[Check], Any], check: Check
) -> Generator[list[Ask], list[Numbers], Verdict | None]:
    """A guard's verdict, or None if something that it asked went unanswered.

    It yields the guard's questions, and is sent the numbers for each: none for one that failed.

    Raises:
        SetupError: The guard's function raised, or returned or yielded something else.
    """
    result = _protected(guard, function, check)
    steps, answer = result, None
    while isinstance(steps, Generator):
        try:
            result = _protected(guard, steps.send, answer)
        except StopIteration as done:
            result = done.value
            break
        asks = list(result) if isinstance(result, list | tuple) else [result]
        if not all(isinstance(ask, Ask) for ask in asks):
            raise SetupError(f"The guard {guard.label} must yield check.verify() or the like.")
        found = yield asks
        if not all(found):
            return None
        answer = found[0] if isinstance(result, Ask) else found
    return _verdict(guard, result)


def _verdict(guard: Guard, result: Any) -> Verdict:
    objection = GUARDS[guard.stages[-1]].objection if guard.built_in else BuiltIn.objection
    if isinstance(result, Objection):
        objection, result = str(result.text), result.score
    if isinstance(result, bool | np.bool_):
        return Verdict(float(result), guard.action if result else "pass", objection)
    if isinstance(result, int | float | np.number) and math.isfinite(result):
        return Verdict(float(result), guard.action if result > guard.limit else "pass", objection)
    if isinstance(result, str) and result in ACTIONS:
        return Verdict(float(result != "pass"), result, objection)
    raise SetupError(
        f"The guard {guard.label} returned {result!r:.60}. Return a score, True or False, or "
        f"one of: {', '.join(ACTIONS)}."
    )


def _protected(guard: Guard, function: Any, argument: object) -> Any:
    try:
        return function(argument)
    except StopIteration:
        raise
    except (Exception, SystemExit) as error:  # The user's function may raise anything.
        raise SetupError(
            f"The guard {guard.label} raised {type(error).__name__}: {error}"
        ) from error
