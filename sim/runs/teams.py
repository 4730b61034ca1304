"""Drawn teams in a run's file. They are stored, so that reading a run never has to draw them."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator
from typing import Any

from ...base.errors import SetupError
from ...scenarios.teams import unrepeatable
from ...topologies import Topology
from ..calls.database import DRAWN_FORMAT
from ..team.episode import DrawnTeam

Key = tuple[int, str, int]  # A cell, a question and a repeat.
_SELECT = "SELECT team FROM teams WHERE cell = ? AND question = ? AND repeat = ?"


def save_team(connection: sqlite3.Connection, key: Key, team: DrawnTeam) -> None:
    """Store the team of an episode, unless another arm has. The two must then be the same."""
    hops = [[node, team.hops[node]] for node in team.topology.nodes if node in team.hops]
    text = json.dumps({"topology": team.topology.to_dict(), "hops": hops, "sites": team.sites})
    stored = connection.execute(_SELECT, key).fetchone()
    if stored is None:
        connection.execute("INSERT INTO teams VALUES (?, ?, ?, ?)", (*key, text))
    elif stored[0] != text and team.topology.rewire:
        raise SetupError(unrepeatable(team.topology.timing))
    elif stored[0] != text:
        raise SetupError(
            f"Question '{key[1]}' drew another {team.topology.name} when this run began, so its "
            "arms could not be paired. Install the versions in its manifest, or use a new --out "
            "with --reuse."
        )


def load_team(connection: sqlite3.Connection, key: Key) -> DrawnTeam | None:
    """The team of a question and repeat; None where the cell's teams are all alike."""
    if connection.execute("PRAGMA user_version").fetchone()[0] != DRAWN_FORMAT:
        return None
    if (stored := connection.execute(_SELECT, key).fetchone()) is None:
        return None
    team = json.loads(stored[0])
    sites = tuple(map(tuple, team["sites"]))
    return DrawnTeam(Topology.from_dict(team["topology"]), dict(team["hops"]), sites)


def stored_teams(connection: sqlite3.Connection, cell: int) -> Iterator[tuple[str, int, Any]]:
    """Each question and repeat of a cell whose teams are drawn, with its team as plain data."""
    query = "SELECT question, repeat, team FROM teams WHERE cell = ?"
    for question, repeat, text in connection.execute(query, (cell,)):
        yield question, repeat, json.loads(text)
