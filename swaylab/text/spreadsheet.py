"""CSV that no spreadsheet runs."""

from __future__ import annotations

import re
from pathlib import Path

import pandas as pd

from .prose import printable

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = printable(cell.replace("\r\n", "\n"))
    return f"'{text}" if _FORMULA.match(cell) else text


def write_csv(table: pd.DataFrame, path: Path) -> Path:
    """Write a table that no spreadsheet runs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _harmless(table).to_csv(path, index=False, lineterminator="\n")
    return path


def as_csv(table: pd.DataFrame) -> str:
    """The same as text, without its last line's end."""
    return _harmless(table).to_csv(index=False, lineterminator="\n").removesuffix("\n")


def _harmless(table: pd.DataFrame) -> pd.DataFrame:
    """A table with an apostrophe before any text that a spreadsheet would run."""
    table = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool"]).columns:
        column = table[name].astype(object)
        changed = {
            cell: safe for cell in column.dropna().unique() if (safe := _inert(cell)) != cell
        }
        table[name] = column.map(changed).fillna(column) if changed else column
    return table.rename(columns=_inert)
