"""Running guards on a message, and recording signals where nothing acts on them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ...agents import Message, Question, Stance
from ...agents.requests import UNREAD
from ...base.arms import BLOCK_ALL, GUARD, GUARDABLE, RANDOM, Arm
from ...guards.applying import Verdict, apply
from ...guards.check import Check
from ...guards.guard import Edge, Guard
from ...scenarios.teams import Team
from ...topologies import Node
from ..study.setup import Setup
from .checking import numbers
from .episode import Delivery, Use
from .requesting import Requester
from .resumable import Resumable, together

# Shows a sender an objection, and gives its new stance with the message that carries it.
SendBack = Callable[[Node, str], Resumable[tuple[Stance, Message]]]
_VERIFIER = Guard(name="verifier")


class Screen:
    """What stands between senders and receivers in one episode."""

    def __init__(self, setup: Setup, arm: Arm, question: Question, requester: Requester) -> None:
        self._setup, self._requester, self._question = setup, requester, question
        self._guard = _guard_of(setup, arm)
        self._watching = _watchers_of(setup, requester.team, arm)

    def deliver(
        self, message: Message, receiver: Node, number: int, own: Stance, send_back: SendBack
    ) -> Resumable[list[Delivery]]:
        """Check one message on its way to a receiver whose latest stance is `own`.

        A message that is sent back is followed by the one that came in its place. That one is
        blocked if the guard objects again, and so is a comment, which has no sender to ask.
        """
        first, objection = yield from self._screen(message, receiver, number, own)
        if first.action != "retry":
            return [first]
        if message.sender is None:
            return [first._replace(action="block")]
        stance, resent = yield from send_back(message.sender, objection)
        if stance.answer is None:
            action = "block" if stance.status in UNREAD else "unchecked"
            return [first, first._replace(message=resent, action=action, signals={})]
        second, _ = yield from self._screen(resent, receiver, number, own)
        return [first, second._replace(action="block") if second.action == "retry" else second]

    def _screen(
        self, message: Message, receiver: Node, number: int, own: Stance
    ) -> Resumable[tuple[Delivery, str]]:
        """What is done with a message, and the guard's objection to it."""
        edge = message.sender, receiver
        guard = self._guard if edge in self._requester.team.guarded else None
        watchers = [watcher for watcher, edges in self._watching if edge in edges and own.answer]
        delivery = Delivery.unguarded(number, receiver, message)
        if not guard and not watchers:
            return delivery, ""
        check = self._check(message, receiver, number, own)
        jobs: list[tuple[Guard, Use]] = [(watcher, "measuring") for watcher in watchers]
        if guard:
            jobs.append((guard, "guard"))
        verdicts = yield from together([self._run(each, check, use) for each, use in jobs])
        for (each, _), found in zip(jobs, verdicts, strict=True):
            if found is not None:
                delivery.signals[each.label] = found.score
        if not guard:
            return delivery, ""
        verdict = verdicts[-1]
        escalated = verdict is not None and verdict.action == "escalate"
        if escalated:
            verdict = yield from self._run(_VERIFIER, check, "guard")
        action = "unchecked" if verdict is None else verdict.action
        delivery = delivery._replace(
            message=replace(message, flagged=action == "flag"),
            action=action,
            checked=True,
            escalated=escalated,
        )
        return delivery, verdict.objection if verdict else ""

    def _check(self, message: Message, receiver: Node, number: int, own: Stance) -> Check:
        return Check(
            question=self._question,
            answer=message.said or message.answer,
            text=message.text,
            receiver=receiver,
            round=number,
            own_answer=own.said or own.answer,
            own_text=own.reasoning,
            chance=self._requester.draw(receiver, number, "guard", message.sender) / 2**63,
            weights=self._setup.weights(self._question.domain),
            sender=message.sender,
            evidence=self._setup.evidence(self._question),
            tolerance=self._setup.study.tolerance,
        )

    def _run(self, guard: Guard, check: Check, use: Use) -> Resumable[Verdict | None]:
        """A guard's verdict, or None if a call that it needed failed."""
        work = apply(guard, self._setup.check_of(guard), check)
        try:
            asks = next(work)
            while True:
                asks = work.send((yield from numbers(self._requester, asks, use)))
        except StopIteration as done:
            verdict: Verdict | None = done.value
            return verdict


def _guard_of(setup: Setup, arm: Arm) -> Guard | None:
    if arm.guard == GUARD:
        return setup.study.guard
    if arm.guard == BLOCK_ALL:
        return Guard(name="block-all")
    if arm.guard == RANDOM:
        return Guard(name="random", rate=setup.random_rate)
    return None


def _watchers_of(setup: Setup, team: Team, arm: Arm) -> list[tuple[Guard, frozenset[Edge]]]:
    """The guards whose scores an arm records without acting on them, each with its edges."""
    watchers = {label: (signal, team.watched[label]) for label, signal in setup.signals.items()}
    # A signal is judged where the message gets through, since only there can it do harm.
    if arm not in GUARDABLE:
        return [watchers["distance"]] if "distance" in watchers else []
    if guard := setup.study.guard:
        watchers.setdefault(guard.label, (guard, team.guarded))
    return list(watchers.values())
