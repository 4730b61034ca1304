"""Playing every episode of a run concurrently, with no barrier between questions."""

from __future__ import annotations

import asyncio
import gc
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, closing, suppress
from dataclasses import dataclass
from typing import Any

from filelock import FileLock, Timeout

from ...agents.backends import open_backend
from ...base.errors import BackendError, InputError, SetupError
from ...scenarios.trials import Trial, make_trial
from ..calls.background import run_blocking
from ..calls.budget import CapReached, Spend
from ..calls.database import open_database
from ..calls.dispatch import Dispatcher, Opener
from ..calls.stored import CallStore
from ..study.grid import Grid
from ..team.model import TeamModel
from .folders import Destination, open_lenders
from .manifest import carry_over, describe, refuse_changes, wrongly_blocked
from .progress import show_progress
from .store import RunStore

_OPEN_AGENTS = 20_000  # Bounds the memory of the episodes in progress.


@dataclass(frozen=True)
class Outcome:
    """What one command did: what it spent, and why it stopped early, if it did."""

    spent: Spend
    reused: int
    stopped: str | None


def episodes(grid: Grid) -> Iterator[tuple[int, Trial, str]]:
    """Each cell, trial and arm, question by question, so that a stopped run has whole pairs."""
    asked = [{question.id for question in cell.setup.questions} for cell in grid.cells[:1]]
    for cell in grid.cells[1:]:
        same = cell.setup.questions is grid.cells[0].setup.questions
        asked.append(asked[0] if same else {question.id for question in cell.setup.questions})
    questions = grid.questions
    for repeat in range(max(cell.setup.study.repeats for cell in grid.cells)):
        for question in questions:
            trials: dict[tuple[int, bool], Trial] = {}
            for index, cell in enumerate(grid.cells):
                study = cell.setup.study
                if repeat < study.repeats and question.id in asked[index]:
                    if (key := (study.seed, study.shuffle)) not in trials:
                        trials[key] = make_trial(question, repeat, *key)
                    yield from ((index, trials[key], arm) for arm in cell.setup.arms)


def execute(
    grid: Grid,
    destination: Destination,
    *,
    notify: Callable[[str], object],
    retry_unreadable: bool = False,
    cluster: int | str | None = None,
    progress: bool = True,
) -> Outcome:
    """Run or resume a study. `cluster` is a number of workers or a scheduler's address."""
    manifest, out = describe(grid), destination.folder
    with ExitStack() as stack:
        lenders = open_lenders(grid, destination, stack)
        try:
            out.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(out / ".lock", timeout=0))
        except Timeout:
            raise InputError(
                f"Another swaylab is writing to {out}. Wait for it, or choose another --out."
            ) from None
        except OSError as error:
            raise InputError(f"{out} cannot be a run's folder: {error.strerror}.") from error
        store = RunStore(stack.enter_context(closing(open_database(out, write=True))))
        stack.callback(_make_one_file, store.connection)
        if store.is_blank():  # A first try that a wrong key or address stopped binds nobody.
            store.connection.executescript("DELETE FROM meta; DELETE FROM questions;")
        refuse_changes(store, manifest, grid, out)
        stored = store.manifest()
        carry_over(stored, manifest)
        for cell in wrongly_blocked(stored):
            store.forget("cell = ? AND arm LIKE '%+guard'", cell)
        for notice in destination.notices:
            notify(notice)
        store.calls = CallStore(store.connection, lenders)
        for key in store.unreadable_calls() if retry_unreadable else ():
            store.calls.set_aside(key)
            store.forget("id IN (SELECT episode FROM uses WHERE call = ?)", key)
        store.save_questions(grid.questions)
        store.save_manifest(manifest)
        if any(model.kind == "openai" for cell in grid.cells for model in cell.setup.models):
            # Each parsed reply is thousands of short-lived objects. At Python's usual threshold,
            # they would have the collector walk all the open episodes over and over.
            stack.callback(gc.set_threshold, *gc.get_threshold())
            gc.set_threshold(100_000)
        return run_blocking(_Runner(grid, store, manifest).run(cluster, progress))


def _make_one_file(connection: sqlite3.Connection) -> None:
    with suppress(sqlite3.Error):  # With a reader attached or a full disk, the log simply stays.
        connection.rollback()
        connection.execute("PRAGMA busy_timeout = 0")
        connection.execute("PRAGMA journal_mode = DELETE")


