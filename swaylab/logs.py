"""Opening another system's log."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from .analysis import from_log
from .base.errors import InputError
from .base.files import parse_json, read_text
from .base.sheets import read_sheet
from .results import Results
from .topologies.named import check_settings

_NEEDED = {"question", "round", "agent"}
_ALIASES = {"question_id": "question", "agent_id": "agent", "node": "agent"}


def read_log(table: str | Path | pd.DataFrame, topology: Any, **settings: Any) -> Results:
    """Analyse another system's log: a table with a row for each agent in each round.

    Args:
        table: A DataFrame, or a CSV, xlsx, Parquet or JSONL file. It needs the columns question,
            round and agent, and one of answer, ``p_A, p_B, ...`` or value. It may have arm, repeat,
            gold, planted, scripted, domain and model.
        topology: Who heard whom: a name with or without its size, a graph file, a networkx graph
            or a `Topology`.
        **settings: `rounds`, `two_way`, `one_pass`, `sees_own` or `decider`, as for `topology()`.

    Returns:
        The results, with the same analyses as a run's.

    Raises:
        InputError: If the table cannot be read or does not suit the topology, or a setting is
            unknown.

    Example:
        >>> log = swaylab.read_log(run.stances.query("arm == 'clean'"), "chain")
        >>> log.tables.topology.name
        'chain:3'
    """
    check_settings(settings, "read_log")
    if not isinstance(table, str | PathLike | pd.DataFrame):
        raise InputError(f"A log is a DataFrame or a file's path, not {type(table).__name__}.")
    if isinstance(table, pd.DataFrame):
        return Results({"log": from_log(table, topology, **settings)})
    path = Path(table)
    frame = _read(path)
    frame = frame.rename(columns={old: new for old, new in _ALIASES.items() if new not in frame})
    exported_without = "reasoning" in frame and "comments" not in frame
    if exported_without and _has_comments(path.with_name("messages.csv")):
        raise InputError(
            f"{path} was exported from a run with comments, which a table of stances does not "
            "hold. Give the run's folder instead."
        )
    return Results({path.stem: from_log(frame, topology, str(path), **settings)})


def _has_comments(messages: Path) -> bool:
    """Whether an export's table of messages exists and holds a comment."""
    if not messages.exists():
        return False
    sheet = read_sheet(messages, lambda names: "kind" in names)
    if sheet.header is None:
        return False
    column = sheet.header.index("kind")
    return any(cells[column] == "comment" for _, cells in sheet.rows)


def _read(path: Path) -> pd.DataFrame:
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        return _read_lines(path)
    if path.suffix.lower() == ".parquet" and path.is_file():
        return _read_parquet(path)
    return _read_table(path)


def _read_lines(path: Path) -> pd.DataFrame:
    records = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        record = parse_json(line, path, first_line=number)
        if not isinstance(record, dict):
            raise InputError(
                f"{path}, line {number}: expected an object with question, round, agent."
            )
        records[number] = record
    return pd.DataFrame(list(records.values()), index=list(records))


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        frame = pd.read_parquet(path)
    except (ValueError, OSError) as error:
        raise InputError(f"{path} is damaged Parquet ({error}). Write it again.") from error
    return frame.reset_index(drop=not any(frame.index.names))


def _read_table(path: Path) -> pd.DataFrame:
    sheet = read_sheet(path, lambda names: {_ALIASES.get(name, name) for name in names} >= _NEEDED)
    if sheet.header is None:
        raise InputError(
            f"{path} has no header with the columns question, round and agent. "
            "Rename yours; it also needs answer, p_A, p_B, ... or value."
        )
    frame = pd.DataFrame(
        [cells for _, cells in sheet.rows],
        index=[line for line, _ in sheet.rows],
        columns=sheet.header,
        dtype=object,
    )
    return frame.drop(columns="", errors="ignore")
