"""Measuring a plan on many questions. Measurements belong to the app, so a reload loses none."""

from __future__ import annotations

import math
import threading
import time

from ...base.errors import InputError
from ...execution import Options, run_grid
from ...runs import Run, StoppedEarly
from ...sim import Study
from ...sim.calls.database import holds_a_run
from ...sim.runs.estimate import estimate
from ...sim.runs.folders import choose_destination
from ...sim.runs.outcome import spent_sentences
from ...sim.runs.steering import STOPPED, Steering
from ...sim.study.design import design_of
from ...sim.study.grid import Grid, lay_out
from ...text.prose import counted
from .calling import OpenOnce, in_words, trouble
from .ledger import Ledger
from .plan import Plan

_UNATTENDED = 20  # Seconds with no page open, after which a measurement is stopped.
_MOST_KEPT = 40


def _grid(plan: Plan) -> Grid:
    """The plan's study as the command would read it, which must be what the page shows."""
    grid = lay_out(Study(**plan.keys))
    same_questions = grid.questions == plan.questions.all[: plan.count]
    if not same_questions or grid.cells[0].design != design_of(plan.setup):
        raise InputError("A file has changed since it was loaded. Load it again, under Set up.")
    return grid


def needs(plan: Plan, ledger: Ledger) -> str:
    """What measuring a plan would still take, found without calling anything."""
    grid = _grid(plan)
    ledger.share(plan)
    found = estimate(grid, choose_destination(grid, plan.folder, ledger.reuse(plan)))
    total = found.table.iloc[0]
    calls = round(total["calls"])
    if not calls:
        return "Needs no new call: all are stored."
    text = f"Needs about {counted(calls, 'new call')}"
    if total["probe_calls"]:
        text += f", {total['probe_calls']:,.0f} of them for probes"
    if plan.synthetic:
        return f"{text}. Synthetic agents cost nothing."
    text += f", with about {total['prompt_tokens'] + total['reply_tokens']:,.0f} tokens"
    if math.isnan(total["cost"]):
        text += "; their price is not known"
    elif total["cost"]:
        text += (
            f", costing about {total['cost']:.3g} US dollars, and up to "
            f"{total['cost_at_most']:.3g} if every reply uses its whole limit"
        )
    return (
        f"{text}. Stored calls are not counted. Equal replies can make it fewer; a guard, or "
        "unreadable replies, can make it more."
    )