class _Runner:
    def __init__(self, grid: Grid, store: RunStore, manifest: dict[str, Any]) -> None:
        self._grid, self._store, self._manifest = grid, store, manifest
        self._setups = [cell.setup for cell in grid.cells]
        planned = sum(len(s.questions) * s.study.repeats * len(s.arms) for s in self._setups)
        query = "SELECT count(*) FROM episodes WHERE NOT retry"
        self._open = max(1, planned - store.connection.execute(query).fetchone()[0])
        self._done = 0.0  # Episodes, counting each by its rounds.
        self._played = 0

    async def run(self, cluster: int | str | None, progress: bool) -> Outcome:
        async with AsyncExitStack() as stack:
            opener: Opener = open_backend
            if cluster is not None:
                from ..calls.cluster import Cluster

                remote = Cluster(cluster, self._setups[0].study.concurrency)
                stack.push_async_callback(remote.close)
                opener = remote.open
            dispatcher = Dispatcher(self._setups, self._store.calls, opener)
            dispatcher.adapted = self._manifest["adapted"]
            stack.push_async_callback(dispatcher.close)
            if progress:
                bar = show_progress(dispatcher, lambda: self._done / self._open)
                stack.callback(asyncio.create_task(bar).cancel)
            try:
                await self._play_all(dispatcher, random=False)
                if not dispatcher.stopped and self._set_rates():
                    await self._play_all(dispatcher, random=True)
                # Whatever stopped the run, calls in flight are paid for and should be kept.
                await dispatcher.close(None if isinstance(dispatcher.stopped, CapReached) else 120)
            finally:
                if not isinstance(dispatcher.stopped, sqlite3.Error):
                    self._store.save_manifest(self._manifest)
        if isinstance(stopped := dispatcher.stopped, SetupError | sqlite3.Error):
            raise stopped
        return Outcome(
            dispatcher.budget.spent, dispatcher.reused, (stopped and str(stopped)) or None
        )

    def _set_rates(self) -> bool:
        """Random blocking matches the guard's rate, which is known only once the guard has run."""
        rates = self._manifest.setdefault("rates", {})
        for index, setup in enumerate(self._setups):
            if "clean+random" in setup.arms:
                setup.random_rate = self._store.guard_rate(index)
                if rates.get(str(index)) != setup.random_rate:
                    self._store.forget("cell = ? AND arm LIKE '%+random'", index)
                    rates[str(index)] = setup.random_rate
        self._store.save_manifest(self._manifest)
        return bool(rates)

    async def _play_all(self, dispatcher: Dispatcher, random: bool) -> None:
        waiting = (
            (cell, trial, arm)
            for cell, trial, arm in episodes(self._grid)
            if arm.endswith("+random") == random
            and not self._store.finished(cell, trial.shown.id, trial.repeat, arm)
        )

        async def play_some() -> None:
            try:
                for cell, trial, arm in waiting:
                    await self._play(dispatcher, cell, trial, arm)
                    if dispatcher.stopped:
                        return
            except (BackendError, sqlite3.Error) as error:
                dispatcher.stopped = dispatcher.stopped or error
            if dispatcher.stopped and not isinstance(dispatcher.stopped, CapReached):
                halted.set()

        halted = asyncio.Event()
        players = [asyncio.create_task(play_some()) for _ in range(self._width())]
        everyone = asyncio.gather(*players)
        halt = asyncio.create_task(halted.wait())
        try:
            either: list[asyncio.Future[Any]] = [everyone, halt]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if everyone.done():
                everyone.result()
        finally:
            halt.cancel()
            everyone.cancel()
            for player in players:
                player.cancel()
            await asyncio.gather(everyone, *players, return_exceptions=True)

    def _width(self) -> int:
        """How many episodes are open at once: enough that their distinct calls fill every slot."""
        arms = sum(len(setup.arms) for setup in self._setups)
        kinds = {model.kind for setup in self._setups for model in setup.models}
        questions = max(self._setups[0].study.concurrency, 32 * ("local" in kinds))
        wanted = arms * (1 if kinds == {"synthetic"} else 2 * questions)
        nodes = max(len(setup.topology.nodes) for setup in self._setups)
        return max(1, min(wanted, _OPEN_AGENTS // nodes, self._open))

    async def _play(self, dispatcher: Dispatcher, cell: int, trial: Trial, arm: str) -> None:
        model = TeamModel(self._setups[cell], trial, arm)
        while model.running:
            work, replies = model.play(), None
            with suppress(StopIteration):
                while True:
                    replies = await dispatcher.ask(work.send(replies))  # type: ignore[arg-type]
            # Round 0 counts for nothing, since all arms and cells share it.
            rounds = model.setup.topology.rounds
            self._done += (model.round > 0) / rounds if rounds else 1
        try:
            self._store.save(cell, model.episode)
        except sqlite3.Error:
            self._store.connection.rollback()  # A later commit must not keep half an episode.
            raise
        self._played += 1
        if self._played % 200 == 0:
            self._store.connection.commit()
            await asyncio.sleep(0)  # Replaying stored calls never waits, and Ctrl-C must get in.
