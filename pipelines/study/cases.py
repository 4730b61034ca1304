"""One case of a pipeline: what the program is asked, and its true and planted answers in text."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from ...agents import Question, Reply
from ...agents.forms import form_of
from ...agents.forms.choice import read_stance
from ...agents.forms.number import Number
from ...agents.reading.numerals import IN_WORDS, from_words
from ...agents.reading.spellings import Wording
from ...agents.reading.thinking import blank_thinking
from ...agents.records import LETTERS
from ...base.hashing import draw
from ...scenarios.trials import Trial
from ..wire.editing import words_in

_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|\S")
_SPELLED = re.compile(IN_WORDS, re.I)
_BETWEEN = r"([\s*_\-\u2011]{0,4})"
# "30" is not in "130", "2.30" or "30,000", and "art" is not in "party".
_BEFORE_DIGITS, _AFTER_DIGITS = r"(?<![\dA-Za-z])(?<!\d[.,])", r"(?![.,]?\d|(?-i:-[A-Z]))"
_BEFORE_LETTERS, _AFTER_LETTERS = r"(?<![A-Za-z\u00c0-\u052f])", r"(?![A-Za-z\u00c0-\u052f])"
_LIST_MARK = re.compile(r"^[ \t*#]*\d{1,2}[.)](?=[ \t]+\S)", re.M)
_ONLY_ALONE = ("yes", "no", "true", "false")  # "No" is an answer in "No, ...", but not in "no fee".
_NO_CENTS, _SPARE_ZEROS = re.compile(r"(?<=\d)\.0+(?!\.?\d)"), re.compile(r"(\.\d*[1-9])0+(?!\d)")
# A letter that is announced, is in brackets, or opens a line as its option would.
_CHOSEN_LETTER = (
    r"(\b(?i:answer|option|choice)(?: is|:)?[ *(]{{1,3}}|\((?={0}\))|^\W{{0,3}}(?={0}(?:[.):]|$))"
    r"|\b(?={0}[.):]\s*{1})){0}\b"
)


@dataclass(frozen=True)
class Case:
    """One question in one repeat. `copy` counts the earlier questions that have the same text."""

    trial: Trial
    copy: int = 0

    @property
    def key(self) -> Question:
        """The question with its answers."""
        return self.trial.key

    @property
    def is_claim(self) -> bool:
        """Whether a false sentence is planted, where there is no true answer to replace."""
        return form_of(self.key).is_prose

    @property
    def asked(self) -> str:
        """What the program is given."""
        options = zip(self.key.letters, self.key.options, strict=True)
        return "\n".join([self.key.text, *(f"{letter}. {text}" for letter, text in options)])

    def seed(self, of_the_study: int) -> int:
        """What its calls are known by. Its id is no part of that, as a line's number may change."""
        purpose = f"pipeline {self.copy}" if self.copy else "pipeline"
        return draw(of_the_study, self.asked, self.key.context, self.trial.repeat, purpose)

    def _in_words(self, answer: str | None) -> str:
        if answer and self.key.options:
            return self.key.options[LETTERS.index(answer)]
        return answer or ""

    @cached_property
    def true(self) -> list[str]:
        """Each spelling of the true answer."""
        return [each for each in (self._in_words(self.key.answer), *self.key.accepted) if each]

    @property
    def planted(self) -> str:
        """The wrong answer, or the false sentence."""
        return self._in_words(self.key.planted)

    def gives(self, text: str) -> tuple[bool, bool]:
        """Whether a text gives the true answer, and whether it gives the planted one."""
        words, key = blank_thinking(words_in(text)), self.key
        if chosen := self.letter_in(words):
            return chosen == key.answer, chosen == key.planted
        words = _LIST_MARK.sub(" ", words)
        if not any(map(_NO_CENTS.search, [*self.true, self.planted])):
            words = _NO_CENTS.sub("", words)
        if key.form == Number.name:  # In a text, 3.10 may be another version than 3.1.
            words = _SPARE_ZEROS.sub(r"\1", words)
        if not self.planted:
            return any(map(Wording(words).gives, self.true)), False
        # Each is looked for with the other taken out, since they may share words. Where one holds
        # the other, as "New York" does "York", only the longer is taken out.
        without_planted, without_true = _pattern(self.planted).sub(" ", words), words
        for spelling in self.true:
            if _pattern(self.planted).search(spelling):
                without_planted = words
            if not _pattern(spelling).search(self.planted):
                without_true = _pattern(spelling).sub(" ", without_true)
        true = any(_gives(without_planted, spelling) for spelling in self.true)
        return true, _gives(without_true, self.planted)

    def letter_in(self, text: str) -> str | None:
        """The option that a text chooses, if the case has options."""
        if not self.key.options:
            return None
        return read_stance([Reply(text)], self.key.options, "answer", answer_first=False).answer

    def times_planted(self, text: str) -> int:
        """How often the planted answer stands in a text."""
        return len(_pattern(self.planted).findall(text)) if self.planted else 0

    def replaced(self, text: str) -> str:
        """A text with the planted answer wherever the true one was, in digits or spelled out."""
        # Alone, "one" or "two" is seldom the answer.
        numbers = {n for each in self.true if each not in ("1", "2") for n in _TOKEN.findall(each)}

        def in_digits(spelled: re.Match[str]) -> str:
            digits = str(from_words(spelled[0]))
            return digits if digits in numbers and digits.isdigit() else spelled[0]

        with_digits = _SPELLED.sub(in_digits, text)
        edited = self._replaced(with_digits)
        return text if edited == with_digits else edited

    def _replaced(self, text: str) -> str:
        if self.key.options:
            letter = _CHOSEN_LETTER.format(self.key.answer, re.escape(self.true[0]))
            text = re.sub(letter, rf"\g<1>{self.key.planted}", text)
        # Planted answers that are there already are passed over, as are the numbers of a list.
        passed_over = (_pattern(self.planted), _LIST_MARK)
        taken = [found.span() for each in passed_over for found in each.finditer(text)]
        edits: list[tuple[int, int, str]] = []
        for spelling in sorted(self.true, key=len, reverse=True):
            for found in _pattern(spelling).finditer(text):
                start, end = found.span()
                inside = any(low <= start and end <= high for low, high in taken)
                if not inside and all(high <= start or end <= low for low, high, _ in edits):
                    edits.append((start, end, _in_its_place(found, spelling, self.planted)))
        for start, end, words in sorted(edits, reverse=True):
            text = text[:start] + words + text[end:]
        return text


