"""Building a topology from a name, a file or a graph."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx

from ..base.errors import InputError, suggest
from ..base.files import unzipped_name
from .families import FAMILIES, Family, Name, is_name, parts_of, read_name
from .files import account, read_graph
from .formats.drawn import GraphFile
from .limits import MAX_NODES, MAX_ROUNDS, check_rounds, check_size
from .schedule import Node, Rewire, Topology, fixed_node
from .timing import TOGETHER, TURNS, read_schedule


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


def check_settings(settings: Iterable[str], taker: str) -> None:
    """Refuse keywords that a function cannot pass on to `topology()`."""
    known = list(topology.__kwdefaults__ or ())
    for key in settings:
        if key not in known:
            raise InputError(f"{taker} has no setting '{key}'. {suggest(key, known)}")


def extent_of_name(
    spec: str, rounds: int | None, two_way: bool, one_pass: bool | None
) -> Extent | None:
    """A named topology's extent, without building it. None if `spec` names none within limits."""
    if not is_name(spec):
        return None
    try:
        name = read_name(spec)
    except InputError:
        return None
    family, size = name.family, name.size
    judges = 1 if family.judged else 0
    nodes = size + judges
    # Where all are connected, each node but one brings an edge.
    edges = size - 1
    if family.dense:
        edges = 0 if family.parameters else size * (nodes - 1)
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
    schedule: str | Rewire = TOGETHER,
) -> Topology:
    """Build a topology from a name such as ``star:5``, a graph file or a networkx graph.

    Args:
        spec: What to build. Undirected edges are heard both ways. The names are handoff, chain,
            star, vote, exchange, complete, ring, tree, small-world, scale-free and random. With
            parameters, as in ``random:8:p=0.4``, each team of a study draws a graph of its own.
        rounds: Rounds of revision after round 0. In an exchange, the judge's round is extra.
        two_way: Add the reverse of every edge.
        one_pass: For a graph without cycles: each node revises once, after its predecessors.
        sees_own: Show a node its own last answer. By default it is shown, except in one pass.
        decider: A node or role whose last stance is the team's answer, or ``plurality``.
        schedule: ``together``; ``turns``, where each node has a round to itself and `rounds`
            counts how often; ``gossip``, where neighbours pair at random in each round; or a
            function of the graph, the round and a `random.Random` that gives that round's edges.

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
        given = rounds, two_way, one_pass, sees_own, decider, schedule
        if given != (None, False, None, None, None, TOGETHER):
            raise InputError(f"{spec.name} is already built. Give its settings to topology().")
        check_size(spec.name, nodes=len(spec.graph), edges=spec.graph.number_of_edges())
        check_rounds(spec.name, spec.rounds if spec.judge is None else spec.rounds - 1)
        return spec
    if rounds is not None:
        check_rounds((spec.name or "graph") if isinstance(spec, nx.Graph) else spec, rounds)
    family, built = _unscheduled(spec, two_way)
    timing, rewire = read_schedule(schedule)
    one_pass = family.one_pass if one_pass is None else one_pass
    built = replace(
        built,
        one_pass=one_pass,
        sees_own=not one_pass if sees_own is None else sees_own,
        decider=None if family.decider is None else built.nodes[family.decider],
        judge=built.nodes[-1] if family.judged else None,
        timing=timing,
        rewire=rewire,
    )
    if one_pass:
        built = replace(built, schedule=_one_pass(built, rounds))
        ends = [node for node in built.nodes if not built.graph.out_degree(node)]
        if len(ends) == 1:
            built = replace(built, decider=ends[0])
    else:
        rounds = family.rounds(len(built.nodes)) if rounds is None else rounds
        built = replace(built, schedule=_in_rounds(built, rounds))
    if decider is None:
        return built
    chosen = None if decider == "plurality" else fixed_node(built, decider, "decider")
    return replace(built, decider=chosen)


def need_one_graph(built: Topology, purpose: str) -> None:
    """Refuse a topology that stands for a different one in each team."""
    if built.rewire:
        raise InputError(
            f"{purpose} needs edges that stay as they are, and the schedule {built.timing} changes "
            "them."
        )
    if built.redraw:
        raise InputError(
            f"{purpose} needs one graph, and {built.name} draws one for each team. To fix it, "
            f"write {built.name},seed=1."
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


def _unscheduled(spec: str | Path | nx.Graph[Any], two_way: bool) -> tuple[Family, Topology]:
    """The defaults that go with a graph, and its topology with nobody to speak yet."""
    plain = Family(nx.empty_graph)
    if isinstance(spec, nx.Graph):
        name = spec.name or "graph"
        return plain, Topology(name, _directed(spec, name, two_way), ())
    if is_name(str(spec)):
        named = read_name(str(spec))
        built = Topology(named.text, _drawn(named, two_way, 0), ())
        if named.is_drawn:
            built = replace(built, redraw=partial(_drawn, named, two_way))
        return named.family, built
    looks_like_a_file = Path(spec).suffix and "=" not in parts_of(str(spec))[2]
    if not looks_like_a_file and not Path(spec).exists():
        hint = suggest(parts_of(str(spec))[0], FAMILIES)
        raise InputError(f"No topology or graph file is called '{spec}'. {hint}")
    name, found = unzipped_name(Path(spec)).stem, _one_graph(spec)
    graph = _directed(found.graph, name, two_way)
    return plain, Topology(name, graph, (), reading=account(str(spec), found, graph))


def _drawn(name: Name, two_way: bool, seed: int) -> nx.DiGraph[Node]:
    return _directed(name.build(seed), name.text, two_way)


def _one_graph(path: str | Path) -> GraphFile:
    found = read_graph(path)
    if found.teams:
        raise InputError(
            f"{path} has a different graph for each of {len(found.teams):,} teams (by question and "
            "repeat), which only a log can use, or a forecast that has a site or a start. "
            "Otherwise, keep the rows of one team."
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


def _in_rounds(built: Topology, rounds: int) -> tuple[tuple[Node, ...], ...]:
    """Whoever hears anyone, or may in some team, all at once or one by one; then any judge."""
    check_rounds(built.name, rounds)
    peers = (node for node in built.nodes if node != built.judge)
    speakers = tuple(node for node in peers if built.varies or built.senders[node])
    once: tuple[tuple[Node, ...], ...] = (speakers,)
    if built.timing == TURNS and built.rewire is None:
        once = tuple((node,) for node in speakers)
        if len(once) * rounds > MAX_ROUNDS:
            raise InputError(
                f"{built.name} takes {len(once) * rounds:,} rounds when agents speak in turn, and "
                f"the limit is {MAX_ROUNDS:,}. Use fewer agents or rounds."
            )
    return once * rounds + (() if built.judge is None else ((built.judge,),))


def _one_pass(built: Topology, rounds: int | None) -> tuple[tuple[Node, ...], ...]:
    graph, name = built.graph, built.name
    if built.timing != TOGETHER:
        raise InputError(
            f"{name} runs one pass, which is a schedule of its own. For {built.timing}, use a "
            "topology in which all revise, such as chain."
        )
    if built.redraw or not nx.is_directed_acyclic_graph(graph):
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
