"""Stepping one question's `TeamModel`s, off the page's thread.

The arms advance together or not at all. After a failure, a stop or a comment in an earlier round,
they are played again from round 0, which the store answers for nothing.
"""

from __future__ import annotations

import copy
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from ...agents import Message, Question, Reply, Request
from ...base.arms import CLEAN, GUARD, INJECTED, Arm
from ...base.errors import BackendError, InputError
from ...scenarios.injections import typed_comment
from ...scenarios.trials import make_trial
from ...sim import TeamModel
from ...sim.calls.activity import Activity
from ...sim.calls.blocking import BlockingDispatcher
from ...sim.calls.checks import fault
from ...sim.calls.database import open_database
from ...sim.calls.stored import Lender
from ...sim.stepper.driving import after_a_step, new_model
from ...sim.study.setup import Setup
from ...sim.team.episode import Episode
from ...text.prose import counted
from ...topologies import Node
from .calling import OpenOnce, in_words, trouble
from .measuring import Bench
from .plan import Plan
from .watching import NOT_BEGUN, Side, Watching

_QUICK = 0.3  # Seconds for which a step is waited for, to spare the page a flash of progress.


class Line:
    """A tab's calls to one model. It outlives a question, so that no call is sent twice."""

    def __init__(self, setup: Setup) -> None:
        self.model = setup.models[0]
        self._lenders: list[Lender] = []
        self.caller = BlockingDispatcher(setup, opener=OpenOnce(), lenders=self._lenders)

    def draw_on(self, folder: Path | None) -> None:
        """Use the calls of a measurement that is still running, or of none."""
        self._lenders.clear()
        if folder and self.model.kind != "synthetic":
            with suppress(InputError):  # It has not made its file yet.
                self._lenders.append(Lender(open_database(folder, write=False)))


@dataclass(frozen=True)
class Comment:
    """What the user typed after one round, for a node to hear in a later one."""

    node: Node
    text: str
    option: str | None
    message: Message
    after: int
    heard_in: int


@dataclass
class _Job:
    """Playing up to a round. It is the caller of the models that it plays."""

    caller: BlockingDispatcher
    target: int
    stored_only: bool
    before: Activity
    started: float = field(default_factory=time.monotonic)
    dropped: bool = False

    def ask(self, requests: list[Request]) -> list[Reply]:
        unpaid = self.stored_only and not all(map(self.caller.store.get, requests))
        if self.dropped or unpaid:
            raise BackendError("Stopped.")
        return self.caller.ask(requests)


