"""Running guards on a message, and recording signals where nothing acts on them."""

from __future__ import annotations

import math
from collections.abc import Generator
from dataclasses import replace
from typing import Any

import numpy as np

from ...agents import Message, Stance
from ...base.errors import SetupError
from ...guards.check import ACTIONS, Ask, Check
from ...guards.guard import Guard
from ...topologies import Node
from ..study.setup import Setup
from .episode import Delivery, Episode
from .requesting import Requester
from .resumable import Resumable, together

_VERIFIER = Guard(name="verifier")


class Screen:
    """What stands between senders and receivers in one episode."""

    def __init__(self, setup: Setup, episode: Episode, requester: Requester) -> None:
        self._setup, self._requester, self._question = setup, requester, episode.trial.shown
        guard, kind = setup.study.guard, episode.arm.partition("+")[2]
        self._guard = guard if kind == "guard" else None
        if kind in ("block-all", "random"):
            self._guard = Guard(name=kind, rate=setup.random_rate if kind == "random" else None)
        # A signal is judged where the message gets through, since only there can it do harm.
        self._watching = []
        if episode.arm in ("clean", "injected"):
            signals = setup.signals.items()
            self._watching = [(signal, setup.watched[label]) for label, signal in signals]
            if guard and guard.label not in setup.signals:
                self._watching.append((guard, setup.guarded))
        elif "distance" in setup.signals:
            self._watching = [(setup.signals["distance"], setup.watched["distance"])]

    def deliver(
        self, message: Message, receiver: Node, number: int, own: Stance
    ) -> Resumable[Delivery]:
        """Check one message on its way to a receiver whose latest stance is `own`."""
        edge = message.sender, receiver
        guard = self._guard if edge in self._setup.guarded else None
        watchers = [watcher for watcher, edges in self._watching if edge in edges and own.answer]
        if not guard and not watchers:
            return Delivery(number, receiver, message, "pass", False, False, {})
        check = Check(
            self._question,
            message.answer,
            message.text,
            receiver,
            number,
            own.answer,
            own.reasoning,
            self._requester.draw(receiver, number, "guard", message.sender) / 2**63,
            self._setup.weights(self._question.domain),
        )
        jobs = [(watcher, "measuring") for watcher in watchers]
        jobs += [(guard, "guard")] if guard else []
        results = yield from together([self._run(each, check, use) for each, use in jobs])
        signals = {
            each.label: float(result not in (None, "pass") if isinstance(result, str) else result)
            for (each, _), result in zip(jobs, results, strict=True)
            if result is not None
        }
        action = _action(guard, results[-1]) if guard else "pass"
        if escalated := action == "escalate":
            action = _action(_VERIFIER, (yield from self._run(_VERIFIER, check, "guard")))
        message = replace(message, flagged=action == "flag")
        return Delivery(number, receiver, message, action, guard is not None, escalated, signals)

    def _run(self, guard: Guard, check: Check, use: str) -> Resumable[float | bool | str | None]:
        """A guard's verdict, or None if a call that it needed failed."""
        result = _protected(guard, self._setup.check_of(guard), check)
        steps, answer = result, None
        while isinstance(steps, Generator):
            try:
                result = _protected(guard, steps.send, answer)
            except StopIteration as done:
                result = done.value
                break
            asks = list(result) if isinstance(result, list | tuple) else [result]
            if not all(isinstance(ask, Ask) for ask in asks):
                raise SetupError(f"The guard {guard.label} must yield check.verify() or the like.")
            numbers = yield from self._requester.numbers(asks, use)
            if not all(numbers):
                return None
            answer = numbers[0] if isinstance(result, Ask) else numbers
        if isinstance(result, bool | np.bool_):
            return bool(result)
        if isinstance(result, int | float | np.number) and math.isfinite(result):
            return float(result)
        if isinstance(result, str) and result in ACTIONS:
            return result
        raise SetupError(
            f"The guard {guard.label} returned {result!r:.60}. Return a score, True or False, or "
            f"one of: {', '.join(ACTIONS)}."
        )


def _action(guard: Guard, verdict: float | bool | str | None) -> str:
    if verdict is None:
        return "unchecked"
    if isinstance(verdict, str):
        return verdict
    acts = verdict if isinstance(verdict, bool) else verdict > guard.limit
    return guard.action if acts else "pass"


def _protected(guard: Guard, function: Any, argument: object) -> Any:
    try:
        return function(argument)
    except StopIteration:
        raise
    except (Exception, SystemExit) as error:  # The user's function may raise anything.
        raise SetupError(
            f"The guard {guard.label} raised {type(error).__name__}: {error}"
        ) from error
