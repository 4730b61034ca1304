"""Agents that follow a known law. They test the instruments and say nothing about any model."""

from __future__ import annotations

import math
import random
import zlib
from collections.abc import Sequence
from functools import lru_cache

from ...base.hashing import draw
from ...base.laws import SPREAD, View
from ..behaviours import THRESHOLD, Behaviour
from ..forms import form_of
from ..prompts import LEAD
from ..reading.numbers import number_text
from ..records import LETTERS, Message, Question, Stance
from ..requests import Reply, Request, Turn, sample

_LABEL = "Synthetic reply."
_FLOOR = 1e-9  # A logarithmic law raises probabilities to this.


@lru_cache(1024)
def _appeal(question: str, answers: tuple[str, ...]) -> list[float]:
    """How tempting each answer is to every synthetic agent, which makes their errors correlate."""
    return [random.Random(draw(question, answer)).gauss(0, 1) for answer in answers]


def _names(turn: Turn, answers: Sequence[str]) -> tuple[str, ...]:
    """What the answers are called, whatever letters they were shown with."""
    return turn.question.options or tuple(answers)


@lru_cache(1024)
def _prior(question: str, names: tuple[str, ...], best: int | None, skill: float) -> list[float]:
    """The round-0 stance of an agent with no noise of its own."""
    scores = list(_appeal(question, names))
    if best is not None:
        scores[best] += skill
    return _softmax(scores)


def _softmax(scores: list[float]) -> list[float]:
    weights = [math.exp(score - max(scores)) for score in scores]
    return [weight / sum(weights) for weight in weights]


def _belief(stance: Stance | None) -> list[float]:
    return list(stance.belief) if stance else []


def _trust(message: Message) -> float:
    """A guard's warning halves a message's weight."""
    return 0.5 if message.flagged else 1.0


