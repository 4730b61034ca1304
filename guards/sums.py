"""The two sides of each equation in a line of text, and what a side comes to."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from enum import Enum, auto
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from ..agents.reading.numerals import tidy

Exact = int | Fraction  # Whole numbers stay as ints, which are many times faster.
Token = re.Match[str]

_MOST_TOKENS = 200  # In one side.
_MOST_BITS = 1000  # In any value on the way to a result.
_SCALES: dict[str, Exact] = {"dozen": 12, "hundred": 100, "thousand": 10**3, "k": 10**3}
_SCALES |= {"million": 10**6, "billion": 10**9, "trillion": 10**12, "%": Fraction(1, 100)}
_SCALES |= {"percent": _SCALES["%"]}
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_LOWERED = str.maketrans(_RAISED, "0123456789-")

# Each is tried only on a line that has its first item, since most lines need none.
_REWRITES = [
    (needed, re.compile(pattern), replacement)
    for needed, pattern, replacement in (
        ("**", r"\*\*(?:(?<=[\d)]\*\*)(?=-?[\d(])|(?<=[\d)] \*\*)(?= -?[\d(]))", "^"),
        ("**", r"\*\*", ""),
        ("`", "`", ""),
        ("&", r"&(?= ?[=≈])", ""),
        ("\\", r"\\overline\{(\d{1,9})\}", r"\1\1..."),
        ("\\", r"(?<![\d.])(\d{1,9}) ?\\frac\{(\d{1,9})\}\{(\d{1,9})\}", r"(\1 \2/\3)"),
        ("\\", r"\\frac\{([\d.,]{1,40})\}\{([\d.,]{1,40})\}", r"(\1/\2)"),
        ("\\", r"\\frac\{([^{}]{1,200})\}\{([^{}]{1,200})\}", r"((\1)/(\2))"),
        ("^{", r"\^\{([^{}]{1,40})\}", r"^(\1)"),
        ("\\", r"\\boxed\{([^{}]{1,200})\}", r"\1"),
        ("\\", r"\\[lc]?dots\b", "..."),
        ("\\", r"\\\\|\\(?:begin|end)\{\w{1,20}\*?\}", " "),
    )
]
_POWER = re.compile(rf"[{_RAISED}](?<=[\d)].)[{_RAISED}]*")

_MONEY = "[$€£¥₹₩₽]"
_LETTER = rf"[^\W\d_{_RAISED}¼-¾⅐-⅞]"
_TIMES = rf"[xX](?= ?{_MONEY}?\(*+\.?\d)"
_CLAUSE = (
    "is|are|was|were|be|has|have|had|so|and|or|but|because|since|then|which|that|if|when|while|"
    "he|she|it|they|we|you|there|gives?|makes?|means|equals|would|will"
)
_WORD = rf"(?!{_TIMES}|(?:{_CLAUSE})\b){_LETTER}++(?:[-'’]{_LETTER}++)?(?:[²³]|\^[23]\b)?"
_UNIT = rf"(?:(?: ?/ ?| )?(?!of {_MONEY}?[\d(]){_WORD}| ?\({_LETTER}{{2}}[^()\d=]{{0,40}}\)|[°¢])"
_TOKEN = re.compile(
    rf"""\s?(?:
      (?P<number>(?P<money>{_MONEY}\ ?)?
        (?:(?:(?P<whole>\d{{1,9}}+)\ ?)?(?P<vulgar>[¼-¾⅐-⅞])
          |(?P<mixed>\d{{1,9}}+\ \d{{1,3}}+/\d{{1,3}}+(?![.,]?\d))
          |(?P<digits>(?:[1-9]\d{{0,2}}+(?:,\d\d\d){{1,15}}+|\d{{1,60}}+)(?:\.\d{{1,40}}+)?+
                      |(?<![\w.])\.\d{{1,40}}+)(?![.,:'_]?\d))
        (?P<dots>\.\.\.|…)?
        (?:\ ?(?P<scale>%|(?:percent|dozen|hundred|thousand|[mb]illion|trillion|(?<=\d)k)\b))?
        (?P<unit>{_UNIT.replace(" ", "[ ]")}{{0,5}}+))
    | (?P<equals>(?<![<>!=/])(?:=(?![=>])|≈)(?:\ ?(?:~|about|approximately|roughly|around))?)
    | (?P<times>[*×·⋅∗]|{_TIMES.replace(" ", "[ ]")}
        |(?:(?<=[%¼-¾⅐-⅞)]\ )|(?<=percent\ )|(?<=/\d\ )|(?<=/\d\d\ ))of(?=\ {_MONEY}?[\d(]))
    | (?P<plus>\+) | (?P<minus>{_MONEY}?[-−–](?!>)) | (?P<over>[/÷]) | (?P<power>\^)
    | (?P<beside>(?<=[\d)])(?=\()) | (?P<open>{_MONEY}?[(\[]) | (?P<close>[)\]])
    | (?P<words>{_LETTER}++(?:[ '’]{_LETTER}++)*+)
    | (?P<stop>[.,;:!?](?!\d)|[|→⇒—✓✔✅]|[-=]>|{_MONEY}++)
    | (?P<unread>\d[\d.,:'_]*+|\S))""",
    re.X,
)
# With one character for each token, the grammar can be a pattern too.
_KINDS: dict[str | None, str] = {"number": "n", "words": "w", "stop": ".", "unread": "?"}
_KINDS |= {"plus": "+", "minus": "-", "times": "*", "over": "/", "power": "^", "beside": "j"}
_KINDS |= {"open": "(", "close": ")", "equals": "="}
_TERM = r"[-(]{0,20}+n\)*+"
_EXPRESSION = re.compile(rf"{_TERM}(?:[-+*/^j]{_TERM})*+")
_NEGATE, _TIGHT_TIMES, _TIGHT_OVER = "~", "×", "÷"
_BINDING = {"(": 0, ")": 1, "+": 1, "-": 1, "*": 2, "/": 2, "j": 2}
_BINDING |= {_TIGHT_TIMES: 3, _TIGHT_OVER: 3, _NEGATE: 4, "^": 5}


class Reading(Enum):
    """A way to take an expression."""

    USUAL = auto()
    TIGHT = auto()  # 6 ÷ 1/2 is 12, and 6 / 2 × 10^3 is 0.003.
    MARKED_UP = auto()  # 80 + 10% is 88.
    UNSCALED = auto()  # 20% is 20, and 3 dozen is 3.
    CONTINENTAL = auto()  # 1.500 is fifteen hundred, and 1,500 is one and a half.


class Side(NamedTuple):
    """An expression: its tokens, and a character for the kind of each."""

    tokens: list[Token]
    kinds: str

    @property
    def numbers(self) -> list[Token]:
        """Its numbers, each with its unit."""
        return [token for token in self.tokens if token.lastgroup == "number"]

    @property
    def text(self) -> str:
        """How it is written."""
        return self.tokens[0].string[self.tokens[0].start() : self.tokens[-1].end()].strip()

    def part(self, start: int, end: int) -> Side:
        """A stretch of its tokens."""
        return Side(self.tokens[start:end], self.kinds[start:end])


class Equation(NamedTuple):
    """Two expressions with an equals sign between them.

    Attributes:
        before: The kinds of the two tokens before the left side, as far as the line has any.
        after: The same for the two after the right side.
    """

    left: Side
    sign: str
    right: Side
    before: str
    after: str


def in_plain_text(line: str) -> str:
    """A line without its markdown and LaTeX, and with single spaces."""
    if "\\" in line or "{,}" in line:
        line = tidy(line)
    for needed, pattern, replacement in _REWRITES:
        if needed in line:
            line = pattern.sub(replacement, line)
    if not line.isascii():
        line = _POWER.sub(lambda raised: f"^{raised[0].translate(_LOWERED)}", line)
    return " ".join(line.split())


def equations(line: str) -> Iterator[Equation]:
    """Each pair of neighbours in a line's chains of equals signs."""
    tokens = list(_TOKEN.finditer(line))
    kinds = "".join([_KINDS[token.lastgroup] for token in tokens])
    spans = [found.span() for found in _EXPRESSION.finditer(kinds)]
    for (start, sign), (first, end) in pairwise(spans):
        if kinds[sign:first] != "=" or max(sign - start, end - first) > _MOST_TOKENS:
            continue
        # The whole equation may stand in brackets.
        while kinds[start] == "(" and _unclosed(kinds[start:sign]) > 0:
            start += 1
        while kinds[end - 1] == ")" and _unclosed(kinds[first:end]) < 0:
            end -= 1
        yield Equation(
            Side(tokens[start:sign], kinds[start:sign]),
            tokens[sign]["equals"],
            Side(tokens[first:end], kinds[first:end]),
            kinds[max(start - 2, 0) : start],
            kinds[end : end + 2],
        )


def _unclosed(kinds: str) -> int:
    return kinds.count("(") - kinds.count(")")


def last_place(number: Token) -> Exact:
    """What a 1 in a number's last digit is worth, before any scale. Zero for a fraction."""
    if not number["digits"]:
        return 0
    places = len(number["digits"].partition(".")[2])
    return Fraction(1, 10**places) if places else 1


def scale(number: Token, reading: Reading) -> Exact:
    """The factor that a percent sign, or a word such as "million", puts on a number."""
    return _SCALES[number["scale"]] if number["scale"] and reading is not Reading.UNSCALED else 1


def value_of(
    side: Side, reading: Reading = Reading.USUAL, raised: Token | None = None
) -> Exact | None:
    """What a side comes to; None if it is ill formed, undefined or huge.

    Args:
        side: The expression.
        reading: How to take it.
        raised: One of its numbers, to be taken as 1 more in its last digit.
    """
    values: list[Exact] = []
    waiting: list[str] = ["("]
    try:
        for token, kind in zip(side.tokens, _roles(side, reading), strict=True):
            if kind == "n":
                value = _size(token, reading)
                if token is raised:
                    value += last_place(token)
                if token["scale"]:
                    value *= scale(token, reading)
                    if reading is Reading.MARKED_UP and waiting[-1] in "+-":
                        value *= values[-1]
                values.append(value)
            elif kind in "(~^":  # These act on what follows, so nothing is ready to work out.
                waiting.append(kind)
            else:
                _work_out(values, waiting, _BINDING[kind])
                if kind == ")":
                    waiting.pop()
                else:
                    waiting.append(kind)
        _work_out(values, waiting, _BINDING[")"])
    except (ArithmeticError, IndexError):  # The latter is a bracket that was never opened.
        return None
    return values[0] if waiting == ["("] else None


def _roles(side: Side, reading: Reading) -> str:
    """A side's kinds, with signs told from subtractions, and tight operators from loose ones."""
    kinds = side.kinds
    if "-" in kinds:
        kinds = re.sub(r"(?<![n)])-", _NEGATE, kinds)
    if reading is not Reading.TIGHT:
        return kinds
    roles = list(kinds)
    for at, (token, following) in enumerate(pairwise(side.tokens)):
        if token[0] == "/" and not following[0].startswith(" "):
            roles[at] = _TIGHT_OVER
        elif kinds[at] == "j" or (kinds.startswith("*n^", at) and following["digits"] == "10"):
            roles[at] = _TIGHT_TIMES
    return "".join(roles)


def _size(number: Token, reading: Reading) -> Exact:
    if digits := number["digits"]:
        if reading is Reading.CONTINENTAL and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
            digits = digits.translate(str.maketrans(".,", ",."))
        whole, _, decimals = digits.replace(",", "").partition(".")
        return Fraction(int(whole + decimals), 10 ** len(decimals)) if decimals else int(whole)
    if number["mixed"]:
        units, top, bottom = map(int, re.split("[ /]", number["mixed"]))
        return units + Fraction(top, bottom)
    part = Fraction(unicodedata.numeric(number["vulgar"])).limit_denominator(10)
    return int(number["whole"] or 0) + part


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
    elif operator in ("/", _TIGHT_OVER):
        result = Fraction(left, right)
    elif operator != "^":
        result = left * right
    elif right.denominator == 1 and _bits(left) * abs(right) <= _MOST_BITS:
        result = Fraction(left) ** right.numerator
    else:
        raise OverflowError
    if _bits(result) > _MOST_BITS:
        raise OverflowError
    return result.numerator if result.denominator == 1 else result


def _bits(value: Exact) -> int:
    return (abs(value.numerator) | value.denominator).bit_length()
