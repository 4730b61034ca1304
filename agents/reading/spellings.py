"""Whether some words are a spelling of a known answer."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import permutations
from typing import Literal

from .numerals import IN_WORDS, from_words

Verdict = Literal["same", "different", "unsure"]

_ARTICLES = ("the", "a", "an")
_SMALL_WORDS = frozenset(
    (
        *_ARTICLES,
        *["and", "of", "in", "on", "at", "by", "to", "for", "from", "with", "is", "was", "are"],
    )
)
_TITLES = frozenset(["mr", "mrs", "ms", "dr", "sir"])
_SHORT_FOR = {
    "st": "saint",
    "mt": "mount",
    "jr": "junior",
    "sr": "senior",
    "vs": "versus",
    "hrs": "hours",
    "ft": "feet",
    "km": "kilometres",
    "kg": "kilograms",
}
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        ("&", " and "),
        ("−", "-"),
        (r"(?<=\w)['’`](?=\w)|(?<=\d),(?=\d{3}\b)|(?<=\d)(?:st|nd|rd|th)\b", ""),
        (r"([$£€][\d.]+)m\b", r"\1 million"),
        (r"(?<=\d) ?m\b", " metres"),
        (r"meter(?=s?\b)", "metre"),
    )
]
# Scripts that put no spaces between words have one word for each character.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff"
_WORD = re.compile(
    rf"[{_UNSPACED}]|(?:(?<![\w)])-)?\d+(?:\.\d+)*"
    rf"|(?:[^\W\d_{_UNSPACED}]|[\u0900-\u0dff])+(?:\+\+|[+#](?!\w))?"
)
_REMARK = re.compile(r"\([^()]*\)")
_DESCRIPTION = re.compile(r",\s(?:the|an?|which|who)\s.*", re.S)
_DENIAL = re.compile(
    r"\b(?:not|never|neither|nor|no|rather than|instead of|unlike)\b|n['’]t\b", re.I
)
_DENYING = (
    ["not"],
    ["isnt"],
    ["wasnt"],
    ["neither"],
    ["nor"],
    ["instead", "of"],
    ["rather", "than"],
)
_COPULA = re.compile(r"\b(?:is|was|are|were|it's)(?:\s(?:called|named))?\s", re.I)
_LIST = re.compile(r",|\s(?:and|&)\s", re.I)
# Numbers that `_words` does not turn into digits.
_NUMBER_NAME = re.compile(
    r"\b(?:[IVXLCDM]{2,}|[VX]|(?i:dozen|half|once|twice|none|first|second|third|hundred|thousand"
    r"|million|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|\w+teen|\w+tie)th))\b"
)
_NEAR = 0.8  # The likeness, by difflib, of two words that may be one of them misspelt.
_SPARE = 3  # Other words that may stand among those of an answer, for each of its own.
_LONGEST = 60  # Words of a phrase that are compared letter by letter.


def _words(text: str) -> list[str]:
    """Words without case, accents or punctuation, and with numbers in digits."""
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    text = unicodedata.normalize("NFC", text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    text = re.sub(IN_WORDS, _in_digits, text)
    return [_SHORT_FOR.get(word, word) for word in _WORD.findall(text)]


def _in_digits(spelled: re.Match[str]) -> str:
    number = from_words(spelled[0])
    return spelled[0] if number is None else str(number)


def plain(text: str) -> str:
    """The form under which two phrases count as one answer."""
    words = _words(text)
    while len(words) > 1 and words[0] in _ARTICLES:
        del words[0]
    return " ".join(words) or text.strip()


def _telling(text: str) -> list[str]:
    """The words that carry a text's meaning, in the singular. "Vitamin A" keeps its last word."""
    words = _words(text)
    kept = [word for word in words[:-1] if word not in _SMALL_WORDS and word not in _TITLES]
    return [_singular(word) for word in (*kept, *words[-1:])]


def _singular(word: str) -> str:
    if len(word) < 4:
        return word
    return re.sub(r"(?<=ss|sh|ch)es$|(?<=[xo])es$|(?<!s)s$", "", re.sub(r"(?<=..)ies$", "y", word))


def _run_together(words: Sequence[str]) -> str:
    """So that "junk mail" is "junkmail", and "U.S.A." is "USA"; but "1 2" is not "12"."""
    return re.sub(r"(?<!\d) | (?![\d-])", "", " ".join(words))


