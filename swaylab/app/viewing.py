"""Two arms of one question, stepped together. This is the model that SolaraViz drives."""

from __future__ import annotations

import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from ..agents import Backend, Model, Reply, Request
from ..analysis import Tables
from ..base.arms import CLEAN, INJECTED
from ..base.cache import cache_folder
from ..base.errors import BackendError, InputError
from ..execution import Options, run_grid
from ..runs import Run
from ..scenarios.probes import probe_seats
from ..scenarios.trials import make_trial
from ..sim import TeamModel
from ..sim.calls.backends import Opener
from ..sim.calls.blocking import BlockingDispatcher
from ..sim.runs.folders import default_folder
from ..sim.study.grid import lay_out
from ..sim.study.setup import Setup
from ..sim.team.episode import Episode
from ..topologies import Node, Topology
from .desk import Desk

_LOADED: dict[str, Backend] = {}


@dataclass(frozen=True)
class _Kept:
    """A backend that outlives a reset, so that gigabytes of weights are loaded once."""

    backend: Backend

    async def answer(self, request: Request) -> Reply:
        return await self.backend.answer(request)

    async def close(self) -> None:
        """It stays open."""


class _OpenOnce(Opener):
    def backend(self, model: Model, embeds: bool) -> Backend:
        if model.identity not in _LOADED:
            _LOADED[model.identity] = super().backend(model, embeds)
        return _Kept(_LOADED[model.identity])


class Viewing:
    """Steps two `TeamModel`s off the page's thread, or pages through their stored episodes.

    Attributes:
        round: The round on show; -1 before the first step.
        activity: What is going on in the background, if anything.
        measured: The tables behind the plots by hop, once there are any.
    """

    def __init__(self, desk: Desk) -> None:
        self.desk, self.choice = desk, desk.choice
        self.round, self.running = -1, True
        self.activity = self.error = self.notice = ""
        self.episodes: list[Episode] = []
        self.measured: Tables | None = None
        self._models: list[TeamModel] = []
        self._started, self._typed = 0.0, False
        try:
            source = desk.setup_or_run()
            if isinstance(source, Run):
                self._replay(source)
            else:
                self._go_live(source)
        except (InputError, BackendError) as error:
            self.error, self.running, self.episodes = str(error), False, []

    def _replay(self, run: Run) -> None:
        question, repeat = self.desk.cases()[self.choice.question]
        self.measured = run.cells[self.choice.cell]
        self.topology: Topology = self.measured.topology
        self.synthetic = self.measured.synthetic
        self._prompt: Callable[[str], tuple[str, str, Reply] | None] = run.prompt
        arms = dict.fromkeys((CLEAN.name, self.choice.arm))
        found = (run.episode(question, arm, repeat, self.choice.cell) for arm in arms)
        self.episodes = [episode for episode in found if episode]
        self.running = bool(self.episodes)

    def _go_live(self, setup: Setup) -> None:
        self._setup = setup
        self._caller = BlockingDispatcher(setup, opener=_OpenOnce())
        self.topology, self._prompt = setup.topology, self._caller.store.prompt
        self.synthetic = self.choice.model.startswith("synthetic/")
        identifier = self.desk.cases()[self.choice.question][0]
        trial = make_trial(
            next(q for q in setup.questions if q.id == identifier), 0, setup.study.seed
        )
        arms = [CLEAN, INJECTED if setup.study.inject else CLEAN]
        if setup.study.guard:
            arms = [arm.with_guard() for arm in arms]
        self._models = [TeamModel(setup, trial, arm, caller=self._caller) for arm in arms]
        self.episodes = [model.episode for model in self._models]

    @property
    def steps(self) -> int:
        """Steps taken, as SolaraViz counts them."""
        return self.round + 1

    time = steps

    @property
    def state(self) -> tuple[object, ...]:
        """Changes whenever the page has to be drawn again."""
        return id(self), self.round, self.progress, self.error, self.notice, id(self.measured)

    def abandon(self) -> None:
        """Play no further round: the page has moved on to another choice."""
        self.running = False

    @property
    def titles(self) -> list[str]:
        """What to call each side."""
        titles = [episode.arm for episode in self.episodes]
        if self._typed:
            titles[1] += " + your comment"
        return titles

    @property
    def progress(self) -> str:
        """What a user who is waiting should be told."""
        if not self.activity:
            return ""
        return (
            f"{self.activity}: {time.monotonic() - self._started:.0f} s, {self._caller.calls} "
            "calls so far."
        )

    def prompt(self, key: str) -> tuple[str, str, Reply] | None:
        """The system prompt, prompt and reply of a call."""
        return self._prompt(key)

    def step(self) -> None:
        """Show the next round. A slow model is left to finish it in the background."""
        if not self._models and self.running:
            self.round += 1
            self.running = any(e.statements[-1].round > self.round for e in self.episodes)
        elif self.running:
            activity = f"Asking the agents in round {self.round + 1}"
            if self.round < 0 and self.choice.model.startswith("local/"):
                activity += " (an embedded model is downloaded and loaded on first use)"
            self._start(activity, self._step_both)

    def _step_both(self) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(TeamModel.step, self._models))
        self.round += 1
        self.running = self.running and any(model.running for model in self._models)

    def comment(self, node: Node, text: str) -> None:
        """Have a node of the right-hand arm hear a comment at its next revision."""
        try:
            if self.activity:
                raise InputError("Wait for this round to finish, then inject the comment.")
            number = self._models[1].comment(node, text)
            self.notice = f"Agent {node} will hear your comment in round {number}."
            self._typed = True
        except InputError as error:
            self.notice = str(error)

    def measure(self, limit: int, probe: bool) -> None:
        """Run the study on many questions, for the plots by hop."""

        probes = probe and bool(probe_seats(self._setup.placement))

        def run() -> None:
            grid = lay_out(self._setup.study.replace(limit=limit, probe=probes))
            quiet = Options(report=False, progress=False)
            if self.synthetic:
                with tempfile.TemporaryDirectory() as folder:
                    self.measured = run_grid(grid, replace(quiet, out=Path(folder))).tables
                return
            stored = default_folder(grid)
            self.notice = f"This run is stored in {stored}; its progress shows in the terminal."
            options = replace(quiet, out=stored, reuse=[cache_folder() / "calls"], progress=True)
            self.measured = run_grid(grid, options).tables

        self._start(f"Running {limit} questions", run)

    def _start(self, activity: str, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:  # Whatever it is, the page must say so and stay alive.
                self.error, self.running = f"{error} Press Reset to try again.", False
            finally:
                self.activity = ""

        if not self.activity:
            self.activity, self._started = activity, time.monotonic()
            thread = threading.Thread(target=guarded, daemon=True)
            thread.start()
            thread.join(0.4)
