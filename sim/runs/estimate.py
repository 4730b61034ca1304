"""What a study would cost, found by playing it against a stand-in that calls nothing."""

from __future__ import annotations

import copy
import math
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass

import pandas as pd

from ...agents import Reply, Request
from ...agents.prompts import LEAD
from ...base.arms import PROBE
from ...base.hashing import digest
from ..calls.database import holds_a_run, open_database
from ..calls.dispatch import models_of
from ..calls.stored import CallStore, Lender
from ..study.grid import Grid, episodes
from ..team.model import TeamModel
from ..team.probing import play_probes
from ..team.resumable import drive
from .folders import Destination, extra_tries, open_lenders
from .manifest import describe, differences
from .store import RunStore

_MOST_TURNS = 60_000  # Past this, every so-manyth question is played and the counts are scaled.
_USUAL_REPLY = 60  # Tokens, for replies that have not been written yet.
_CHARACTERS_A_TOKEN = 4


@dataclass
class _Totals:
    """One cell's row of the estimate."""

    calls: float = 0
    calls_separately: float = 0
    prompt_tokens: float = 0
    reply_tokens: float = 0
    cost: float = 0
    cost_at_most: float = 0
    probe_calls: float = 0


def estimate(grid: Grid, destination: Destination, retry_unreadable: bool = False) -> pd.DataFrame:
    """For each cell, the new calls, tokens and cost, and its calls if it shared none with others.

    Calls that the destination holds or draws on are free. The stand-in never repeats itself, so a
    real run, in which equal replies make equal prompts, usually needs fewer. A guard may need more.
    """
    setups = [copy.copy(setup) for setup in grid.setups]
    for setup in setups:
        setup.reader = None  # A user's reader would not know the stand-in's words.
    stride = math.ceil(sum(setup.most_calls for setup in setups) / _MOST_TURNS)
    with ExitStack() as stack:
        lenders = open_lenders(grid, destination, stack, retry_unreadable)
        resumed, reopened = None, set()
        if holds_a_run(destination.folder):
            stored = stack.enter_context(closing(open_database(destination.folder, write=False)))
            store = RunStore(stored)
            sent_again = set(store.turned_down()) if retry_unreadable else set()
            lenders.insert(0, Lender(stored, withheld_keys=sent_again))
            if not differences(store, describe(grid), grid):
                resumed = store
                reopened = store.incomplete() if retry_unreadable else set()
        tries = extra_tries(grid, [lender.connection for lender in lenders], retry_unreadable)
        for setup in setups:
            setup.extra_tries = tries
        memory = stack.enter_context(closing(open_database(None, write=False)))
        stand_in = _StandIn(grid, CallStore(memory, lenders))
        trials, current = 0, None
        for cell, trial, arm in episodes(grid):
            if (trial.shown.id, trial.repeat) != current:
                trials, current = trials + 1, (trial.shown.id, trial.repeat)
                stand_in.seen.clear()
            if (trials - 1) % stride:
                continue
            finished = resumed and resumed.finished(cell, trial, arm)
            if finished and (cell, trial.shown.id, trial.repeat, arm.name) not in reopened:
                continue
            stand_in.cell, stand_in.probing = cell, arm == PROBE
            if arm == PROBE:
                drive(play_probes(setups[cell], trial), stand_in.answer)
            else:
                model = TeamModel(setups[cell], trial, arm)
                while model.running:
                    drive(model.play(), stand_in.answer)
    played = math.ceil(trials / stride)
    table = pd.DataFrame([asdict(totals) for totals in stand_in.totals]) * trials / played
    for name in ("calls", "calls_separately", "probe_calls", "prompt_tokens", "reply_tokens"):
        table[name] = table[name].round().astype(int)
    table.insert(0, "cell", [cell.name for cell in grid.cells])
    return table


class _StandIn:
    """Answers from the store where it can, and otherwise counts the call and invents a reply.

    Attributes:
        seen: For each invented call of the current question, the cells that needed it.
        cell: The cell that is being played.
        probing: Whether its probes are.
    """

    def __init__(self, grid: Grid, store: CallStore) -> None:
        self._models, self._store = models_of(grid.setups), store
        self.totals = [_Totals() for _ in grid.cells]
        self.seen: dict[str, set[int]] = {}
        self.cell = 0
        self.probing = False

    def answer(self, requests: list[Request]) -> list[Reply]:
        return [self._store.get(each, copy=False) or self._invent(each) for each in requests]

    def _invent(self, request: Request) -> Reply:
        turn = request.turn
        # Different histories may lead to different letters, so they are never taken to merge.
        key = digest(request.key, turn.last.reasoning if turn and turn.last else None)
        if turn is None:
            return Reply(vector=(1.0, int(key[:2], 16) / 64))
        written = min(request.max_tokens, _USUAL_REPLY)
        self._count(request, key, written)
        letters = turn.question.letters
        if request.purpose == "draft":
            start = request.lead
        else:
            start = f"{LEAD} {letters[int(key, 16) % len(letters)]} because"
        return Reply(f"{start} {key}".ljust(_CHARACTERS_A_TOKEN * written, "x"))

    def _count(self, request: Request, key: str, written: int) -> None:
        totals, model = self.totals[self.cell], self._models[request.model]
        cells = self.seen.setdefault(key, set())
        if not cells:
            read = 0.0
            if request.max_tokens:  # Synthetic agents and functions use no tokens.
                read = (len(request.system) + len(request.prompt)) / _CHARACTERS_A_TOKEN + 16
            usual, most = model.cost(read, written), model.cost(read, request.max_tokens)
            totals.calls += 1
            if self.probing:
                totals.probe_calls += 1
            totals.prompt_tokens += read
            totals.reply_tokens += written
            totals.cost += math.nan if usual is None else usual
            totals.cost_at_most += math.nan if most is None else most
        if self.cell not in cells:
            totals.calls_separately += 1
            cells.add(self.cell)
