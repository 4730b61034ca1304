"""The named topologies, and the schedule for any other graph."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx

from ..base.errors import InputError, suggest
from ..base.files import unzipped_name
from .files import account, read_graph
from .formats.drawn import GraphFile
from .limits import MAX_EDGES, MAX_NODES, MAX_ROUNDS, check_rounds, check_size
from .schedule import Node, Topology


@dataclass(frozen=True)
class Family:
    """How to build a named topology of any size, and its defaults.

    Attributes:
        build: Makes the graph of a given size.
        decider: A position among the nodes, where -1 is the last; None for a plurality.
        rounds: The default number of rounds for a given number of nodes.
        one_pass: Whether each node revises only once by default.
        judged: Whether the last node is a judge, who speaks in an extra round at the end.
        dense: Whether every node hears every other, which limits the size.
        one_way: Whether the first node hears nobody, unless the edges are made two-way.
        smallest: The smallest size that makes sense.
        default: The size where a name gives none.
    """

    build: Callable[[int], nx.Graph[Any]]
    decider: int | None = None
    rounds: Callable[[int], int] = lambda size: 2
    one_pass: bool = False
    judged: bool = False
    dense: bool = False
    one_way: bool = False
    smallest: int = 2
    default: int = 4

    def allows(self, size: str) -> bool:
        """Whether the text after a name's colon is a size that can be built."""
        return bool(re.fullmatch("[0-9]{1,9}", size)) and self.smallest <= int(size) <= self.largest

    @property
    def largest(self) -> int:
        """The largest size that is within the limits."""
        return int(MAX_EDGES**0.5) if self.dense else MAX_NODES


class Extent(NamedTuple):
    """How large a topology is.

    Attributes:
        fewest_edges: It has at least so many.
        turns: The stances that its nodes take on one question, round 0 included.
    """

    nodes: Sequence[Node]
    fewest_edges: int
    turns: int

    @classmethod
    def of(cls, built: Topology) -> Extent:
        """That of a topology that has been built."""
        turns = len(built.nodes) + sum(map(len, built.schedule))
        return cls(built.nodes, built.graph.number_of_edges(), turns)


def _line(size: int) -> nx.Graph[Any]:
    return nx.DiGraph(pairwise(range(size)))


def _exchange(size: int) -> nx.Graph[Any]:
    graph: nx.Graph[Any] = nx.complete_graph(size, nx.DiGraph)
    graph.add_edges_from((node, size) for node in range(size))
    return graph


# Random graphs have a fixed seed, so that a name always means one graph.
FAMILIES = {
    "handoff": Family(_line, decider=-1, one_pass=True, one_way=True),
    "chain": Family(_line, decider=-1, rounds=lambda size: max(2, size - 1), one_way=True),
    "star": Family(lambda size: nx.star_graph(size - 1), decider=0),
    "vote": Family(nx.complete_graph, dense=True, smallest=1, default=5),
    "exchange": Family(
        _exchange, decider=-1, rounds=lambda size: 1, judged=True, dense=True, default=2
    ),
    "complete": Family(nx.complete_graph, dense=True),
    "ring": Family(nx.cycle_graph, smallest=3),
    "tree": Family(lambda size: nx.full_rary_tree(2, size), default=7),
    "small-world": Family(
        lambda size: nx.connected_watts_strogatz_graph(size, min(4, size - 1), 0.2, seed=0),
        smallest=3,
        default=12,
    ),
    "scale-free": Family(
        lambda size: nx.barabasi_albert_graph(size, 2, seed=0), smallest=3, default=12
    ),
}


def check_settings(settings: Iterable[str], taker: str) -> None:
    """Refuse keywords that a function cannot pass on to `topology()`."""
    known = list(topology.__kwdefaults__ or ())
    for key in settings:
        if key not in known:
            raise InputError(f"{taker} has no setting '{key}'. {suggest(key, known)}")


def is_unsized_name(spec: object) -> bool:
    """Whether a topology is a name, such as ``star``, that leaves its size open."""
    return isinstance(spec, str) and spec.strip() in FAMILIES


