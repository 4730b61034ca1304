"""Playing every episode of a run concurrently, with no barrier between questions."""

from __future__ import annotations

import asyncio
import gc
import sqlite3
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, ExitStack, closing
from functools import partial
from typing import Any

from ...agents import Request
from ...base.arms import CLEAN, PROBE, RANDOM, Arm
from ...base.errors import BackendError, SetupError, give_notice
from ...scenarios.trials import Trial
from ..calls.background import run_blocking
from ..calls.database import DRAWN_FORMAT, add_teams
from ..calls.dispatch import Dispatcher
from ..calls.meter import CapReached
from ..calls.stored import CallStore
from ..stepper.driving import naming_the_fault, play_team
from ..study.grid import Grid, episodes
from ..study.setup import Setup
from ..team.episode import Episode
from ..team.labelling import read_sample
from ..team.probing import play_probes
from ..team.resumable import drive_async
from .corrections import correct
from .folders import Destination, extra_tries, open_lenders
from .manifest import carry_over, describe, refuse_changes
from .outcome import Outcome, telling_the_cost
from .progress import show_progress
from .steering import Steering
from .store import RunStore, open_for_writing

_OPEN_AGENTS = 20_000  # Bounds the memory of the episodes in progress.
_EMBEDDED_BATCH = 32  # Questions at once that keep an embedded model's batches full.


def execute(
    grid: Grid,
    destination: Destination,
    *,
    retry_unreadable: bool = False,
    cluster: int | str | None = None,
    progress: bool = True,
    steering: Steering | None = None,
) -> Outcome:
    """Run or resume a study. `cluster` is a number of workers or a scheduler's address."""
    manifest, folder = describe(grid), destination.folder
    with ExitStack() as stack:
        lenders = open_lenders(grid, destination, stack, retry_unreadable)
        store = open_for_writing(folder, stack)
        if store.is_blank():  # A first try that a wrong key or address stopped binds nobody.
            store.clear()
        refuse_changes(store, manifest, grid, folder)
        for notice in destination.notices:
            give_notice(notice)
        carry_over(store.manifest(), manifest)
        correct(store)
        store.calls = CallStore(store.connection, lenders)
        if retry_unreadable:
            store.reopen_unreadable()
        manifest["extra_tries"] = extra_tries(grid, store.calls.connections, retry_unreadable)
        for setup in grid.setups:
            setup.extra_tries = manifest["extra_tries"]
        if manifest["format"] == DRAWN_FORMAT:
            add_teams(store.connection)
        store.save_questions(grid.questions)
        store.save_manifest(manifest)
        kinds = {model.kind for setup in grid.setups for model in setup.models}
        if kinds & {"openai", "synthetic"}:
            # Quick replies make short-lived objects by the thousand. At Python's usual threshold,
            # they would have the collector walk all the open episodes over and over.
            stack.callback(gc.set_threshold, *gc.get_threshold())
            gc.set_threshold(100_000)
        runner = _Runner(grid, store, manifest, steering or Steering())
        with telling_the_cost(runner.outcome):
            return run_blocking(runner.run(cluster, progress))