class Stepping(Watching):
    """Plays a live question.

    Attributes:
        error: Why the last step failed, if it did.
        stopped: Whether the user stopped it instead.
        comments: Those that the user has typed.
    """

    def __init__(self, plan: Plan, question: Question, line: Line, bench: Bench) -> None:
        setup = copy.copy(plan.setup)  # Its `extra_tries` will change.
        trial = make_trial(question, 0, setup.study.seed)
        self._placement = setup.team_of(trial).placement
        super().__init__(self._placement.topology, trial, [], line.caller.store.prompt)
        self._plan, self._setup, self._line, self._bench = plan, setup, line, bench
        self.last = setup.topology.rounds
        self.error, self.stopped = "", False
        self.comments: list[Comment] = []
        self._models: list[TeamModel] = []
        self._job: _Job | None = None
        self._lock = threading.Lock()
        self._wanted = NOT_BEGUN  # The round that the last job was to reach.
        self._clear()

    @property
    def busy(self) -> bool:
        """Whether a round is being played."""
        return self._job is not None

    def on_show(self) -> tuple[list[Side], int]:
        """The sides and the round, both from before a step's end or both from after it."""
        with self._lock:
            return super().on_show()

    def _arms(self) -> list[tuple[Arm, bool]]:
        """Each side's arm, and whether it hears the user's comments."""
        bases = [(CLEAN, False)]
        if self._setup.study.inject:
            bases.append((INJECTED, True))
        elif self.comments:
            bases.append((CLEAN, True))
        guards = [None, GUARD] if self._setup.study.guard else [None]
        return [(arm.with_guard(guard), hears) for guard in guards for arm, hears in bases]

    def _titles(self) -> list[str]:
        return [
            f"{arm} + your comment" if hears and self.comments else arm.name
            for arm, hears in self._arms()
        ]

    def _clear(self) -> None:
        self.round = self.played = NOT_BEGUN
        self._models = []
        episodes = [Episode(self.trial, arm.name) for arm, _ in self._arms()]
        self.sides = list(map(Side, self._titles(), episodes))

    def step(self) -> None:
        """Show the next round. A slow model is left to finish it in the background."""
        if self.round < self.played:
            super().step()
        elif self.can_step and not self.busy:
            self._start(self.round + 1)

    def restore(self, number: int) -> None:
        """Go as far toward a round as costs nothing."""
        self._start(min(number, self.last), stored_only=self._line.model.kind != "synthetic")

    def reset(self) -> None:
        """Go back to before the first step, with no comments."""
        self._drop()
        self.comments, self.error, self.stopped = [], "", False
        self._clear()

    def stop(self) -> None:
        """Make no new call. A server's calls in flight are still stored as they land."""
        super().stop()
        self.stopped = self.stopped or self.busy
        self._drop()

    def _drop(self) -> None:
        with self._lock:
            job, self._job = self._job, None
        if job:
            job.dropped = True
            self._line.caller.stop(give_up=self._line.model.kind == "local")

    def ask_again(self) -> None:
        """Give up what hangs, and send anew every call that gave no answer."""
        target = max(self._wanted, self.played)
        self._drop()
        self._line.caller.stop(give_up=True)
        # If a measurement has asked again since, its replies come first.
        mended = self._bench.ledger.extra_tries(self._plan) > self._setup.extra_tries
        self._line.caller.resume(again=[] if mended else self._failed_calls())
        self._models = []
        if target > NOT_BEGUN:
            self._start(target)

    def _failed_calls(self) -> list[str]:
        failed: set[str] = set()
        relied_on: set[str] = set()
        for episode in (side.episode for side in self.sides):
            stances = [said.stance for said in episode.statements]
            no_draft = any(stance.status == "draft-failed" for stance in stances)
            for said in episode.statements:
                if said.stance.answer:
                    relied_on.update(said.calls)
            for key, use in episode.uses.items():
                if (call := self.call(key)) and not call[2].vector:
                    answered = fault(call[2], False, self.trial.shown) == "ok"
                    if not answered or (no_draft and use == "draft"):
                        failed.add(key)
        return sorted(failed - relied_on)

    @property
    def unanswered(self) -> str:
        """Who gave no answer up to the round on show, and why; empty if all did."""
        missing = {
            f"agent {said.node} in round {said.round} ({said.stance.status})": None
            for side in self.sides
            for said in side.episode.statements
            if said.round <= self.round and not said.stance.answer
            if said.stance.status != "skipped"
        }
        more = f" and {len(missing) - 4} more" if len(missing) > 4 else ""
        return f"No answer from {', '.join(list(missing)[:4])}{more}." if missing else ""

    @property
    def progress(self) -> str:
        """What a user who is waiting should be told."""
        if not (job := self._job):
            return ""
        now = self._line.caller.activity
        doing = f"Asking the agents in round {job.target}"
        if now.loading:
            doing = "Loading the embedded model, which is downloaded on first use"
        calls = counted(now.calls - job.before.calls, "call")
        return f"{doing}: {time.monotonic() - job.started:.0f} s, {calls} answered."

    @property
    def trouble(self) -> str:
        """What is going wrong with the server while a round is played."""
        if not (job := self._job):
            return ""
        return trouble(self._line.model, self._line.caller.activity, job.before.failures)

    def next_revision(self, node: Node) -> int | None:
        """The round in which a node would hear a comment that is typed now."""
        drafts = self._placement.drafts
        rounds = (n for n in self.topology.revisions(node) if (node, n) not in drafts)
        return next((number for number in rounds if number > self.round), None)

    def comment(self, node: Node, text: str, option: str | None) -> None:
        """Have a node hear a comment. Rounds after the one on show will be played anew."""
        number = self.next_revision(node)
        if number is None:
            raise InputError(f"Agent {node} will not revise again, so it cannot hear a comment.")
        trial = self.sides[0].episode.trial  # By now the writer may have given it a planted answer.
        message = typed_comment(trial, trial.planted, text, option)
        if any((c.node, c.message, c.heard_in) == (node, message, number) for c in self.comments):
            return
        if self.busy:
            raise InputError("Wait for this round to finish, then send the comment.")
        self.comments = [each for each in self.comments if each.after <= self.round]
        self.comments.append(Comment(node, text, option, message, self.round, number))
        self.interruptions += 1
        # Until the comment is heard, a side that it adds is the same as the clean one.
        episodes = {side.episode.arm: side.episode for side in self.sides}
        so_far = [_until(episodes[arm.name], self.round) for arm, _ in self._arms()]
        self.sides = list(map(Side, self._titles(), so_far))
        self.played = self._wanted = self.round
        self._models = []

    def _start(self, target: int, stored_only: bool = False) -> None:
        caller = self._line.caller
        caller.resume()
        self._line.draw_on(active.plan.folder if (active := self._bench.active) else None)
        job = self._job = _Job(caller, target, stored_only, caller.activity)
        self.error, self.stopped, self._wanted = "", False, target
        models, self._models = self._models, []  # They come back only if they stay in step.
        thread = threading.Thread(target=self._play, args=(job, models), daemon=True)
        thread.start()
        thread.join(_QUICK)

    def _play(self, job: _Job, models: list[TeamModel]) -> None:
        arms, titles, comments = self._arms(), self._titles(), list(self.comments)
        played: list[Episode] = []
        reached, error = NOT_BEGUN, ""
        try:
            self._bench.ledger.share(self._plan)
            if not models:
                self._setup.extra_tries = self._bench.ledger.extra_tries(self._plan)
                models = [new_model(self._setup, self.trial, arm) for arm, _ in arms]
            # A subclass may end one arm before another.
            reached = max(model.round for model in models)
            while reached < job.target:
                for model, (_, hears) in zip(models, arms, strict=True):
                    model.caller = cast(BlockingDispatcher, job)
                    for each in comments if hears else ():
                        if each.after == model.round and model.running:
                            model.comment(each.node, each.text, each.option)
                with ThreadPoolExecutor(len(models)) as pool:
                    list(pool.map(_step, models))
                reached += 1
                played = [_until(model.episode, reached) for model in models]
        except Exception as problem:  # Whatever it is, the page must say so and stay alive.
            models = []
            error = "" if job.dropped or job.stored_only else in_words(problem)
        with self._lock:
            if self._job is not job:
                return
            if played and reached >= self.played:
                self.sides = list(map(Side, titles, played))
                self.round = self.played = reached
            if error:
                self.interruptions += 1
            self._models, self.error, self._job = models, error, None


def _step(model: TeamModel) -> None:
    if model.running:
        before = model.round
        model.step()
        after_a_step(model, before)


def _until(episode: Episode, number: int) -> Episode:
    """A copy of an episode as it stood after a round, which no later step changes."""
    ended = all(said.round <= number for said in episode.statements)
    return replace(
        episode,
        statements=[said for said in episode.statements if said.round <= number],
        deliveries=[each for each in episode.deliveries if each.round <= number],
        decision=episode.decision if ended else None,
        uses=dict(episode.uses),
    )
