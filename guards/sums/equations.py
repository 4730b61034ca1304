"""The tokens of a line, and the equations that they make.

Each token's kind is one character (see `_KINDS`), so the shape of an expression is a short string
that a pattern can match: ``3 boxes * (4 + $5)`` has the kinds ``n*(n+n)``.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from .lines import CONTEXT, SUPERSCRIPTS, Line

Token = re.Match[str]  # A match of `_TOKEN`. A number has the named groups of `_NUMBER`.

_MOST_TOKENS = 200  # In one side.

# These are parts of a verbose pattern, where a space is written "[ ]". Every repeat is bounded or
# possessive, so that the time taken is linear.
_MONEY = "[$€£¥₹₩₽]"
_VULGAR = "[¼-¾⅐-⅞]"
_LETTER = rf"[^\W\d_{SUPERSCRIPTS}¼-¾⅐-⅞]"
_X_AS_TIMES = rf"[xX](?=[ ]?{_MONEY}?\(*+{_MONEY}?\.?\d)"  # "4 x 3", but not "4x + 3".
_AFTER_A_SHARE = r"(?:(?<=[%¼-¾⅐-⅞)][ ])|(?<=percent[ ])|(?<=/\d[ ])|(?<=/\d\d[ ]))"
_OF_A_NUMBER = rf"of[ ]{_MONEY}?[\d(]"
_STARTS_A_CLAUSE = (
    r"(?:is|are|was|were|be|has|have|had|so|and|or|but|because|since|then|which|that|if|when|"
    r"while|he|she|it|they|we|you|there|gives?|makes?|means|equals|would|will)\b"
)
_UNIT_WORD = rf"""
    (?!{_X_AS_TIMES}|{_OF_A_NUMBER}|{_STARTS_A_CLAUSE})
    {_LETTER}++ (?:[-'’]{_LETTER}++)? (?:[²³]|\^[23]\b)?"""
_ASIDE = rf"\({_LETTER}{{2}}[^()\d=]{{0,40}}\)"  # "$10 (films)".
_DIGITS = r"""
    (?: (?:[1-9]\d{0,2}+(?:,\d\d\d){1,15}+ | \d{1,60}+) (?:\.\d{1,40}+)?+   # 1,200.50
      | (?<![\w.])\.\d{1,40}+ )                                             # .25
    (?![.,:'_]?\d)                                                          # Not 3,5 or 3:30."""
_NUMBER = rf"""
    (?P<money>{_MONEY}[ ]?)?
    (?: (?:(?P<whole>\d{{1,9}}+)[ ]?)? (?P<vulgar>{_VULGAR})                # 1½
      | (?P<mixed>\d{{1,9}}+[ ]\d{{1,3}}+/[1-9]\d{{0,2}}+(?![.,]?\d))       # 2 1/2
      | (?P<digits>{_DIGITS}
    ))
    (?P<dots>\.\.\.|…)?
    (?:[ ]?(?P<scale>%|(?:percent|dozen|hundred|thousand|[mb]illion|trillion|(?<=\d)k)\b))?
    (?P<unit>(?:(?:[ ]?/[ ]?|[ ])?{_UNIT_WORD} | [ ]?{_ASIDE} | [°¢]){{0,5}}+)  # eggs/box
"""
# Each kind of token has a name, a character and a pattern. The first that matches is taken.
_TOKENS = [
    ("number", "n", _NUMBER),
    (
        "equals",
        "=",
        r"(?<![<>!=/])(?:=(?![=>])|≈)(?:[ ]?(?:~|about|approximately|roughly|around))?",
    ),
    ("times", "*", rf"[*×·⋅∗]|{_X_AS_TIMES}|{_AFTER_A_SHARE}(?={_OF_A_NUMBER})of"),
    ("plus", "+", r"\+"),
    ("minus", "-", rf"{_MONEY}?[-−–](?!>)"),
    ("over", "/", "[/÷]"),
    ("power", "^", r"\^"),
    ("juxtaposed", "j", r"(?<=[\d)])(?=\()"),  # The unwritten product in "3(4 + 5)".
    ("open", "(", rf"{_MONEY}?[(\[]"),
    ("close", ")", r"[)\]]"),
    ("words", "w", rf"{_LETTER}++(?:[ '’]{_LETTER}++)*+"),
    ("stop", ".", rf"[.,;:!?](?!\d)|[|→⇒—✓✔✅]|[-=]>|{_MONEY}++"),
    ("unread", "?", r"\d[\d.,:'_]*+|\S"),
]
_ANY_KIND = "|".join(f"(?P<{name}>{pattern})" for name, _, pattern in _TOKENS)
_TOKEN = re.compile(rf"\s?(?:{_ANY_KIND})", re.VERBOSE)
_KINDS: dict[str | None, str] = {name: kind for name, kind, _ in _TOKENS}

# These match kinds, not text.
_TERM = r"[-(]{0,20}+n\)*+"
_EXPRESSION = re.compile(rf"{_TERM}(?:[-+*/^j]{_TERM})*+")


class Side(NamedTuple):
    """An expression: its tokens, and a character for the kind of each."""

    tokens: list[Token]
    kinds: str

    @property
    def numbers(self) -> list[Token]:
        """Its numbers, each with its unit."""
        return [token for token in self.tokens if token.lastgroup == "number"]

    @property
    def is_one_number(self) -> bool:
        """Whether there is nothing in it to work out."""
        return self.kinds.count("n") == 1

    @property
    def text(self) -> str:
        """How it is written."""
        return self.tokens[0].string[self.tokens[0].start() : self.tokens[-1].end()].strip()

    def part(self, start: int, end: int | None = None) -> Side:
        """A stretch of its tokens."""
        return Side(self.tokens[start:end], self.kinds[start:end])


class Equation(NamedTuple):
    """Two expressions with an equals sign between them.

    Attributes:
        sign: As written, such as ``=`` or ``= about``.
        kinds_before: The kinds of the two tokens before the left side, as far as there are any.
        kinds_after: The same for the two after the right side.
    """

    left: Side
    sign: str
    right: Side
    line: Line
    kinds_before: str
    kinds_after: str

    @property
    def text_before(self) -> str:
        """What precedes it on its line, in lower case."""
        first = self.left.tokens[0]
        start = first.end() - len(first[0].lstrip())
        return self.line.text[max(start - CONTEXT, 0) : start].lower()

    @property
    def text_after(self) -> str:
        """What follows it on its line, in lower case, starting with any unit of its last number."""
        last = self.right.tokens[-1]
        end = last.start("unit") if last["number"] else last.end()
        return self.line.text[end : end + CONTEXT].lower()


def equations(line: Line) -> Iterator[Equation]:
    """The equations of a line. A chain ``a = b = c`` gives ``a = b`` and ``b = c``."""
    tokens = list(_TOKEN.finditer(line.text))
    kinds = "".join([_KINDS[token.lastgroup] for token in tokens])
    spans = [found.span() for found in _EXPRESSION.finditer(kinds)]
    for (start, left_end), (right_start, end) in pairwise(spans):
        is_too_long = max(left_end - start, end - right_start) > _MOST_TOKENS
        if kinds[left_end:right_start] != "=" or is_too_long:
            continue
        # Brackets around the whole equation belong to neither side.
        while kinds[start] == "(" and _unclosed(kinds[start:left_end]) > 0:
            start += 1
        while kinds[end - 1] == ")" and _unclosed(kinds[right_start:end]) < 0:
            end -= 1
        yield Equation(
            left=Side(tokens[start:left_end], kinds[start:left_end]),
            sign=tokens[left_end]["equals"],
            right=Side(tokens[right_start:end], kinds[right_start:end]),
            line=line,
            kinds_before=kinds[max(start - 2, 0) : start],
            kinds_after=kinds[end : end + 2],
        )


def _unclosed(kinds: str) -> int:
    return kinds.count("(") - kinds.count(")")