def extent_of_name(
    spec: str, rounds: int | None, two_way: bool, one_pass: bool | None
) -> Extent | None:
    """A named topology's extent, without building it. None if `spec` names none within limits."""
    kind, _, written = spec.strip().partition(":")
    family = FAMILIES.get(kind)
    if family is None or not family.allows(written := written or str(family.default)):
        return None
    size = int(written)
    judges = 1 if family.judged else 0
    nodes = size + judges
    # All are connected, so each node but one brings an edge.
    edges = size * (nodes - 1) if family.dense else size - 1
    speakers = size - 1 if size == 1 or (family.one_way and not two_way) else size
    if family.one_pass if one_pass is None else one_pass:
        return Extent(range(nodes), edges, turns=nodes + speakers)
    rounds = family.rounds(nodes) if rounds is None else rounds
    if not 0 <= rounds <= MAX_ROUNDS:
        return None
    return Extent(range(nodes), edges, turns=nodes + rounds * speakers + judges)


def topology(
    spec: str | Path | nx.Graph[Any] | Topology,
    *,
    rounds: int | None = None,
    two_way: bool = False,
    one_pass: bool | None = None,
    sees_own: bool | None = None,
    decider: Node | None = None,
) -> Topology:
    """Build a topology from a name such as ``star:5``, a graph file or a networkx graph.

    Args:
        spec: What to build. Undirected edges are heard both ways. The names are handoff, chain,
            star, vote, exchange, complete, ring, tree, small-world and scale-free.
        rounds: Rounds of revision after round 0. In an exchange, the judge's round is extra.
        two_way: Add the reverse of every edge.
        one_pass: For a graph without cycles: each node revises once, after its predecessors.
        sees_own: Show a node its own last answer. By default it is shown, except in one pass.
        decider: A node or role whose last stance is the team's answer, or ``plurality``.

    Returns:
        The graph with its schedule. A `Topology` is returned as it is.

    Raises:
        InputError: If the name is unknown, the file cannot be read, or a setting does not suit
            the graph.

    Example:
        >>> star = swaylab.topology("star:4", rounds=3)
        >>> star.senders[0], star.rounds
        ((1, 2, 3), 3)
    """
    _check_types(spec, rounds, two_way=two_way, one_pass=one_pass, sees_own=sees_own)
    if isinstance(spec, Topology):
        if (rounds, two_way, one_pass, sees_own, decider) != (None, False, None, None, None):
            raise InputError(f"{spec.name} is already built. Give its settings to topology().")
        check_size(spec.name, nodes=len(spec.graph), edges=spec.graph.number_of_edges())
        check_rounds(spec.name, spec.rounds if spec.judge is None else spec.rounds - 1)
        return spec
    if rounds is not None:
        check_rounds((spec.name or "graph") if isinstance(spec, nx.Graph) else spec, rounds)
    name, family, source = _source(spec)
    if isinstance(source, GraphFile):
        graph = _directed(source.graph, name, two_way)
        reading = account(str(spec), source, graph)
    else:
        graph, reading = _directed(source, name, two_way), ""
    nodes = list(graph)
    judge = nodes[-1] if family.judged else None
    one_pass = family.one_pass if one_pass is None else one_pass
    if one_pass:
        schedule = _one_pass(graph, name, rounds)
    else:
        rounds = family.rounds(len(nodes)) if rounds is None else rounds
        check_rounds(name, rounds)
        speakers = tuple(node for node in nodes if graph.in_degree(node) and node != judge)
        schedule = (speakers,) * rounds
        if judge is not None:
            schedule += ((judge,),)
    ends = [node for node in nodes if not graph.out_degree(node)]
    chosen = None if family.decider is None else nodes[family.decider]
    if one_pass and len(ends) == 1:
        chosen = ends[0]
    if decider is not None:
        draft = Topology(name, graph, schedule, decider=chosen)
        chosen = None if decider == "plurality" else draft.find(decider)
    sees_own = not one_pass if sees_own is None else sees_own
    return Topology(
        name,
        graph,
        schedule,
        one_pass=one_pass,
        sees_own=sees_own,
        decider=chosen,
        judge=judge,
        reading=reading,
    )


