"""The named topologies, and the schedule for any other graph."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import networkx as nx

from ..base.errors import InputError, suggest
from ..base.files import unzipped_name
from .files import account, read_graph
from .formats.drawn import GraphFile
from .schedule import Node, Topology

MAX_NODES = 10_000
MAX_EDGES = 1_000_000
MAX_ROUNDS = 1_000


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
        smallest: The smallest size that makes sense.
        default: The size where a name gives none.
    """

    build: Callable[[int], nx.Graph[Any]]
    decider: int | None = None
    rounds: Callable[[int], int] = lambda size: 2
    one_pass: bool = False
    judged: bool = False
    dense: bool = False
    smallest: int = 2
    default: int = 4


def _line(size: int) -> nx.Graph[Any]:
    return nx.DiGraph(pairwise(range(size)))


def _exchange(size: int) -> nx.Graph[Any]:
    graph: nx.Graph[Any] = nx.complete_graph(size, nx.DiGraph)
    graph.add_edges_from((node, size) for node in range(size))
    return graph


# Random graphs have a fixed seed, so that a name always means one graph.
FAMILIES = {
    "handoff": Family(_line, decider=-1, one_pass=True),
    "chain": Family(_line, decider=-1, rounds=lambda size: max(2, size - 1)),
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
        return spec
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
        if not 0 <= rounds <= MAX_ROUNDS:
            raise InputError(f"{name}: rounds must be from 0 to {MAX_ROUNDS}, not {rounds}.")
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
    largest = int(MAX_EDGES**0.5) if family.dense else MAX_NODES
    size = size or str(family.default)
    if not re.fullmatch("[0-9]{1,9}", size) or not family.smallest <= int(size) <= largest:
        raise InputError(
            f"'{spec}': the size must be a whole number from {family.smallest} to {largest:,}, "
            f"as in {kind}:{family.default}."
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


def _directed(source: nx.Graph[Any], name: str, two_way: bool) -> nx.DiGraph[Node]:
    if not 0 < len(source) <= MAX_NODES or source.number_of_edges() > MAX_EDGES:
        raise InputError(f"{name} must have 1 to {MAX_NODES:,} nodes, {MAX_EDGES:,} edges at most.")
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
    if rounds not in (None, len(schedule)):
        raise InputError(f"{name} runs one pass, of {len(schedule)} rounds. Leave out rounds.")
    return schedule
