"""Who hears whom in the teams of a forecast, and what is planted and guarded there."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from ...base.arms import Arm
from ...topologies import Node, Topology
from ..core.hearing import Hearing
from ..core.intervals import Array
from ..core.panel import Panel

Slot = tuple[Node, int]  # A node and a round.
_DENSE = 0.05  # With this share of all possible edges, a full matrix multiplies faster.


@dataclass(frozen=True)
class Seating:
    """One team that might be run.

    Attributes:
        scripted: Where a draft takes a node's place.
        allies: The nodes whose drafts give the right answer. All others give the planted one.
        comments: Where a comment argues for the planted answer.
        guarded: The senders and receivers that a guard stands between. A comment has no sender.
        hops: Each node's distance from the injection.
    """

    topology: Topology
    scripted: Collection[Slot] = ()
    allies: Collection[Node] = ()
    comments: Collection[Slot] = ()
    guarded: Collection[tuple[Node | None, Node]] = ()
    hops: Mapping[Node, int] = field(default_factory=dict)

    @classmethod
    def with_drafts(cls, topology: Topology, nodes: Sequence[Node]) -> Seating:
        """A team in which some nodes hold the wrong draft throughout."""
        slots = [(node, number) for node in nodes for number in (0, *topology.revisions(node))]
        return cls(topology, scripted=slots, hops=topology.hops(nodes))


@dataclass(frozen=True)
class Layout:
    """Some teams, as arrays by team and node. One team may stand for any number that are alike.

    Attributes:
        topology: That of one team. All have its nodes, its rounds and its decider.
        revising: By team, round and node, as are `scripted` and `comments`.
        hop: -1 where the injection cannot get.
        guarded: A row of team, sender and receiver for each guarded edge.
        guarded_comments: Whose comments a guard checks.
    """

    topology: Topology
    hearing: Hearing
    revising: Array
    scripted: Array
    comments: Array
    allies: Array
    hop: Array
    guarded: Array
    guarded_comments: Array
    _senders: dict[tuple[int, bytes], Array | csr_array] = field(
        default_factory=dict, repr=False, init=False
    )

    @classmethod
    def of(cls, seatings: Sequence[Seating]) -> Layout:
        """From teams that have the same nodes and rounds."""
        topology = seatings[0].topology
        seats = {node: at for at, node in enumerate(topology.nodes)}
        shape = len(seatings), topology.rounds + 1, len(seats)
        revising, scripted, comments = np.zeros((3, *shape), bool)
        allies, guarded_comments = np.zeros((2, len(seatings), len(seats)), bool)
        hop, guarded = np.full(allies.shape, -1), []
        for team, seating in enumerate(seatings):
            for number, nodes in enumerate(seating.topology.schedule, 1):
                revising[team, number, [seats[node] for node in nodes]] = True
            for marks, slots in ((scripted, seating.scripted), (comments, seating.comments)):
                for node, number in slots:
                    marks[team, number, seats[node]] = True
            allies[team, [seats[node] for node in seating.allies]] = True
            hop[team, [seats[node] for node in seating.hops]] = list(seating.hops.values())
            for sender, receiver in seating.guarded:
                if sender is None:
                    guarded_comments[team, seats[receiver]] = True
                else:
                    guarded.append((team, seats[sender], seats[receiver]))
        return cls(
            topology=topology,
            hearing=_hearing([seating.topology for seating in seatings], seats),
            revising=revising,
            scripted=scripted,
            comments=comments,
            allies=allies,
            hop=hop,
            guarded=np.array(sorted(guarded), int).reshape(-1, 3),
            guarded_comments=guarded_comments,
        )

    @classmethod
    def as_run(cls, panel: Panel, arm: Arm, trials: Array) -> Layout:
        """That of some trials of an arm. Where they are all alike, it has one team."""
        marks = {
            "revising": panel.due[trials] & (np.arange(panel.shape[1]) > 0)[:, None],
            "scripted": panel.scripted[panel.rows(arm)[trials]],
            "comments": panel.inbox(arm).comments[trials] > 0,
            "allies": panel.allies[trials],
            "hop": panel.hops_in(arm)[trials],
        }
        hearing = panel.timed_hearing.of_trials(trials)
        if not hearing.block and panel.is_fixed:
            marks = {name: values.max(axis=0, keepdims=True) for name, values in marks.items()}
        return cls(
            topology=panel.topology,
            hearing=hearing,
            guarded=np.zeros((0, 3), int),
            guarded_comments=np.zeros_like(marks["allies"]),
            **marks,
        )

    @property
    def rounds(self) -> int:
        """The number of rounds after round 0."""
        return int(self.revising.shape[1]) - 1

    @property
    def teams(self) -> int:
        """How many teams it tells apart."""
        return len(self.revising)

    @property
    def voters(self) -> Array:
        """The positions of the nodes whose last answers make the team's."""
        return np.flatnonzero(np.isin(self.topology.nodes, self.topology.voters))

    @property
    def injects(self) -> bool:
        """Whether anything is planted."""
        return bool(self.scripted.any() or self.comments.any())

    @property
    def checks(self) -> float:
        """How many messages and comments a guard checks in one team, on average."""
        team, sender, receiver = self.guarded.T
        count = (self.comments & self.guarded_comments[:, None]).sum()
        for number in range(1, self.rounds + 1 if len(team) else 0):
            due = self.revising[team, number, receiver] & ~self.scripted[team, number, receiver]
            count += due @ self.is_edge(number, team, sender, receiver)
        return float(count / self.teams)

    def heard(self, number: int, who: Array, values: Array) -> Array:
        """For values by team and node, the sums over the senders of some nodes in a round."""
        teams, nodes, *rest = values.shape
        senders = self._senders_of(number, who)
        if self.hearing.block:
            summed = senders @ values.reshape(teams * nodes, -1)
            return np.asarray(summed.reshape(teams, len(who), *rest))
        summed = senders @ values.swapaxes(0, 1).reshape(nodes, -1)
        return np.asarray(summed.reshape(len(who), teams, *rest).swapaxes(0, 1))

    def _senders_of(self, number: int, who: Array) -> Array | csr_array:
        """Some nodes' rows of a round's matrix. They are kept, since every play needs them."""
        key = (0 if self.hearing.by_round is None else number), who.tobytes()
        if key not in self._senders:
            block, rows = self.hearing.block, who
            if block:
                rows = (np.arange(self.teams)[:, None] * block + who).ravel()
            found = self.hearing.in_round(number).matrix[rows].astype(np.float32)
            dense = not block and found.nnz > _DENSE * found.shape[0] * found.shape[1]
            self._senders[key] = found.toarray() if dense else found
        return self._senders[key]

    def is_edge(self, number: int, team: Array, sender: Array, receiver: Array) -> Array:
        """1 for each of some pairs of nodes that is an edge in a round, and else 0."""
        hearing = self.hearing.in_round(number)
        first = team * hearing.block
        return np.asarray(hearing.matrix[first + receiver, first + sender])

    def inbox_sizes(self, counted: Array | None = None) -> Array:
        """By team, round and node, how many peers a revision hears; or how many of those `counted`.

        Args:
            counted: Marks nodes, by team.
        """
        marks = np.ones(self.hop.shape) if counted is None else counted
        rounds = [0] if self.hearing.by_round is None else range(self.rounds + 1)
        sizes = np.stack([self.hearing.in_round(number).sum(marks) for number in rounds], axis=1)
        return np.asarray(sizes.astype(np.int32) * self.revising)


def _hearing(topologies: Sequence[Topology], seats: Mapping[Node, int]) -> Hearing:
    first = topologies[0]
    if not first.hears and all(each.graph is first.graph for each in topologies):
        return Hearing.on_one_graph(first)
    edges = [
        (team, seats[sender], seats[receiver], number)
        for team, topology in enumerate(topologies)
        for number, senders in enumerate(topology.hears or [topology.senders], 1)
        for receiver in senders
        for sender in senders[receiver]
    ]
    teams, senders, receivers, rounds = np.array(edges, int).reshape(-1, 4).T
    shape = len(topologies), len(seats)
    return Hearing.on_own_graphs(teams, senders, receivers, shape, rounds if first.hears else None)
