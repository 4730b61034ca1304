"""A graph file's lines of text as rows of cells, however those are separated."""

from __future__ import annotations

import csv
import re
import shlex
from pathlib import Path

from ...base.errors import InputError
from ...base.sheets import Row
from .arrows import ARROW
from .headers import end_columns

_COMMENT = re.compile(r"\s*(?:#(?!N/A|[A-Z/0]+[!?])|//|sep=)")  # But #REF! is a broken cell.
_ATTRIBUTES = re.compile(r"[ ,;\t]\{(?:'[^{}]*)?\}$")  # As networkx ends each line.


def split_lines(text: str, path: Path) -> list[Row]:
    """The rows that are not blank or comments. A line of arrows stays one cell."""
    lines = [_ATTRIBUTES.sub("", line.strip(" ")) for line in text.split("\n")]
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
