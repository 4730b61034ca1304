"""Whether a result that is not exact is still right, given rounding or another usual reading."""

from __future__ import annotations

import re
from fractions import Fraction

from .equations import Side, Token
from .values import Exact, Reading, last_place, size, value_of

_MOST_ROUNDED = 6  # Numbers in one side whose rounding is allowed for.
_FLOAT_DECIMALS = 12  # A result with more was copied from a calculator: 0.30000000000000004.
_FLOAT_ERROR = Fraction(1, 10**15)
_LOOKS_ROUNDED = re.compile(r"\.\d{4}|\.\d*(?:33|66|67)$")  # 3.1416, 0.667

# These match kinds, not text.
_FIRST_NUMBER_OR_FRACTION = re.compile(r"^-?n(?=.)|(?<=^n/)n(?=.)|^\(n/n\)(?=.)")
_TIMES_A_POWER = re.compile(r"n\*n\^\(?-?n\)?")


def agreed_value(working: Side, result: Side, sign: str, rounded: set[str]) -> Exact | None:
    """The working's value under the first reading that agrees with the result, or None.

    Args:
        working: The side to work out.
        result: What it is said to come to.
        sign: The equals sign as written. Any but ``=`` lets ``1000`` stand for 1029.
        rounded: The digits of numbers that the message is known to have rounded.
    """
    results = [result]
    if not _is_scientific(result):  # In "3 + 4 = 7 * 2 = 14", the first result is only the 7.
        starts = _FIRST_NUMBER_OR_FRACTION.finditer(result.kinds)
        results += [result.part(0, start.end()) for start in starts]
    for reading in _readings(working, result):
        value = value_of(working, reading)
        if value is None:
            continue
        loose = [number for number in working.numbers if _is_rounded(number, rounded)]
        slack = _play(working, reading, loose)
        if any(_agrees(value, slack, each, reading, sign) for each in results):
            return value
    return None


def _readings(working: Side, result: Side) -> list[Reading]:
    """The readings that could make a difference, the usual one first."""
    readings = [Reading.USUAL]
    if "/" in working.kinds or "/" in result.kinds:
        readings.append(Reading.TIGHT)
    if any(number["scale"] in ("%", "percent") for number in working.numbers):
        readings.append(Reading.MARKED_UP)
    if any(number["scale"] for number in result.numbers):
        readings.append(Reading.UNSCALED)
    return readings


def _is_scientific(side: Side) -> bool:
    """Whether a side is one number in the form ``1.25 * 10^-2``."""
    return bool(_TIMES_A_POWER.fullmatch(side.kinds)) and side.numbers[1]["digits"] == "10"


def _is_rounded(number: Token, rounded: set[str]) -> bool:
    """Whether a number stands for a longer one: ``33.3...``, ``0.667``, or an earlier result."""
    digits = number["digits"] or ""
    was_rounded = "." in digits and digits in rounded
    return bool(number["dots"] or was_rounded or _LOOKS_ROUNDED.search(digits))


def _play(side: Side, reading: Reading, numbers: list[Token]) -> Exact:
    """How far a side could move if each of these numbers were out by 1 in its last digit."""
    play: Exact = 0
    for number in numbers[:_MOST_ROUNDED]:
        value, moved = value_of(side, reading), value_of(side, reading, nudged=number)
        if value is not None and moved is not None:
            play += size(moved - value)
    return play


def _agrees(value: Exact, slack: Exact, side: Side, reading: Reading, sign: str) -> bool:
    """Whether a side is a value, give or take `slack`, rounded or cut off at the digits shown."""
    shown = value_of(side, reading)
    if shown is None:
        return False
    if shown == value:
        return True
    first = side.numbers[0]
    if side.is_one_number:
        place = last_place(first, reading)
    elif _is_scientific(side):
        place = _play(side, reading, [first])
    else:  # A later stage of a chain, whose decimals may each have been rounded.
        with_decimals = [each for each in side.numbers if "." in (each["digits"] or "")]
        return 2 * (size(value - shown) - slack) <= _play(side, reading, with_decimals)
    whole, _, decimals = (first["digits"] or "").replace(",", "").partition(".")
    if sign != "=" and not decimals and shown:  # The zeros of "≈ 1000" are not significant.
        place *= 10 ** (len(whole) - len(whole.rstrip("0")))
    elif len(decimals) > _FLOAT_DECIMALS:
        slack += size(value) * _FLOAT_ERROR
    short_by = value - shown if value > 0 else shown - value
    if short_by > 0:  # Cutting off can lose nearly a whole place: "20 / 3 = 6".
        return short_by - slack < place
    return 2 * (-short_by - slack) <= place  # Rounding up adds half a place at most.
