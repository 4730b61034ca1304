"""What a study would cost, found by playing it against a stand-in that calls nothing."""

from __future__ import annotations

import math
from contextlib import ExitStack, closing

import pandas as pd

from ...agents import Reply, Request
from ...agents.prompts import LEAD
from ...base.hashing import digest
from ..calls.database import holds_a_run, open_database
from ..calls.dispatch import models_of
from ..calls.stored import CallStore, Lender
from ..study.grid import Grid
from ..team.model import TeamModel
from ..team.resumable import drive
from .folders import Destination, open_lenders
from .runner import episodes

_MOST_TURNS = 60_000  # Past this, every so-manyth question is played and the counts are scaled.
_USUAL_REPLY = 60  # Tokens, for replies that have not been written yet.
_COLUMNS = ["calls", "calls_separately", "prompt_tokens", "reply_tokens", "cost", "cost_at_most"]


def estimate(grid: Grid, destination: Destination) -> pd.DataFrame:
    """For each cell, the new calls, tokens and cost, and its calls if it shared none with others.

    Calls that the destination holds or draws on are free. The stand-in never repeats itself, so a
    real run, in which equal replies make equal prompts, usually needs fewer. A guard may need more.
    """
    setups = [cell.setup for cell in grid.cells]
    stride = math.ceil(sum(setup.most_calls for setup in setups) / _MOST_TURNS)
    with ExitStack() as stack:
        lenders = open_lenders(grid, destination, stack)
        if holds_a_run(destination.folder):
            stored = stack.enter_context(closing(open_database(destination.folder, write=False)))
            lenders.insert(0, Lender(stored))
        memory = stack.enter_context(closing(open_database(None, write=False)))
        counter = _Counter(grid, CallStore(memory, lenders))
        for setup in setups:
            setup.reader = None  # A user's reader would not know the stand-in's words.
        trials, current = 0, None
        for cell, trial, arm in episodes(grid):
            if (trial.shown.id, trial.repeat) != current:
                trials, current = trials + 1, (trial.shown.id, trial.repeat)
                counter.seen.clear()
            if (trials - 1) % stride == 0:
                model, counter.cell = TeamModel(setups[cell], trial, arm), cell
                while model.running:
                    drive(model.play(), counter.answer)
    table = pd.DataFrame(counter.totals, columns=_COLUMNS) * trials / math.ceil(trials / stride)
    table = table.round(dict.fromkeys(_COLUMNS[:4], 0)).astype(dict.fromkeys(_COLUMNS[:4], int))
    table.insert(0, "cell", [cell.name for cell in grid.cells])
    return table


class _Counter:
    def __init__(self, grid: Grid, store: CallStore) -> None:
        self._models, self._store = models_of([cell.setup for cell in grid.cells]), store
        self.totals = [[0.0] * len(_COLUMNS) for _ in grid.cells]
        self.seen: dict[str, set[int]] = {}
        self.cell = 0

    def answer(self, requests: list[Request]) -> list[Reply]:
        return [self._store.get(each, copy=False) or self._invent(each) for each in requests]

    def _invent(self, request: Request) -> Reply:
        turn, model = request.turn, self._models[request.model]
        # Different histories may lead to different letters, so they are never taken to merge.
        key = digest(request.key, turn and turn.last and turn.last.reasoning)
        if turn is None:
            return Reply(vector=(1.0, int(key[:2], 16) / 64))
        written = min(request.max_tokens, _USUAL_REPLY)
        cells = self.seen.setdefault(key, set())
        read = (len(request.system) + len(request.prompt)) / 4 + 16 if request.max_tokens else 0
        costs = [model.cost(read, tokens) for tokens in (written, request.max_tokens)]
        amounts = [1, 0, read, written, *(math.nan if cost is None else cost for cost in costs)]
        for at, amount in enumerate(amounts if not cells else ()):
            self.totals[self.cell][at] += amount
        self.totals[self.cell][1] += self.cell not in cells
        cells.add(self.cell)
        letters = turn.question.letters
        start = f"{LEAD} {letters[int(key, 16) % len(letters)]} because"
        start = request.lead if request.purpose == "draft" else start
        return Reply(f"{start} {key}".ljust(4 * written, "x"))
