"""Graphviz's DOT, parsed by pydot."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...base.errors import InputError
from ...base.files import check_nesting
from ..limits import check_size
from .counting import Sketch, check_arrow_lines
from .drawn import GraphFile, named_by_labels, without_drawing_aids

# pydot reads about 10 kB a second, and each level of braces doubles its time.
MAX_DOT_BYTES = 200_000
MAX_DOT_NESTING = 6
_OPENING = re.compile(
    r"""^[ \t]*(?:strict\s+)?(?:di)?graph\s*(?:"[^"\n]*"|\w+)?\s*\{""", re.M | re.I
)
_GROUPS = re.compile(r"\{([\w\s;]*)\}\s*-[->]\s*(?=\{([\w\s;]*)\})")  # As in {a b} -> {c d}.
_NAME = re.compile(r'"(?P<quoted>(?:[^"\\]|\\.)*)"|(?P<bare>[^:]*)', re.S)  # A port may follow.


def is_dot(text: str) -> bool:
    """Whether some line opens a graph with a brace."""
    return _OPENING.search(text) is not None


def read_dot(text: str, path: Path) -> GraphFile:
    """Read a graph. Edges point as they are drawn, and invisible ones are left out."""
    from pydot.dot_parser import GraphParser
    from pyparsing import ParseBaseException

    if len(text) > MAX_DOT_BYTES:
        raise InputError(
            f"{path} is over DOT's limit of {MAX_DOT_BYTES // 1000} kB. Save it as an edge list."
        )
    check_nesting(text, path, MAX_DOT_NESTING)
    check_arrow_lines(text, path)
    for groups in _GROUPS.findall(text):
        senders, receivers = (set(re.findall(r"\w+", group)) for group in groups)
        check_size(path, edges=len(senders) * (len(receivers) - 1))
    try:
        parsed = GraphParser.parser.parse_string(text, parse_all=True)
    except ParseBaseException as error:
        raise InputError(
            f"{path}, line {error.lineno}: '{error.line.strip():.60}' cannot be read as DOT. "
            "Put quotation marks around names with spaces or hyphens, and write several ends "
            "with no commas: 'a -> {b c}'."
        ) from error
    if len(parsed) != 1:
        raise InputError(f"{path} has {len(parsed)} DOT graphs. Keep one.")
    whole, drawing = parsed[0].obj_dict, _Drawing(path)
    drawing.add(whole, {"dir": "forward" if whole["type"] == "digraph" else "none"})
    dropped = without_drawing_aids(drawing.graph)
    return GraphFile(named_by_labels(drawing.graph, drawing.labels), "DOT", ignored=dropped)


class _Drawing(Sketch):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.labels: dict[str, str] = {}

    def add(self, group: Mapping[str, Any], edge_defaults: dict[str, str]) -> list[str]:
        """Add a graph's or subgraph's statements in order, and return the nodes that they name."""
        kinds = ("nodes", "edges", "subgraphs")
        statements = [each for kind in kinds for same in group[kind].values() for each in same]
        nodes: list[str] = []
        for statement in sorted(statements, key=lambda each: each["sequence"]):
            settings = {key: _text(value) for key, value in statement["attributes"].items()}
            if statement["type"] == "edge":
                nodes += self._add_edge(statement["points"], edge_defaults | settings)
            elif statement["type"] != "node":
                nodes += self.add(statement, edge_defaults)
            elif statement["name"].lower() == "edge":
                edge_defaults = edge_defaults | settings
            elif statement["name"].lower() not in ("node", "graph"):
                nodes += self._end(statement["name"])
                if "label" in settings:
                    self.labels[nodes[-1]] = re.sub(r"<[^<>]*>|[<>]|\\n", " ", settings["label"])
        return nodes

    def _add_edge(self, points: Any, settings: dict[str, str]) -> list[str]:
        senders, receivers = map(self._end, points)
        if cluster := settings.get("lhead") or settings.get("ltail"):
            raise ValueError(f"an edge ends at the cluster '{cluster}', and not at its nodes")
        head = settings["dir"] in ("forward", "both") and settings.get("arrowhead") != "none"
        tail = settings["dir"] in ("back", "both") and settings.get("arrowtail") != "none"
        if "invis" not in settings.get("style", ""):
            if head or not tail:
                self.join(senders, receivers)
            if tail or not head:
                self.join(receivers, senders)
        return senders + receivers

    def _end(self, point: Any) -> list[str]:
        if isinstance(point, Mapping):
            return self.add(point, {"dir": "forward"})
        name = _text(point)
        self.graph.add_node(name)
        return [name]


def _text(written: object) -> str:
    found = _NAME.match(str(written))
    assert found
    return found["bare"] if found["quoted"] is None else found["quoted"].replace('\\"', '"')
