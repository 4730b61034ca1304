"""Adjacency matrices, with or without names. A 1 means that the column's node hears the row's."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import networkx as nx

from ...base.errors import InputError
from ...base.sheets import Row
from .drawn import GraphFile
from .headers import names_receivers

_WORDS = {"": 0, "-": 0, "false": 0, "true": 1}


def number_in(cell: str) -> float | None:
    """A cell's number, with a decimal point or comma, if it is one."""
    try:
        return float(cell.replace(",", ".")) if any(map(str.isdigit, cell)) else None
    except ValueError:
        return None


def read_matrix(rows: list[Row], path: Path) -> GraphFile | None:
    """The graph of some rows, or None if they are no matrix."""
    cells = [row for _, row in rows]
    if len(set(map(len, cells))) == 1:  # A spreadsheet may add empty columns at either side.
        filled = [at for at, column in enumerate(zip(*cells, strict=True)) if any(column)]
        cells = [[row[at] for at in filled] for row in cells]
    found = _read(cells, path)
    if found is None and len(cells) > 1 and len(cells[0]) > 2 and not cells[0][0]:
        raise InputError(
            f"{path} starts with an empty corner, as a matrix does, and is not a whole one. Give "
            "its rows and columns the same names, and write 0 or 1 in every cell."
        )
    return found


def _read(cells: list[list[str]], path: Path) -> GraphFile | None:
    names, body = _names_and_body(cells)
    if len(body) < 2 or any(len(row) != len(body) for row in body):
        return None
    values = [[_WORDS.get(cell.lower(), number_in(cell)) for cell in row] for row in body]
    if any(None in row for row in values):
        return None
    plain = all(value in (0, 1) for row in values for value in row)
    if names is None and not _is_bare_matrix(values, plain):
        return None
    if names and len(cells[0]) > len(names) and names_receivers(cells[0][0]):
        raise InputError(
            f"{path}: the corner '{cells[0][0]:.30}' says that the rows receive, and in a matrix "
            "they must send. Transpose it."
        )
    if not plain:
        raise InputError(
            f"{path} looks like a matrix of weights. Agents hear all their senders alike, and the "
            "weights are what swaylab measures. Write 1 where the column's agent hears the row's, "
            "and 0 elsewhere; or for a list of edges, add the header 'source,target,weight'."
        )
    nodes = names or [str(at) for at in range(len(body))]
    graph: nx.Graph[Any] = nx.DiGraph()
    graph.add_nodes_from(nodes)
    for sender, row in zip(nodes, values, strict=True):
        graph.add_edges_from((sender, to) for to, value in zip(nodes, row, strict=True) if value)
    return GraphFile(graph, "a matrix in which rows send to columns")


def _names_and_body(cells: list[list[str]]) -> tuple[list[str] | None, list[list[str]]]:
    """The nodes' names, if the first row has them, and the cells that should be numbers."""
    first, rest = cells[0], cells[1:]
    if not rest:
        return None, cells
    across = first[-len(rest) :]
    distinct = len(set(across)) == len(rest) and len(first) <= len(rest) + 1
    by_name = {row[0].casefold(): row for row in rest}
    order = [name.casefold() for name in across]
    if distinct and sorted(order) == sorted(by_name) and len(rest[0]) == len(rest) + 1:
        return [by_name[name][0] for name in order], [by_name[name][1:] for name in order]
    counts_off = first == [str(at) for at in range(len(rest))] and len(rest) > 2
    if distinct and (counts_off or all(number_in(name) is None for name in first)):
        is_binary = all(cell in ("0", "1") for row in rest for cell in row)
        if len(first) == len(rest) and is_binary and len(rest) > 2:
            return first, rest
    return None, cells


def _is_bare_matrix(values: list[list[Any]], plain: bool) -> bool:
    """Two or three rows of as many numbers could also be edges, the third number being a weight."""
    no_nodes = any(value % 1 for row in values for value in row[:2])
    if len(values) == 2:
        return no_nodes or (plain and any(row[0] == row[1] for row in values))
    empty_diagonal = not any(row[at] for at, row in enumerate(values))
    return len(values) > 3 or plain or no_nodes or empty_diagonal
