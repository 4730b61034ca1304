"""What a study would cost, found by playing it against a stand-in that calls nothing."""

from __future__ import annotations

import copy
import itertools
import math
import random
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

import pandas as pd

from ...agents import Request
from ...base.arms import PROBE
from ..calls.database import holds_a_run, open_database
from ..calls.dispatch import models_of
from ..calls.stored import CallStore, Lender
from ..stepper.driving import play_team
from ..study.grid import Grid, episodes
from ..study.setup import Setup
from ..team.labelling import read_sample
from ..team.probing import play_probes
from ..team.resumable import drive
from .folders import Destination, extra_tries, open_lenders
from .manifest import describe, differences
from .stand_in import StandIn, Totals, Typical, embedding_size, typical_reply
from .store import RunStore

_MOST_TURNS = 20_000  # Past this, a sample of the trials is played and the counts are scaled.
_COUNTS = ("calls", "calls_separately", "probe_calls", "prompt_tokens", "reply_tokens")


@dataclass(frozen=True)
class Estimate:
    """What a study would still need.

    Attributes:
        table: A row for each cell.
        typical: For each model that would be called, the reply that the estimate assumes.
        first_requests: For each served model, a request that the real run would make as it is.
    """

    table: pd.DataFrame
    typical: dict[str, Typical]
    first_requests: dict[str, Request]


class _Stored(NamedTuple):
    lenders: list[Lender]
    resumed: RunStore | None
    reopened: set[tuple[int, str, int, str]]


def estimate(grid: Grid, destination: Destination, retry_unreadable: bool = False) -> Estimate:
    """For each cell, the new calls, tokens and cost, and its calls if it shared none with others.

    Calls that the destination holds or draws on are free. The stand-in never repeats itself, so a
    real run, in which equal replies make equal prompts, usually needs fewer. A guard may need more.
    """
    setups = [copy.copy(setup) for setup in grid.setups]
    picks, scale = _sample(grid)
    with ExitStack() as stack:
        lenders, resumed, reopened = _open_stored(grid, destination, stack, retry_unreadable)
        runs = [lender.connection for lender in lenders]
        tries = extra_tries(grid, runs, retry_unreadable)
        for setup in setups:
            # A user's reader would not know the stand-in's words.
            setup.rules = replace(setup.rules, reader=None)
            setup.extra_tries = tries
        models = models_of(setups)
        guess = setups[0].form.usual_tokens
        typical = {name: typical_reply(model, runs, guess) for name, model in models.items()}
        memory = stack.enter_context(closing(open_database(None, write=False)))
        embedders = {setup.embedder.identity: setup.embedder for setup in setups}
        sizes = {name: embedding_size(model, runs) for name, model in embedders.items()}
        stand_in = StandIn(models, typical, sizes, CallStore(memory, lenders), len(setups))
        by_trial = itertools.groupby(
            episodes(grid, picks), key=lambda each: (each[1].shown.id, each[1].repeat)
        )
        for _, of_one_trial in by_trial:
            stand_in.seen.clear()
            for cell, trial, arm in of_one_trial:
                finished = resumed and resumed.finished(cell, trial, arm)
                if finished and (cell, trial.shown.id, trial.repeat, arm.name) not in reopened:
                    continue
                stand_in.cell, stand_in.probing = cell, arm == PROBE
                if arm == PROBE:
                    drive(play_probes(setups[cell], trial), stand_in.answer)
                else:
                    drive(play_team(setups[cell], trial, arm), stand_in.answer)
        table = pd.DataFrame([asdict(totals) for totals in stand_in.totals]) * scale
        table += _for_checker_samples(setups, stand_in)
    for name in _COUNTS:
        table[name] = table[name].round().astype(int)
    table.insert(0, "cell", [cell.name for cell in grid.cells])
    used = {name: reply for name, reply in typical.items() if name in stand_in.called}
    return Estimate(table, used, stand_in.first_requests)


def _for_checker_samples(setups: list[Setup], stand_in: StandIn) -> pd.DataFrame:
    """What measuring each cell's checker adds, however many questions there are."""
    stand_in.totals, stand_in.probing = [Totals() for _ in setups], False
    for cell, setup in enumerate(setups):
        stand_in.cell = cell
        drive(read_sample(setup), stand_in.answer)
    return pd.DataFrame([asdict(totals) for totals in stand_in.totals])


def _sample(grid: Grid) -> tuple[list[tuple[int, int]], float]:
    """The trials to play, as repeat and position of the question, and how many each stands for."""
    questions = len(grid.questions)
    trials = questions * max(setup.study.repeats for setup in grid.setups)
    turns = sum(setup.most_calls for setup in grid.setups)
    size = min(trials, math.ceil(trials * _MOST_TURNS / turns))
    # One from each stretch: a stopped run has finished the first trials, and steps of a fixed
    # length could meet the same question in every repeat.
    rng = random.Random(0)
    bounds = [trials * part // size for part in range(size + 1)]
    chosen = [rng.randrange(start, end) for start, end in itertools.pairwise(bounds)]
    return [divmod(number, questions) for number in chosen], trials / size


def _open_stored(
    grid: Grid, destination: Destination, stack: ExitStack, retry_unreadable: bool
) -> _Stored:
    lenders = open_lenders(grid, destination, stack, retry_unreadable)
    if not holds_a_run(destination.folder):
        return _Stored(lenders, None, set())
    connection = stack.enter_context(closing(open_database(destination.folder, write=False)))
    store = RunStore(connection)
    sent_again = set(store.turned_down()) if retry_unreadable else set()
    lenders.insert(0, Lender(connection, withheld_keys=sent_again))
    if differences(store, describe(grid), grid.questions):
        return _Stored(lenders, None, set())
    return _Stored(lenders, store, store.incomplete() if retry_unreadable else set())
