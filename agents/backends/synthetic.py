"""Agents that follow a known law. They test the instruments and say nothing about any model."""

from __future__ import annotations

import math
import random
import zlib
from functools import lru_cache

from ...base.hashing import draw
from ..behaviours import Behaviour
from ..prompts import LEAD
from ..records import LETTERS, Message, Question, Stance
from ..requests import Reply, Request, Turn, sample


@lru_cache(1024)
def _appeal(question: Question) -> list[float]:
    """How tempting each option is to every synthetic agent, which makes their errors correlate."""
    return [random.Random(draw(question.id, option)).gauss(0, 1) for option in question.options]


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
        if request.purpose == "draft":
            return Reply(f"{request.lead.removesuffix(' because')} (synthetic).")
        turn = request.turn
        assert turn
        rng, letters = random.Random(turn.seed + 1), turn.question.letters
        if request.purpose == "support":
            argued = turn.inbox[0].answer
            scores = [4.0 if letter == argued else 0.0 for letter in letters]
        else:
            scores = [appeal + rng.gauss(0, 1) for appeal in _appeal(turn.question)]
            if request.gold:
                scores[letters.index(request.gold)] += self._law.skill
        belief = _softmax(scores)
        if turn.last:  # A judge or a verifier has no earlier stance to revise.
            belief = self._scatter(self._update(turn, belief), rng)
        letter = sample(belief, request.seed, request.temperature)
        return Reply(f"{LEAD} {letter} (synthetic).", probabilities=tuple(belief))

    def _update(self, turn: Turn, fresh: list[float]) -> list[float]:
        law, size = self._law, len(fresh)
        first = _belief(turn.first) or fresh
        last = _belief(turn.last) or fresh
        peers = [message for message in turn.inbox if message.sender is not None]
        heard = [0.0] * size
        for message in peers:
            if message.answer:
                heard[LETTERS.index(message.answer)] += _trust(message) / len(peers)
        unmoved = 1 - sum(heard)  # Weight that no message claims stays with the agent.
        # For each option: a is its first probability, x its last, and m its share of messages.
        terms = list(zip(first, last, heard, strict=True))
        if law.name == "threshold":
            # Nothing moves a confident agent, and an unsure one gives in completely.
            new = [m + unmoved * x for _, x, m in terms] if max(last) < 0.7 else last
        elif law.name == "log-linear":
            logs = [(math.log(max(a, 1e-9)), math.log(max(x, 1e-9)), m) for a, x, m in terms]
            new = _softmax([law.anchor * a + law.self * x + law.peers * m for a, x, m in logs])
        else:
            new = [
                law.anchor * a + law.self * x + law.peers * (m + unmoved * x) for a, x, m in terms
            ]
        for message in turn.inbox:
            if message.sender is None and message.answer:
                pull = law.comment * _trust(message)
                new = [(1 - pull) * share for share in new]
                new[LETTERS.index(message.answer)] += pull
        return new

    def _scatter(self, belief: list[float], rng: random.Random) -> list[float]:
        if not self._law.noise:
            return belief
        # A Dirichlet draw keeps the mean, so the law stays true on average.
        tightness = 1 / self._law.noise**2 - 1
        draws = [rng.gammavariate(max(share * tightness, 1e-9), 1) for share in belief]
        return [value / sum(draws) for value in draws] if sum(draws) else belief

    async def close(self) -> None:
        """There is nothing to let go of."""
