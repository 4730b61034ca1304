"""Tables and lists of edges. Without a header, only what can be nothing else is taken for one."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import networkx as nx

from ...base.errors import InputError
from ...base.sheets import Row, plain_name
from .arrows import ARROW, add_arrows
from .counting import Sketch, check_ends
from .drawn import Edge, GraphFile, Team
from .headers import end_columns, names_a_column
from .matrix import number_in, read_matrix

_SEARCHED = 10  # Rows in which a header is looked for.
_BOTH_WAYS = ("undirected", "mutual", "both", "bidirectional", "two_way", "symmetric")
_ONE_WAY = ("", "directed", "one_way", "forward")
_OF_ANY_KIND = ("type", "edge_type", "kind")  # These may give a direction, or anything else.
_OF_DIRECTION = ("directed", "direction", "dir", *_BOTH_WAYS)
_OF_STRENGTH = {"weight", "value", "connected", "edge", "count"}
_YES, _NO = ("true", "1", "yes", "y"), ("false", "0", "no", "n")
# Columns that tell one graph from another, and that no log can be matched by.
_OF_A_GRAPH = ("arm", "graph", "graph_id", "network", "topology", "trial")
_OF_MESSAGES = {"arm", "kind", "answer", "text", "message"}
_NO_VALUE = re.compile(r"|:?-+:?|nan|n/a|(?-i:NA)|null|#N/A|#[A-Z/0]+[!?]", re.I)
_SAVED_NUMBER = re.compile(r"\d+\.0+|\d(?:\.\d+)?[eE]\+0\d|[０-９]+")
_NOT_A_NAME = re.compile(r"[\[\]{}<>=]|:$|^\W+$|^-?\d*[.,]\d*[1-9]\d*$")


def read_rows(rows: list[Row], path: Path) -> GraphFile:
    """Read a table of edges or a matrix. A row of one cell may be a line of arrows."""
    for at, (_, cells) in enumerate(rows[:_SEARCHED]):
        if columns := end_columns(cells, {cell for _, row in rows[at + 1 : 1000] for cell in row}):
            below = [row for row in rows[at + 1 :] if row[1] != cells]
            check_ends((row for _, row in below), columns, path)
            return _below(rows[:at], _Table(cells, below, columns, path).read())
    titles = next((at for at, (_, cells) in enumerate(rows) if not _is_title(cells)), 0)
    body = rows[titles:]
    found = read_matrix(body, path) if body else None
    return _below(rows[:titles], found or _bare_list(body, path))


def _below(titles: list[Row], found: GraphFile) -> GraphFile:
    """Name the lines that were passed over as titles."""
    lines = [f"the title '{' '.join(filter(None, cells)):.40}'" for _, cells in titles]
    return replace(found, ignored=(*lines, *found.ignored))


def _plain_number(cell: str) -> str:
    """A whole number in plain digits, however it was saved; any other text as it is."""
    number = number_in(cell) if _SAVED_NUMBER.fullmatch(cell) else None
    return str(int(number)) if number is not None and number.is_integer() else cell


def _is_title(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return len(filled) == 1 and " " in filled[0] and not ARROW.search(filled[0])


class _Table:
    """A table of edges under a header."""

    def __init__(
        self, header: list[str], rows: list[Row], ends: tuple[int, int], path: Path
    ) -> None:
        self._header, self._ends, self._path = header, ends, path
        self._rows = [(at, cells + [""] * (len(header) - len(cells))) for at, cells in rows]
        self._columns = {plain_name(name): at for at, name in enumerate(header)}
        self._directions = {
            name: at for name, at in self._columns.items() if self._gives_direction(name, at)
        }
        self._used = {*ends, *self._directions.values()}

    def _gives_direction(self, name: str, at: int) -> bool:
        if name not in _OF_ANY_KIND:
            return name in _OF_DIRECTION and at not in self._ends
        values = {plain_name(cell) for cell in {cells[at] for _, cells in self._rows}}
        return bool(values & {"directed", *_BOTH_WAYS})

    def read(self) -> GraphFile:
        graph: nx.Graph[Any] = nx.DiGraph()
        teams: dict[Team, set[Edge]] = {}
        graphs: dict[tuple[Team, tuple[str, ...]], set[Edge]] = {}
        apart = [name for name in _OF_A_GRAPH if name in self._columns]
        # A table of messages has rounds too, and its edges are simply all that it names.
        timed = {"question", "round"} <= set(self._columns) and not _OF_MESSAGES & set(
            self._columns
        )
        rounds: dict[tuple[Team, str], set[Edge]] = {}
        for number, cells in self._rows:
            edges = self._edges(number, cells)
            graph.add_edges_from(edges)
            question = self._cell(cells, "question") or self._cell(cells, "question_id") or ""
            repeat = self._cell(cells, "repeat")
            team = question, repeat and _plain_number(repeat)
            teams.setdefault(team, set()).update(edges)
            if apart:
                which = tuple(self._cell(cells, name) or "" for name in apart)
                graphs.setdefault((team, which), set()).update(edges)
            if timed:
                rounds.setdefault((team, cells[self._columns["round"]]), set()).update(edges)
        if any(edges != teams[team] for (team, _), edges in rounds.items()):
            raise InputError(
                f"{self._path} has edges that change by round, and a graph has no rounds. Give it "
                "as the log's messages, or leave out the column 'round'."
            )
        if any(edges != teams[team] for (team, _), edges in graphs.items()):
            raise InputError(
                f"{self._path} has a different graph for each '{apart[0]}'. Keep the rows of one."
            )
        ignored = tuple(
            name for at, name in enumerate(self._header) if name and at not in self._used
        )
        alike = all(len(edges) == graph.number_of_edges() for edges in teams.values())
        return GraphFile(
            graph,
            "a table of edges",
            ignored,
            teams=None if alike else teams,
            missing_key=self._missing_key(list(teams)),
        )

    def _missing_key(self, teams: list[Team]) -> str | None:
        """A row that comes twice suggests two teams that the table does not tell apart."""
        if len({tuple(cells) for _, cells in self._rows}) == len(self._rows):
            return None
        has_questions = any(question for question, _ in teams)
        has_repeats = any(repeat for _, repeat in teams)
        if has_questions == has_repeats:
            return None
        return "repeat" if has_questions else "question"

    def _cell(self, cells: list[str], name: str) -> str | None:
        if name not in self._columns:
            return None
        self._used.add(self._columns[name])
        return cells[self._columns[name]]

    def _edges(self, number: int, cells: list[str]) -> list[Edge]:
        place = f"{self._path}, line {number}"
        sender, receiver = (_plain_number(cells[at]) for at in self._ends)
        if _NO_VALUE.fullmatch(sender) or _NO_VALUE.fullmatch(receiver):
            raise InputError(f"{place}: expected a sender and a receiver, as in 'a,b'.")
        # A number there is a weight, unless the nodes are numbered too.
        further = [cell for cell in cells[len(self._header) :] if cell]
        if any(number_in(cell) is None or f"{receiver}{cell}".isdecimal() for cell in further):
            raise InputError(f"{place} has more cells than the header. Give each edge a row.")
        for name in _OF_STRENGTH.intersection(self._columns):
            if number_in(cell := cells[self._columns[name]]) == 0 or cell.lower() == "false":
                raise InputError(
                    f"{place} has {name} {cell}, and any edge is heard. Remove the row."
                )
        if self._is_two_way(cells, place):
            return [(sender, receiver), (receiver, sender)]
        return [(sender, receiver)]

    def _is_two_way(self, cells: list[str], place: str) -> bool:
        for name, at in self._directions.items():
            value = plain_name(cells[at])
            two_way, one_way = [*_BOTH_WAYS], [*_ONE_WAY]
            if name == "directed":
                two_way, one_way = [*two_way, *_NO], [*one_way, *_YES]
            elif name in _BOTH_WAYS:
                two_way, one_way = [*two_way, *_YES], [*one_way, *_NO]
            if value in two_way:
                return True
            if value not in one_way or (cells[at] and not value):
                raise InputError(
                    f"{place}: {name} '{cells[at]:.30}' must be directed or undirected."
                )
        return False


def _bare_list(rows: list[Row], path: Path) -> GraphFile:
    check_ends((cells for _, cells in rows), (0, 1), path)
    sketch = Sketch(path)
    graph = sketch.graph
    pairs: list[Row] = []
    for number, cells in rows:
        cells = cells[: max(at + 1 for at, cell in enumerate(cells) if cell)]
        if len(cells) == 1 and ARROW.search(cells[0]):
            if not add_arrows(sketch, cells[0]):
                raise InputError(
                    f"{path}, line {number}: expected only names and arrows, as in 'a -> b -> c' "
                    "or 'a -> b, c'."
                )
            continue
        cells = [_plain_number(cell) for cell in cells]
        pairs.append((number, cells))
        _check_pair(cells, len(pairs[0][1]), f"{path}, line {number}")
        graph.add_edge(*cells[:2])
    if pairs and len(pairs) == len(rows):
        _check_first_row(pairs, path)
    weighted = bool(pairs) and len(pairs[0][1]) > 2
    ignored = ("the numbers after each pair",) if weighted else ()
    return GraphFile(graph, "a list of edges", ignored)


def _check_pair(cells: list[str], width: int, place: str) -> None:
    ends, further = cells[:2], cells[2:]
    if len(ends) < 2 or any(_NO_VALUE.fullmatch(end) or _NOT_A_NAME.search(end) for end in ends):
        raise InputError(
            f"{place}: '{' '.join(cells):.60}' is not a sender and a receiver, as in 'a,b'. "
            "Other notations that are read: Mermaid, DOT, GraphML, GEXF, GML, JSON and matrices."
        )
    # Further cells may be a weight. Beside numbered nodes they could also be further neighbours.
    weights = all(number_in(cell) is not None for cell in further)
    could_be_nodes = all(cell.isdecimal() for cell in cells) and (len(cells) != width or width > 3)
    if not weights or could_be_nodes:
        raise InputError(
            f"{place} has {len(cells)} cells, so this may be an adjacency list, which is not read. "
            "Write one 'sender,receiver' a line, or add the header 'source,target'."
        )
    if further and number_in(further[0]) == 0:
        raise InputError(f"{place} has the weight 0, and any edge is heard. Remove the row.")


def _check_first_row(pairs: list[Row], path: Path) -> None:
    """An unknown header, or a title, would be two agents that nobody else hears or tells."""
    (number, first), rest = pairs[0], [cells[:2] for _, cells in pairs[1:]]
    mentions = Counter(name for ends in rest for name in ends)
    lonely = [name for name in first[:2] if name not in mentions]
    if any(map(names_a_column, lonely)) and (len(lonely) == 2 or not rest):
        raise InputError(
            f"{path}, line {number}: the header '{','.join(first):.60}' does not name both a "
            "sender and a receiver. Call the one who is heard source, and the one who hears target."
        )
    others_connect = any(count > 1 for count in mentions.values())
    unlike = not {name.isdecimal() for name in mentions} & {name.isdecimal() for name in lonely}
    if rest and len(lonely) == 2 and (others_connect or unlike):
        raise InputError(
            f"{path}, line {number}: '{first[0]:.30}' and '{first[1]:.30}' are in no other line, "
            "so this may be a header or a title. If it is an edge, put the header 'source,target' "
            "above it. If not, call the one who is heard source, and the one who hears target."
        )
