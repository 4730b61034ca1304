"""A team's graph as a Mesa space, and what a user's changes to that space come to."""

from __future__ import annotations

import inspect
import random
from typing import Any

from mesa.discrete_space import Network

from ...base.errors import InputError
from ...topologies import Node, Topology

# Newer Mesa lays a network out with a slow spring model unless it is given positions.
_NEEDS_LAYOUT = "layout" in inspect.signature(Network.__init__).parameters


def network(topology: Topology, rng: random.Random) -> Any:
    """A space on a copy of the graph, so that a change to it reaches no other model."""
    layout = {}
    if _NEEDS_LAYOUT:
        layout["layout"] = {node: (at, 0) for at, node in enumerate(topology.nodes)}
    return Network(topology.graph.copy(), random=rng, **layout)


def cut_edges(grid: Any, topology: Topology) -> frozenset[tuple[Node, Node]]:
    """The edges that have been removed from a space, through its cells or through its graph.

    Raises:
        InputError: An edge was added, or a node added or removed. Hops would then be wrong.
    """
    cells = {cell.coordinate: cell for cell in grid}
    for nodes in (cells, grid.G):
        if changed := set(nodes) ^ set(topology.nodes):
            raise cannot_leave(min(changed, key=str))
    connected = {
        (node, other.coordinate)
        for node, cell in cells.items()
        for other in cell.connections.values()
    }
    own = set(topology.graph.edges)
    if added := (connected | set(grid.G.edges)) - own:
        sender, receiver = min(added)
        raise InputError(
            f"The edge {sender}->{receiver} was added to the grid, but hops are counted before a "
            "team plays. Start from a graph that has it, or give the study a schedule that adds it."
        )
    return frozenset(own - (connected & set(grid.G.edges)))


def cannot_leave(node: object) -> InputError:
    """The error for a change to who is in a team."""
    return InputError(
        f"Agent {node} cannot leave or join the team, since arms are paired seat by seat. To "
        "silence it, remove its edges from the grid, or leave them out of a schedule."
    )
