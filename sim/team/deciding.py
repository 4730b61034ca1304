"""How the team's answer is decided, including the rule that calls a model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ...agents import Stance
from ...agents.forms import FORMS
from ...agents.forms.form import Form
from ...agents.records import CHOICE, LETTERS
from ...agents.requests import UNREAD
from ...base.arms import VOTE, Arm
from ...guards.check import Ask
from ...topologies import Node, Topology, correction_scores
from ...topologies.rules import MISSING, disagreement, highest
from ..study.keywords import Unreadable
from ..study.setup import Setup
from .checking import numbers
from .episode import Decision, Episode, Statement
from .requesting import Requester
from .resumable import Resumable

Support = dict[Node, tuple[float, ...]]


def count(form: Form, stances: Iterable[Stance]) -> Decision:
    """The team's answer from its ballots."""
    return form.combine([stance.answer for stance in stances])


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
    if arm == VOTE:  # One for each call that the debate pays for.
        free = topology.only_measured
        return [said.stance for said in statements if said.round or said.node not in free]
    if any(topology.schedule) and statements[-1].round == 0:  # It ended early.
        return _every_ballot(topology, statements)
    latest = {said.node: said.stance for said in statements}
    return [latest[node] for node in topology.voters]


def _every_ballot(topology: Topology, statements: list[Statement]) -> list[Stance]:
    """Every stance, but for a judge's round-0 answer, which only measures it."""
    return [said.stance for said in statements if said.round or said.node != topology.judge]


def settled_early(
    form: Form, topology: Topology, limit: float | None, statements: list[Statement]
) -> Decision | None:
    """The agents' plurality after round 0, if their disagreement is no more than `limit`."""
    if limit is None:
        return None
    stances = _every_ballot(topology, statements)
    if not all(stance.answer for stance in stances):
        return None
    decision = count(form, stances)
    return decision if decision.answer and _disagreement(form, stances) <= limit else None


def _disagreement(form: Form, stances: list[Stance]) -> float:
    if not form.coordinates:
        return disagreement([stance.probabilities for stance in stances])
    # Coordinates would take two different wrong answers for one, so count the pairs that differ.
    alike = sum(size * (size - 1) for size in Counter(each.answer for each in stances).values())
    pairs = len(stances) * (len(stances) - 1)
    return 1 - alike / pairs if pairs else 0.0


def recount(design: dict[str, Any], topology: Topology, episode: Episode) -> None:
    """Decide a stored episode again, from its stances as they now are."""
    if design["rule"] == "support":
        return  # S(o) rests on the checker's calls, not on ballots.
    topology = episode.team.topology if episode.team else topology
    arm, form = Arm.named(episode.arm), FORMS[design.get("form", CHOICE)]
    statements = as_counted(episode.statements, design.get("unreadable", "skip"))
    early = None
    if arm != VOTE and statements[-1].round == 0:
        early = settled_early(form, topology, design["escalate_above"], statements)
    episode.decision = early or count(form, ballots(topology, arm, statements))


def decide(
    setup: Setup, arm: Arm, domain: str, requester: Requester, statements: list[Statement]
) -> Resumable[tuple[Decision, Support]]:
    """The team's answer after its last round, and phi wherever the study reads it."""
    topology, by_support = requester.team.placement.topology, setup.study.rule == "support"
    decision = count(setup.form, ballots(topology, arm, statements))
    if arm == VOTE or not setup.reads_support:
        return decision, {}
    if topology.judge is not None:
        # In an exchange, S(o) weighs the original reasonings, as the judge does.
        statements = [said for said in statements if said.round == 0]
    weighed = {said.node: said.stance for said in statements}
    stances = {node: weighed[node] for node in setup.contestants if weighed[node].answer}
    asks = [Ask("support", stance.reasoning, stance.answer) for stance in stances.values()]
    phi = yield from numbers(requester, asks, "team" if by_support else "measuring")
    support = dict(zip(stances, phi, strict=True))
    if not by_support:
        return decision, support
    if len(support) < len(setup.contestants) or not all(phi):
        return Decision.of(MISSING, LETTERS), support
    winner = highest(correction_scores(phi, setup.weights(domain)))
    return Decision.of(int(winner), LETTERS), support
