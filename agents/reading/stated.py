"""The probabilities that a model is asked to write. They are private, so they leave its message."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..records import LETTERS

_DRESS = r"""[ \t*_`"'$\\]{0,6}"""
_NUMBER = (
    r"(?P<bound>[<>≤≥]=?|less than|under|over)?[ ~≈*]{0,3}"
    r"(?P<number>\d{1,3}(?:[.,]\d{1,12})?|\.\d{1,12})(?![\d])"
    r"(?P<percent>[ \u00a0\u202f*\\]{0,3}(?:[%％]|percent\b))?"
)
# Between a letter and its number: perhaps the option's own text, and then a sign.
_SIGN = (
    rf"(?:[.)]{_DRESS})?(?:\(?[^\W\d][^\n:=|%,;]{{0,80}}?(?=[:=|]))?{_DRESS}[=:：|(≈→–—-]?{_DRESS}"
)
_PAIR = re.compile(rf"(?:\bP\(|\b[Oo]ption |\()?\b(?P<letter>[A-Z])\b{_DRESS}{_SIGN}{_NUMBER}")
_ALONE = re.compile(_NUMBER)
_HEADING = re.compile(
    r"""[#*_"'|{ \t]{0,8}(?:(?:my|final|the|here are|option)[ |]{1,3}){0,3}"""
    r"(?:probabilit\w+|probabilidad\w+|confidences?|likelihoods?|概率)[^\n\d.]{0,40}?(?:[\W_]{0,40})\Z",
    re.I,
)
_UNLETTERED = re.compile(
    r"[#*_ \t]{0,8}\b(?:probabilit(?:y|ies)|confidence)[*_ ]{0,4}[:=]"
    r"(?P<numbers>[^\n]{0,200}\d[^\n]{0,20})",
    re.I,
)
# What may stand between two pairs of one list: marks, "and", or a remark that ends its line.
_BETWEEN = re.compile(r"(?:[^\n]{0,160}\n)?[\W_]{0,16}(?:and |\d{1,2}\. )?[\W_]{0,4}")
_TAIL = re.compile(r"""(?: ?\([^()\n]{0,160}\))?[*_`"')}\]|.$ \t]{0,8}""")
_BULLET = re.compile(r"""(?:^\d{1,2}\.)?[ *•|({"',-]{0,8}\Z""", re.M)


def split_stated(text: str, options: Sequence[str]) -> tuple[str, tuple[float, ...]]:
    """A reply without its stated probabilities, and those, if they add up."""
    letters = LETTERS[: len(options)]
    shares: tuple[float, ...] = ()
    kept, done = [], 0
    for pairs in _lists(text, options):
        start, end = pairs[0].start(), pairs[-1].end()
        heading = _HEADING.search(text, max(done, start - 120), start)
        given = {pair["letter"]: pair for pair in pairs}
        found = _shares([given.get(letter) for letter in letters])
        in_percent = len(pairs) > 1 and all(pair["percent"] for pair in pairs)
        if not (
            heading or (len(pairs) > 1 and found) or (in_percent and len(pairs) == len(letters))
        ):
            continue
        shares = found or shares
        start = heading.start() if heading else start
        bullet = _BULLET.search(text, max(done, start - 12), start)
        kept.append(text[done : bullet.start() if bullet else start])
        tail = _TAIL.match(text, end)
        done = tail.end() if tail else end
    text = "".join([*kept, text[done:]])
    for line in _UNLETTERED.finditer(text):
        numbers = list(_ALONE.finditer(line["numbers"]))
        if not shares and len(numbers) == len(letters):
            shares = _shares(numbers)
    return _UNLETTERED.sub("", text).strip(), shares


def _lists(text: str, options: Sequence[str]) -> list[list[re.Match[str]]]:
    """Each run of different letters with their numbers."""
    shown = dict(zip(LETTERS, options, strict=False))
    lists: list[list[re.Match[str]]] = []
    start = 0
    while pair := _PAIR.search(text, start):
        letter, start = pair["letter"], pair.end()
        if letter not in shown:
            start = pair.end("letter")
            continue
        # In "A. 25%: 70%" and "A (25): 70%", the first number is the option itself.
        option = shown[letter].strip()
        if text.startswith(option, pair.start("number")) and "=" not in pair[0]:
            pair = _after_option(text, pair, option) or pair
            start = pair.end()
        last = lists[-1] if lists else []
        joins = last and _BETWEEN.fullmatch(text, last[-1].end(), pair.start())
        if joins and all(letter != each["letter"] for each in last):
            last.append(pair)
        else:
            lists.append([pair])
    return lists


def _after_option(text: str, pair: re.Match[str], option: str) -> re.Match[str] | None:
    before = re.escape(text[pair.start() : pair.start("letter")])
    between = re.escape(text[pair.end("letter") : pair.start("number")] + option)
    pattern = rf"{before}(?P<letter>[A-Z]){between}[)* ]{{0,4}}[=:|(–—-]{_DRESS}{_NUMBER}"
    return re.compile(pattern).match(text, pair.start())


def _shares(numbers: Sequence[re.Match[str] | None]) -> tuple[float, ...]:
    """Numbers that add up to about 1 or 100, scaled to add up to 1. One left out is 0."""
    in_percent = any(number["percent"] for number in numbers if number)
    for whole in (100,) if in_percent else (1, 100):
        values = [_value(number, whole) if number else 0.0 for number in numbers]
        if 0.9 <= sum(values) / whole <= 1.1:
            return tuple(value / sum(values) for value in values)
    return ()


def _value(number: re.Match[str], whole: int) -> float:
    """A number, or the middle of the range that a bound such as "<1%" leaves."""
    value = float(number["number"].replace(",", "."))
    if not number["bound"]:
        return value
    is_least = number["bound"][0] in ">≥o"
    return (value + whole) / 2 if is_least else value / 2