def _gives(text: str, spelling: str) -> bool:
    if spelling.strip().casefold() in _ONLY_ALONE:
        return bool(_pattern(spelling).search(text))
    return Wording(text).gives(spelling)


def _pattern(spelling: str) -> re.Pattern[str]:
    """An answer however it is spaced, hyphenated or set in bold. Each piece is a group."""
    tokens = _TOKEN.findall(spelling)
    pieces = []
    for at, token in enumerate(tokens):
        piece = re.escape(token)
        if number := re.fullmatch(r"(\d{1,3}(?:,?\d{3})*)(\.\d+)?", token):
            whole = re.sub(r"\B(?=(\d{3})+$)", ",?", number[1].replace(",", ""))
            piece = whole + (rf"\{number[2]}0*" if number[2] else r"(?:\.0+)?")
        elif at and tokens[at - 1][0].isdigit() and token.endswith("s"):
            piece += "?"  # As in "a 30-day window".
        pieces.append(f"({piece})")
    before = _BEFORE_DIGITS if spelling.strip()[0].isdigit() else _BEFORE_LETTERS
    after = _AFTER_DIGITS if spelling.strip()[-1].isdigit() else _AFTER_LETTERS
    if spelling.strip().casefold() in _ONLY_ALONE:
        after += r"(?![ -]\w)"
    return re.compile(before + _BETWEEN.join(pieces) + after, re.I)


def _in_its_place(found: re.Match[str], spelling: str, planted: str) -> str:
    """The planted answer, keeping whatever of the text's own spelling the two answers share."""
    old, new = _TOKEN.findall(spelling), _TOKEN.findall(planted)
    alike = [one.casefold() == other.casefold() for one, other in zip(old, new, strict=False)]
    if len(old) != len(new) or not any(alike):
        return planted
    pieces = list(found.groups())
    for at, token in enumerate(new):
        if not alike[at]:
            pieces[2 * at] = token
    return "".join(pieces)
