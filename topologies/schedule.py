"""A graph together with its schedule and the node that decides."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import networkx as nx

from ..base.errors import InputError, suggest

Node: TypeAlias = int | str
"""An agent's name in a topology: a number if all the nodes are numbered, or else text."""

# Gives the edges of one round, from the team's graph, the round's number and its own generator.
Rewire: TypeAlias = Callable[["nx.DiGraph[Any]", int, random.Random], Any]

ROLES = ("first", "leaf", "hub", "decider")


@dataclass(frozen=True, eq=False)
class Topology:
    """Who speaks in which round. Build one with `topology()`.

    Attributes:
        name: How the topology is shown, such as ``chain:4``.
        graph: An edge ``u -> v`` means that v hears u.
        schedule: For each round after 0, the nodes that revise in it.
        one_pass: Each node revises once, after all of its predecessors.
        sees_own: Whether a revising node is shown its own last answer.
        decider: The node whose last stance is the team's answer, or None for a plurality.
        judge: The node that hears revised answers with the original reasonings, if any.
        reading: For a graph file, a sentence with the nodes and edges that were read from it.
        timing: The name of its schedule, such as ``gossip``.
        redraw: Where each team has a graph of its own, this draws one from a seed. `graph` is then
            only an example, and `schedule` has whoever may speak.
        rewire: Where the edges change by round, the function that chooses them.
        hears: In one team whose edges change, for each round after 0, who hears whom.

    Example:
        >>> swaylab.topology("handoff:3").schedule
        ((1,), (2,))
    """

    name: str
    graph: nx.DiGraph[Node]
    schedule: tuple[tuple[Node, ...], ...]
    one_pass: bool = False
    sees_own: bool = True
    decider: Node | None = None
    judge: Node | None = None
    reading: str = ""
    timing: str = "together"
    redraw: Callable[[int], nx.DiGraph[Node]] | None = None
    rewire: Rewire | None = None
    hears: tuple[dict[Node, tuple[Node, ...]], ...] = ()

    @property
    def varies(self) -> bool:
        """Whether who hears whom is drawn anew for each question and repeat."""
        return self.redraw is not None or self.rewire is not None

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        """The nodes in seating order."""
        return tuple(self.graph)

    @cached_property
    def senders(self) -> dict[Node, tuple[Node, ...]]:
        """Each node's predecessors, sorted so that the order of edges never matters."""
        return {node: tuple(sorted(self.graph.predecessors(node))) for node in self.graph}

    def senders_in(self, node: Node, number: int) -> tuple[Node, ...]:
        """Whom a node hears if it revises in a round.

        Args:
            node: One of `nodes`.
            number: A round after 0.

        Returns:
            Its `senders`, unless the edges change by round.

        Example:
            >>> swaylab.topology("chain:3").senders_in(2, 1)
            (1,)
        """
        return self.hears[number - 1].get(node, ()) if self.hears else self.senders[node]

    @property
    def rounds(self) -> int:
        """The number of rounds after round 0."""
        return len(self.schedule)

    @property
    def voters(self) -> tuple[Node, ...]:
        """The nodes whose last stances make the team's answer."""
        return self.nodes if self.decider is None else (self.decider,)

    def revisions(self, node: Node) -> list[int]:
        """The rounds in which a node revises.

        Args:
            node: One of `nodes`.

        Returns:
            The rounds' numbers, in order. Round 0 is no revision.

        Example:
            >>> swaylab.topology("chain:3").revisions(1)
            [1, 2]
        """
        return list(self._revisions.get(node, ()))

    @cached_property
    def _revisions(self) -> dict[Node, list[int]]:
        rounds: dict[Node, list[int]] = {}
        for number, nodes in enumerate(self.schedule, 1):
            for node in set(nodes):
                rounds.setdefault(node, []).append(number)
        return rounds

    @cached_property
    def _by_name(self) -> dict[str, Node]:
        return {str(node): node for node in self.nodes}

    def shows_own(self, node: Node) -> bool:
        """Whether a node is shown its last answer when it hears its peers. A judge never is.

        Args:
            node: One of `nodes`.

        Returns:
            If false, it has no `self` weight, and its anchor is 1 - peers.

        Example:
            >>> swaylab.topology("handoff:3").shows_own(1), swaylab.topology("chain:3").shows_own(1)
            (False, True)
        """
        return self.sees_own and node != self.judge

    def is_used(self, node: Node, number: int) -> bool:
        """Whether another node hears a node's stance from some round, or the decision counts it.

        Args:
            node: One of `nodes`.
            number: The round in which it takes the stance.

        Returns:
            False if the node revises again before that happens.

        Example:
            >>> swaylab.topology("handoff:3").is_used(1, 0)
            False
        """
        replaced = next((later for later in self.revisions(node) if later > number), None)
        if replaced is None and self.decider in (None, node):
            return True
        last = self.rounds if replaced is None else replaced
        return any(
            number < when <= last and (not self.hears or node in self.senders_in(hearer, when))
            for hearer in self.graph.successors(node)
            for when in self.revisions(hearer)
        )

    @cached_property
    def only_measured(self) -> frozenset[Node]:
        """Nodes whose round-0 answer only measures them, and that a deployed team would not ask."""
        return frozenset(
            node
            for node in self.nodes
            if not self.shows_own(node)
            # One that revises and hears no peer does so for a comment, and is shown its answer.
            and (self.senders[node] or not self.revisions(node))
            and not self.is_used(node, 0)
        )

    def hops(self, sources: Iterable[Node], commented: Iterable[Node] = ()) -> dict[Node, int]:
        """Count the edges from the nearest source to each node.

        Args:
            sources: The nodes at hop 0.
            commented: The nodes that hear a comment, which are at hop 1.

        Returns:
            Each node's hop. Nodes that cannot be reached are left out.

        Raises:
            InputError: If a node is not in the graph.

        Example:
            >>> swaylab.topology("chain:4").hops([1])
            {1: 0, 2: 1, 3: 2}
        """
        hops: dict[Node, int] = {}
        for start, nodes in ((1, list(commented)), (0, list(sources))):
            for node in nodes:
                if node not in self.graph:
                    raise InputError(f"{self.name} has no node {node!r}. Use one of its `nodes`.")
            for depth, layer in enumerate(nx.bfs_layers(self.graph, nodes), start):
                hops.update({node: min(depth, hops.get(node, depth)) for node in layer})
        return hops

    def find(self, site: Node) -> Node:
        """Find a node by its name or role.

        Args:
            site: A node's name, or a role. ``first`` hears nobody (or else is seated first),
                ``leaf`` has the fewest edges apart from the decider, ``hub`` has the most, and
                ``decider`` gives the team's answer.

        Returns:
            The node. Where several suit a role, the one that is seated first.

        Raises:
            InputError: If no node has that name or role.

        Example:
            >>> swaylab.topology("star:4").find("leaf")
            1
        """
        names = self._by_name
        if str(site) in names:
            return names[str(site)]
        degree = dict(self.graph.degree)
        match site:
            # A drawn graph may have agents that stand apart, or no hub, and must still be played.
            case "first" if self.redraw:
                return self.nodes[0]
            case "leaf" if self.redraw:
                peers = [node for node in self.nodes if node != self.decider]
                return min(peers, key=lambda node: (not degree[node], degree[node]))
            case "first":
                return next((node for node in self.nodes if not self.senders[node]), self.nodes[0])
            case "hub" if self.redraw or len(set(degree.values())) > 1:
                return max(self.nodes, key=degree.__getitem__)
            case "hub":
                raise InputError(f"{self.name} has no hub: its nodes are alike. Name a node.")
            case "leaf":
                others = [node for node in self.nodes if node != self.decider] or self.nodes
                return min(others, key=degree.__getitem__)
            case "decider" if self.decider is not None:
                return self.decider
            case "decider":
                raise InputError(f"{self.name} decides by plurality: no decider. Name a node.")
        raise InputError(f"{self.name} has no node '{site}'. {suggest(site, [*ROLES, *names])}")

    def to_dict(self) -> dict[str, Any]:
        """Describe this topology as plain data.

        Returns:
            What `from_dict` needs to rebuild it, ready for JSON.

        Example:
            >>> swaylab.topology("chain:3").to_dict()["edges"]
            [[0, 1], [1, 2]]
        """
        data: dict[str, Any] = {
            "name": self.name,
            "nodes": list(self.nodes),
            "edges": [list(edge) for edge in sorted(self.graph.edges)],
            "schedule": [list(nodes) for nodes in self.schedule],
            "one_pass": self.one_pass,
            "sees_own": self.sees_own,
            "decider": self.decider,
            "judge": self.judge,
        }
        if self.hears:
            data["hears"] = [[[node, list(each[node])] for node in each] for each in self.hears]
        return data

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Topology:
        """Rebuild a topology from plain data.

        Args:
            data: What `to_dict` gave.

        Returns:
            The same graph, schedule and decider.

        Raises:
            InputError: If a key is missing or has the wrong shape.

        Example:
            >>> swaylab.topologies.Topology.from_dict(swaylab.topology("ring:5").to_dict()).name
            'ring:5'
        """
        graph: nx.DiGraph[Node] = nx.DiGraph()
        try:
            graph.add_nodes_from(data["nodes"])
            graph.add_edges_from(data["edges"])
            settings = {key: data[key] for key in ("one_pass", "sees_own", "decider", "judge")}
            settings["hears"] = tuple(
                {node: tuple(senders) for node, senders in each} for each in data.get("hears", ())
            )
            return cls(data["name"], graph, tuple(map(tuple, data["schedule"])), **settings)
        except (KeyError, TypeError, ValueError, nx.NetworkXError) as error:
            raise InputError(f"This is not what Topology.to_dict gives ({error!r}).") from error


def fixed_node(topology: Topology, site: Node, key: str) -> Node:
    """The node at a site, for a `key` of the study that must name the same one in every team."""
    if topology.redraw and site in ("hub", "leaf"):
        raise InputError(
            f"{key}: each team draws its own {topology.name}, so its {site} is not always the same "
            "node. Name a node."
        )
    return topology.find(site)
