"""Counting a file's nodes and edges, so that one past the limits is refused before it is built."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import networkx as nx

from ..limits import MAX_EDGES, MAX_NODES, check_size

# LangGraph draws where a run enters and leaves. Those are no agents.
TERMINALS = ("__start__", "__end__")
# A name that no reader changes, unlike 1.0, which is node 1.
_PLAIN_NAME = re.compile(r"[0-9]+|[^\W\d][\w -]*")
_NAME = r'"?(\w+(?:-\w+)*)"?'
_ARROW = re.compile(rf"^[ \t]*{_NAME} *-{{1,3}}> *{_NAME}[ ;]*$", re.M)
_PAIR = re.compile(rf"^ *{_NAME} *[,;\t| ] *{_NAME}(?:[,;\t| ]+(?:[\d.]+|\{{.*\}}))? *$", re.M)
_OBJECT = re.compile(
    rf'"(?:source|from|sender)": *{_NAME},\s*"(?:target|to|receiver)": *{_NAME}\s*[,}}]'
)
_LIST = re.compile(rf"\[\s*{_NAME},\s*{_NAME}\s*\]")


def _check_pairs(pairs: Iterable[Sequence[str]], path: Path) -> None:
    """Refuse senders and receivers as soon as they are too many. Doubtful names are not counted."""
    numbers: dict[str, int] = {}
    edges: set[int] = set()

    def add(name: str) -> int | None:
        if not _PLAIN_NAME.fullmatch(name) or name.endswith(TERMINALS):
            return None
        check_size(path, nodes=len(numbers) + 1)
        numbers[name] = len(numbers) + 1
        return numbers[name]

    for sender, receiver in pairs:
        start, end = numbers.get(sender) or add(sender), numbers.get(receiver) or add(receiver)
        if start and end and start != end:
            edges.add(start * MAX_NODES + end)
            if len(edges) > MAX_EDGES:
                check_size(path, edges=len(edges))


def check_ends(rows: Iterable[Sequence[str]], ends: tuple[int, int], path: Path) -> None:
    """Count the rows of a table, which has its senders and receivers in the columns `ends`."""
    (sender, receiver), last = ends, max(ends)
    whole = (row for row in rows if len(row) > last)
    _check_pairs(((row[sender].strip(), row[receiver].strip()) for row in whole), path)


def check_arrow_lines(text: str, path: Path) -> None:
    """Count the lines that are plainly one edge, such as ``a --> b``."""
    if "->" in text:
        _check_pairs((line.groups() for line in _ARROW.finditer(text)), path)


def check_pair_lines(text: str, path: Path) -> None:
    """Count the lines that are plainly one edge, such as ``a,b`` and ``a b 0.5``."""
    _check_pairs((line.groups() for line in _PAIR.finditer(text)), path)


def check_json_pairs(text: str, path: Path) -> None:
    """Count the objects that are plainly one edge, or the pairs in a list of lists."""
    edge = _LIST if re.match(r"\s*\[\s*\[", text) else _OBJECT
    _check_pairs((found.groups() for found in edge.finditer(text)), path)


def check_entries(text: str, path: Path, *, node: str, edge: str) -> None:
    """Count the entries of a format that opens each node and each edge with a pattern."""

    def count(pattern: str, most: int) -> int:
        return sum(1 for _ in itertools.islice(re.finditer(pattern, text), most + 1))

    check_size(path, nodes=count(node, MAX_NODES), edges=count(edge, MAX_EDGES))


class Sketch:
    """A graph in a notation in which one short line can join thousands of nodes to thousands."""

    def __init__(self, path: Path) -> None:
        self.graph: nx.Graph[Any] = nx.DiGraph()
        self._path = path
        self._edges = 0

    def join(self, senders: Sequence[str], receivers: Sequence[str]) -> None:
        """Have every receiver hear every sender."""
        distinct = list(dict.fromkeys(receivers))
        # A node that is on both sides gives a loop, which is not counted as an edge.
        check_size(self._path, edges=len(set(senders)) * (len(distinct) - 1))
        for sender in dict.fromkeys(senders):
            self.graph.add_node(sender)
            known = self.graph[sender]
            new = [receiver for receiver in distinct if receiver not in known]
            self._edges += len(new) - (sender in new)
            check_size(self._path, edges=self._edges)
            self.graph.add_edges_from((sender, receiver) for receiver in new)
