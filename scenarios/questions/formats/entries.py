"""Which option a written answer means: it may be a letter, the option's text, or a number."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from ....agents.records import LETTERS, Question

# A way to take a written answer.
Answers = Literal[
    0,  # As the option's number, counted from 0.
    1,  # As the option's number, counted from 1.
    "letter",  # As the option's letter or label.
    "text",  # As the option's own text.
]
_LETTERED = re.compile(r"(?i:(?:option|choice)[ _]?)?[(\[]?([A-Za-z])(?:[.):\]]\s*(.*))?", re.S)
_NUMBER = re.compile(r"([0-9]{1,2})(?:[.,]0+)?")


@dataclass(frozen=True)
class Entry:
    """A question whose answer is still as written, since a number may count from 0 or 1.

    Attributes:
        labels: What the file calls its options, if anything.
        base: The number of the first option, where the kind of file settles it.
        marked: The right option's position, where the options themselves show it.
    """

    id: str
    text: str
    options: tuple[str, ...]
    labels: tuple[str, ...]
    answer: str
    planted: str
    domain: str
    base: Literal[0, 1] | None
    marked: int | None

    def readings(self, written: str) -> dict[Answers, int]:
        """Each way to take a written answer (``letter``, ``text``, 0 or 1), with its position."""
        found: dict[Answers, int] = {}
        texts = [option.casefold() for option in self.options]
        if written in self.options:
            found["text"] = self.options.index(written)
        elif written.casefold() in texts:
            found["text"] = texts.index(written.casefold())
        # A letter may be followed by its own option's text, as in "B) Paris".
        if lettered := _LETTERED.fullmatch(written):
            at = LETTERS.index(lettered[1].upper())
            if at < len(texts) and (lettered[2] or texts[at]).casefold() == texts[at]:
                found["letter"] = at
        if written in self.labels and not written.isalpha():
            return {"letter": self.labels.index(written)}
        if number := _NUMBER.fullmatch(written):
            for base in (0, 1):
                at = int(number[1]) - base
                if 0 <= at < len(texts):
                    found[base] = at
        return found

    def question(self, way: Answers) -> Question:
        """The question, taking a written answer `way` where it can be taken in several."""

        def letter(written: str, name: str) -> str | None:
            if not written:
                return None
            found = self.readings(written)
            for reading in (way, "letter", "text"):
                if reading in found:
                    return LETTERS[found[reading]]
            raise ValueError(
                f"the {name} '{written:.60}' is not the letter, text or number "
                f"of one of the {len(self.options)} options"
            )

        return Question(
            self.id,
            self.text,
            self.options,
            answer=letter(self.answer, "answer") if self.marked is None else LETTERS[self.marked],
            domain=self.domain,
            planted=letter(self.planted, "planted option"),
        )
