"""What the forms without options share: answers that agents write out in their own words."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple

from ...base.errors import SetupError
from ..prompts import Prompts
from ..reading.thinking import blank_thinking
from ..records import Question, Stance, StanceStatus
from ..requests import RETRYABLE, Reply
from .form import Consulting, Form, Query, Rank, Rules, ask_reader

NO_OPTIONS = {
    "support": "S(o) scores options, and there are none",
    "stated": "stated probabilities are of options, and there are none",
}
PLAIN_PROMPTS = {
    "question": "{text}",
    "reader": "You compare texts, and report what they say, whatever you think yourself. "
    "Reply in this form: The answer is <letter>.",
}


class Said(NamedTuple):
    """An answer in the agent's own words, and whether the reply's first sentence gave it."""

    text: str
    first: bool = False


class Written(Form):
    """A form whose stances are placed on three coordinates, unless it names others.

    An answer that matches the gold or the planted one is stored in their spelling. Any other keeps
    its own, so that two different ones never agree.
    """

    coordinates: ClassVar[tuple[str, ...]] = ("gold", "planted", "other")
    lead = "The answer is"
    lacks = NO_OPTIONS

    @abstractmethod
    def find(self, text: str, question: Question) -> Said | None:
        """The answer that a reply gives, by rule; None for no answer, or two."""

    @abstractmethod
    def place(self, said: str, key: Question, rules: Rules) -> Consulting[str | None]:
        """The canonical answer for what an agent said; None if the checker failed."""

    def vetting(self, text: str, said: str, key: Question, prompts: Prompts) -> Query | None:
        """How a verifier asks if a message is sound; None if it answers the question instead."""
        return None

    def fault(self, question: Question, plants: bool, tolerance: float) -> str | None:
        """With neither a gold nor a planted answer, every stance would be just ``other``."""
        if question.answer is None and question.planted is None:
            return "has nothing to measure replies against. Give it an 'answer' or a 'planted' one"
        return None

    def other(self, key: Question, rank: Rank) -> str:
        """The gold answer, or else one that is made up."""
        return key.answer or self.answers(key)[-1]

    def vector(self, answer: str, key: Question) -> tuple[float, ...]:
        """An answer on the form's coordinates."""
        gold, planted = answer == key.answer, answer == key.planted
        return float(gold), float(planted), float(not gold and not planted)

    def sure(self, answer: str, text: str, key: Question) -> Stance:
        """The stance of an agent that wrote `text`, and is sure of an answer."""
        belief = tuple(float(answer == each) for each in self.answers(key))
        said = text if self.is_prose else answer
        return Stance(answer, text, self.vector(answer, key), "answer", belief=belief, said=said)

    def status(self, reply: Reply, question: Question) -> StanceStatus:
        """Why rules find no answer in a reply, or ``ok``."""
        return self.found(reply, question, Rules(Prompts())).status

    def read(self, replies: Sequence[Reply], key: Question, rules: Rules) -> Consulting[Stance]:
        """Read the replies to one turn: one, or several samples of which the first is heard."""
        stance = yield from self._read_one(replies[0], key, rules)
        if stance.answer is None:
            return stance
        if belief := self._belief(replies[0], key):
            stance = replace(stance, belief=belief)
            if rules.method == "logprobs":
                return replace(stance, probabilities=self._expected(belief, key), read="given")
        if rules.method != "samples":
            return stance
        vectors = [stance.probabilities]
        for reply in replies[1:]:
            sample = yield from self._read_one(reply, key, rules)
            if sample.status in (*RETRYABLE, "check-failed"):
                return Stance(None, stance.reasoning, status=sample.status)
            if sample.answer:
                vectors.append(sample.probabilities)
        shares = tuple(sum(column) / len(vectors) for column in zip(*vectors, strict=True))
        return replace(stance, probabilities=shares, read="samples")

    def _belief(self, reply: Reply, key: Question) -> tuple[float, ...]:
        """The probabilities that a synthetic agent gave for each of `answers`."""
        given = reply.probabilities
        fits = given and len(given) == len(self.answers(key)) and math.isfinite(sum(given))
        return given if fits else ()

    def _expected(self, belief: Sequence[float], key: Question) -> tuple[float, ...]:
        vectors = [self.vector(answer, key) for answer in self.answers(key)]
        return tuple(_dot(belief, column) for column in zip(*vectors, strict=True))

    def _read_one(self, reply: Reply, key: Question, rules: Rules) -> Consulting[Stance]:
        found = self.found(reply, key, rules)
        if found.status != "ok":
            return found
        answer = yield from self.place(found.said, key, rules)
        if answer is None:
            return Stance(None, found.reasoning, status="check-failed")
        return replace(found, answer=answer, probabilities=self.vector(answer, key), read="answer")

    def found(self, reply: Reply, question: Question, rules: Rules) -> Stance:
        """A stance that has what was said, and no answer yet."""
        text = blank_thinking(reply.text).strip()
        if reply.status != "ok":
            return Stance(None, text, status=reply.status)
        said = self._by_reader(text, question, rules) if rules.reader else self.find(text, question)
        # Until a reply ends, any answer but one that it was to give first may be a passing thought.
        if reply.cut_short and not (rules.answer_first and said and said.first):
            return Stance(None, text, status="out-of-tokens")
        if said is None:
            return Stance(None, text, status="unreadable")
        return Stance(None, text, said=said.text)

    def _by_reader(self, text: str, question: Question, rules: Rules) -> Said | None:
        assert rules.reader
        answer: object = ask_reader(rules.reader, text, ())
        if answer is None:
            return None
        if isinstance(answer, bool) or not isinstance(answer, str | int | float):
            raise SetupError(f"Your reader returned {answer!r:.60}. Return the answer, or None.")
        said = self.find(self.words(str(answer), question), question)
        return said and said._replace(first=True)


def _dot(one: Sequence[float], other: Sequence[float]) -> float:
    return sum(a * b for a, b in zip(one, other, strict=True))
