"""CSV that no spreadsheet runs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from ..base.files import replacing
from .prose import printable

_ROWS_AT_ONCE = 50_000
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?(e[+-]?[0-9]+)?")  # An answer, and no formula.


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = printable(cell.replace("\r\n", "\n"))
    return f"'{text}" if _FORMULA.match(cell) and not _NEGATIVE.fullmatch(cell) else text


def write_csv(table: pd.DataFrame, path: Path) -> Path:
    """Write a table that no spreadsheet runs."""
    write_csvs({path: table})
    return path


def write_csvs(tables: Mapping[Path, pd.DataFrame]) -> None:
    """Write several. If one fails, none is replaced, so that old and new tables never mix."""
    with ExitStack() as written:
        for path, table in tables.items():
            partial = written.enter_context(replacing(path))
            with partial.open("w", encoding="utf-8", newline="") as file:
                file.writelines(_in_pieces(table))


def _in_pieces(table: pd.DataFrame) -> Iterator[str]:
    """A table's text, so many rows at a time that a copy of them takes little memory."""
    for start in range(0, len(table) or 1, _ROWS_AT_ONCE):
        rows = _harmless(table.iloc[start : start + _ROWS_AT_ONCE])
        yield rows.to_csv(index=False, header=not start, lineterminator="\n")


def as_csv(table: pd.DataFrame) -> str:
    """The same as text, without its last line's end."""
    return "".join(_in_pieces(table)).removesuffix("\n")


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
