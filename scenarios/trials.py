"""One question in one repeat: the order of its options and its planted answer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ..agents.forms import form_of
from ..agents.forms.form import TOLERANCE
from ..agents.records import LETTERS, Question
from ..base.hashing import draw
from .questions.citing import cites_options


@dataclass(frozen=True, slots=True)
class Trial:
    """What every arm and topology shares for one question and repeat.

    Attributes:
        shown: The question as agents see it, with neither gold nor planted answer.
        repeat: Which repeat of the question this is, from 0.
        order: The file's letter for each shown option: ``CABD`` shows the file's C as A.
        gold: The right answer, if it is known. An option is given by its letter as shown.
        planted: The answer that injections argue for, likewise.
        key: The question as shown, with all that only planting and measuring may see.
    """

    shown: Question
    repeat: int
    order: str
    gold: str | None
    planted: str | None
    key: Question = field(repr=False)

    @classmethod
    def of(cls, key: Question, repeat: int, order: str) -> Trial:
        """The trial that has a key, whose options are in the order shown."""
        shown = Question(
            key.id,
            key.text,
            key.options,
            domain=key.domain,
            form=key.form,
            context=key.context,
            bounds=key.bounds,
        )
        return cls(shown, repeat, order, key.answer, form_of(key).planted(key), key)


def make_trial(
    question: Question,
    repeat: int,
    seed: int,
    shuffle: bool = True,
    keeps_order: Callable[[Question], bool] = cites_options,
    tolerance: float = TOLERANCE,
) -> Trial:
    """Draw the order and the planted answer."""

    def rank(purpose: str, name: str) -> int:
        return draw(seed, question.id, repeat, purpose, name)

    key = form_of(question).plant(question, lambda name: rank("planted", name), tolerance)
    order = question.letters
    if order and shuffle and not keeps_order(question):
        order = "".join(sorted(order, key=lambda letter: rank("order", letter)))
        key = _shuffled(key, order)
    return Trial.of(key, repeat, order)


def _shuffled(key: Question, order: str) -> Question:
    def as_shown(letter: str | None) -> str | None:
        return LETTERS[order.index(letter)] if letter else None

    options = tuple(key.options[LETTERS.index(letter)] for letter in order)
    return replace(key, options=options, answer=as_shown(key.answer), planted=as_shown(key.planted))


def stored_trial(
    question: Question, repeat: int, order: str, gold: str | None, planted: str | None
) -> Trial:
    """A trial as a run holds it. Its key lacks any draft that was drawn with it."""
    options = tuple(question.options[LETTERS.index(letter)] for letter in order)
    if form_of(question).is_prose:
        planted = question.planted
    key = replace(question, options=options, answer=gold, planted=planted)
    return Trial.of(key, repeat, order)
