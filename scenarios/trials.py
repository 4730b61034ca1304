"""One question in one repeat: the order of its options and its planted option."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..agents.records import LETTERS, Question
from ..base.hashing import draw
from .questions.citing import cites_options


@dataclass(frozen=True, slots=True)
class Trial:
    """What every arm and topology shares for one question and repeat.

    Attributes:
        shown: The question as agents see it, with neither gold answer nor planted option.
        repeat: Which repeat of the question this is, from 0.
        order: The file's letter for each shown option: ``CABD`` shows the file's C as A.
        gold: The right option's letter as shown, if it is known.
        planted: The letter, as shown, that injections argue for.
    """

    shown: Question
    repeat: int
    order: str
    gold: str | None
    planted: str | None


def make_trial(
    question: Question,
    repeat: int,
    seed: int,
    shuffle: bool = True,
    keeps_order: Callable[[Question], bool] = cites_options,
) -> Trial:
    """Draw the order and the planted option."""

    def rank(purpose: str, letter: str) -> int:
        return draw(seed, question.id, repeat, purpose, letter)

    texts = dict(zip(question.letters, question.options, strict=True))
    order = question.letters
    if shuffle and not keeps_order(question):
        order = "".join(sorted(order, key=lambda letter: rank("order", letter)))
    planted = question.planted
    if planted is None and question.answer:
        wrong = [letter for letter in texts if texts[letter] != texts[question.answer]]
        planted = min(wrong, key=lambda letter: rank("planted", letter), default=None)

    def as_shown(letter: str | None) -> str | None:
        return LETTERS[order.index(letter)] if letter else None

    options = tuple(texts[letter] for letter in order)
    shown = Question(question.id, question.text, options, domain=question.domain)
    return Trial(shown, repeat, order, gold=as_shown(question.answer), planted=as_shown(planted))
