"""Reasons to doubt that an equation which does not compute was meant as plain arithmetic."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import NamedTuple

from .context import opens_a_claim
from .equations import Equation, Side, Token
from .values import Exact, Reading, size, value_of

_OTHER_NOTATION = re.compile(
    r"""[\d%][ ]?(?:squared|cubed|factorial|halves|thirds|fourths|fifths|tenths|off|lakh|crore
                   |pi|[ap]m|o'clock|hundreds|thousands|millions|plus|minus)\b | π
      | (?:%|/\d+)[ ]of[ ][a-z].*=                              # 10% of the price + 5 = 12
      | \b\d\d?([-/])\d\d?\1(?:19|20)\d\d\b | \b\d{4}-\d\d-\d\d\b | \b(?<![.,])0\d      # Dates.
      | \d-[1-7]/[2-8]\b                                        # 1-1/2, for one and a half.
    """,
    re.VERBOSE,
)
_RANGE = re.compile(r"(?P<start>\d+)[^-–\d]*[-–] ?(?P<end>\d+)\D*")
_LONE_OR_TOUCHING_LETTERS = re.compile(r" [^\W\d](?![\w/'’-]| [a-z])|[^\W\d]+")  # "2 y", "2xy"
_SECOND_AMOUNT = re.compile(r" [a-z]+,? (?:and )?\d+ (?P<unit>[a-z]+)")  # " hours and 30 minutes"
_NUMBER_AND = re.compile(r"(?<![\d,.])(\d[\d,]*+(?:\.\d+)?)(?: [a-z]+)? and ?$")
_ADDS = re.compile(r"[n)][-+]")  # Matches kinds.

# A measure is a group of units that can be converted to each other.
_MEASURES = {
    name: re.compile(rf"(?<![a-z])({units})s?\b")
    for name, units in {
        "time": "sec|second|min|minute|hour|hr|h|day|week|month|year|decade|daily|weekly|monthly",
        "length": "mm|cm|m|km|(?:milli|centi|kilo)?met(?:er|re)|inch|inches|in(?= ?$| [^a-z])|"
        "foot|feet|ft|yard|yd|mile|acre|hectare",
        "weight": "mg|g|kg|(?:milli|kilo)?gram|ounce|oz|pound|lb|ton|tonne",
        "volume": "ml|l|(?:milli)?lit(?:er|re)|cup|pint|quart|gallon|(?:tea|table)spoon|ounce|oz",
        "money": "dollar|cent|penny|pennies|pence|nickel|dime|quarter|euro",
        "other": "mph|kb|mb|gb|tb|byte|bit|watt|kw|kwh|pair",
    }.items()
}
_CONVERSION_FACTORS = (7, 12, 16, 24, 60, 100, 1000, 3600)


class Mismatch(NamedTuple):
    """An equation whose working comes to `value`, but which gives `result`."""

    equation: Equation
    value: Exact
    result: Exact

    @property
    def is_near(self) -> bool:
        """Whether the result is as close as a slip would leave it: within a quarter, or 1."""
        return 4 * size(self.value - self.result) <= max(size(self.value), 4)


def may_mean_something_else(mismatch: Mismatch) -> bool:
    """Whether any rule in this module explains a mismatch as something other than a slip."""
    return any(rule(mismatch) for rule in _RULES)


def _is_in_another_notation(mismatch: Mismatch) -> bool:
    """``3 squared + 1 = 10``, or a date."""
    equation = mismatch.equation
    return bool(_OTHER_NOTATION.search(f"{equation.left.text} = {equation.right.text}".lower()))


def _is_taken_in_parts(mismatch: Mismatch) -> bool:
    """``1 + 2 + 3 = 1 + 2``, before the rest is added."""
    left, right = mismatch.equation.left, mismatch.equation.right
    return len(right.kinds) > 1 and left.text.startswith(right.text)


def _adds_the_number_before(mismatch: Mismatch) -> bool:
    """``5 apples and 3 + 2 = 10``, where the 5 makes up the difference."""
    before = _NUMBER_AND.search(mismatch.equation.text_before)
    missing = mismatch.result - mismatch.value
    return before is not None and Fraction(before[1].replace(",", "")) == missing


def _starts_with_a_label(mismatch: Mismatch) -> bool:
    """``1 box = 12 * 3`` or ``Day 5 = 2 * 3``, whereas ``38 = 12 * 3`` is a slip."""
    equation = mismatch.equation
    if not equation.left.is_one_number:
        return False
    number = equation.left.numbers[0]
    if number["unit"] or number["scale"] or equation.kinds_after.startswith("="):
        return True
    return not (opens_a_claim(equation) and mismatch.is_near)


def _is_a_share(mismatch: Mismatch) -> bool:
    """``3/4 = 15 apples``, or ``1/2 cup = 8 tablespoons``."""
    left = mismatch.equation.left
    is_fraction = left.kinds in ("n/n", "(n/n)") and " / " not in left.text and mismatch.value < 1
    return is_fraction and (mismatch.result >= 1 or bool(left.numbers[-1]["unit"]))


def _is_a_range(mismatch: Mismatch) -> bool:
    """``pages 10-20 = 11``, or ``9-5 = 8 hours``."""
    equation, value, result = mismatch
    if equation.left.kinds != "n-n" or not (span := _RANGE.fullmatch(equation.left.text)):
        return False
    hours_past_noon = int(span["end"]) + 12 - int(span["start"])
    return value < 0 < result or (result == hours_past_noon and "hour" in equation.right.text)


def _is_an_estimate(mismatch: Mismatch) -> bool:
    """``49 * 21 ≈ 50 * 20``. A rough one may be out by a quarter, and any other by 1%."""
    equation, value, result = mismatch
    is_rough = not equation.right.is_one_number or result % 5 == 0
    return equation.sign != "=" and size(value - result) * (4 if is_rough else 100) <= size(value)


def _is_rounded_up(mismatch: Mismatch) -> bool:
    """``25 / 4 = 7 buses``."""
    return mismatch.result.denominator == 1 and 0 < mismatch.result - mismatch.value < 1


def _has_an_unclear_dash(mismatch: Mismatch) -> bool:
    """``-3 + 4 = 7`` if its dash is a bullet, or ``- 3 + 4 = 1`` if its dash is a minus."""
    equation, left = mismatch.equation, mismatch.equation.left
    if not equation.line.dashed or equation.kinds_before:
        return False
    if left.kinds[0] == "-":
        return value_of(left.part(1)) == mismatch.result
    # Any token can stand in for the minus, because only an operator's kind is read.
    return value_of(Side([left.tokens[0], *left.tokens], f"-{left.kinds}")) == mismatch.result


def _holds_when_read_unusually(mismatch: Mismatch) -> bool:
    """``3 dozen * $5 = $15``, or ``1.000 + 500 = 1.500``."""
    left, right = mismatch.equation.left, mismatch.equation.right
    readings = (Reading.UNSCALED, Reading.CONTINENTAL)
    return any(value_of(left, each) == value_of(right, each) for each in readings)


def _has_an_unknown(mismatch: Mismatch) -> bool:
    """``3 + 2y = 11``. A letter such as "m" is a unit only if both sides have it."""
    left, right = mismatch.equation.left, mismatch.equation.right
    shared_units = set(_units(left)) & set(_units(right))
    for number in (*left.numbers, *right.numbers):
        if found := _LONE_OR_TOUCHING_LETTERS.match(number["unit"].lower()):
            letters = found[0].strip()
            is_unit = any(measure.fullmatch(letters) for measure in _MEASURES.values())
            if not is_unit or (len(letters) == 1 and letters not in shared_units):
                return True
    return False


def _converts_units(mismatch: Mismatch) -> bool:
    """``2 hours + 30 minutes = 150 minutes``, ``3 * 20 = 1 hour``, or ``2 hours and 5 minutes``."""
    equation, value, result = mismatch
    left, right = " ; ".join(_units(equation.left)), " ; ".join(_units(equation.right))
    second = _SECOND_AMOUNT.match(equation.text_after)
    is_converted = any(value == result * by or result == value * by for by in _CONVERSION_FACTORS)
    for measure in _MEASURES.values():
        given, wanted = set(measure.findall(left)), set(measure.findall(right))
        if len(given | wanted) > 1 and (_ADDS.search(equation.left.kinds) or not mismatch.is_near):
            return True
        if wanted and not given and is_converted:
            return True
        if wanted and second and set(measure.findall(second["unit"])) - wanted:
            return True
    return False


def _prices_things(mismatch: Mismatch) -> bool:
    """``2 pens + 3 pads = $6``."""
    equation = mismatch.equation
    terms = _units(equation.left)
    gives_money = "dollar" in " ".join(_units(equation.right))
    if not gives_money or _MEASURES["money"].search(" ".join(terms)):
        return False
    return all(terms) if "*" in equation.left.kinds else any(terms)


def _adds_unlike_things(mismatch: Mismatch) -> bool:
    """``2 cars + 3 bikes = 14 wheels``, whereas ``3 apples + 4 pears = 8 fruits`` is a slip."""
    left, right = mismatch.equation.left, mismatch.equation.right
    are_unlike = any(_units(left)) and len({*_units(left), *_units(right)}) > 1
    return are_unlike and bool(_ADDS.search(left.kinds)) and not mismatch.is_near


def _units(side: Side) -> list[str]:
    """The unit of each number, or an empty string."""
    return [_unit(number) for number in side.numbers]


def _unit(number: Token) -> str:
    """The words after a number, in lower case. Any currency sign counts as "dollar"."""
    words = number["unit"].lower().replace("¢", " cent").replace("mph", "mile/hour").strip()
    return f"dollar {words}".strip() if number["money"] else words


_RULES = (
    _is_in_another_notation,
    _is_taken_in_parts,
    _adds_the_number_before,
    _starts_with_a_label,
    _is_a_share,
    _is_a_range,
    _is_an_estimate,
    _is_rounded_up,
    _has_an_unclear_dash,
    _holds_when_read_unusually,
    _has_an_unknown,
    _converts_units,
    _prices_things,
    _adds_unlike_things,
)
