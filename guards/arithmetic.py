"""Whether the equations that a message states are right. No model is asked.

A false alarm can hold back a true correction. So an equation holds if any usual way of reading it
makes it right, and one that does not hold is left out unless it is plainly meant as arithmetic.

The steps are in the package `sums`: `lines` strips markup, `equations` finds the equations,
`values` works out each side, `rounding` allows for rounding, and `context` and `meanings` give the
reasons to leave one out.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Context
from typing import NamedTuple

from .sums.context import is_cut_short, is_disowned, may_end_later, may_start_earlier
from .sums.equations import Equation, Side, equations
from .sums.lines import Line, lines_with_equals
from .sums.meanings import Mismatch, may_mean_something_else
from .sums.rounding import agreed_value
from .sums.values import Exact, value_of

_LONGEST_SIDE = 60  # Characters of a side that are quoted.
_DECIMALS_SHOWN = 6
_CUT_OFF_NUMBER = re.compile(r"(?<![\d,])[\d,]++\.\d++(?=\.\.\.|…)")  # The 3.33 of "3.33...".
_ALL_BUT_LEFT_DIGITS = re.compile(r"[=≈].*|[^\d=≈]+")
_REMAINDER = re.compile(  # " R2", or " boxes with a remainder of 2".
    r"(?: [a-z]{1,20})??,? ?\(?(?:with )?(?:a )?(?:remainder|rem\.?|r)(?: of|:)? ?"
    r"(?P<rest>\d{1,30})\b(?![.,]\d)",
    re.IGNORECASE,
)


class Sum(NamedTuple):
    """One stated equation that could be checked.

    Attributes:
        stated: As written, without markup and shortened if long, such as ``12 * 3 = 38``.
        value: What its left side comes to, or its right side if the result stands first.
        holds: Whether it is right, to the digits shown.
    """

    stated: str
    value: str
    holds: bool


def stated_sums(text: str) -> list[Sum]:
    """Check each equation in a text. One whose meaning is in doubt is left out.

    Returns:
        A `Sum` for each equals sign that could be checked, line by line. A wrong one is left out
        if the text goes on to put it right.

    Example:
        >>> stated_sums("She has 12 * 3 = 38 eggs, and 2x + 3 = 11.")
        [Sum(stated='12 * 3 = 38 eggs', value='36', holds=False)]
    """
    sums: list[Sum] = []
    rounded = set(_CUT_OFF_NUMBER.findall(text)) if "..." in text or "…" in text else set()
    for line in lines_with_equals(text):
        in_prose = list(_checked(line, rounded))
        in_marks = [each for mark in line.marks for each in _checked(Line(mark), rounded)]
        sums += in_prose + _without_repeats(in_marks, in_prose)
    return _without_corrected(sums)


def _without_repeats(in_marks: list[Sum], in_prose: list[Sum]) -> list[Sum]:
    """The calculator marks that add something: that of ``9 * 2 = <<9*2=18>>18`` does not."""
    right = {each.value for each in in_prose if each.holds}
    wrong = {each.value for each in in_prose if not each.holds}
    repeated = right | wrong
    return [each for each in in_marks if each.value not in (repeated if each.holds else wrong)]


def _without_corrected(sums: list[Sum]) -> list[Sum]:
    """The sums, less any that is later put right: ``12/4 = 2``, and then ``$12 ÷ 4 = 3``."""
    keys = [(_ALL_BUT_LEFT_DIGITS.sub("", each.stated), each.value) for each in sums]
    last_right = {keys[at]: at for at, each in enumerate(sums) if each.holds}
    return [each for at, each in enumerate(sums) if each.holds or last_right.get(keys[at], -1) < at]


def _checked(line: Line, rounded: set[str]) -> Iterator[Sum]:
    """The sums of a line. Adds to `rounded` the results that were not given exactly."""
    for equation in equations(line):
        working, answer = equation.left, equation.right
        if working.is_one_number:
            working, answer = answer, working
        # Two lone numbers are a label or a conversion: "2 hours = 120 minutes".
        if working.is_one_number or is_cut_short(equation):
            continue
        value, result = value_of(working), value_of(answer)
        if value is None or result is None:
            continue
        stated = f"{_short(equation.left)} {equation.sign} {_short(equation.right)}"
        if division := _with_remainder(equation):
            if division.holds or not (may_start_earlier(equation) or is_disowned(equation)):
                yield division
        elif value == result:
            yield Sum(stated, _written(value), holds=True)
        elif (agreed := agreed_value(working, answer, equation.sign, rounded)) is not None:
            rounded.add(answer.numbers[0]["digits"])
            yield Sum(stated, _written(agreed), holds=True)
        elif not _is_in_doubt(Mismatch(equation, value, result)):
            yield Sum(stated, _written(value), holds=False)


def _is_in_doubt(mismatch: Mismatch) -> bool:
    in_context = (may_start_earlier, may_end_later, is_disowned)
    return any(rule(mismatch.equation) for rule in in_context) or may_mean_something_else(mismatch)


def _with_remainder(equation: Equation) -> Sum | None:
    """The check of a division such as ``17 ÷ 5 = 3 remainder 2``; None for anything else."""
    left, right = equation.left, equation.right
    if left.kinds != "n/n" or right.kinds != "n" or not (digits := right.tokens[0]["digits"]):
        return None
    said = _REMAINDER.match(equation.line.text, right.tokens[0].end("digits"))
    if not said:
        return None
    top, bottom, quotient = value_of(left.part(0, 1)), value_of(left.part(2)), value_of(right)
    if top is None or not bottom or quotient is None:
        return None
    whole, rest = divmod(top, bottom)
    adds_up = quotient * bottom + int(said["rest"]) == top
    if quotient.denominator != 1 and not adds_up:  # "17 / 5 = 3.4 (remainder 2)" is a decimal.
        return None
    stated = f"{_short(left)} {equation.sign} {digits}{said[0]}"
    return Sum(stated, f"{whole} remainder {_written(rest)}", holds=adds_up)


def _short(side: Side) -> str:
    text = side.text
    return text if len(text) <= _LONGEST_SIDE else f"{text[:30]} … {text[-25:]}"


def _written(value: Exact) -> str:
    """A value in full if it is whole, and otherwise to several digits past the point."""
    if value.denominator == 1:
        return str(value)
    digits = len(str(abs(value.numerator) // value.denominator)) + _DECIMALS_SHOWN
    return f"{Context(prec=digits).divide(value.numerator, value.denominator):f}"
