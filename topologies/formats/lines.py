"""A graph file's lines of text as rows of cells, however those are separated."""

from __future__ import annotations

import csv
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...base.errors import InputError
from ...base.sheets import Row
from ..limits import check_size
from .arrows import ARROW
from .counting import check_arrow_lines, check_ends, check_pair_lines
from .headers import end_columns

_QUICKLY_READ = 1000  # Lines.
_COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?])|//|sep=)")  # But #REF! is a broken cell.
_ATTRIBUTES = re.compile(r"[ ,;\t]\{(?:'[^{}]*)?\}$")  # As networkx ends each line.


def split_lines(text: str, path: Path) -> list[Row]:
    """The rows that are not blank or comments. A line of arrows stays one cell."""
    lines = text.split("\n")
    if len(lines) > _QUICKLY_READ:
        _check_size(text, lines, path)
    lines = [_ATTRIBUTES.sub("", line.strip(" ")) for line in lines]
    if lines[0].startswith("#") and _is_reversed_header(lines[0].lstrip("# ")):
        lines[0] = lines[0].lstrip("# ")
    lines = ["" if _COMMENT.match(line) else line for line in lines]
    separator = _separator([line for line in lines if line.strip()])
    if separator and _has_header(lines, separator):
        rows = _separated(lines, separator)  # Its cells may hold arrows and span lines.
    else:
        rows = [
            (at, _cells(line, separator, f"{path}, line {at}")) for at, line in enumerate(lines, 1)
        ]
    return [(number, cells) for number, cells in rows if any(cells)]


def _check_size(text: str, lines: list[str], path: Path) -> None:
    """Count nodes and edges, which is many times quicker than reading each line with care."""
    opening = [line for line in lines[:_QUICKLY_READ] if line.strip() and not _COMMENT.match(line)]
    separator = _separator(opening)

    def rows_of(some: Iterable[str]) -> Iterator[list[str]]:
        if separator is None:
            return (line.split() for line in some)
        return csv.reader(some, delimiter=separator, skipinitialspace=True)

    first_rows = list(rows_of(opening[:10]))
    for header in first_rows:
        if ends := end_columns([cell.strip() for cell in header], set()):
            below = lines[lines.index(opening[first_rows.index(header)]) + 1 :]
            rows = rows_of(line for line in below if not _COMMENT.match(line))
            return check_ends((row for row in rows if row != header), ends, path)
    if (width := max(map(len, first_rows), default=0)) >= _QUICKLY_READ:  # A matrix.
        # The cells may include a corner, and the name 1 for a row and for a column.
        check_size(path, nodes=width - 1)
        ones = 0
        for row in rows_of(lines):
            ones += row.count("1") + row.count("1.0")
            check_size(path, edges=ones - 2)
    else:
        check_arrow_lines(text, path)
        check_pair_lines(text, path)


def _is_reversed_header(comment: str) -> bool:
    """NumPy writes a header as a comment, which matters only if the receiver comes first."""
    cells = re.split(r"[\s,;|]+", comment.strip())
    return len(cells) <= 3 and end_columns(cells, set()) == (1, 0)


def _separator(lines: list[str]) -> str | None:
    """The mark that at least half of the lines hold, or None if spaces separate the names."""
    sample = [line for line in lines[:1000] if not ARROW.search(line)] or lines[:1]
    counts = {mark: sum(mark in line for line in sample) for mark in "\t;,|"}
    commonest = max(counts, key=counts.__getitem__)
    return commonest if 2 * counts[commonest] >= len(sample) else None


def _has_header(lines: list[str], separator: str) -> bool:
    return any(end_columns(cells, set()) for _, cells in _separated(lines[:10], separator))


def _separated(lines: list[str], separator: str) -> list[Row]:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    return [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]


def _cells(line: str, separator: str | None, place: str) -> list[str]:
    if ARROW.search(line):
        return [line.strip()]
    if separator:
        return [cell for _, cells in _separated([line], separator) for cell in cells]
    if '"' not in line and "'" not in line:
        return line.split()
    try:
        return shlex.split(line)
    except ValueError:
        raise InputError(f"{place}: a quotation mark is never closed. Close it.") from None
