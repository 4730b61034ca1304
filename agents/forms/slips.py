"""A right solution to a sum, with one arithmetic slip put in and carried through.

Nothing marks which later numbers are an earlier step's result, so they are followed by value. A
step is changed only where that leaves no doubt.
"""

from __future__ import annotations

import random
import re
from collections.abc import Iterator
from fractions import Fraction

from ..reading.numerals import IN_WORDS, from_words
from ..reading.working import Figure, Step, Working, evaluate

_LONGEST = 5000  # Characters. Each slip that is tried goes through the whole solution.
_LARGEST_SHARE = Fraction(1, 4)  # Of a result, by which a slip may miss it and not be glaring.


class _Unsure(Exception):
    """A slip cannot be carried through with certainty."""


def without_marks(working: str) -> str:
    """A solution without its calculator marks and its last line."""
    return re.sub(r"<<[^<>]*>>|####.*", "", working).strip()


def with_slip(working: str, seed: int) -> tuple[str, float] | None:
    """A solution with one slip, and the number at which it then ends; None if none is safe."""
    if len(working) > _LONGEST:
        return None
    solution = Working(working)
    if not solution.ends_at_its_last_step():
        return None
    draw = random.Random(seed)
    *earlier, last = solution.steps
    # A slip in the last step has nothing to spread to, so it is the last resort.
    for step in [*draw.sample(earlier, len(earlier)), last]:
        misses = sorted(set(_misses(step.result.value)))
        for wrong in draw.sample(misses, len(misses)):
            try:
                changes = _carried(solution, step, wrong)
            except _Unsure:
                continue
            return _rewritten(solution.text, changes), float(changes[last.result])
    return None


def _misses(right: Fraction) -> Iterator[Fraction]:
    """What a careless hand makes of a result: one digit out, or the last two exchanged."""
    digits = str(int(right))
    zeros = len(digits) - len(digits.rstrip("0")) if right >= 1 else 0
    place = 10 ** min(zeros, max(len(digits) - 2, 0))  # A round number stays round.
    misses = [right + sign * size * place for sign in (1, -1) for size in (1, 2, 10)]
    if right.denominator == 1 and not zeros:
        misses.append(Fraction(digits[:-2] + digits[-2:][::-1]))
    return (miss for miss in misses if 0 < abs(miss - right) <= max(1, right * _LARGEST_SHARE))


def _carried(solution: Working, slipped: Step, wrong: Fraction) -> dict[Figure, Fraction]:
    """The new value of each figure that a slip changes."""
    changes: dict[Figure, Fraction] = {}
    results: dict[Fraction, Fraction] = {}
    for step in solution.steps[solution.steps.index(slipped) :]:
        if step is not slipped and not results.keys() & set(step.operands):
            continue
        old = step.result.value
        new = wrong if step is slipped else evaluate(step.expression, results)
        if new is None or not _could_stand_for(new, old) or not solution.is_plain(step):
            raise _Unsure
        results[old] = new
        changes |= dict.fromkeys(_mentions(solution, step), new)
    if solution.steps[-1].result not in changes:
        raise _Unsure
    return changes


def _could_stand_for(new: Fraction, old: Fraction) -> bool:
    """Whether the words around a number still fit: no half people, and no "1 eggs"."""
    if new == old or min(new, old) <= 0 or 1 in (new, old):
        return False
    return (new if old.denominator == 1 else 100 * new).denominator == 1


def _mentions(solution: Working, step: Step) -> list[Figure]:
    """Every figure that stands for a step's result."""
    value, text = step.result.value, solution.text
    same = [figure for figure in solution.figures if figure.value == value]
    later = solution.steps[solution.steps.index(step) + 1 :]
    users = [each for each in later for operand in each.operands if operand == value]
    # With one use, that must be the result. Of several, any might be a number from the question.
    if len(users) != (1 if later else 0) or any(each.result.value == value for each in later):
        raise _Unsure
    if users and not any(users[0].start <= each.start < users[0].result.start for each in same):
        raise _Unsure
    # Only "He has 9 because 4 + 5 = 9" names a result before it is worked out.
    announced = text.rfind("because", step.start, step.result.start)
    for figure in same:
        if figure.start < step.result.start and not step.start <= figure.start < announced:
            raise _Unsure
        if figure != step.result and not solution.is_replaceable(figure):
            raise _Unsure
    if value in step.operands or _is_spelled_out(value, text[step.start :]):
        raise _Unsure
    return same


def _is_spelled_out(value: Fraction, text: str) -> bool:
    return any(from_words(words) == value for words in re.findall(IN_WORDS, text, re.I))


def _rewritten(text: str, changes: dict[Figure, Fraction]) -> str:
    for figure in sorted(changes, key=lambda figure: figure.start, reverse=True):
        new = _written_like(text[figure.start : figure.end], changes[figure])
        text = text[: figure.start] + new + text[figure.end :]
    return text.strip()


def _written_like(old: str, value: Fraction) -> str:
    """A value with the separators and decimal places of the number that it replaces."""
    needed = next(places for places in range(3) if (value * 10**places).denominator == 1)
    places = max(needed, len(old.partition(".")[2]))
    return f"{float(value):{',' if ',' in old else ''}.{places}f}"
