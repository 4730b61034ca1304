"""GraphML, GEXF, GML and node-link JSON: the formats that programs write."""

from __future__ import annotations

import re
from io import BytesIO
from pathlib import Path
from typing import Any

import networkx as nx

from ...base.errors import InputError
from ...base.files import check_nesting
from ..limits import check_size
from .counting import check_entries
from .drawn import GraphFile, drop_terminals, named_by_labels

_GML_OPENING = re.compile(r"^[ \t]*graph\s*\[", re.M)
_NUMBERED_BY_EDITOR = re.compile(r"n\d+")  # As yEd and igraph write ids.


def read_xml(text: str, path: Path) -> GraphFile:
    """Read GraphML or GEXF."""
    if "<!ENTITY" in text:
        raise ValueError("XML entities are not read")
    check_entries(text, path, node=r"<node\s", edge=r"<edge\s")
    body = BytesIO(re.sub(r"^<\?xml.*?\?>", "", text).strip().encode())
    if "<gexf" in text:
        return _of(nx.read_gexf(body), "GEXF")
    if re.search(r'<y:Arrows source="(?!none")|yfiles\.foldertype', text):
        raise ValueError("it has a yEd group, or an arrowhead at an edge's source")
    graph: nx.Graph[Any] = nx.read_graphml(body)
    nodes = graph.nodes(data=True)
    labels = {node: str(data.get("label") or data.get("name") or "") for node, data in nodes}
    return _of(named_by_labels(graph, labels, _NUMBERED_BY_EDITOR), "GraphML")


def is_gml(text: str) -> bool:
    """Whether some line opens a graph with a square bracket."""
    return _GML_OPENING.search(text) is not None


def read_gml(text: str, path: Path) -> GraphFile:
    """Read GML. Nodes are called by their labels, or by their ids if any has none."""
    check_entries(text, path, node=r"node\s*\[", edge=r"edge\s*\[")
    check_nesting(text, path)
    # Several well-known files list an edge twice, which networkx allows only in a multigraph.
    if "multigraph" not in text:
        text = _GML_OPENING.sub("graph [ multigraph 1 ", text, count=1)
    graph: nx.Graph[Any] = nx.parse_gml(text, label="id")
    labels = dict(graph.nodes(data="label"))
    if None not in labels.values():
        if len(set(labels.values())) < len(labels):
            raise ValueError("two nodes have one label")
        graph = nx.relabel_nodes(graph, labels)
    return _of(graph, "GML")


def _of(graph: nx.Graph[Any], notation: str) -> GraphFile:
    weights = {data.get("weight") for _, _, data in graph.edges(data=True)}
    return GraphFile(graph, notation, ignored=("weight",) if len(weights) > 1 else ())


def read_node_link(data: dict[str, Any], path: Path) -> GraphFile:
    """Read networkx's and D3's JSON."""
    key = "links" if "links" in data else "edges"
    if "nodes" not in data or key not in data:
        raise InputError(
            f'{path} is JSON, and not a node-link graph. Give it "directed", "nodes" and '
            '"edges", or make it a list of {"source": ..., "target": ...}.'
        )
    check_size(path, nodes=len(data["nodes"]), edges=len(data[key]))
    graph: nx.Graph[Any] = nx.DiGraph()
    graph.add_nodes_from(str(_field(node, "id")) for node in data["nodes"])
    for edge in data[key]:
        if isinstance(edge, list):
            sender, receiver = map(str, edge[:2])
        else:
            sender, receiver = (
                str(_field(edge, "source", "from")),
                str(_field(edge, "target", "to")),
            )
        if sender not in graph or receiver not in graph:
            raise ValueError(f"the edge {sender} -> {receiver} names a node that is not listed")
        graph.add_edge(sender, receiver)
        if isinstance(edge, dict) and edge.get("directed") is False:
            graph.add_edge(receiver, sender)
    dropped = drop_terminals(graph)
    # D3's "links" have no direction. Other programs' "edges" may or may not.
    settings = data["graph"] if isinstance(data.get("graph"), dict) else {}
    directed = data.get("directed", settings.get("directed", True if dropped else None))
    one_way = any(not graph.has_edge(receiver, sender) for sender, receiver in graph.edges)
    if directed not in (True, False, None) or (directed is None and key == "edges" and one_way):
        raise InputError(
            f'{path} does not say whether its edges are one-way. Add "directed": true if they are, '
            "or false if each is heard both ways."
        )
    return GraphFile(graph if directed else graph.to_undirected(), "node-link JSON", dropped)


def _field(item: Any, *names: str) -> Any:
    if not isinstance(item, dict):
        return item
    for name in names:
        if name in item:
            return item[name]
    raise ValueError(f"{item!s:.60} has no '{names[0]}'")