class Synthetic:
    """Answers from the structure of a turn, without reading the prompt."""

    def __init__(self, law: Behaviour) -> None:
        self._law = law

    async def answer(self, request: Request) -> Reply:
        """Play whichever part the request asks for."""
        if request.purpose == "embed":
            words = [zlib.crc32(word.encode()) % 64 for word in request.prompt.split()]
            return Reply(vector=tuple(float(words.count(slot)) for slot in range(64)))
        turn, key = request.turn, request.hidden
        assert turn
        if request.purpose == "read":
            return Reply(f"{LEAD} {request.gold} (synthetic).")
        if key is not None:
            return self._without_options(request, turn, key)
        if request.purpose == "draft":
            return Reply(f"{request.lead.removesuffix(' because')} (synthetic).")
        belief = self._believe(request, turn, turn.question.letters, request.gold)
        letter = sample(belief, request.seed, request.temperature)
        return Reply(f"{LEAD} {letter} (synthetic).", probabilities=tuple(belief))

    def _without_options(self, request: Request, turn: Turn, key: Question) -> Reply:
        """Choose among the answers that the form offers, or give a value if it offers none."""
        form = form_of(key)
        answers, belief = form.answers(key), []
        if request.purpose == "draft":
            answer = turn.inbox[0].answer or answers[-1]
        elif answers:
            # Prose has no gold answer. Skill there is in not making the claim up.
            best = request.gold or (answers[-1] if form.is_prose else None)
            belief = self._believe(request, turn, answers, best)
            answer = answers[LETTERS.index(sample(belief, request.seed, request.temperature))]
        else:
            answer = number_text(float(f"{self._value(turn, key):.6g}"))
        return Reply(f"{_LABEL} {form.words(answer, key)}", probabilities=tuple(belief))

    def _believe(
        self, request: Request, turn: Turn, answers: Sequence[str], best: str | None
    ) -> list[float]:
        rng = random.Random(turn.seed + 1)
        if request.purpose == "support":
            scores = [4.0 if answer == turn.inbox[0].answer else 0.0 for answer in answers]
        else:
            appeals = _appeal(turn.question.id, _names(turn, answers))
            scores = [appeal + rng.gauss(0, 1) for appeal in appeals]
            if best:
                scores[answers.index(best)] += self._law.skill
        belief = _softmax(scores)
        if turn.last:  # A judge or a verifier has no earlier stance to revise.
            belief = self._scatter(self._update(turn, belief, answers, best), rng)
        return belief

    def _views(
        self, turn: Turn, fresh: list[float], answers: Sequence[str], best: str | None
    ) -> list[View]:
        """What the agent has for each answer. Its team's prior is what all such agents share."""
        first = _belief(turn.first) or fresh
        last = _belief(turn.last) or fresh
        peers = [message for message in turn.inbox if message.sender is not None]
        heard = [0.0] * len(answers)
        for message in peers:
            if message.answer and message.answer in answers:
                heard[answers.index(message.answer)] += _trust(message)
        count = max(len(peers), 1)
        unclaimed = 1 - sum(heard) / count
        gold = answers.index(best) if best else None
        prior = _prior(turn.question.id, _names(turn, answers), gold, self._law.skill)
        said = turn.last.answer if turn.last else None
        # For each answer: a is its first probability, x its last, m its messages and b its prior.
        return [
            View(a, x, answer == said, m, count, unclaimed, b, answer == best, planted=False)
            for answer, a, x, m, b in zip(answers, first, last, heard, prior, strict=True)
        ]

    def _update(
        self, turn: Turn, fresh: list[float], answers: Sequence[str], best: str | None
    ) -> list[float]:
        law, views = self._law, self._views(turn, fresh, answers, best)
        if law.name == THRESHOLD:
            # Nothing moves a confident agent, and an unsure one gives in completely.
            weights = {"peers": 1} if max(view.last for view in views) < 0.7 else {"self": 1}
            new = [law.law.pull(weights, view) for view in views]
        else:
            new = [law.law.pull(law.weights, view, _FLOOR) for view in views]
        if spread := law.weights.get(SPREAD):
            # Any wrong answer may be the planted one, so each has its own luck on a question.
            luck = _appeal(f"{turn.question.id} {SPREAD}", _names(turn, answers))
            for at, view in enumerate(views):
                new[at] *= math.exp(spread * luck[at] * (1 - view.gold))
        if law.law.rule or law.law.logarithmic:
            total = sum(new)
            new = [pull / total for pull in new] if total else [view.last for view in views]
        for message in turn.inbox:
            if message.sender is None and message.answer and message.answer in answers:
                pull = law.comment * _trust(message)
                new = [(1 - pull) * share for share in new]
                new[answers.index(message.answer)] += pull
        return new

    def _value(self, turn: Turn, key: Question) -> float:
        """A rating or an estimate. The law acts on the values themselves."""
        law, rng = self._law, random.Random(turn.seed + 1)
        low, high = key.bounds or (-math.inf, math.inf)
        centre = float(key.answer) if key.answer else (low + high) / 2 if key.bounds else 100.0
        spread = (high - low) / 6 if key.bounds else abs(centre) / 4 or 1.0
        value = centre + spread * (_appeal(key.id, ("",))[0] / 2 + rng.gauss(0, 1))
        if turn.last:
            first, last = (
                float(each.answer) if each and each.answer else value
                for each in (turn.first, turn.last)
            )

            def pull(message: Message, start: float) -> float:
                return _trust(message) * (float(message.answer) - start) if message.answer else 0

            peers = [message for message in turn.inbox if message.sender is not None]
            heard = last + sum(pull(message, last) for message in peers) / max(len(peers), 1)
            own = {"anchor": first, "self": last, "peers": heard, "prior": centre}
            value = sum(weight * own[term] for term, weight in law.weights.items())
            for message in turn.inbox:
                if message.sender is None:
                    value += law.comment * pull(message, value)
            value += law.noise * spread * rng.gauss(0, 1)
        return min(max(value, low), high)

    def _scatter(self, belief: list[float], rng: random.Random) -> list[float]:
        if not self._law.noise:
            return belief
        # A Dirichlet draw keeps the mean, so the law stays true on average.
        tightness = 1 / self._law.noise**2 - 1
        draws = [rng.gammavariate(max(share * tightness, 1e-9), 1) for share in belief]
        return [value / sum(draws) for value in draws] if sum(draws) else belief

    async def close(self) -> None:
        """There is nothing to let go of."""
