"""Playing a study's own `TeamModel`, or a user's subclass of it, with no I/O."""

from __future__ import annotations

import inspect
import queue
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from ...agents import Reply, Request
from ...base.arms import CLEAN, VOTE, Arm
from ...base.errors import BackendError, InputError, SetupError
from ...base.functions import function_name
from ...scenarios.trials import Trial
from ..calls.blocking import BlockingDispatcher
from ..study.setup import Setup
from ..team.episode import Episode
from ..team.resumable import Resumable
from .model import TeamModel


def new_model(setup: Setup, trial: Trial, arm: Arm) -> TeamModel:
    """A model of the study's `team_class`."""
    if (make := setup.classes.get("team_class")) is None:
        return TeamModel(setup, trial, arm)
    given = {"study": setup, "question": trial, "arm": arm}
    faulty = InputError(
        f"{function_name(make)} must pass study, question and arm on to TeamModel, as in "
        "def __init__(self, mine=1, **kwargs): super().__init__(**kwargs)."
    )
    try:
        inspect.signature(make).bind(**given)
    except TypeError:
        raise faulty from None
    model: TeamModel = make(**given)
    if getattr(model, "setup", None) is not setup:
        raise faulty
    if model.trial is not trial or model.arm_record != arm:
        raise faulty
    return model


def play_team(
    setup: Setup, trial: Trial, arm: Arm, after_round: Callable[[int], None] | None = None
) -> Resumable[Episode]:
    """One question in one arm, to its end. `after_round` is told each round's number."""
    with naming_the_fault(setup):
        model = new_model(setup, trial, arm)
        if arm == VOTE and setup.classes:
            return (yield from _vote_at_equal_cost(model, after_round))
        while model.running:
            before = model.round
            yield from model.play() if type(model).step is TeamModel.step else _own_step(model)
            after_a_step(model, before)
            if after_round:
                after_round(model.round)
        return model.episode


def _vote_at_equal_cost(
    model: TeamModel, after_round: Callable[[int], None] | None
) -> Resumable[Episode]:
    """A subclass may end the debate early. The vote then ends where the debate did.

    The debate's calls are those of the clean arm, so playing it here costs nothing more.
    """
    debate = yield from play_team(model.setup, model.trial, CLEAN)
    while model.round < debate.statements[-1].round:
        yield from model.play()
        if after_round:
            after_round(model.round)
    model._end_early()
    model.episode.retry |= debate.retry
    return model.episode


def after_a_step(model: TeamModel, before: int) -> None:
    """Decide for a subclass that has stopped early, and refuse one that would never stop."""
    if model.round == before and (model.running or before < 0):
        raise InputError(f"{type(model).__name__}.step played no round. Call super().step() in it.")
    if not model.running:
        model._end_early()


@contextmanager
def naming_the_fault(setup: Setup) -> Iterator[None]:
    """Have a fault in the user's schedule or subclass stop a run as a faulty model does."""
    try:
        yield
    except InputError as error:
        raise SetupError(str(error)) from error
    except Exception as error:
        if not setup.classes or isinstance(error, BackendError):
            raise
        names = " or ".join(map(function_name, setup.classes.values()))
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise SetupError(
            f"{names} raised {type(error).__name__} in {Path(frame.filename).name}, line "
            f"{frame.lineno}: {str(error).rstrip('.')}."
        ) from error


class _Dropped(BaseException):
    """Ends a step whose run has stopped. A user's `except Exception` must not catch it."""


class _Relay:
    """The caller of a model that steps in a thread. That thread runs only while ours waits."""

    def __init__(self) -> None:
        self.wanted: queue.SimpleQueue[list[Request] | BaseException | None] = queue.SimpleQueue()
        self.replies: queue.SimpleQueue[list[Reply] | None] = queue.SimpleQueue()

    def ask(self, requests: list[Request]) -> list[Reply]:
        self.wanted.put(requests)
        if (replies := self.replies.get()) is None:
            raise _Dropped
        return replies

    def run(self, step: Callable[[], None]) -> None:
        try:
            step()
        except BaseException as error:  # It is raised again in the thread that waits.
            self.wanted.put(RuntimeError(repr(error)) if isinstance(error, SystemExit) else error)
        else:
            self.wanted.put(None)


def _own_step(model: TeamModel) -> Resumable[None]:
    """A subclass's `step()`, which blocks for its replies, as work that yields its requests."""
    relay = _Relay()
    model.caller = cast(BlockingDispatcher, relay)
    threading.Thread(target=relay.run, args=(model.step,), daemon=True).start()
    try:
        while (wanted := relay.wanted.get()) is not None:
            if isinstance(wanted, BaseException):
                raise wanted
            relay.replies.put((yield wanted))
    finally:
        relay.replies.put(None)
