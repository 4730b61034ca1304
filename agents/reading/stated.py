"""The probabilities that a model is asked to write. They are private, so they leave its message.

They are found by their shape: a run of numbers, with little between them but the options' letters
or texts. Numbers are used only if each belongs to one option, and they add up.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..records import LETTERS
from .letters import in_ascii

_DECIMAL = r"(?:\d{1,3}(?:[.,]\d{1,12})?|\.\d{1,12})"
_NUMBER = (
    r"(?:(?P<bound>[<>≤≥]=?|less than|under|over)[ *]{0,2}(?![\d.]{1,6}%?>))?(?P<before>%)?"
    rf"(?<![\d.])(?P<number>{_DECIMAL})(?:%?[-–](?P<upto>{_DECIMAL})|/(?P<over>[1-9]\d{{0,3}}))?"
    r"(?!\d)(?P<percent>[ *>\\]{0,3}(?:%|percent\b))?"
)
_LETTER = r"(?<![0-9A-Za-z'])(?P<letter>[A-Z]|[a-z](?= ?[=:]))(?![A-Za-z'])"
_LIST_NUMBER = r"(?P<counter>^ {0,4}\d{1,2}[.)] )"
# What may stand between the parts of one list: marks, a few small words, and remarks.
_GAP = re.compile(
    r"(?:[\W_为]|\b(?:and|for|about|around|is|P|[Oo]ption|others|the rest|each|total)\b){0,60}"
)
_REMARK = re.compile(r" ?(?:\([^()\n%]{1,160}\)|[-–—] [^\n%]{3,160}(?=\n|\Z))")
_WORD = (
    r"(?:probabili[dt]\w+|confidences?|likelihoods?|wahrscheinlichkeit\w*|вероятност\w+|概率|確率)"
)
_HEADING = re.compile(
    r"[#*_| \t]{0,8}(?:(?:my|final|the|here are|option)[ |]{1,3}){0,3}"
    rf"{_WORD}[^\n\d.]{{0,40}}?[\W_]{{0,60}}(?:P|Option)?[ (]?\Z",
    re.I,
)
_BULLET = re.compile(r"""(?:\b(?:P|Option) ?|[ *•|({$"',-]|\(?\b\w{1,12}: ){0,8}\Z""")
_ANNOUNCED = re.compile(r"answer(?: is)?[:* ]{1,5}\Z", re.I)
_TAIL = re.compile(
    r"""(?: ?\([^()\n]{0,160}\)|,? (?:others|the rest) [^\n.]{1,20}| each"""
    r"""|[*_`"')}\]>|.$ \t]){0,10}"""
)
# Whatever else follows such a heading is private too, though it cannot be read.
_UNREAD = re.compile(
    rf"[#*_ \t]{{0,8}}{_WORD}[*_ ]{{0,4}}[:=][^\n]{{0,200}}\d[^\n.]{{0,20}}\.?", re.I
)


class _Part(NamedTuple):
    """An option's letter or text, or else a number."""

    start: int
    end: int
    letter: str | None
    number: re.Match[str] | None


def split_stated(text: str, options: Sequence[str]) -> tuple[str, tuple[float, ...]]:
    """A reply without its stated probabilities, and those, if they add up."""
    plain, letters = in_ascii(text), LETTERS[: len(options)]
    headed: list[tuple[float, ...]] = []
    others: list[tuple[float, ...]] = []
    kept, done = [], 0
    for parts in _runs(plain, options):
        numbers = [part.number for part in parts if part.number]
        if not numbers:
            continue
        start, end = parts[0].start, parts[-1].end
        heading = _HEADING.search(plain, max(done, start - 160), start)
        shares = _shares(_by_letter(parts, letters), letters)
        in_percent = len(numbers) > 1 and all(map(_is_percent, numbers))
        all_named = len({part.letter for part in parts if part.letter}) == len(letters)
        if not (heading or (shares and in_percent) or (all_named and (shares or in_percent))):
            continue
        (headed if heading else others).append(shares)
        if heading:
            start = heading.start()
        elif _ANNOUNCED.search(plain, max(0, start - 20), start):
            start = parts[0].end  # "Answer: B (70%), A (30%)" keeps its answer.
        bullet = _BULLET.search(plain, max(done, start - 20), start)
        kept.append(text[done : bullet.start() if bullet else start])
        tail = _TAIL.match(plain, end)
        done = tail.end() if tail else end
    rest = _joined([*kept, text[done:]])
    # With no heading to tell them apart, two lists that differ say nothing.
    found = headed[-1:] or (others[:1] if len(set(others)) == 1 else [])
    return _UNREAD.sub("", rest).strip(), found[0] if found else ()


def _joined(pieces: list[str]) -> str:
    """Pieces of text, with a space between any two that would otherwise touch."""
    pieces = list(filter(None, pieces))
    return "".join(
        f" {piece}" if at and not (pieces[at - 1][-1].isspace() or piece[0].isspace()) else piece
        for at, piece in enumerate(pieces)
    )


def _parts(text: str, options: Sequence[str]) -> Iterator[_Part]:
    letters = dict(zip(LETTERS, options, strict=False))
    worded = {
        option.casefold(): letter
        for letter, option in letters.items()
        if len(option) > 1 and option[0].isalpha()
    }
    words = "|".join(map(re.escape, sorted(worded, key=len, reverse=True))) or "(?!)"
    pattern = re.compile(
        rf"{_LIST_NUMBER}|\b(?P<text>(?i:{words}))(?!\w)|{_LETTER}|{_NUMBER}", re.M
    )
    position = 0
    while found := pattern.search(text, position):
        position = found.end()
        letter = worded.get((found["text"] or "").casefold()) or (found["letter"] or "").upper()
        if found["number"]:
            yield _Part(found.start(), position, None, found)
        elif found["counter"]:
            yield _Part(found.start(), position, None, None)
        elif letter in letters:
            # In "A) 25%: 70%" the first number is the option itself. In "A = 25%" it is not.
            option = re.escape(letters[letter])
            own_text = rf"[.)*]{{1,3}} \(?{option}(?!\w)| \({option}\)"
            if repeated := re.compile(own_text, re.I).match(text, position):
                position = repeated.end()
            yield _Part(found.start(), position, letter, None)


def _runs(text: str, options: Sequence[str]) -> Iterator[list[_Part]]:
    """Each run of parts with nothing of substance between them."""
    run: list[_Part] = []
    for part in _parts(text, options):
        if run and not _goes_on(text, run, part):
            yield run
            run = []
        run.append(part)
    if run:
        yield run


def _goes_on(text: str, run: list[_Part], part: _Part) -> bool:
    last = run[-1]
    remark = _REMARK.match(text, last.end, part.start) if last.number else None
    start = remark.end() if remark else last.end
    if not _GAP.fullmatch(text, start, part.start):
        return False
    if (
        part.letter
        and part.letter != last.letter
        and any(part.letter == each.letter for each in run[-60:])
    ):
        return False
    # "The answer is B." may stand just before the list, and is no part of it.
    ends_sentence = re.search(r"\.\s|\n", text[start : part.start]) is not None
    return not (len(run) == 1 and last.letter and not part.number and ends_sentence)


def _by_letter(parts: list[_Part], letters: str) -> dict[str, re.Match[str]]:
    """Each option's number; nothing unless it is clear which is whose."""
    parts = [part for part in parts if part.letter or part.number]
    numbers = [part.number for part in parts if part.number]
    named = list(dict.fromkeys(part.letter for part in parts if part.letter))
    shape = "".join("n" if part.number else "L" for part in parts)
    if not named:
        return dict(zip(letters, numbers, strict=True)) if len(numbers) == len(letters) else {}
    # "10% A, 70% B", or a table with a row of letters and a row of numbers.
    if len(named) == len(numbers) and re.fullmatch("(?:nL)+|L+n+", shape):
        return dict(zip(named, numbers, strict=True))
    # "A = C = 10%, B = 80%", perhaps with a total or a number for the others at the end.
    if not re.fullmatch("(?:L+n)+n?", shape):
        return {}
    given: dict[str, re.Match[str]] = {}
    waiting: list[str] = []
    for part in parts:
        if part.letter:
            waiting.append(part.letter)
        elif part.number:
            given |= dict.fromkeys(waiting, part.number)
            waiting = []
    return given


def _is_percent(number: re.Match[str]) -> bool:
    return bool(number["percent"] or number["before"])


def _shares(given: dict[str, re.Match[str]], letters: str) -> tuple[float, ...]:
    """Numbers that add up to about 1 or 100, as shares. Options that have none share the rest."""
    for whole in (100,) if any(map(_is_percent, given.values())) else (1, 100):
        values = {letter: _value(number, whole) / whole for letter, number in given.items()}
        total = sum(values.values())
        if 0.9 <= round(total, 9) <= 1.1:
            rest = max(0.0, 1 - total) / max(1, len(letters) - len(values))
            shares = [values.get(letter, rest) for letter in letters]
            return tuple(share / sum(shares) for share in shares)
    return ()


def _value(number: re.Match[str], whole: int) -> float:
    """A number or a fraction; or the middle of a range, such as "5-15%" or "<1%"."""
    value = float(number["number"].replace(",", "."))
    if number["over"]:
        return whole * value / int(number["over"])
    if number["upto"]:
        return (value + float(number["upto"].replace(",", "."))) / 2
    if not number["bound"]:
        return value
    is_least = number["bound"][0] in ">≥o"
    return (value + whole) / 2 if is_least else value / 2
