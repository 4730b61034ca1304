"""What an expression comes to, in exact fractions, by the shunting-yard algorithm."""

from __future__ import annotations

import re
import unicodedata
from enum import Enum, auto
from fractions import Fraction
from itertools import pairwise

from .equations import Side, Token

Exact = int | Fraction  # Whole numbers stay as ints, which are many times faster.

_MOST_BITS = 1000  # In any value on the way to a result.
_SCALES: dict[str, Exact] = {"%": Fraction(1, 100), "percent": Fraction(1, 100), "dozen": 12}
_SCALES |= {"hundred": 100, "thousand": 10**3, "k": 10**3}
_SCALES |= {"million": 10**6, "billion": 10**9, "trillion": 10**12}
_ONE_SEPARATOR = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_MINUS_AS_SIGN = re.compile(r"(?<![n)])-")  # Matches kinds.

# An operator is a token's kind or one of these three. The higher its binding, the sooner it acts.
_NEGATE, _TIGHT_TIMES, _TIGHT_OVER = "~", "×", "÷"
_BINDING = {"(": 0, ")": 1, "+": 1, "-": 1, "*": 2, "/": 2, "j": 2}
_BINDING |= {_TIGHT_TIMES: 3, _TIGHT_OVER: 3, _NEGATE: 4, "^": 5}


class Reading(Enum):
    """A way to take an expression."""

    USUAL = auto()
    TIGHT = auto()  # 6 ÷ 1/2 is 12, and 6 / 2 * 10^3 is 0.003.
    MARKED_UP = auto()  # 80 + 10% is 88.
    UNSCALED = auto()  # 20% is 20, and 3 dozen is 3.
    CONTINENTAL = auto()  # 1.500 is fifteen hundred, and 1,500 is one and a half.


def value_of(
    side: Side, reading: Reading = Reading.USUAL, nudged: Token | None = None
) -> Exact | None:
    """What a side comes to; None if it is ill formed, undefined or huge.

    Args:
        side: The expression.
        reading: How to take it.
        nudged: One of its numbers, to be taken as 1 more in its last digit.
    """
    if side.kinds == "n" and nudged is None:  # Most results, so worth a short cut.
        return _scaled(_face_value(side.tokens[0], reading), side.tokens[0], reading)
    values: list[Exact] = []
    waiting = ["("]  # Operators not yet applied, as if the whole side stood in brackets.
    try:
        for token, role in zip(side.tokens, _roles(side, reading), strict=True):
            if role == "n":
                value = _scaled(_face_value(token, reading), token, reading)
                if token is nudged:
                    value += last_place(token, reading)
                if reading is Reading.MARKED_UP and token["scale"] and waiting[-1] in "+-":
                    value *= values[-1]
                values.append(value)
            elif role in ("(", _NEGATE, "^"):  # These act on what follows, so nothing is ready.
                waiting.append(role)
            elif role == ")":
                _work_out(values, waiting, _BINDING[role])
                waiting.pop()
            else:
                _work_out(values, waiting, _BINDING[role])
                waiting.append(role)
        _work_out(values, waiting, _BINDING[")"])
    except (ArithmeticError, IndexError):  # The latter is a bracket that was never opened.
        return None
    return values[0] if waiting == ["("] else None


def size(value: Exact) -> Exact:
    """The absolute value, which mypy cannot type when `abs` is given a union."""
    return -value if value < 0 else value


def last_place(number: Token, reading: Reading) -> Exact:
    """What a 1 in a number's last digit is worth: 0.01 in ``2.50``, and 0 in a fraction."""
    if not number["digits"]:
        return 0
    decimals = number["digits"].partition(".")[2]
    return _scaled(Fraction(1, 10 ** len(decimals)), number, reading)


def _scaled(value: Exact, number: Token, reading: Reading) -> Exact:
    """A value times the factor of a number's percent sign, or of a word such as "million"."""
    if number["scale"] and reading is not Reading.UNSCALED:
        return value * _SCALES[number["scale"]]
    return value


def _face_value(number: Token, reading: Reading) -> Exact:
    """A number's value before any scale."""
    if digits := number["digits"]:
        if reading is Reading.CONTINENTAL and _ONE_SEPARATOR.fullmatch(digits):
            digits = digits.translate(str.maketrans(".,", ",."))
        whole, _, decimals = digits.replace(",", "").partition(".")
        return Fraction(int(whole + decimals), 10 ** len(decimals)) if decimals else int(whole)
    if number["mixed"]:
        units, top, bottom = map(int, re.split("[ /]", number["mixed"]))
        return units + Fraction(top, bottom)
    part = Fraction(unicodedata.numeric(number["vulgar"])).limit_denominator(10)
    return int(number["whole"] or 0) + part


def _roles(side: Side, reading: Reading) -> str:
    """A side's kinds, with signs told from subtractions, and tight operators from loose ones."""
    kinds = _MINUS_AS_SIGN.sub(_NEGATE, side.kinds) if "-" in side.kinds else side.kinds
    if reading is not Reading.TIGHT:
        return kinds
    roles = list(kinds)
    for at, (token, following) in enumerate(pairwise(side.tokens)):
        if token[0] == "/" and not following[0].startswith(" "):
            roles[at] = _TIGHT_OVER
        elif kinds[at] == "j" or (kinds.startswith("*n^", at) and following["digits"] == "10"):
            roles[at] = _TIGHT_TIMES
    return "".join(roles)


def _work_out(values: list[Exact], waiting: list[str], binding: int) -> None:
    """Apply the waiting operators that bind at least so tightly."""
    while _BINDING[waiting[-1]] >= binding:
        operator, right = waiting.pop(), values.pop()
        values.append(-right if operator == _NEGATE else _applied(operator, values.pop(), right))


def _applied(operator: str, left: Exact, right: Exact) -> Exact:
    if operator == "+":
        result = left + right
    elif operator == "-":
        result = left - right
    elif operator in ("*", "j", _TIGHT_TIMES):
        result = left * right
    elif operator in ("/", _TIGHT_OVER):
        result = Fraction(left, right)
    elif right.denominator == 1 and _bits(left) * abs(right.numerator) <= _MOST_BITS:
        result = Fraction(left) ** right.numerator
    else:
        raise ArithmeticError("The power is a root or is huge.")
    if _bits(result) > _MOST_BITS:
        raise OverflowError
    return result.numerator if result.denominator == 1 else result


def _bits(value: Exact) -> int:
    return (abs(value.numerator) | value.denominator).bit_length()
