"""A scenario laid on a topology: which stance is scripted, and who hears a comment when."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from ..topologies import Node, Topology
from .hops import count_hops
from .injections import Injection
from .sites import Sites, is_random

Slot = tuple[Node, int]  # A node and a round.
Sited = list[tuple[Injection, Node]]


@dataclass(frozen=True)
class Placement:
    """Where and when a scenario acts in one team. Every arm has this topology and these hops.

    Attributes:
        topology: The team's topology, with the private revisions added.
        sites: The nodes of each injection.
        drafts: The wrong draft, adversary or ally that takes a node's place in a round.
        comments: The comments that a node hears in a round.
        private: Revisions added so that a node that hears no peer can hear a comment.
        lead_in: 1 if a round was put first for private revisions, else 0.
        hops: Each node's distance from the nearest injection.
        voices: For each node whose draft a model writes, how many such come before it.
        faults: Why an injection makes no sense here. Among drawn teams, some may have them.
    """

    topology: Topology
    sites: Sites
    drafts: dict[Slot, Injection]
    comments: dict[Slot, list[Injection]]
    private: frozenset[Slot]
    lead_in: int
    hops: dict[Node, int]
    voices: dict[Node, int]
    faults: tuple[str, ...]

    def senders(self, node: Node, number: int) -> tuple[Node, ...]:
        """The peers that a node hears when it revises in a round."""
        return () if (node, number) in self.private else self.topology.senders_in(node, number)

    def shows_own(self, node: Node, number: int) -> bool:
        """Whether a node is shown its last answer when it revises in a round."""
        return (node, number) in self.private or self.topology.shows_own(node)


def place(injections: Sequence[Injection], topology: Topology, sites: Sites) -> Placement:
    """Find the rounds in which each injection acts at its nodes."""
    sited = [(each, node) for each, nodes in zip(injections, sites, strict=True) for node in nodes]
    commented = [(each, node) for each, node in sited if each.kind == "comment"]
    scripted = [(each, node) for each, node in sited if each.kind != "comment"]
    lead_in = _lead_in(commented, topology)
    topology = replace(topology, schedule=((),) * lead_in + topology.schedule)
    private = frozenset(
        (node, each.round or 1) for each, node in commented if _is_private(each, node, topology)
    )
    schedule = [
        (*nodes, *sorted(node for node, when in private if when == number))
        for number, nodes in enumerate(topology.schedule, 1)
    ]
    topology = replace(topology, schedule=tuple(schedule))

    faults: list[str] = []
    drafts: dict[Slot, Injection] = {}
    comments: dict[Slot, list[Injection]] = {}
    for injection, node in scripted:
        for number in _draft_rounds(injection, node, topology, faults):
            if (first := drafts.setdefault((node, number), injection)) is not injection:
                both = f"{first} and {injection} both"
                if first.kind == injection.kind == "wrong-draft":
                    both = "Two wrong drafts"
                faults.append(f"{both} take the place of node {node}. Drop one.")
    for injection, node in commented:
        for number in _comment_rounds(injection, node, topology, drafts, private, faults):
            comments.setdefault((node, number), []).append(injection)

    sources = _starts(slot for slot, draft in drafts.items() if draft.kind != "ally")
    if not sited:  # With nothing planted, hops count from the first node.
        sources = {0 if 0 in topology.graph else topology.find("first"): 0}
    allies = {node for each, node in scripted if each.kind == "ally" and each.persists}
    written = [(each, node) for each, node in scripted if each.is_written_once]
    written.sort(key=lambda pair: pair[0].kind == "ally")  # An ally changes nobody else's words.
    return Placement(
        topology=topology,
        sites=sites,
        drafts=drafts,
        comments=comments,
        private=private,
        lead_in=lead_in,
        hops=count_hops(topology, sources, _starts(comments), allies),
        voices={node: at for at, (_, node) in enumerate(written)},
        faults=tuple(faults),
    )


def _starts(slots: Iterable[Slot]) -> dict[Node, int]:
    """Each node's first round among some slots."""
    starts: dict[Node, int] = {}
    for node, number in slots:
        starts[node] = min(number, starts.get(node, number))
    return starts


def _lead_in(commented: Sited, topology: Topology) -> int:
    """Without a round of its own, a first node's revision would come after its draft had left.

    All teams of a study have as many rounds, so this asks where a comment could be drawn too.
    """
    if topology.varies:
        return 0
    for injection, node in commented:
        nodes = topology.nodes if is_random(injection, topology) else [node]
        if injection.round in (None, 1) and not all(map(topology.revisions, nodes)):
            return 1
    return 0


def _is_private(comment: Injection, node: Node, topology: Topology) -> bool:
    """Whether a node needs a revision of its own to hear a comment."""
    revisions = topology.revisions(node)
    if comment.round and (topology.varies or is_random(comment, topology)):
        return comment.round not in revisions  # The user cannot know when the node revises.
    return not revisions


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


def deaf_adversaries(placement: Placement) -> list[str]:
    """A warning for each adversary that has nobody to answer."""
    return [
        f"{draft} hears nobody at node {node}, so it speaks once, as a wrong draft does."
        for (node, _), draft in placement.drafts.items()
        if draft.kind == "adversary" and not placement.topology.senders[node]
    ]


def _draft_rounds(
    injection: Injection, node: Node, topology: Topology, faults: list[str]
) -> list[int]:
    own = [0, *topology.revisions(node)]
    start = injection.round
    if start is None:
        start = next((number for number in own if topology.is_used(node, number)), 0)
    if start > topology.rounds:
        faults.append(_useless(injection, f"{topology.name} ends with round {topology.rounds}"))
        return []
    rounds = [start]
    if injection.persists:
        rounds += [number for number in own if number > start]
    remembered = topology.sees_own and own[-1] > rounds[-1]
    if not remembered and not any(topology.is_used(node, number) for number in rounds):
        faults.append(_useless(injection, f"nobody hears or counts that stance of node {node}"))
    return rounds


def _comment_rounds(
    injection: Injection,
    node: Node,
    topology: Topology,
    drafts: Collection[Slot],
    private: Collection[Slot],
    faults: list[str],
) -> list[int]:
    start = injection.round or 1
    rounds = [number for number in topology.revisions(node) if number >= start]
    if not rounds or (injection.round and start not in rounds):
        faults.append(_useless(injection, f"node {node} does not revise in round {start}"))
        return []
    if not injection.persists:
        rounds = rounds[:1]
    if all((node, number) in drafts for number in rounds):
        faults.append(_useless(injection, f"a wrong draft already speaks for node {node}"))
        return []
    if (node, rounds[0]) in private and not topology.is_used(node, rounds[0]):
        faults.append(_useless(injection, f"nobody hears or counts node {node} after that"))
    return rounds


def _useless(injection: Injection, reason: str) -> str:
    return f"{injection} can affect nothing: {reason}. Choose another site or round."