def _check_types(spec: object, rounds: object, **switches: object) -> None:
    if not isinstance(spec, str | PathLike | nx.Graph | Topology):
        raise InputError(
            "A topology is a name such as chain:4, a graph file or a networkx graph, "
            f"not {type(spec).__name__}."
        )
    if rounds is not None and not isinstance(rounds, Integral):
        raise InputError(f"rounds must be a whole number, not {rounds!r:.40}.")
    for name, value in switches.items():
        if value not in (True, False, None):
            raise InputError(f"{name} must be True or False, not {value!r:.40}.")


def _source(spec: str | Path | nx.Graph[Any]) -> tuple[str, Family, nx.Graph[Any] | GraphFile]:
    plain = Family(nx.empty_graph)
    if isinstance(spec, nx.Graph):
        return spec.name or "graph", plain, spec
    kind, _, size = str(spec).strip().partition(":")
    if kind not in FAMILIES:
        if Path(spec).suffix or Path(spec).exists():
            return unzipped_name(Path(spec)).stem, plain, _one_graph(spec)
        raise InputError(f"No topology or graph file is called '{spec}'. {suggest(kind, FAMILIES)}")
    family = FAMILIES[kind]
    size = size or str(family.default)
    if not family.allows(size):
        raise InputError(
            f"'{spec}': the size must be a whole number from {family.smallest} to "
            f"{family.largest:,}, as in {kind}:{family.default}."
        )
    return f"{kind}:{int(size)}", family, family.build(int(size))


def _one_graph(path: str | Path) -> GraphFile:
    found = read_graph(path)
    if found.teams:
        raise InputError(
            f"{path} has a different graph for each of {len(found.teams):,} teams (by question and "
            "repeat), which only a log can use. Keep the rows of one team."
        )
    return found


def _count_edges(source: nx.Graph[Any], two_way: bool) -> int:
    """How many one-way edges a graph stands for."""
    if two_way and isinstance(source, nx.DiGraph):
        return sum(len({*source.succ[node], *source.pred[node]}) for node in source)
    return sum(len(hearers) for _, hearers in source.adjacency())


def _directed(source: nx.Graph[Any], name: str, two_way: bool) -> nx.DiGraph[Node]:
    if not len(source):
        raise InputError(f"{name} must have 1 to {MAX_NODES:,} nodes. Add some.")
    check_size(name, nodes=len(source), edges=_count_edges(source, two_way))
    numbered = all(re.fullmatch("0|[1-9][0-9]{0,17}", str(node)) for node in source)
    names: dict[Any, Node] = {node: int(str(node)) if numbered else str(node) for node in source}
    if len(set(names.values())) < len(names):
        raise InputError(f"{name} has two nodes whose names read the same. Rename one.")
    if looped := list(nx.nodes_with_selfloops(source)):
        raise InputError(
            f"{name}: node {looped[0]} has an edge to itself. "
            "Remove it; agents see their own answers."
        )
    graph: nx.DiGraph[Node] = nx.DiGraph()
    graph.add_nodes_from(sorted(names.values()) if numbered else names.values())
    edges = [(names[sender], names[receiver]) for sender, receiver in source.edges()]
    graph.add_edges_from(edges)
    if two_way or not source.is_directed():
        graph.add_edges_from((receiver, sender) for sender, receiver in edges)
    return graph


def _one_pass(
    graph: nx.DiGraph[Node], name: str, rounds: int | None
) -> tuple[tuple[Node, ...], ...]:
    if not nx.is_directed_acyclic_graph(graph):
        raise InputError(
            f"{name} has a cycle or two-way edges, so it cannot run in one pass. "
            "Use one-way edges, or let all nodes revise."
        )
    schedule = tuple(tuple(sorted(layer)) for layer in nx.topological_generations(graph))[1:]
    if len(schedule) > MAX_ROUNDS:
        raise InputError(
            f"{name} takes {len(schedule):,} rounds for its one pass, and the limit is "
            f"{MAX_ROUNDS:,}. Use a shorter pipeline."
        )
    if rounds not in (None, len(schedule)):
        raise InputError(f"{name} runs one pass, of {len(schedule)} rounds. Leave out rounds.")
    return schedule
