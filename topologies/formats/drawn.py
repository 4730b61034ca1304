"""What every reader of a graph file gives, and the naming rules that they share."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import networkx as nx

from ..limits import check_size
from .counting import TERMINALS

# A question, and its repeat if the table has that column.
Team = tuple[str, str | None]
Edge = tuple[str, str]
PLACEHOLDER = re.compile(r"(?:n|node|id)_?\d+|[A-Z]\d?")


@dataclass(frozen=True)
class GraphFile:
    """A graph as it was read.

    Attributes:
        notation: What the file was taken to be, such as ``Mermaid``.
        ignored: What it held that plays no part, such as a column of weights.
        teams: The edges of each team, where they differ. `graph` then has the edges of all.
        missing_key: `question` or `repeat`, if the table has only the other, and some row twice.
    """

    graph: nx.Graph[Any]
    notation: str
    ignored: tuple[str, ...] = ()
    teams: Mapping[Team, set[Edge]] | None = None
    missing_key: str | None = None


def named_by_labels(
    graph: nx.Graph[Any], labels: Mapping[str, str], placeholder: re.Pattern[str] = PLACEHOLDER
) -> nx.Graph[Any]:
    """Call nodes by their labels, if their ids are placeholders and the labels are distinct."""
    names = {node: " ".join(labels.get(node, "").split()) for node in graph}
    distinct = all(names.values()) and len(set(names.values())) == len(names)
    if not distinct or not all(placeholder.fullmatch(str(node)) for node in graph):
        return graph
    return nx.relabel_nodes(graph, names)


def drop_terminals(graph: nx.Graph[Any]) -> tuple[str, ...]:
    """Remove LangGraph's starts and ends, and return them. A subgraph's pass their messages on."""
    found = tuple(node for node in graph if str(node).endswith(TERMINALS))
    for node in found:
        senders = [sender for sender in graph if graph.has_edge(sender, node)]
        check_size(f"The graph around {node}", edges=len(senders) * (len(graph[node]) - 1))
        graph.add_edges_from(
            (one, other) for one in senders for other in list(graph[node]) if one != other
        )
        graph.remove_node(node)
    return found


def without_drawing_aids(graph: nx.Graph[Any]) -> tuple[str, ...]:
    """Remove terminals, and the loops by which a chart shows that an agent may try again."""
    loops = list(nx.selfloop_edges(graph))
    graph.remove_edges_from(loops)
    return (*drop_terminals(graph), *(f"{node} -> {node}" for node, _ in loops))
