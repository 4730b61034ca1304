"""Graph files. Each notation is positively recognised, and any other text is refused."""

from __future__ import annotations

import re
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import networkx as nx

from ..base.errors import InputError, check_lookalikes, first_few
from ..base.files import JSON_SUFFIXES, json_lines, parse_json, read_text, suffix_of
from ..base.sheets import Row, read_binary_sheet
from .families import FAMILIES
from .formats.counting import TERMINALS, check_json_pairs
from .formats.dot import is_dot, read_dot
from .formats.drawn import GraphFile, drop_terminals
from .formats.edges import read_rows
from .formats.lines import split_lines
from .formats.mermaid import is_mermaid, read_mermaid
from .formats.structured import is_gml, read_gml, read_node_link, read_xml
from .limits import check_size

_READ = "Use one 'sender,receiver' a line, Mermaid, DOT, a matrix, GraphML, GEXF, GML or JSON."
# Notations that are not read, by the ending of a file's name or by a line that only they have.
_REFUSED = {
    "an adjacency list": ((".adjlist", ".adj"), r"#.*adjlist"),
    "Pajek": ((), r"(?i:\*(?:vertices|network|arcs|edges))\b"),
    "PlantUML": ((".puml",), r"@start\w+"),
    "Matrix Market": ((".mtx",), r"%%MatrixMarket"),
    "UCINET DL": ((), r"(?i:dl\s+n\s?=)"),
    "YAML": ((".yaml", ".yml"), r"(?:nodes|edges):\s*$"),
    "Trivial Graph Format": ((".tgf",), None),
    "a Mermaid diagram that is no flowchart": ((".mmd", ".mermaid"), r"\w+Diagram\b|mindmap$"),
}
_MOST_SHOWN = 12
_OPENING = 1_000_000  # The characters in which a notation is looked for.


def is_a_file(graph: object) -> bool:
    """Whether a graph is given as a file that exists, and not by a name or as an object."""
    is_named = isinstance(graph, str) and graph.partition(":")[0] in FAMILIES
    return isinstance(graph, str | PathLike) and not is_named and Path(graph).is_file()


def read_graph(path: str | Path) -> GraphFile:
    """Read a graph. In an edge list, the line ``a b`` or ``a,b`` means that b hears a."""
    path = Path(path)
    try:
        found = _read(path)
    except InputError:
        raise
    except Exception as error:  # networkx and the XML parser raise many unrelated types.
        raise InputError(
            f"{path} is not a readable graph ({type(error).__name__}: {error}). {_READ}"
        ) from error
    check_size(path, nodes=sum(not str(node).endswith(TERMINALS) for node in found.graph))
    if not found.teams:
        found = replace(found, ignored=(*found.ignored, *drop_terminals(found.graph)))
    if not found.graph:
        raise InputError(f"{path} has no edges. Write one 'sender,receiver' a line.")
    check_lookalikes(found.graph, path)
    _check_single_names(found.graph, path)
    return found


def _check_single_names(graph: nx.Graph[Any], path: Path) -> None:
    """A cell such as ``b;c`` lists several receivers, and would be taken for one more agent."""
    for node in map(str, graph):
        parts = [part.strip(" []'\"") for part in re.split("[,;|]", node)]
        if node.startswith("[") or (len(parts) > 1 and any(part in graph for part in parts)):
            raise InputError(f"{path}: '{node:.40}' looks like a list. Give each edge its own row.")


def _read(path: Path) -> GraphFile:
    if (sheet := read_binary_sheet(path, lambda cells: False)) is not None:
        return read_rows([(at, list(map(str, cells))) for at, cells in sheet.rows], path)
    text, suffix = read_text(path), suffix_of(path)
    opening = text.lstrip()[:_OPENING]
    start = opening[:1]
    if re.match(r"\s*\[(?:\[\s*\d+\.?\s+\d|,\d)", text):
        raise InputError(f"{path} is a matrix as NumPy or R prints it. Save it as CSV instead.")
    if suffix in JSON_SUFFIXES or start in ("{", "["):
        return _json(text, path)
    if start == "<":
        return read_xml(text.strip(), path)
    if is_dot(opening) or suffix in (".dot", ".gv"):
        return read_dot(text, path)
    if is_gml(opening) or suffix == ".gml":
        return read_gml(text, path)
    if is_mermaid(opening):
        return read_mermaid(text, path)
    for name, (suffixes, line) in _REFUSED.items():
        if suffix in suffixes or (line and re.search(rf"^[ \t]*(?:{line})", opening, re.M)):
            raise InputError(f"{path} is {name}, which is not read. {_READ}")
    return read_rows(split_lines(text, path), path)


def _json(text: str, path: Path) -> GraphFile:
    check_json_pairs(text, path)
    lines = json_lines(text, path)
    data = [record for _, record in lines] if lines else parse_json(text, path)
    if isinstance(data, dict) and suffix_of(path) not in (".jsonl", ".ndjson"):
        return read_node_link(data, path)
    items = data if isinstance(data, list) else [data]
    if all(isinstance(item, dict) for item in items):
        header = list(dict.fromkeys(key for item in items for key in item))
        items = [header, *([item.get(key) for key in header] for item in items)]
    rows: list[Row] = [
        (number, ["" if cell is None else str(cell) for cell in item])
        for number, item in enumerate(items, 1)
        if isinstance(item, list) and item
    ]
    if len(rows) < len(items):
        raise ValueError("it is a list of something other than edges")
    return read_rows(rows, path)


def account(path: str | Path, found: GraphFile, graph: nx.Graph[Any]) -> str:
    """Say what was read from a file, where `graph` is what has been built from it."""
    nodes = [str(node) for node in graph]
    text = f"{path} was read as {found.notation}: {_counted(nodes, 'node')}"
    if found.teams:
        text += f", and a graph of its own for each of {len(found.teams):,} teams."
    else:
        text += f" and {_counted(written_edges(graph), 'edge')}."
    return f"{text} Ignored: {', '.join(found.ignored)}." if found.ignored else text


def written_edges(graph: nx.Graph[Any]) -> list[str]:
    """Each edge as ``a -> b``, where b hears a, or as ``a <-> b``."""
    place = {node: at for at, node in enumerate(graph)}
    return [
        f"{sender} {'<->' if graph.has_edge(receiver, sender) else '->'} {receiver}"
        for sender, receiver in graph.edges
        if place[sender] < place[receiver] or not graph.has_edge(receiver, sender)
    ]


def _counted(names: list[str], noun: str) -> str:
    counted = f"1 {noun}" if len(names) == 1 else f"{len(names):,} {noun}s"
    return f"{counted} ({first_few(names, _MOST_SHOWN)})" if names else counted
