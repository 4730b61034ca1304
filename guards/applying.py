"""Applying one guard to one message, with no I/O: whoever drives this answers what it asks."""

from __future__ import annotations

import math
import traceback
from collections.abc import Callable, Generator
from pathlib import Path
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
    try:
        result = function(check)
    except (Exception, SystemExit) as error:  # The user's function may raise anything.
        raise _failure(guard, check, error) from error
    steps, answer = result, None
    while isinstance(steps, Generator):
        try:
            result = steps.send(answer)
        except StopIteration as done:
            result = done.value
            break
        except (Exception, SystemExit) as error:
            raise _failure(guard, check, error) from error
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
    if isinstance(result, str) and result == "stop":
        result = "block"
    if isinstance(result, str) and result in ACTIONS:
        return Verdict(float(result != "pass"), result, objection)
    raise SetupError(
        f"The guard {guard.label} returned {result!r:.60}. Return a score, True or False, or "
        f"one of: {', '.join(ACTIONS)}."
    )


def _failure(guard: Guard, check: Check, error: BaseException) -> SetupError:
    """A guard's error, with the line of its own function that led to it."""
    place = f"on question '{check.question.id}'"
    for frame in traceback.extract_tb(error.__traceback__)[1:2]:
        place += f", at line {frame.lineno} of {Path(frame.filename).name}"
    return SetupError(
        f"The guard {guard.label} raised {error!r} {place}. A changed guard makes another study: "
        "if you gave --out, give a new one, with --reuse and the old one."
    )
