"""A stand-in for every model, which counts and prices the calls of a dry run."""

from __future__ import annotations

import math
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ...agents import Model, Reply, Request, Turn
from ...agents.forms.written import Written
from ...agents.prompts import LEAD
from ...base.hashing import digest
from ..calls.stored import CallStore, decode_reply

_CHARACTERS_A_TOKEN = 4
_TEMPLATE_TOKENS = 16
_MOST_MEASURED = 200


class Typical(NamedTuple):
    """A model's usual reply. With nothing `measured`, it is a guess.

    Attributes:
        measured: How many stored replies it is the mean of.
        billed: Its tokens, with the thinking.
        heard: Those of them that go into a peer's prompt.
        out_of_tokens: How many of the stored replies reached the limit with nothing written.
    """

    measured: int
    billed: float
    heard: float
    out_of_tokens: int = 0


def typical_reply(model: Model, runs: Iterable[sqlite3.Connection], guess: int) -> Typical:
    """The mean of a served model's first stored replies to real questions, or else a guess."""
    query = (
        "SELECT reply FROM calls WHERE model = ? AND purpose = 'answer' AND reply_tokens > 0 "
        f"LIMIT {_MOST_MEASURED}"
    )
    replies = []
    for run in runs if model.kind == "openai" else ():
        replies += [decode_reply(text) for (text,) in run.execute(query, (model.identity,))]
    if not replies:
        return Typical(measured=0, billed=guess, heard=guess)
    count = len(replies)
    return Typical(
        measured=count,
        billed=sum(reply.reply_tokens for reply in replies) / count,
        heard=sum(len(reply.text) for reply in replies) / count / _CHARACTERS_A_TOKEN,
        out_of_tokens=sum(reply.status == "out-of-tokens" for reply in replies),
    )


def embedding_size(model: Model, runs: Iterable[sqlite3.Connection]) -> int:
    """The length of a model's stored vectors, which invented ones are compared with."""
    query = (
        "SELECT reply FROM calls WHERE model = ? AND purpose = 'embed' AND status = 'ok' LIMIT 1"
    )
    stored = [text for run in runs for (text,) in run.execute(query, (model.identity,))]
    return len(decode_reply(stored[0]).vector) if stored else 2


@dataclass
class Totals:
    """One cell's row of the estimate."""

    calls: float = 0
    calls_separately: float = 0
    prompt_tokens: float = 0
    reply_tokens: float = 0
    cost: float = 0
    cost_at_most: float = 0
    probe_calls: float = 0
    cost_low: float = 0
    cost_high: float = 0


class StandIn:
    """Answers from the store where it can, and otherwise counts the call and invents a reply.

    Attributes:
        seen: For each invented call of the current question, the cells that needed it.
        cell: The cell that is being played.
        probing: Whether its probes are.
        called: The models whose calls were counted.
        first_requests: For each served model, the first request that holds nothing invented.
    """

    def __init__(
        self,
        models: Mapping[str, Model],
        typical: Mapping[str, Typical],
        sizes: Mapping[str, int],
        store: CallStore,
        cells: int,
    ) -> None:
        self._models, self._typical, self._sizes, self._store = models, typical, sizes, store
        self.totals = [Totals() for _ in range(cells)]
        self.seen: dict[str, set[int]] = {}
        self.cell = 0
        self.probing = False
        self.called: set[str] = set()
        self.first_requests: dict[str, Request] = {}

    def answer(self, requests: list[Request]) -> list[Reply]:
        """Reply to a batch."""
        return [self._store.get(each, copy=False) or self._invent(each) for each in requests]

    def _invent(self, request: Request) -> Reply:
        turn = request.turn
        # Different histories may lead to different letters, so they are never taken to merge.
        key = digest(request.key, turn.last.reasoning if turn and turn.last else None)
        if turn is None:
            rest = [0.0] * (self._sizes.get(request.model, 2) - 2)
            return Reply(vector=(1.0, int(key[:2], 16) / 64, *rest))
        cells = self.seen.setdefault(key, set())
        if not cells:
            self._count(request)
        if self.cell not in cells:
            self.totals[self.cell].calls_separately += 1
            cells.add(self.cell)
        length = int(
            _CHARACTERS_A_TOKEN * min(self._limit(request), self._typical[request.model].heard)
        )
        if not turn.question.options:
            return Reply(_written_out(request, turn, key, length))
        letters = turn.question.letters
        if request.purpose == "draft":
            start = request.lead
        elif request.purpose == "read":
            start = f"{LEAD} A because"  # So that every claim's draft is accepted.
        else:
            start = f"{LEAD} {letters[int(key, 16) % len(letters)]} because"
        return Reply(f"{start} {key}".ljust(length, "x"))

    def _limit(self, request: Request) -> int:
        return self._models[request.model].longest_reply(request.max_tokens)

    def _count(self, request: Request) -> None:
        assert request.turn
        totals, model = self.totals[self.cell], self._models[request.model]
        typical, limit = self._typical[request.model], self._limit(request)
        quoted = len(request.turn.inbox) + (1 if request.turn.last else 0)
        quoted *= max(1, len(request.turn.chat) // 2)  # A chat quotes every earlier round too.
        self.called.add(request.model)
        if model.kind == "openai" and request.purpose == "answer" and not quoted:
            self.first_requests.setdefault(request.model, request)
        read = 0.0
        if limit:  # Synthetic agents and functions use no tokens.
            size = len(request.system) + len(request.prompt)
            read = size / _CHARACTERS_A_TOKEN + _TEMPLATE_TOKENS
        written = typical.billed if typical.measured else min(limit, typical.billed)
        longest = max(limit, written)  # Some servers bill thinking beyond the limit.

        def cost(reply: float) -> float:
            """The call's cost if replies had so many tokens, also those that its prompt quotes."""
            heard = min(typical.heard, written)
            longer = quoted * heard * (reply / written - 1) if written else 0
            price = model.cost(max(read + longer, 0), reply)
            return math.nan if price is None else price

        totals.calls += 1
        if self.probing:
            totals.probe_calls += 1
        totals.prompt_tokens += read
        totals.reply_tokens += written
        totals.cost += cost(written)
        totals.cost_low += cost(written / 2)
        totals.cost_high += cost(min(2 * written, longest))
        totals.cost_at_most += cost(longest)


def _written_out(request: Request, turn: Turn, key: str, length: int) -> str:
    """A reply that every form without options can read, and that is like no other."""
    low, high = turn.question.bounds or (1e6, 2e6)
    answer = f"{low + (high - low) * int(key[:6], 16) / 16**6:f}"
    if request.purpose == "draft":
        answer = turn.inbox[0].answer or answer
    ending = f"\n{Written.lead} {answer.removesuffix('.')}."
    return f"x{key}".ljust(length - len(ending), "x") + ending
