"""Playing every trial of a pipeline's study, several at once."""

from __future__ import annotations

import asyncio
import itertools
import sqlite3
from collections.abc import Awaitable, Iterable, Sequence
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path
from typing import Any

from ...base.errors import BackendError, SetupError, give_notice
from ...sim.calls.background import run_blocking
from ...sim.runs.manifest import carry_prices, recorded_model
from ...sim.runs.outcome import Outcome, telling_the_cost
from ...sim.runs.progress import show_progress
from ..study.cases import Case
from ..study.plan import Plan, Version
from ..trials.bench import Bench
from ..trials.process import MARK
from ..trials.record import Record
from ..trials.trial import Trial
from . import faults
from .folders import open_store
from .sources import without_logs
from .store import TrialStore

TOOLS_RUN = (
    "Your program's tools really run, in every arm and in every replay. If they send, write or "
    f"pay, stub them when the variable {MARK} is set."
)
_CASES_TO_WORK = 3  # A program that fails on this many first cases is broken.
_CASES_TO_BE_SEEN = 20  # An agent or tool that is in none of this many is misnamed.


def execute_pipeline(
    plan: Plan,
    out: Path | None,
    reuse: Sequence[Path] = (),
    *,
    retry_crashes: bool = False,
    offline: bool = False,
    progress: bool = True,
) -> tuple[Path, Outcome]:
    """Run or resume a study. `offline` allows stored calls alone."""
    with ExitStack() as stack:
        folder, store, manifest = open_store(plan, out, reuse, retry_crashes, stack)
        runner = _Runner(plan, folder, store, manifest, offline)
        if runner.to_play > 0:
            give_notice(TOOLS_RUN)
        with telling_the_cost(runner.outcome):
            return folder, run_blocking(runner.run(progress))


class _Runner:
    def __init__(
        self, plan: Plan, folder: Path, store: TrialStore, manifest: dict[str, Any], offline: bool
    ) -> None:
        self._plan, self._store, self._manifest = plan, store, manifest
        self._folder = folder
        self._bench = Bench(plan.setups, store.calls, offline)
        self._parallel = plan.setups[0].parallel
        self._slots = asyncio.Semaphore(self._parallel)
        self.to_play, self._done = plan.trials - store.count_trials(), 0
        self._places: dict[str, list[tuple[int, str]]] = {}
        for number, cell in enumerate(plan.cells):
            for arm, version in cell.played_as.items():
                self._places.setdefault(version, []).append((number, arm))

    def outcome(self) -> Outcome:
        """What has been spent so far."""
        return Outcome.of(self._bench.dispatcher)

    async def run(self, progress: bool) -> Outcome:
        dispatcher = self._bench.dispatcher
        dispatcher.remember_in(self._manifest)
        if self._bench.offline:
            dispatcher.budget.allow_no_calls()
        async with AsyncExitStack() as stack:
            stack.callback(self._save_manifest)
            await stack.enter_async_context(self._bench.opened())
            if progress:
                bar = show_progress(dispatcher, lambda: self._done / max(1, self.to_play))
                stack.callback(asyncio.create_task(bar).cancel)
            if not self._store.has_episodes():
                await self._together([self._first_look()])
            cases = self._plan.cases()
            await self._together(self._play_cases(cases) for _ in range(self._parallel))
            stopped = dispatcher.meter.stopped
            await dispatcher.finish()
        if stopped and (isinstance(stopped, SetupError) or not isinstance(stopped, BackendError)):
            raise stopped
        return self.outcome()

    def _save_manifest(self) -> None:
        """The program's models are known only once it has called them."""
        dispatcher = self._bench.dispatcher
        if not isinstance(dispatcher.meter.stopped, sqlite3.Error):
            models = {name: recorded_model(model) for name, model in dispatcher.models.items()}
            for name, model in models.items():
                carry_prices(self._manifest["models"].get(name, {}), model)
            self._manifest["models"] |= models
            self._store.save_manifest(self._manifest)

    async def _together(self, works: Iterable[Awaitable[object]]) -> None:
        """Do several things at once. A failure in one stops the run, and ends the others."""

        async def do(work: Awaitable[object]) -> None:
            try:
                await work
            except (BackendError, sqlite3.Error) as error:
                self._bench.stop(error)

        async with asyncio.TaskGroup() as group:
            for work in works:
                group.create_task(do(work))

    async def _first_look(self) -> None:
        """Play clean trials until the program is seen to work, with every site that is named.

        Nothing is stored as a result before then, so a mended study can use the same folder.
        """
        seen = [await self._look_at(each) for each in self._plan.versions if not each.changes]
        self._store.save_sources(without_logs(self._store.sources(), self._folder))
        for trials in seen:
            for trial in trials:
                self._save(trial)

    async def _look_at(self, version: Version) -> list[Trial]:
        setups = [cell.setup for cell in self._plan.cells if cell.versions[0].name == version.name]
        sites = [each for setup in setups for each in (*setup.planted_at, setup.guarded)]
        wanted = dict.fromkeys(itertools.chain(version.setup.matches, *sites))
        cases = itertools.islice(self._plan.cases(), _CASES_TO_BE_SEEN)
        trials: list[Trial] = []
        for size in itertools.chain([1, _CASES_TO_WORK - 1], itertools.repeat(self._parallel)):
            batch = [Trial(self._bench, version, case) for case in itertools.islice(cases, size)]
            await self._together(map(self._play, batch))
            self._bench.raise_if_stopped()
            trials += batch
            if any(trial.record.retry or trial.record.missed for trial in batch):
                break  # That is no fault of the study's, and is reported with the results.
            if not any(faults.works(trial.record) for trial in trials):
                if not batch or len(trials) >= _CASES_TO_WORK:
                    on = f" on case '{trials[0].case.key.id}'"
                    if len(trials) > 1:
                        on += f", and did no better on the next {len(trials) - 1}"
                    raise faults.does_not_work(trials[0].record, on)
            elif not (missing := faults.unseen(wanted, trials)):
                break
            elif not batch:
                raise faults.never_seen(missing[0], version.setup, trials)
        return trials

    async def _play_cases(self, cases: Iterable[Case]) -> None:
        """Case by case, so that a stopped run has whole pairs."""
        for case in cases:
            records: dict[str, Record] = {}
            for _, versions in itertools.groupby(self._plan.versions, lambda each: each.changes):
                self._bench.raise_if_stopped()
                await self._together(self._settle(each, case, records) for each in versions)

    async def _settle(self, version: Version, case: Case, records: dict[str, Record]) -> None:
        """Find or play one trial, and add it to the case's `records`."""
        record = self._store.record(version.name, case.key.id, case.trial.repeat)
        twin = records.get(version.twin)
        if (record is None or record.retry) and not (twin and twin.retry):
            trial = Trial(self._bench, version, case, twin)
            await self._play(trial)
            self._save(trial)
            record = trial.record
        if record:
            records[version.name] = record

    async def _play(self, trial: Trial) -> None:
        async with self._slots:
            self._bench.raise_if_stopped()
            await trial.play()
        faults.check_trial(trial)
        self._done += 1

    def _save(self, trial: Trial) -> None:
        name = trial.version.name
        self._store.save_trial(name, trial.case, trial.record, self._places[name])
        if not self._bench.dispatcher.models.keys() <= self._manifest["models"].keys():
            self._save_manifest()