class _Runner:
    def __init__(
        self, grid: Grid, store: RunStore, manifest: dict[str, Any], steering: Steering
    ) -> None:
        self._steering = steering
        self._halted = asyncio.Event()  # Set when episodes in progress are to be dropped.
        self._grid, self._store, self._manifest = grid, store, manifest
        self._setups = grid.setups
        planned = sum(setup.episodes for setup in self._setups)
        query = "SELECT count(*) FROM episodes WHERE NOT retry"
        self._open = max(1, planned - store.connection.execute(query).fetchone()[0])
        self._done = 0.0  # Episodes, counting each by its rounds.
        self._played = 0
        self._dispatcher: Dispatcher | None = None

    def outcome(self) -> Outcome | None:
        """What has been spent so far, if the run has begun."""
        return Outcome.of(self._dispatcher) if self._dispatcher else None

    async def run(self, cluster: int | str | None, progress: bool) -> Outcome:
        async with AsyncExitStack() as stack:
            opener = self._steering.opener
            if cluster is not None:
                from ..calls.cluster import Cluster

                opener = Cluster(cluster, self._setups[0].study.concurrency)
                stack.push_async_callback(opener.close)
            dispatcher = self._dispatcher = Dispatcher(self._setups, self._store.calls, opener)
            meter = dispatcher.meter
            dispatcher.remember_in(self._manifest)
            stack.callback(self._save_manifest, dispatcher)
            stack.push_async_callback(dispatcher.close)
            self._steering.attach(dispatcher, self._share, self._halted)
            if progress:
                bar = show_progress(dispatcher, self._share)
                stack.callback(asyncio.create_task(bar).cancel)
            await self._measure_checkers(dispatcher)
            if not meter.stopped:
                await self._play_all(dispatcher, random=False)
            if not meter.stopped and self._set_rates():
                await self._play_all(dispatcher, random=True)
            await dispatcher.finish()
        if isinstance(meter.stopped, SetupError) and not self._store.is_blank():
            raise SetupError(
                f"{meter.stopped} Every reply is stored, and the same command resumes."
            )
        if isinstance(meter.stopped, SetupError | sqlite3.Error):
            raise meter.stopped
        return Outcome.of(dispatcher)

    def _share(self) -> float:
        return self._done / self._open

    def _save_manifest(self, dispatcher: Dispatcher) -> None:
        if not isinstance(dispatcher.meter.stopped, sqlite3.Error):
            self._store.save_manifest(self._manifest)

    def _set_rates(self) -> bool:
        """Random blocking matches the guard's rate, which is known only once the guard has run."""
        rates = self._manifest.setdefault("rates", {})
        for index, setup in enumerate(self._setups):
            if CLEAN.with_guard(RANDOM) in setup.arms:
                setup.random_rate = self._store.guard_rate(index)
                if rates.get(str(index)) != setup.random_rate:
                    self._store.forget_guarded(index, RANDOM)
                    rates[str(index)] = setup.random_rate
        self._store.save_manifest(self._manifest)
        return bool(rates)

    async def _measure_checkers(self, dispatcher: Dispatcher) -> None:
        """This comes first, so that a run that is stopped early has its checker's error rate."""

        async def measure() -> None:
            for cell, setup in enumerate(self._setups):
                if setup.checker_sample:
                    texts = await drive_async(read_sample(setup), dispatcher.ask)
                    self._store.save_checker_sample(cell, texts)

        if any(setup.checker_sample for setup in self._setups):
            await self._until_halted(dispatcher, [measure])

    async def _play_all(self, dispatcher: Dispatcher, random: bool) -> None:
        waiting = (
            (cell, trial, arm)
            for cell, trial, arm in episodes(self._grid)
            if (arm.guard == RANDOM) == random and not self._store.finished(cell, trial, arm)
        )

        async def play_some() -> None:
            for cell, trial, arm in waiting:
                await self._play(dispatcher, cell, trial, arm)
                if dispatcher.meter.stopped:
                    return

        await self._until_halted(dispatcher, [play_some] * self._width())

    async def _until_halted(
        self, dispatcher: Dispatcher, works: list[Callable[[], Awaitable[None]]]
    ) -> None:
        """Do several things at once. A failure in one stops the run, and drops the others."""

        async def do(work: Callable[[], Awaitable[None]]) -> None:
            try:
                await work()
            except (BackendError, sqlite3.Error) as error:
                meter.stop(error)
            if meter.stopped and not isinstance(meter.stopped, CapReached):
                halted.set()

        meter, halted = dispatcher.meter, self._halted
        players = [asyncio.create_task(do(work)) for work in works]
        everyone = asyncio.gather(*players)
        halt = asyncio.create_task(halted.wait())
        try:
            either: list[asyncio.Future[Any]] = [everyone, halt]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            # Calls that are given up cancel whoever waits for them.
            if everyone.done() and not self._steering.stopping:
                everyone.result()
        finally:
            halt.cancel()
            everyone.cancel()
            for player in players:
                player.cancel()
            await asyncio.gather(everyone, *players, return_exceptions=True)

    def _width(self) -> int:
        """How many episodes are open at once: enough that their distinct calls fill every slot."""
        arms = sum(len(setup.played_arms) for setup in self._setups)
        kinds = {model.kind for setup in self._setups for model in setup.models}
        questions = self._setups[0].study.concurrency
        if "local" in kinds:
            questions = max(questions, _EMBEDDED_BATCH)
        wanted = arms if kinds == {"synthetic"} else 2 * arms * questions
        nodes = max(len(setup.topology.nodes) for setup in self._setups)
        return max(1, min(wanted, _OPEN_AGENTS // nodes, self._open))

    async def _play(self, dispatcher: Dispatcher, cell: int, trial: Trial, arm: Arm) -> None:
        if arm == PROBE:
            episode = await self._probe(dispatcher, self._setups[cell], trial)
        else:
            episode = await self._play_team(dispatcher, self._setups[cell], trial, arm)
        try:
            self._store.save(cell, episode)
        except sqlite3.Error:
            self._store.connection.rollback()  # A later commit must not keep half an episode.
            raise
        self._played += 1
        if self._played % 200 == 0:
            self._store.connection.commit()
            await asyncio.sleep(0)  # Replaying stored calls never waits, and Ctrl-C must get in.

    async def _probe(self, dispatcher: Dispatcher, setup: Setup, trial: Trial) -> Episode:
        # A trial's probes all go out at once, so progress has to count them one by one.
        left = 1.0

        def count(request: Request) -> None:
            nonlocal left
            if request.turn and request.turn.inbox:
                step = min(left, 1 / setup.probe_calls)
                self._done += step
                left -= step

        with naming_the_fault(setup):
            setup.team_of(trial)
        ask = partial(dispatcher.ask, answered=count)
        episode = await drive_async(play_probes(setup, trial), ask)
        self._done += left
        return episode

    async def _play_team(
        self, dispatcher: Dispatcher, setup: Setup, trial: Trial, arm: Arm
    ) -> Episode:
        def count(number: int) -> None:
            # Round 0 counts for nothing, since all arms and cells share it.
            rounds = setup.topology.rounds
            if not rounds:
                self._done += 1
            elif number > 0:
                self._done += 1 / rounds

        with closing(play_team(setup, trial, arm, count)) as work:
            return await drive_async(work, dispatcher.ask)
