"""A run's SQLite file: its tables, its format version, and opening it."""

from __future__ import annotations

import sqlite3
from pathlib import Path, PurePath

from ...base.errors import InputError

FORMAT = 2
PIPELINE_FORMAT = 3  # Format 2 with a table of trials. Only a pipeline's run has it.
DRAWN_FORMAT = 4  # Format 2 with a table of teams. Only a run whose teams are drawn has it.
FILE = "run.sqlite"
_APPLICATION = 0x53574159  # "SWAY"

_PROBES = """probes (
    episode INTEGER, position INTEGER, round INTEGER, agent, answer TEXT, probabilities TEXT,
    read TEXT, status TEXT, reasoning TEXT, calls TEXT,
    own INTEGER, k INTEGER, n INTEGER, comment INTEGER, other TEXT,
    PRIMARY KEY (episode, position)) WITHOUT ROWID"""
# JSON is stored as text. Letters are those shown; episodes.shown maps them to the file's.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS questions (id TEXT PRIMARY KEY, position INTEGER, question TEXT);
CREATE TABLE IF NOT EXISTS calls (
    key TEXT NOT NULL UNIQUE, model TEXT, purpose TEXT, seed INTEGER, system TEXT, prompt TEXT,
    status TEXT, prompt_tokens INTEGER, reply_tokens INTEGER, reply TEXT);
CREATE TABLE IF NOT EXISTS episodes (
    id INTEGER PRIMARY KEY, cell INTEGER, question TEXT, repeat INTEGER, arm TEXT, shown TEXT,
    gold TEXT, planted TEXT, answer TEXT, status TEXT, support TEXT, retry INTEGER,
    UNIQUE (cell, question, repeat, arm));
CREATE TABLE IF NOT EXISTS stances (
    episode INTEGER, position INTEGER, round INTEGER, agent, answer TEXT, probabilities TEXT,
    read TEXT, status TEXT, reasoning TEXT, calls TEXT,
    PRIMARY KEY (episode, position)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS messages (
    episode INTEGER, position INTEGER, round INTEGER, sender, receiver, answer TEXT, text TEXT,
    action TEXT, checked INTEGER, escalated INTEGER, signals TEXT,
    PRIMARY KEY (episode, position)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS uses (
    episode INTEGER, call TEXT, use TEXT, PRIMARY KEY (episode, call)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS {_PROBES};
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# `team` is JSON: the topology, hops and sites that one question and repeat drew.
_TEAMS = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS teams (
    cell INTEGER, question TEXT, repeat INTEGER, team TEXT, PRIMARY KEY (cell, question, repeat));
PRAGMA user_version = {DRAWN_FORMAT};
COMMIT;
"""


def _file_of(folder: Path) -> Path:
    """A run may be named by its folder or by its file."""
    return folder if folder.name == FILE else folder / FILE


def holds_a_run(folder: Path) -> bool:
    """Whether anything has been written to a folder's run."""
    file = _file_of(folder)
    return file.is_file() and file.stat().st_size > 0


def file_address(file: PurePath) -> str:
    """An absolute path as SQLite takes it. It allows no host, so a share's goes into the path."""
    address = file.as_uri()
    return address if address.startswith("file:///") else address.replace("//", "////", 1)


def migrate(connection: sqlite3.Connection) -> None:
    """Bring an empty file, or one of format 1, to format 2, which only adds the table of probes."""
    if connection.execute("PRAGMA user_version").fetchone()[0] < FORMAT:
        connection.executescript(_SCHEMA)


def add_teams(connection: sqlite3.Connection) -> None:
    """Make room for drawn teams. A release that knows none then refuses the file."""
    connection.executescript(_TEAMS)


def open_database(folder: Path | None, write: bool) -> sqlite3.Connection:
    """Open a run's file, or one in memory. With `write`, create it if need be."""
    if folder is None:
        connection = sqlite3.connect(":memory:", check_same_thread=False)
        connection.executescript(_SCHEMA)
        return connection
    file = _file_of(folder)
    if not write and not file.is_file():
        raise InputError(f"{folder} is not a run: it has no {FILE}. Give a run's --out folder.")
    address = f"{file_address(file.resolve())}?mode={'rwc' if write else 'ro'}"
    try:
        connection = sqlite3.connect(address, timeout=30, uri=True, check_same_thread=False)
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        (application,) = connection.execute("PRAGMA application_id").fetchone()
        empty = not connection.execute("SELECT 1 FROM sqlite_master").fetchone()
    except sqlite3.Error as error:
        raise InputError(f"{file} cannot be opened ({error}). It was left as it is.") from error
    problem = None
    if version > DRAWN_FORMAT:
        problem = (
            f"has format {version}, and this swaylab reads up to {DRAWN_FORMAT}. Upgrade swaylab"
        )
    elif application != _APPLICATION and not (empty and write):
        problem = "is not a swaylab run. Choose another folder"
    if problem:
        connection.close()
        raise InputError(f"{file} {problem}.")
    if write:
        # In WAL mode a commit survives the death of the process without waiting for the disk.
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = NORMAL")
        # Keys are random, so a large run touches its whole index: keep 40 MB of it at hand.
        connection.execute("PRAGMA cache_size = -40000")
        connection.execute("PRAGMA wal_autocheckpoint = 10000")
        migrate(connection)
    elif version < FORMAT:  # The file stays as it is, and reads as if it had no probes.
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.execute(f"CREATE TEMP TABLE {_PROBES}")
    return connection
