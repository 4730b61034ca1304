"""When agents speak and whom they then hear, where that is not simply everyone in every round."""

from __future__ import annotations

import random
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import networkx as nx

from ..base.errors import InputError, suggest
from ..base.functions import function_name, import_function
from ..base.hashing import draw
from .schedule import Node, Rewire, Topology

TOGETHER, TURNS, GOSSIP = SCHEDULES = ("together", "turns", "gossip")
_RETURN = "Return a networkx graph, or pairs of sender and receiver."


def gossip(graph: nx.DiGraph[Node], number: int, rng: random.Random) -> list[tuple[Node, Node]]:
    """Pair neighbours at random, until no two unpaired agents are neighbours."""
    pairs = sorted({(min(edge), max(edge)) for edge in graph.edges})
    rng.shuffle(pairs)
    paired: set[Node] = set()
    edges = []
    for one, other in pairs:
        if paired.isdisjoint((one, other)):
            paired.update((one, other))
            edges += [edge for edge in ((one, other), (other, one)) if graph.has_edge(*edge)]
    return edges


def read_schedule(schedule: object) -> tuple[str, Rewire | None]:
    """A schedule's name, and its function if it chooses each round's edges."""
    if callable(schedule):
        return function_name(schedule, with_keywords=True), schedule
    if not isinstance(schedule, str):
        raise InputError(f"schedule must be a name or a function, not {type(schedule).__name__}.")
    if schedule in SCHEDULES:
        return schedule, gossip if schedule == GOSSIP else None
    if ":" not in schedule:
        hint = suggest(schedule, [*SCHEDULES, "FILE.py:FUNCTION"])
        raise InputError(f"No schedule is called '{schedule}'. {hint}")
    try:
        return read_schedule(import_function(schedule))
    except InputError as error:
        raise InputError(f"schedule: {error}.") from None


def with_own_graph(outline: Topology, seed: int) -> Topology:
    """One team's topology, with its own graph if each team draws one."""
    if outline.redraw is None:
        return outline
    graph = outline.redraw(draw(seed, "graph"))
    schedule = tuple(tuple(filter(graph.in_degree, nodes)) for nodes in outline.schedule)
    return replace(outline, graph=graph, schedule=schedule)


def with_own_rounds(team: Topology, seed: int) -> Topology:
    """The same, with the edges of each round. Whoever hears nobody in a round does not revise."""
    if team.rewire is None:
        return team
    peers = team.graph.copy()
    if team.judge is not None:
        peers.remove_node(team.judge)
    graph, hears = team.graph.copy(), []
    for number, nodes in enumerate(team.schedule, 1):
        if team.judge in nodes:
            edges = set(team.graph.in_edges(team.judge))
        else:
            edges = _edges(team, peers, number, random.Random(draw(seed, "round", number)))
        graph.add_edges_from(sorted(edges))
        senders: dict[Node, list[Node]] = {}
        for sender, receiver in sorted(edges):
            senders.setdefault(receiver, []).append(sender)
        hears.append({node: tuple(senders[node]) for node in team.nodes if node in senders})
    return replace(team, graph=graph, schedule=tuple(map(tuple, hears)), hears=tuple(hears))


def _edges(
    team: Topology, peers: nx.DiGraph[Node], number: int, rng: random.Random
) -> set[tuple[Node, Node]]:
    assert team.rewire
    where = f"In round {number}, the schedule {team.timing}"
    try:
        given = team.rewire(peers.copy(), number, rng)
        if isinstance(given, nx.Graph):
            given = nx.DiGraph(given).edges
        pairs: Any = list(given) if isinstance(given, Iterable) else given
    except (Exception, SystemExit) as error:  # The user's function may raise anything.
        raise InputError(
            f"{where} raised {type(error).__name__}: {error}. It is called with the graph, the "
            "round and a random.Random."
        ) from error
    if not isinstance(pairs, list):
        raise InputError(f"{where} returned {pairs!r:.40}. {_RETURN}")
    nodes = {str(node): node for node in peers}
    edges = set()
    for pair in pairs:
        if isinstance(pair, str) or not isinstance(pair, Iterable) or len(ends := list(pair)) != 2:
            raise InputError(f"{where} gave {pair!r:.40} as an edge. {_RETURN}")
        if stranger := next((str(end) for end in ends if str(end) not in nodes), None):
            raise InputError(f"{where} names '{stranger}', which is no agent that revises.")
        sender, receiver = (nodes[str(end)] for end in ends)
        if sender == receiver:
            raise InputError(f"{where} joins node {sender} to itself. Leave that edge out.")
        edges.add((sender, receiver))
    return edges
