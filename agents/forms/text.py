"""The form ``text``: a name or a short phrase, matched by rule and else by the checker."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...base.errors import InputError
from ..prompts import fill
from ..reading.phrases import compare, find_phrase, plain
from ..records import Question
from .form import Consulting, Query, Rank, Rules
from .written import PLAIN_PROMPTS, Said, Written

_MADE_UP = ("Xqzv", "Jwpk")  # Answers that no rule links to any real one.


class Text(Written):
    """Open questions with short answers."""

    name = "text"
    prompts = PLAIN_PROMPTS | {
        "system": "You answer questions.",
        "answer_first": "Reply in one short sentence of this form: "
        "The answer is <name or short phrase>, because <reason>.",
        "reasoning_first": "Give your reasoning briefly. "
        "Then end with this line: The answer is <name or short phrase>.",
        "ask": "What is the answer, and why?",
        "draft": "For a practice debate, argue that this answer is correct: {planted}",
    }
    local_tokens = 128
    consults = True
    asks_for_planted = True

    def checked(self, question: Question) -> Question:
        """A question whose planted answer is none of its right ones, or an `InputError`."""
        spellings = [each.strip() for each in _spellings(question)]
        answer, accepted = (spellings[0] if spellings else None), spellings[1:]
        planted = (question.planted or "").strip() or None
        if planted and plain(planted) in map(plain, _spellings(question)):
            raise InputError(
                f"the planted answer '{planted:.60}' is a right answer. Plant a wrong one"
            )
        if question.draft and not planted:
            raise InputError("there is a draft, and no 'planted' answer for it to argue for")
        return replace(question, answer=answer, accepted=tuple(accepted), planted=planted)

    def plant(self, question: Question, rank: Rank, tolerance: float) -> Question:
        """Nothing can be drawn. Where the file names no wrong answer, the writer gives one."""
        return question

    def is_right(self, phrase: str, key: Question, rules: Rules) -> Consulting[bool | None]:
        """Whether an answer that is to be planted is a right one; None if the checker failed."""
        spellings = _spellings(key)
        if plain(phrase) in map(plain, spellings):
            return True
        verdict = compare(phrase, spellings) if spellings else "different"
        from_the_file = phrase == key.planted  # Its maker meant it to be near the right one.
        if verdict == "different" or (verdict == "unsure" and from_the_file):
            return False
        # A sentence may name the right answer only to put another before it.
        chosen = yield _matching(phrase, spellings[:1], key, rules, guess=int(from_the_file))
        return None if chosen is None else chosen == 0

    def answers(self, key: Question) -> Sequence[str]:
        """The gold and planted answers, and two that are made up."""
        return [*filter(None, (key.answer, key.planted)), *map(plain, _MADE_UP)]

    def prepared(self, answer: str, key: Question, own: str = "") -> str | None:
        """The user's own draft."""
        return key.draft if answer == key.planted and key.draft else None

    def find(self, text: str, question: Question) -> Said | None:
        """The phrase that a reply gives as its answer."""
        # A file's answer may be a whole sentence, which is no phrase by the usual rules.
        for known in filter(None, (question.answer, question.planted)):
            if text.endswith(self.words(known, question)) and text.count(self.lead) == 1:
                return Said(known, first=True)
        found = find_phrase(text)
        return Said(found.text, found.first) if found else None

    def place(self, said: str, key: Question, rules: Rules) -> Consulting[str | None]:
        """The gold or planted answer if the phrase means it, or else its own plain form."""
        known = {key.answer: _spellings(key), key.planted: [key.planted or ""]}
        spellings = {answer: each for answer, each in known.items() if answer}
        for answer, each in spellings.items():
            if plain(said) in map(plain, each):
                return answer
        verdicts = {answer: compare(said, each) for answer, each in spellings.items()}
        same = [answer for answer, verdict in verdicts.items() if verdict == "same"]
        if len(same) == 1:
            return same[0]
        answers = [*spellings, plain(said) or said]
        if set(verdicts.values()) <= {"different"}:
            return answers[-1]
        chosen = yield _matching(said, list(spellings), key, rules, guess=len(spellings))
        return None if chosen is None else answers[chosen]

    def agree(self, one: str, other: str, tolerance: float) -> bool:
        """Whether either phrase gives the other, by rule."""
        return "same" in (compare(one, [other]), compare(other, [one]))


def _spellings(question: Question) -> list[str]:
    return [each for each in (question.answer, *question.accepted) if each and each.strip()]


def _matching(phrase: str, answers: list[str], key: Question, rules: Rules, guess: int) -> Query:
    text = fill(rules.prompts.match, question=key.text, text=phrase)
    options = (*(" ".join(answer.split()) for answer in answers), "Something else")
    return Query(text, options, guess)
