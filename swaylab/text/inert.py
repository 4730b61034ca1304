"""Text on its way out: CSV that no spreadsheet runs, and lines that cannot drive a terminal."""

from __future__ import annotations

import re
from pathlib import Path

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """Text with its control characters written out, such as ``\\x1b``."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    return "'" * bool(_FORMULA.match(cell)) + printable(cell.replace("\r\n", "\n"))


def write_csv(table: pd.DataFrame, path: Path) -> Path:
    """Write a table, with an apostrophe before any text that a spreadsheet would run."""
    table = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        column = table[name].astype(object)
        changed = {
            cell: safe for cell in column.dropna().unique() if (safe := _inert(cell)) != cell
        }
        table[name] = column.map(changed).fillna(column) if changed else column
    path.parent.mkdir(parents=True, exist_ok=True)
    table.rename(columns=_inert).to_csv(path, index=False, lineterminator="\n")
    return path
