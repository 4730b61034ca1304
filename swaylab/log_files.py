"""From a log's file, or a DataFrame, to its tidy tables."""

from __future__ import annotations

import io
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from .analysis import Tables, from_log
from .analysis.logs import messages as log_messages
from .analysis.logs import stances as log_stances
from .base.errors import InputError
from .base.files import (
    JSON_SUFFIXES,
    json_lines,
    parse_json,
    read_bytes,
    read_text,
    suffix_of,
)
from .base.sheets import check_parquet_size, plain_name, plain_names, read_sheet

_ALIASES = {
    "question_id": "question",
    "agent_id": "agent",
    "node": "agent",
    "source": "sender",
    "from": "sender",
    "target": "receiver",
    "to": "receiver",
}
Table = str | Path | pd.DataFrame


def read_tables(
    table: Table, topology: Any, messages: Table | None = None, **settings: Any
) -> Tables:
    """The tables of `read_log`."""
    frame = _as_frame(table, log_stances.NEEDED)
    heard = None if messages is None else _as_frame(messages, log_messages.NEEDED)
    if isinstance(table, pd.DataFrame):
        return from_log(frame, topology, messages=heard, **settings)
    path = Path(table)
    exported_without = "reasoning" in frame and "comments" not in frame and heard is None
    if exported_without and _has_comments(path.with_name("messages.csv")):
        raise InputError(
            f"{path} was exported from a run with comments, which a table of stances does not "
            "hold. Give the run's folder instead, or add --messages."
        )
    return from_log(frame, topology, str(path), messages=heard, **settings)


def _as_frame(table: Table, needed: Sequence[str]) -> pd.DataFrame:
    if not isinstance(table, str | PathLike | pd.DataFrame):
        raise InputError(f"A log is a DataFrame or a file's path, not {type(table).__name__}.")
    frame = table if isinstance(table, pd.DataFrame) else _read(Path(table), needed)
    frame = frame.rename(columns=plain_name)
    aliases = {old: new for old, new in _ALIASES.items() if new in needed and new not in frame}
    frame = frame.rename(columns=aliases)
    if not isinstance(table, pd.DataFrame):
        frame.attrs["source"] = str(table)  # What errors call it.
    return frame


def _has_comments(messages: Path) -> bool:
    """Whether an export's table of messages exists and holds a comment."""
    if not messages.exists():
        return False
    sheet = read_sheet(messages, lambda names: "kind" in names)
    if sheet.header is None:
        return False
    column = sheet.header.index("kind")
    return any(cells[column] == "comment" for _, cells in sheet.rows)


def _read(path: Path, needed: Sequence[str]) -> pd.DataFrame:
    if suffix_of(path) in JSON_SUFFIXES:
        return _read_json(path, needed)
    if path.suffix.lower() == ".parquet" and path.is_file():
        return _read_parquet(path)
    return _read_table(path, needed)


def _read_json(path: Path, needed: Sequence[str]) -> pd.DataFrame:
    """Objects on lines of their own, in a list, or in the only list that an object holds."""
    text = read_text(path)
    if lines := json_lines(text, path):
        records, place = dict(lines), "line"
    else:
        data = parse_json(text, path)
        if isinstance(data, dict):
            lists = [value for value in data.values() if isinstance(value, list)]
            if not lists and all(isinstance(value, dict) for value in data.values()):
                return pd.DataFrame(data)  # As pandas writes a table by default.
            data = lists[0] if len(lists) == 1 else [data]
        records, place = dict(enumerate(data if isinstance(data, list) else [data], 1)), "item"
    for number, record in records.items():
        if not isinstance(record, dict):
            raise InputError(
                f"{path}, {place} {number}: expected an object with {', '.join(needed)}."
            )
    return pd.DataFrame(list(records.values()), index=list(records))


def _read_parquet(path: Path) -> pd.DataFrame:
    data = read_bytes(path)
    try:
        check_parquet_size(path, data)
        frame = pd.read_parquet(io.BytesIO(data))
    except InputError:
        raise
    except (ValueError, OSError) as error:
        raise InputError(f"{path} is damaged Parquet ({error}). Write it again.") from error
    return frame.reset_index(drop=not any(frame.index.names))


def _read_table(path: Path, needed: Sequence[str]) -> pd.DataFrame:
    def is_header(cells: list[str]) -> bool:
        return {_ALIASES.get(name, name) for name in plain_names(cells)} >= set(needed)

    sheet = read_sheet(path, is_header)
    if sheet.header is None:
        *first, last = needed
        raise InputError(
            f"{path} has no header with the columns {', '.join(first)} and {last}. Rename yours."
        )
    frame = pd.DataFrame(
        [cells for _, cells in sheet.rows],
        index=[line for line, _ in sheet.rows],
        columns=plain_names(sheet.header),
        dtype=object,
    )
    return frame.drop(columns="", errors="ignore")