class Wording:
    """A reply of any length, in which answers are looked for."""

    def __init__(self, reply: str) -> None:
        self._reply = reply
        self._words = _telling(reply)

    def gives(self, spelling: str) -> bool:
        """Whether it has a spelling's words near each other, and does not deny them."""
        if not _words(spelling):  # Such as a symbol.
            return bool(spelling.strip()) and spelling.strip() in self._reply
        return any(
            not self._is_denied(start)
            for variant in _variants(spelling)
            for start in self._places(_telling(variant))
        )

    def _places(self, wanted: list[str]) -> Iterator[int]:
        """Where some words stand: in a row however they are spaced, or close in any order."""
        joined, needed = _run_together(wanted), set(wanted)
        for start, word in enumerate(self._words):
            if joined.startswith(word):
                ends = range(start + 1, start + len(wanted) + 4)
                if any(_run_together(self._words[start:end]) == joined for end in ends):
                    yield start
            reach = start + (1 + _SPARE) * len(wanted)
            if word in needed and needed <= set(self._words[start:reach]):
                yield start

    def _is_denied(self, start: int) -> bool:
        return any(self._words[max(0, start - len(no)) : start] == no for no in _DENYING)


def _variants(spelling: str) -> set[str]:
    """A spelling as it is and without its remarks, and each side of an "or" in it."""
    bare = _bare(spelling)
    sides = bare.split(" or ")
    return {each for each in (spelling, bare, *sides) if _words(each)}


def compare(phrase: str, spellings: Sequence[str]) -> Verdict:
    """Whether a short phrase is one of some spellings.

    Added words may change the meaning, as "West" does before "Virginia", so such a phrase is
    ``unsure``. One that has nothing in common with any spelling is taken to be ``different``.
    """
    if any(_is_same(phrase, each) for each in spellings):
        return "same"
    return "unsure" if any(_is_akin(phrase, each) for each in spellings) else "different"


def _is_same(phrase: str, spelling: str) -> bool:
    if plain(phrase) == plain(spelling):
        return True
    # Only one side loses its remarks: "Mercury (planet)" is not "Mercury (metal)".
    pairs = [(phrase, _bare(spelling))]
    if not _DENIAL.search(phrase):
        pairs += [(_bare(phrase), spelling), (_COPULA.split(phrase)[-1], spelling)]
    return any(_is_reworded(one, other) for one, other in [(phrase, spelling), *pairs])


def _bare(text: str) -> str:
    return _DESCRIPTION.sub("", _REMARK.sub(" ", text))


def _is_reworded(one: str, other: str) -> bool:
    ours, theirs = _telling(one), _telling(other)
    if not ours or _run_together(ours) == _run_together(theirs):
        return bool(ours)
    # Names may be listed in any order. Numbers may not: they could be a date or a score.
    are_lists = all(_LIST.search(each) and not re.search(r"\d", each) for each in (one, other))
    return are_lists and _items(one) == _items(other)


def _items(listed: str) -> set[str]:
    return {_run_together(_telling(item)) for item in _LIST.split(listed)} - {""}


def _is_akin(phrase: str, spelling: str) -> bool:
    """Whether they share a word or nearly do, or one could be the other's initials."""
    ours, theirs = _telling(phrase), _telling(spelling)
    if set(ours) & set(theirs) or _abbreviates(phrase, theirs) or _abbreviates(spelling, ours):
        return True
    if any(_has_digits(a) and _NUMBER_NAME.search(b) for a, b in permutations((phrase, spelling))):
        return True
    return any(_is_near(one, other) for one in ours[:_LONGEST] for other in theirs[:_LONGEST])


def _has_digits(text: str) -> bool:
    return re.search(r"\d", plain(text)) is not None


def _abbreviates(short: str, words: list[str]) -> bool:
    letters, initials = _run_together(_words(short)), "".join(word[0] for word in words)
    letters = letters.removeprefix("the")
    shorter, longer = sorted((letters, initials), key=len)
    return len(shorter) > 1 and len(letters) < 7 and longer.startswith(shorter)


def _is_near(one: str, other: str) -> bool:
    if not (one.isalpha() and other.isalpha()) or not 3 < min(len(one), len(other)) < 40:
        return False
    if one in other or other in one or one[:5] == other[:5]:
        return True
    return SequenceMatcher(None, one, other).ratio() >= _NEAR
