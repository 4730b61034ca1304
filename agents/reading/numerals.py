"""One number as people and models write it: ``$1,200``, ``3/4``, ``2.5 million``, ``twelve``."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from .letters import in_ascii

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: at for at, word in enumerate(_SMALL.split())}
_WORDS |= {word: 10 * at for at, word in enumerate(_TENS.split(), 2)}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"trillion": 10**12, "lakh": 10**5, "crore": 10**7}
_SCALE_LETTERS = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}

_ONE_WORD = "|".join(_WORDS)
_SCALE = "|".join(_SCALES)
# "and" belongs to a number only as in "two hundred and five".
IN_WORDS = (
    rf"\b(?:{_ONE_WORD})\b"
    rf"(?:[ -](?:(?:{_SCALE})(?: and(?= (?:{_ONE_WORD})\b))?|{_ONE_WORD})\b){{0,16}}"
)
_CURRENCY = r"(?:(?-i:[A-Z]{1,2})?[$€£¥₹₩₽]|\b(?:USD|EUR|GBP|INR|Rs\.?))"
# Any run of digits and separators is taken whole, so that "3,5" is never read as 3.
_DIGITS = r"(?:[1-9]\d{0,2}(?: \d{3}(?![\d/]))++(?:[.,]\d++)?|\.?\d++(?:[.,'_]\d++)*+)"
_VULGAR = "[¼-¾⅐-⅞]"
_NUMERAL = re.compile(
    rf"(?P<sign>(?<![\w)%])[-+]|\b(?:minus|negative) )?(?P<currency>{_CURRENCY} ?)?(?P<minus>-)??"
    r"(?<!\d)(?:"
    rf"(?:(?P<whole>\d++)(?: and | ?(?={_VULGAR}|\\frac)|[ -]))?"
    rf"(?:(?P<vulgar>{_VULGAR})|\\frac\{{(?P<top>-?{_DIGITS})\}}\{{(?P<bottom>{_DIGITS})\}}"
    rf"|(?P<over>{_DIGITS})(?:/| / )(?P<under>{_DIGITS}))"
    rf"|(?P<digits>{_DIGITS})"
    r"(?:(?:e| ?[x×*·] ?10 ?\^ ?[{(]?)(?P<exponent>[-+]?\d++)(?:[})](?<=\d.))?)?"
    rf"|(?P<words>{IN_WORDS}))"
    r"(?P<half> and a half\b)?"
    rf"(?:(?P<scales>(?:[ -]?(?:{_SCALE})\b){{1,2}})|(?P<letter>k|mn?|bn?)\b(?!/))?"
    r"(?P<percent> ?%| per ?cent\b)?",
    re.I,
)
_WELL_FORMED = re.compile(
    r"-?(?:\d*|[1-9]\d{0,2}(?P<mark>[,'_ ])\d{3}(?:(?P=mark)\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})"
    r"(?:\.\d+)?"
)
# What makes a number part of something else: a time, a date, a power, a formula, a decade.
_PART_OF_MORE = re.compile(
    r"[:/⁄]\d| ?(?:\^|[²³π√]|\\(?:pi|sqrt|frac|overline)\b|pi\b|sqrt\b)|[xyn]\b|(?<=\d\d0)'?s\b"
    r"|[ -](?:half|halves|thirds?|fourths?|fifths?|sixths?|eighths?|tenths?)\b| point \w"
    r"|(?<=[a-z])[ -]quarters?\b|[a-z]\d",
    re.I,
)
_LONGEST = 60  # Characters. Python's own limit on digits is far above any real answer.

_MARKS = str.maketrans("−‐‑⁄\u2009\t", "---/  ")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\{,\}|,\\!", ","),
        (r"<<[^<>\n]{0,200}>>", ""),  # GSM8K's calculator marks.
        (r"\\(?:text|math|mbox)(?:bf|rm|it)?\{([^{}]{0,200})\}", r"\1"),
        (r"\^\{?\\circ\}?", "°"),
        (r"\\[dt]frac", r"\\frac"),
        (r"\\frac ?(\d)(\d)", r"\\frac{\1}{\2}"),
        (r"\\([$%])", r"\1"),
        (r"\\(?:times|cdot)\b", "×"),
        (r"\\div\b", "÷"),
        (r"\\approx\b", "≈"),
        (r"\\(?:[,;: ]|q?quad\b)", " "),
        (r"\\(?:[!()\[\]]|left\b|right\b|displaystyle\b)", ""),
        (r"(?<=\d)\*\*(?=\d)", "^"),
        (r"(?<![\w%])–(?=\$?\d)", "-"),
        (r"  +", " "),
    )
]


class Numeral(NamedTuple):
    """A number in a text.

    Attributes:
        value: None if it could be read in several ways, as ``3,5`` can, or is part of a formula.
        in_words: Whether it is spelled out.
    """

    value: float | None
    start: int
    end: int
    percent: bool
    in_words: bool


def tidy(text: str) -> str:
    """A text with Unicode's and LaTeX's ways of writing numbers reduced to the usual ones."""
    text = in_ascii(text).translate(_MARKS)
    text = re.sub("(?<=10)⁻?[⁰¹²³⁴-⁹]+", lambda high: f"^{high[0].translate(_SUPERSCRIPTS)}", text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def numeral_at(text: str, position: int) -> Numeral | None:
    """The number that starts at a position of a `tidy` text, if one does."""
    found = _NUMERAL.match(text, position)
    return _numeral(found) if found else None


def numerals_in(text: str, start: int, end: int) -> Iterator[Numeral]:
    """Each number in a stretch of a `tidy` text, but for those in a name, such as ``H2O``."""
    for found in _NUMERAL.finditer(text, start, end):
        before = text[found.start() - 1 : found.start()]
        if not (before.isascii() and before.isalpha()):
            yield _numeral(found)


def from_words(words: str) -> int | None:
    """The number that a match of `IN_WORDS` spells. Words that merely count off spell none."""
    total, group = 0, 0
    for word in re.findall(r"(?!and\b)\b\w+", words.lower()):
        if word == "hundred":
            group *= 100
        elif word in _SCALES:
            total, group = total + group * _SCALES[word], 0
        elif group % (10 if _WORDS[word] < 10 else 100) or group % 100 == 10:
            return None
        else:
            group += _WORDS[word]
    return total + group


def _numeral(found: re.Match[str]) -> Numeral:
    value: float | None
    try:
        value = float(_size(found) * _scale(found))
    except (ValueError, ArithmeticError):
        value = None
    if _PART_OF_MORE.match(found.string, found.end()):
        value = None
    if value and (found["minus"] or found["sign"] not in (None, "+")):
        value = -value
    return Numeral(value, *found.span(), bool(found["percent"]), in_words=bool(found["words"]))


def _size(found: re.Match[str]) -> Fraction:
    """A number without its sign and scale. Raises ValueError where it is not clear."""
    half = Fraction(1, 2) if found["half"] else 0
    if found["words"]:
        if (spelled := from_words(found["words"])) is None:
            raise ValueError(found["words"])
        return Fraction(spelled) + half
    if found["digits"]:
        exponent = int(found["exponent"] or 0)
        if abs(exponent) > 400:  # Past any float, and slow to work out exactly.
            raise ValueError(exponent)
        return _decimal(found["digits"]) * Fraction(10) ** exponent + half
    if found["vulgar"]:
        part = Fraction(unicodedata.numeric(found["vulgar"])).limit_denominator(10)
    else:
        part = _decimal(found["top"] or found["over"]) / _decimal(found["bottom"] or found["under"])
    if found["whole"] and not 0 < part < 1:
        raise ValueError(found[0])
    return _decimal(found["whole"] or "0") + part


def _decimal(digits: str) -> Fraction:
    if len(digits) > _LONGEST or not _WELL_FORMED.fullmatch(digits):
        raise ValueError(digits)
    return Fraction(re.sub("[,'_ ]", "", digits))


def _scale(found: re.Match[str]) -> int:
    if found["scales"]:
        return math.prod(_SCALES[word] for word in re.findall(_SCALE, found["scales"].lower()))
    letter = found["letter"]
    if not letter or (letter == "m" and not found["currency"]):  # Metres.
        return 1
    if found["currency"] or letter in ("k", "bn"):
        return _SCALE_LETTERS[letter.lower()]
    raise ValueError(letter)  # "300K" may be kelvins, and "5B" bytes.


def number_text(value: float) -> str:
    """A number's canonical text: 12 significant digits, with no exponent unless it is extreme."""
    rounded = f"{value + 0.0:.12g}"  # Adding zero makes -0.0 into 0.0.
    return f"{Decimal(rounded):f}" if 1e-9 <= abs(value) < 1e21 else rounded
