"""Mermaid flowcharts, as people type them and as LangGraph draws them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from ...base.errors import InputError
from .counting import Sketch, check_arrow_lines
from .drawn import GraphFile, named_by_labels, without_drawing_aids

_OPENING = re.compile(
    r"^[ \t]*(?:graph|flowchart)(?:[ \t]+(?:T[BD]|BT|LR|RL))?[ \t]*(?:;|$)", re.M | re.I
)
_STYLING = re.compile(
    r"(?:classDef|class|style|linkStyle|click|direction)\s+\w|acc(?:Title|Descr)|end$"
)
_STATEMENT = re.compile(r'(?:"[^"]*"|\[[^\[\]]*\]|\([^()]*\)|\|[^|]*\||&\w+;|[^;])+')
_ESCAPED = re.compile(r"\\([2-7][0-9a-f])")  # LangGraph writes a space in an id as \20.
_LABEL = r'(?:"[^"]*"|[^"\[\](){}])*+'
_NODE = re.compile(
    rf"\s*(?P<id>[\w\\]+(?:[-.][\w\\]+)*+)\s?(?:(?:[\[({{]{{1,3}}|>)(?P<label>{_LABEL})[\])}}]{{1,3}}"
    r"|@\{[^{}]*\})?(?::::[\w-]+)?\s*(?P<more>&)?"
)
_LINK = re.compile(
    r"\s*(?P<back><)?(?:(?:--|==|-\.)\s[^>]{1,300}?\s)?"
    r"(?:(?P<unseen>~{3,})|(?:-{2,}|={2,}|-?\.+-)(?P<head>>|[ox](?=[\s|]))|-{3,}|={3,}|-?\.+-)"
    r"\s*(?:\|[^|]*\|)?"
)


def is_mermaid(text: str) -> bool:
    """Whether some line opens a flowchart."""
    return _OPENING.search(text) is not None


def read_mermaid(text: str, path: Path) -> GraphFile:
    """Read a flowchart. Any arrow is an edge, and a line with no arrowhead is heard both ways."""
    if len(_OPENING.findall(text)) > 1:
        raise InputError(f"{path} has several Mermaid flowcharts. Keep one.")
    check_arrow_lines(text, path)
    sketch = Sketch(path)
    graph = sketch.graph
    labels: dict[str, str] = {}
    groups = []
    for number, statement in _statements(text):
        if group := re.match(r"subgraph\s+([\w-]+)?", statement):
            groups.append(group[1])
        elif not _STYLING.match(statement) and not _add(statement, sketch, labels):
            raise InputError(
                f"{path}, line {number}: '{statement:.60}' is no Mermaid node or link that swaylab "
                "reads. Write links as 'a --> b'."
            )
    if linked := [name for name in groups if name in graph]:
        raise InputError(f"{path}: a link ends at the subgraph '{linked[0]}'. Link its nodes.")
    dropped = without_drawing_aids(graph)
    return GraphFile(named_by_labels(graph, labels), "Mermaid", ignored=dropped)


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Those between the opening line and the end of any Markdown fence, with their lines."""
    opening = _OPENING.search(text)
    assert opening
    body = text[opening.end() :].partition("```")[0]
    for number, line in enumerate(body.split("\n"), text.count("\n", 0, opening.end()) + 1):
        for statement in _STATEMENT.findall(line.partition("%%")[0]):
            if statement.strip():
                yield number, statement.strip()


def _add(statement: str, sketch: Sketch, labels: dict[str, str]) -> bool:
    """Add a chain such as ``a & b --> c --> d``. False if the statement is anything else."""
    position, senders, link = 0, [], None
    while True:
        nodes, more = [], True
        while more:
            node = _NODE.match(statement, position)
            if not node:
                return False
            nodes.append(_ESCAPED.sub(lambda code: chr(int(code[1], 16)), node["id"]))
            if node["label"]:
                labels[nodes[-1]] = re.sub(r"<[^<>]*>", " ", node["label"]).strip(' "`/\\')
            position, more = node.end(), bool(node["more"])
        sketch.graph.add_nodes_from(nodes)
        if link and not link["unseen"]:
            sketch.join(senders, nodes)
            if link["back"] or not link["head"]:
                sketch.join(nodes, senders)
        if position == len(statement):
            return True
        link = _LINK.match(statement, position)
        if not link:
            return False
        position, senders = link.end(), nodes
