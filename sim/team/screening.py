"""Running guards on a message, and recording signals where nothing acts on them."""

from __future__ import annotations

import math
from collections.abc import Generator
from dataclasses import replace
from typing import Any

import numpy as np

from ...agents import Message, Question, Stance
from ...base.arms import BLOCK_ALL, CLEAN, GUARD, INJECTED, RANDOM, Arm
from ...base.errors import SetupError
from ...guards.check import ACTIONS, Ask, Check
from ...guards.guard import Edge, Guard
from ...topologies import Node
from ..study.setup import Setup
from .checking import numbers
from .episode import Delivery, Use
from .requesting import Requester
from .resumable import Resumable, together

Verdict = float | bool | str  # A score, whether to act, or an action's name.
_VERIFIER = Guard(name="verifier")


class Screen:
    """What stands between senders and receivers in one episode."""

    def __init__(self, setup: Setup, arm: Arm, question: Question, requester: Requester) -> None:
        self._setup, self._requester, self._question = setup, requester, question
        self._guard = _guard_of(setup, arm)
        self._watching = _watchers_of(setup, arm)

    def deliver(
        self, message: Message, receiver: Node, number: int, own: Stance
    ) -> Resumable[Delivery]:
        """Check one message on its way to a receiver whose latest stance is `own`."""
        edge = message.sender, receiver
        guard = self._guard if edge in self._setup.guarded else None
        watchers = [watcher for watcher, edges in self._watching if edge in edges and own.answer]
        if not guard and not watchers:
            return Delivery(
                number, receiver, message, "pass", checked=False, escalated=False, signals={}
            )
        check = Check(
            question=self._question,
            answer=message.said or message.answer,
            text=message.text,
            receiver=receiver,
            round=number,
            own_answer=own.said or own.answer,
            own_text=own.reasoning,
            chance=self._requester.draw(receiver, number, "guard", message.sender) / 2**63,
            weights=self._setup.weights(self._question.domain),
        )
        jobs: list[tuple[Guard, Use]] = [(watcher, "measuring") for watcher in watchers]
        if guard:
            jobs.append((guard, "guard"))
        verdicts = yield from together([self._run(each, check, use) for each, use in jobs])
        signals = {
            each.label: _score(verdict)
            for (each, _), verdict in zip(jobs, verdicts, strict=True)
            if verdict is not None
        }
        action = _action(guard, verdicts[-1]) if guard else "pass"
        escalated = action == "escalate"
        if escalated:
            action = _action(_VERIFIER, (yield from self._run(_VERIFIER, check, "guard")))
        return Delivery(
            number,
            receiver,
            replace(message, flagged=action == "flag"),
            action,
            checked=guard is not None,
            escalated=escalated,
            signals=signals,
        )

    def _run(self, guard: Guard, check: Check, use: Use) -> Resumable[Verdict | None]:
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
            found = yield from numbers(self._requester, asks, use)
            if not all(found):
                return None
            answer = found[0] if isinstance(result, Ask) else found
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


def _guard_of(setup: Setup, arm: Arm) -> Guard | None:
    if arm.guard == GUARD:
        return setup.study.guard
    if arm.guard == BLOCK_ALL:
        return Guard(name="block-all")
    if arm.guard == RANDOM:
        return Guard(name="random", rate=setup.random_rate)
    return None


def _watchers_of(setup: Setup, arm: Arm) -> list[tuple[Guard, frozenset[Edge]]]:
    """The guards whose scores an arm records without acting on them, each with its edges."""
    watchers = {label: (signal, setup.watched[label]) for label, signal in setup.signals.items()}
    # A signal is judged where the message gets through, since only there can it do harm.
    if arm not in (CLEAN, INJECTED):
        return [watchers["distance"]] if "distance" in watchers else []
    if guard := setup.study.guard:
        watchers.setdefault(guard.label, (guard, setup.guarded))
    return list(watchers.values())


def _score(verdict: Verdict) -> float:
    if isinstance(verdict, str):
        return 0.0 if verdict == "pass" else 1.0
    return float(verdict)


def _action(guard: Guard, verdict: Verdict | None) -> str:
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
