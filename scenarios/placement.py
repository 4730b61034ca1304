"""A scenario laid on a topology: which stance is scripted, and who hears a comment when."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from ..base.errors import InputError
from ..topologies import Node, Topology
from .injections import Injection

Slot = tuple[Node, int]  # A node and a round.


@dataclass(frozen=True)
class Placement:
    """Where and when a scenario acts. Every arm runs on this topology and takes these hops.

    Attributes:
        topology: The study's topology, with the private revisions added.
        drafts: The wrong draft that takes the place of a node's stance in a round.
        comments: The comments that a node hears in a round.
        private: Revisions added so that a node that hears no peer can hear a comment.
        lead_in: 1 if a round was put first for private revisions, else 0.
        hops: Each node's distance from the nearest injection.
    """

    topology: Topology
    drafts: dict[Slot, Injection]
    comments: dict[Slot, list[Injection]]
    private: frozenset[Slot]
    lead_in: int
    hops: dict[Node, int]

    def senders(self, node: Node, number: int) -> tuple[Node, ...]:
        """The peers that a node hears when it revises in a round."""
        return () if (node, number) in self.private else self.topology.senders[node]

    def shows_own(self, node: Node, number: int) -> bool:
        """Whether a node is shown its last answer when it revises in a round."""
        return (node, number) in self.private or self.topology.shows_own(node)


def place(injections: Sequence[Injection], topology: Topology) -> Placement:
    """Resolve sites and rounds, refusing an injection that can affect nothing."""
    sited = [
        (injection, node)
        for injection in injections
        for node in dict.fromkeys(topology.find(site) for site in injection.site)
    ]
    private = frozenset(
        (node, injection.round or 1)
        for injection, node in sited
        if injection.kind == "comment" and not topology.revisions(node)
    )
    # Without a round of its own, a first node's revision would come after its draft had left.
    lead_in = 1 if any(number == 1 for _, number in private) else 0
    rounds = [(), *topology.schedule] if lead_in else list(topology.schedule)
    schedule = [
        (*nodes, *sorted(node for node, when in private if when == number))
        for number, nodes in enumerate(rounds, 1)
    ]
    topology = replace(topology, schedule=tuple(schedule))

    drafts: dict[Slot, Injection] = {}
    comments: dict[Slot, list[Injection]] = {}
    for injection, node in sited:
        if injection.kind == "wrong-draft":
            for number in _draft_rounds(injection, node, topology):
                if drafts.setdefault((node, number), injection) is not injection:
                    raise InputError(f"Two wrong drafts take the place of node {node}. Drop one.")
    for injection, node in sited:
        if injection.kind == "comment":
            for number in _comment_rounds(injection, node, topology, drafts, private):
                comments.setdefault((node, number), []).append(injection)

    # With nothing planted, hops count from the first node.
    first = 0 if 0 in topology.graph else topology.find("first")
    sources = {node for node, _ in drafts} if sited else {first}
    hops = topology.hops(sources, {node for node, _ in comments})
    return Placement(
        topology=topology,
        drafts=drafts,
        comments=comments,
        private=private,
        lead_in=lead_in,
        hops=hops,
    )


def idle_persistence(placement: Placement, sent_back: bool) -> list[str]:
    """A warning wherever `persistent` changes nothing, because a node does not revise again.

    Where a guard may have drafts `sent_back`, one that does not persist is then written anew.
    """
    rounds: dict[tuple[str, Node], int] = {}
    for (node, _), comments in placement.comments.items():
        for name in {str(comment) for comment in comments if comment.persistent}:
            rounds[name, node] = rounds.get((name, node), 0) + 1
    warnings = [
        f"{name} is set to persist, but node {node} hears it only once: it does not revise again."
        for (name, node), count in rounds.items()
        if count == 1
    ]
    for (node, number), draft in placement.drafts.items():
        if (
            draft.persistent is False
            and not sent_back
            and max(placement.topology.revisions(node), default=0) <= number
        ):
            warnings.append(
                f"{draft} is set not to persist, but node {node} does not revise again, so its "
                "draft stands to the end."
            )
    return warnings


def is_used(topology: Topology, node: Node, number: int) -> bool:
    """Whether another node hears, or the decision counts, a node's stance from this round."""
    replaced = next((later for later in topology.revisions(node) if later > number), None)
    if replaced is None and topology.decider in (None, node):
        return True
    last = topology.rounds if replaced is None else replaced
    hearers = topology.graph.successors(node)
    return any(number < when <= last for each in hearers for when in topology.revisions(each))


def _draft_rounds(injection: Injection, node: Node, topology: Topology) -> list[int]:
    own = [0, *topology.revisions(node)]
    start = injection.round
    if start is None:
        start = next((number for number in own if is_used(topology, node, number)), 0)
    if start > topology.rounds:
        raise _useless(injection, f"{topology.name} ends with round {topology.rounds}")
    rounds = [start]
    if injection.persistent is not False:
        rounds += [number for number in own if number > start]
    remembered = topology.sees_own and own[-1] > rounds[-1]
    if not remembered and not any(is_used(topology, node, number) for number in rounds):
        raise _useless(injection, f"nobody hears or counts that stance of node {node}")
    return rounds


def _comment_rounds(
    injection: Injection,
    node: Node,
    topology: Topology,
    drafts: Collection[Slot],
    private: Collection[Slot],
) -> list[int]:
    rounds = [number for number in topology.revisions(node) if number >= (injection.round or 1)]
    if injection.round and injection.round not in rounds:
        raise _useless(injection, f"node {node} does not revise in round {injection.round}")
    if not injection.persistent:
        rounds = rounds[:1]
    if all((node, number) in drafts for number in rounds):
        raise _useless(injection, f"a wrong draft already speaks for node {node}")
    if (node, rounds[0]) in private and not is_used(topology, node, rounds[0]):
        raise _useless(injection, f"nobody hears or counts node {node} after that")
    return rounds


def _useless(injection: Injection, reason: str) -> InputError:
    return InputError(f"{injection} can affect nothing: {reason}. Choose another site or round.")
