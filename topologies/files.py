"""Graph files: GraphML, GEXF, GML, node-link JSON and edge lists."""

from __future__ import annotations

import csv
import re
import shlex
from io import BytesIO
from pathlib import Path
from typing import Any

import networkx as nx

from ..base.errors import InputError, check_lookalikes
from ..base.files import parse_json, read_text

_FROM = {"source", "from", "sender", "src", "u", "node1"}
_TO = {"target", "to", "receiver", "dst", "v", "node2"}


def read_graph(path: str | Path) -> nx.Graph[Any]:
    """Read a graph. In an edge list, the line ``a b`` or ``a,b`` means that b hears a."""
    path = Path(path)
    kind = path.suffix.lower()
    if kind in (".xlsx", ".xls", ".parquet"):
        raise InputError(f"{path}: save the edge list as CSV, with one 'sender,receiver' a line.")
    text = read_text(path).strip()
    try:
        if kind == ".json" or text[:1] in ("{", "["):
            return _node_link(parse_json(text, path))
        if kind == ".gml":
            return nx.DiGraph(nx.parse_gml(text).to_directed())
        if text.startswith("<"):
            return _xml(text)
        return _edge_list(text, path)
    except InputError:
        raise
    except Exception as error:  # networkx and the XML parser raise many unrelated types.
        raise InputError(
            f"{path} is not a readable graph ({type(error).__name__}: {error}). "
            "Use GraphML, GEXF, GML, node-link JSON, or one 'sender receiver' pair a line."
        ) from error


def _xml(text: str) -> nx.Graph[Any]:
    if "<!ENTITY" in text:
        raise ValueError("XML entities are not read")
    body = BytesIO(re.sub(r"^<\?xml.*?\?>", "", text).strip().encode())
    graph: nx.Graph[Any] = nx.read_gexf(body) if "<gexf" in text else nx.read_graphml(body)
    return graph


def _node_link(data: dict[str, Any]) -> nx.Graph[Any]:
    graph: nx.Graph[Any] = nx.DiGraph() if data.get("directed") else nx.Graph()
    graph.add_nodes_from(str(node["id"]) for node in data["nodes"])
    for edge in data["links" if "links" in data else "edges"]:
        ends = str(edge["source"]), str(edge["target"])
        if not all(end in graph for end in ends):
            raise ValueError(f"the edge {ends[0]} -> {ends[1]} names a node that is not listed")
        graph.add_edge(*ends)
    return graph


def _cells(line: str, separator: str | None) -> list[str]:
    line = re.sub(r"\s*\{.*\}$", "", line)  # networkx writes each edge's attributes here.
    if "->" in line:
        return [cell.strip(' ";') for cell in line.split("->")]
    if separator:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator))]
    return shlex.split(line)


def _separator(lines: list[str]) -> str | None:
    """The mark that at least half of the lines hold, or None if spaces separate the names."""
    body = [re.sub(r"\{.*\}$", "", line) for line in lines if line and line[0] != "#"]
    counts = {mark: sum(mark in line for line in body) for mark in "\t;,|"}
    commonest = max(counts, key=counts.__getitem__)
    return commonest if 2 * counts[commonest] >= len(body) else None


def _edge_list(text: str, path: Path) -> nx.Graph[Any]:
    lines = [line.strip() for line in text.split("\n")]
    separator = _separator(lines)
    rows = [
        (number, cells)
        for number, line in enumerate(lines, 1)
        if not line.startswith(("#", "sep=")) and any(cells := _cells(line, separator))
    ]
    columns, headed = (0, 1), False
    for index, (_, cells) in enumerate(rows[:10]):
        names = [cell.lower() for cell in cells]
        senders, receivers = _FROM.intersection(names), _TO.intersection(names)
        if senders and receivers:
            columns = names.index(min(senders)), names.index(min(receivers))
            headed = True
            rows = rows[index + 1 :]
            break
    graph: nx.Graph[Any] = nx.DiGraph()
    for number, cells in rows:
        if "->" in lines[number - 1]:
            nx.add_path(graph, cells)
            continue
        ends = [cells[column] for column in columns if column < len(cells) and cells[column]]
        # Without a header, further cells may hold only numbers, such as a weight.
        stray = not headed and any(re.search(r"[^\d.eE+-]", cell) for cell in cells[2:])
        if len(ends) < 2 or stray:
            raise InputError(
                f"{path}, line {number}: expected a sender and a receiver, as in 'a,b'. "
                "With other columns, add the header 'source,target'."
            )
        graph.add_edge(*ends)
    if not graph:
        raise InputError(f"{path} has no edges. Write one 'sender,receiver' a line.")
    check_lookalikes(graph, path)
    return graph
