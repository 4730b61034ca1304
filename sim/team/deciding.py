"""How the team's answer is decided, including the rule that calls a model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ...agents import Stance
from ...agents.records import LETTERS
from ...agents.requests import UNREAD
from ...base.arms import VOTE, Arm
from ...guards.check import Ask
from ...topologies import Node, Topology, correction_scores
from ...topologies.rules import MISSING, TIE, disagreement, elect, highest
from ..study.keywords import Unreadable
from ..study.setup import Setup
from .episode import Decision, Episode, Statement
from .requesting import Requester
from .resumable import Resumable

Support = dict[Node, tuple[float, ...]]


def _decision(winner: int) -> Decision:
    if winner == MISSING:
        return Decision(None, "missing")
    return Decision(None, "tie") if winner == TIE else Decision(LETTERS[winner], "ok")


def count(stances: Iterable[Stance]) -> Decision:
    """The team's answer from its ballots, by `elect`."""
    answers = Counter(stance.answer for stance in stances)
    return _decision(int(elect([answers[letter] for letter in LETTERS], answers[None])))


def as_counted(statements: list[Statement], unreadable: Unreadable) -> list[Statement]:
    """Under ``keep-last``, put each agent's last readable stance in place of an unreadable one."""
    if unreadable != "keep-last":
        return statements
    readable: dict[Node, Stance] = {}
    counted = []
    for said in statements:
        if said.stance.answer:
            readable[said.node] = said.stance
        elif said.stance.status in UNREAD and said.node in readable:
            said = said._replace(stance=readable[said.node])
        counted.append(said)
    return counted


def ballots(topology: Topology, arm: Arm, statements: list[Statement]) -> list[Stance]:
    """The stances that the team's answer counts, when an episode ends with these statements."""
    ended_early = any(topology.schedule) and statements[-1].round == 0
    if arm == VOTE or ended_early:
        return _every_ballot(topology, statements)
    latest = {said.node: said.stance for said in statements}
    return [latest[node] for node in topology.voters]


def _every_ballot(topology: Topology, statements: list[Statement]) -> list[Stance]:
    """Every stance, but for a judge's round-0 answer, which only measures it."""
    return [said.stance for said in statements if said.round or said.node != topology.judge]


def settled_early(
    topology: Topology, limit: float | None, statements: list[Statement]
) -> Decision | None:
    """The agents' plurality after round 0, if their disagreement is no more than `limit`."""
    if limit is None:
        return None
    stances = _every_ballot(topology, statements)
    if not all(stance.answer for stance in stances):
        return None
    decision = count(stances)
    calm = disagreement([stance.probabilities for stance in stances]) <= limit
    return decision if calm and decision.answer else None


def recount(design: dict[str, Any], topology: Topology, episode: Episode) -> None:
    """Decide a stored episode again, from its stances as they now are."""
    if design["rule"] == "support":
        return  # S(o) rests on the checker's calls, not on ballots.
    arm = Arm.named(episode.arm)
    statements = as_counted(episode.statements, design.get("unreadable", "skip"))
    early = None
    if arm != VOTE and statements[-1].round == 0:
        early = settled_early(topology, design["escalate_above"], statements)
    episode.decision = early or count(ballots(topology, arm, statements))


def decide(
    setup: Setup, arm: Arm, domain: str, requester: Requester, statements: list[Statement]
) -> Resumable[tuple[Decision, Support]]:
    """The team's answer after its last round, and phi wherever the study reads it."""
    topology, by_support = setup.topology, setup.study.rule == "support"
    decision = count(ballots(topology, arm, statements))
    if arm == VOTE or not setup.reads_support:
        return decision, {}
    if topology.judge is not None:
        # In an exchange, S(o) weighs the original reasonings, as the judge does.
        statements = [said for said in statements if said.round == 0]
    weighed = {said.node: said.stance for said in statements}
    stances = {node: weighed[node] for node in setup.contestants if weighed[node].answer}
    asks = [Ask("support", stance.reasoning, stance.answer) for stance in stances.values()]
    numbers = yield from requester.numbers(asks, "team" if by_support else "measuring")
    support = dict(zip(stances, numbers, strict=True))
    if not by_support:
        return decision, support
    if len(support) < len(setup.contestants) or not all(numbers):
        return _decision(MISSING), support
    return _decision(int(highest(correction_scores(numbers, setup.weights(domain))))), support
