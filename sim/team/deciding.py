"""How the team's answer is decided, including the rule that calls a model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from ...agents import Stance
from ...agents.records import LETTERS
from ...guards.check import Ask
from ...topologies import Node, Topology, correction_scores
from ...topologies.rules import MISSING, TIE, disagreement, elect, highest
from ..study.setup import Setup
from .episode import Decision, Episode, Statement
from .requesting import Requester
from .resumable import Resumable

Support = dict[Node, tuple[float, ...]]


def _decision(winner: int) -> Decision:
    if winner == MISSING:
        return Decision(None, "missing")
    return Decision(None, "tie") if winner == TIE else Decision(LETTERS[winner], "ok")


def count(ballots: Iterable[Stance]) -> Decision:
    """The team's answer from its ballots, by `elect`."""
    answers = Counter(ballot.answer for ballot in ballots)
    return _decision(int(elect([answers[letter] for letter in LETTERS], answers[None])))


def own_ballots(statements: list[Statement], topology: Topology) -> list[Stance]:
    """Every stance as a ballot, but for a judge's round-0 answer, which only measures it."""
    return [said.stance for said in statements if said.round or said.node != topology.judge]


def settled_early(setup: Setup, statements: list[Statement]) -> Decision | None:
    """The agents' plurality after round 0, if they agree too well for the study to escalate."""
    limit = setup.study.escalate_above
    stances = own_ballots(statements, setup.topology)
    if limit is None or not all(stance.answer for stance in stances):
        return None
    decision = count(stances)
    calm = disagreement([stance.probabilities for stance in stances]) <= limit
    return decision if calm and decision.answer else None


def decide(
    setup: Setup, episode: Episode, requester: Requester, statements: list[Statement]
) -> Resumable[tuple[Decision, Support]]:
    """The team's answer after its last round, and phi wherever the study reads it."""
    topology, by_support = setup.topology, setup.study.rule == "support"
    if episode.arm == "vote":
        return count(own_ballots(statements, topology)), {}
    latest = {said.node: said.stance for said in statements}
    decision = count(latest[node] for node in topology.voters)
    if not setup.reads_support:
        return decision, {}
    # In an exchange, S(o) weighs the original reasonings, as the judge does.
    weighed = {said.node: said.stance for said in statements if not said.round}
    weighed = latest if topology.judge is None else weighed
    stances = {node: weighed[node] for node in setup.contestants if weighed[node].answer}
    asks = [Ask("support", stance.reasoning, stance.answer) for stance in stances.values()]
    numbers = yield from requester.numbers(asks, "team" if by_support else "measuring")
    support = dict(zip(stances, numbers, strict=True))
    if by_support and (len(support) < len(setup.contestants) or not all(numbers)):
        decision = Decision(None, "missing")
    elif by_support:
        scores = correction_scores(numbers, setup.weights(episode.trial.shown.domain))
        decision = _decision(int(highest(scores)))
    return decision, support
