"""Seating a log's agents on a topology, and finding their hops."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import networkx as nx
import numpy as np
import pandas as pd

from ...base.errors import InputError
from ...topologies import Node, Topology, topology
from ...topologies.families import FAMILIES, parts_of, resized
from ..core.arrays import codes
from ..core.intervals import Array
from ..core.panel import arms_of

if TYPE_CHECKING:
    Graph: TypeAlias = str | Path | Topology | nx.Graph[Any]

_MOST_SEATS_LISTED = 12
_NEITHER, _SOURCE, _COMMENTED = -1, 0, 1  # The last two are the hops at which such agents are.


def fit_topology(
    graph: Graph, stances: pd.DataFrame, settings: dict[str, Any], notes: list[str]
) -> Topology:
    """The topology of a log. Its size and rounds, where not given, are those of the stances."""
    if isinstance(graph, Topology):
        return topology(graph, **settings)  # This refuses settings, which could not apply.
    if "schedule" in settings:
        raise InputError("A log takes no schedule. Give its messages, which say who spoke when.")
    rounds = int(stances["round"].max())
    if isinstance(graph, str) and graph.partition(":")[0] in FAMILIES:
        agents = list(stances["agent"].unique())
        return _named_topology(graph, agents, rounds=rounds, settings=settings, notes=notes)
    if not settings.get("one_pass"):
        settings = {"rounds": rounds, **settings}
    return topology(graph, **settings)


def _named_topology(
    name: str, agents: list[str], *, rounds: int, settings: dict[str, Any], notes: list[str]
) -> Topology:
    kind, size, _ = parts_of(name)
    family = FAMILIES[kind]
    judges = 1 if family.judged else 0  # A judge is not counted in the size, nor is its round.
    numbered = all(agent.isdecimal() for agent in agents)
    seats = sorted(agents, key=int) if numbered else agents
    if not size:
        from_zero = numbered and int(seats[0]) == 0
        count = int(seats[-1]) + 1 if from_zero else len(seats)
        name = resized(name, count - judges)
    if not settings.get("one_pass", family.one_pass):
        settings = {"rounds": max(0, rounds - judges), **settings}

    # The decider may be named as in the log, so it is looked up once the agents are seated.
    decider = settings.get("decider")
    built = topology(name, **{key: value for key, value in settings.items() if key != "decider"})
    seated = set(seats) <= {str(node) for node in built.nodes}
    if not seated and len(seats) == len(built.nodes):
        order = ", ".join(seats[:_MOST_SEATS_LISTED])
        notes.append(f"Agents take the seats of {built.name} in this order: {order}.")
        built = _renamed(built, [int(seat) if numbered else seat for seat in seats])
    if decider is None:
        return built
    chosen = None if decider == "plurality" else built.find(decider)
    return Topology.from_dict({**built.to_dict(), "decider": chosen})


def _renamed(built: Topology, names: list[Node]) -> Topology:
    new = dict(zip(built.nodes, names, strict=True))
    return replace(
        built,
        graph=nx.relabel_nodes(built.graph, new),
        schedule=tuple(tuple(new[node] for node in nodes) for nodes in built.schedule),
        decider=None if built.decider is None else new[built.decider],
        judge=None if built.judge is None else new[built.judge],
    )


def hops_of(stances: pd.DataFrame, built: Topology, team_edges: pd.DataFrame | None) -> Array:
    """Each stance's hop from its arm's injection. An arm with none takes the main arm's hops."""
    arms = arms_of(stances)
    injected = [arm.name for arm in arms if arm.control and not arm.guard]
    if not injected:
        return _hops(stances, np.ones(len(stances), bool), built, team_edges, or_first=True)
    hops = None
    for name in injected:
        chosen = (stances["arm"] == name).to_numpy()
        own = _hops(stances, chosen, built, team_edges, or_first=len(arms) == 1)
        hops = own if hops is None else np.where(chosen, own, hops)
    return np.asarray(hops)


def _hops(
    stances: pd.DataFrame,
    chosen: Array,
    built: Topology,
    team_edges: pd.DataFrame | None,
    *,
    or_first: bool,
) -> Array:
    """Hops from the scripted agents and comments of some rows; or with none, from the first."""
    trial = stances.groupby(["question", "repeat"], observed=True).ngroup().to_numpy()
    agent = codes(stances["agent"], built.nodes)
    starts = np.full((trial.max() + 1, len(built.nodes)), _NEITHER, np.int8)
    if "comments" in stances:
        commented = chosen & (stances["comments"].to_numpy() > 0)
        starts[trial[commented], agent[commented]] = _COMMENTED
    scripted = chosen & stances["scripted"].to_numpy()
    starts[trial[scripted], agent[scripted]] = _SOURCE
    if or_first and (starts == _NEITHER).all():
        first = 0 if 0 in built.graph else built.find("first")
        starts[:, built.nodes.index(first)] = _SOURCE
    if team_edges is None:
        return np.asarray(_on_one_graph(starts, built)[trial, agent])
    trials = stances[["question", "repeat"]].astype(object).assign(trial=trial).drop_duplicates()
    edges = team_edges.merge(trials)
    senders, receivers = (codes(edges[end], built.nodes) for end in ("sender", "receiver"))
    hops = _on_own_graphs(starts, edges["trial"].to_numpy(), senders, receivers)
    return np.asarray(hops[trial, agent])


def _on_one_graph(starts: Array, built: Topology) -> Array:
    # Most trials have the same sources, so the graph is searched once for each set of them.
    pattern_of, patterns = pd.factorize(np.array([row.tobytes() for row in starts], object))
    hops = np.full((len(patterns), len(built.nodes)), np.nan)
    for row, pattern in enumerate(patterns):
        marks = np.frombuffer(pattern, np.int8)
        sources, commented = (
            [built.nodes[at] for at in np.flatnonzero(marks == mark)]
            for mark in (_SOURCE, _COMMENTED)
        )
        found = built.hops(sources, commented)
        hops[row] = [found.get(node, np.nan) for node in built.nodes]
    return np.asarray(hops[pattern_of])


def _on_own_graphs(starts: Array, trials: Array, senders: Array, receivers: Array) -> Array:
    """A breadth-first search of all the teams' edges at once."""
    hops = np.where(starts == _NEITHER, np.nan, starts)
    depth = 0
    while (hops >= depth).any():
        new = (hops[trials, senders] == depth) & np.isnan(hops[trials, receivers])
        depth += 1
        hops[trials[new], receivers[new]] = depth
    return hops