class Measurement:
    """One run of a plan, on a thread of its own.

    Attributes:
        run: The results, once it has ended with any. They may be unfinished.
        problem: Why it ended early, unless it was stopped on purpose.
        ending: What it spent, once it has ended.
        unanswered: How many stances stayed without an answer.
    """

    def __init__(self, plan: Plan, ledger: Ledger, again: bool, after: Measurement | None) -> None:
        self.plan, self._ledger, self._again, self._after = plan, ledger, again, after
        self.run: Run | None = None
        self.problem = self.ending = self._why_stopped = ""
        self.unanswered = 0
        self._steering = Steering(OpenOnce())
        self._resumes = holds_a_run(plan.folder)
        self._started = time.monotonic()
        self._ended = threading.Event()
        threading.Thread(target=self._work, daemon=True).start()

    @property
    def running(self) -> bool:
        """Whether it may still be spending."""
        return not self._ended.is_set()

    def wait(self, seconds: float | None = None) -> bool:
        """Wait for its end, and say whether that has come."""
        return self._ended.wait(seconds)

    @property
    def stopping(self) -> bool:
        """Whether it only waits for the calls in flight."""
        return self._steering.stopping or bool(self._steering.activity.stopped)

    @property
    def share(self) -> float:
        """How much of it is done."""
        return self._steering.share

    @property
    def title(self) -> str:
        """What is measured."""
        return f"{self.plan.title}, {counted(self.plan.count, 'question')}"

    @property
    def progress(self) -> str:
        """How far it has got, and what that took."""
        now = self._steering.activity
        done = "of what was left is done" if self._resumes else "done"
        text = f"{math.floor(100 * self.share)}% {done}, {counted(now.calls, 'new call')}"
        if now.tokens:
            text += f", {now.tokens:,} tokens"
        if now.cost:
            text += f", cost {now.cost:.3g}"
        text += f", {time.monotonic() - self._started:.0f} s."
        if self.stopping and now.flying:
            return f"{text} Stopping, once {counted(now.flying, 'call')} in flight have landed."
        return f"{text} Loading the embedded model." if now.loading else text

    @property
    def trouble(self) -> str:
        """What is going wrong while it runs."""
        now = self._steering.activity
        if now.stopped not in ("", STOPPED):
            return in_words(now.stopped)
        return trouble(self.plan.setup.models[0], now)

    def stop(self, why: str = STOPPED, give_up: bool = False) -> None:
        """Make no new call. A server's calls in flight are paid for, so they are waited for."""
        self._why_stopped = self._why_stopped or why
        self._steering.stop(give_up or self.plan.setup.models[0].kind != "openai")

    def _work(self) -> None:
        try:
            if self._after:  # It has to let go of the folder first.
                self._after.wait()
                self._after = None
            self._ledger.share(self.plan)
            try:
                self._measure()
            finally:
                self._ledger.share(self.plan)
        except Exception as problem:  # Whatever it is, the page must say so and stay alive.
            self.problem = in_words(problem)
            self.ending = f"It made {counted(self._steering.activity.calls, 'new call')}."
        finally:
            self._ended.set()

    def _measure(self) -> None:
        options = Options(
            out=self.plan.folder,
            reuse=self._ledger.reuse(self.plan),
            retry_unreadable=self._again,
            progress=False,
            report=False,
            steering=self._steering,
        )
        stopped = ""
        try:
            run = run_grid(_grid(self.plan), options)
        except StoppedEarly as stop:
            run = stop.run
            assert run.outcome
            if run.outcome.stopped == STOPPED:
                stopped = (
                    f"{self._why_stopped} Every reply is stored, and Measure goes on from there."
                )
            else:
                self.problem = in_words(run.outcome.stopped or "Some calls kept failing.")
        assert run.outcome
        self.ending = f"{stopped} It made {spent_sentences(run.outcome)}".strip()
        if run.cells:
            status = run.tables.stances["status"]
            self.run, self.unanswered = run, int((~status.isin(["ok", "skipped"])).sum())


class Bench:
    """The app's measurements. One runs at a time, and every tab shows it.

    Attributes:
        seen: When a page was last open, on the monotonic clock.
    """

    def __init__(self) -> None:
        self._measurements: dict[object, Measurement] = {}
        self._lock = threading.Lock()
        self.ledger = Ledger()
        self.latest: Measurement | None = None
        self.seen = time.monotonic()

    @property
    def active(self) -> Measurement | None:
        """The one that is running."""
        return latest if (latest := self.latest) and latest.running else None

    def of(self, plan: Plan) -> Measurement | None:
        """A plan's latest measurement."""
        return self._measurements.get(plan.folder)

    def finished(self, plan: Plan) -> list[Measurement]:
        """For each design that was measured on a plan's questions, its largest whole run."""
        whole = [
            each
            for each in list(self._measurements.values())
            if not each.running and each.run and each.run.finished == each.run.planned
            if each.plan.questions.stamp == plan.questions.stamp
        ]
        largest = {each.plan.design: each for each in sorted(whole, key=lambda m: m.plan.count)}
        return [each for each in whole if each is largest[each.plan.design]]

    def start(self, plan: Plan, again: bool = False) -> None:
        """Measure a plan, or go on with it. `again` gives up what hangs, and asks what failed."""
        with self._lock:
            active = self.active
            if active and active.plan.folder == plan.folder and not again:
                return
            if active and active.plan.folder != plan.folder:
                raise InputError("Another measurement is running. Stop it, or wait for it.")
            if active:
                active.stop(give_up=True)
            self.latest = Measurement(plan, self.ledger, again, after=active)
            self._measurements[plan.folder] = self.latest
            if len(self._measurements) > _MOST_KEPT:
                del self._measurements[next(iter(self._measurements))]
            threading.Thread(target=self._attend, args=(self.latest,), daemon=True).start()

    def _attend(self, measurement: Measurement) -> None:
        while not measurement.wait(1):
            if time.monotonic() - self.seen > _UNATTENDED:
                return measurement.stop("It was stopped because no page was open.")
