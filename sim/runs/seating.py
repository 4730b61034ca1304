"""Each team's hops, sites and edges, as a cell's tables need them."""

from __future__ import annotations

import sqlite3
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .columns import Coder
from .teams import stored_teams

Array = NDArray[Any]


class Seating:
    """The teams of one cell. Where none is drawn, the design's stands for them all.

    Args:
        connection: The run.
        cell: The cell's number, and `design` its design.
        questions: Numbers the questions, and `seats` the nodes.
        trials: Each episode's question, by that number, and its repeat.

    Attributes:
        team: By episode, the row of the following.
        hops: By team and seat; -1 where there is none.
        allies: By team and seat, who is an ally.
        one_off: Likewise, whose draft does not persist.
        edges: `question`, `repeat`, `sender` and `receiver`, with `round` if they change by
            round. None where all teams have the design's.
    """

    def __init__(
        self,
        connection: sqlite3.Connection,
        cell: int,
        design: dict[str, Any],
        questions: Coder,
        seats: Coder,
        trials: tuple[Array, Array],
    ) -> None:
        self._design, self._seats = design, seats
        self._hops: list[Array] = []
        self._sites: list[list[list[Any]]] = []
        self.edges: pd.DataFrame | None = None
        if design.get("drawn"):
            rows = self._read(connection, cell, questions)
            keys = zip(*(each.tolist() for each in trials), strict=True)
            self.team = np.array([rows[key] for key in keys], np.int32)
        else:
            nodes = design["topology"]["nodes"]
            hops = [(node, design["hops"].get(str(node), -1)) for node in nodes]
            self._add(hops, [each["site"] for each in design["inject"]])
            self.team = np.zeros(len(trials[0]), np.int8)
        self.hops = np.array(self._hops, np.int32).reshape(-1, len(design["topology"]["nodes"]))
        self.allies = self._marked([each["kind"] == "ally" for each in design["inject"]])
        self.one_off = self._marked(
            [each["kind"] != "comment" and each["persistent"] is False for each in design["inject"]]
        )

    def _read(
        self, connection: sqlite3.Connection, cell: int, questions: Coder
    ) -> dict[tuple[int, int], int]:
        """Take in the stored teams, and give each one's row by its question and repeat."""
        rows: dict[tuple[int, int], int] = {}
        edges: list[tuple[int, ...]] = []
        seats, by_round, alike = self._seats, False, True
        for question, repeat, team in stored_teams(connection, cell):
            trial = questions[question], repeat
            rows[trial] = len(rows)
            self._add(team["hops"], team["sites"])
            topology = team["topology"]
            by_round |= "hears" in topology
            if "hears" in topology or topology["edges"] != self._design["topology"]["edges"]:
                alike = False
            edges += [(*trial, at, seats[u], seats[v]) for at, u, v in _edges_of(topology)]
        if not alike:
            question, repeat, number, sender, receiver = (
                np.array(sorted(edges), int).reshape(-1, 5).T
            )
            table = {"question": questions.column(question), "repeat": repeat, "round": number}
            table |= {"sender": seats.column(sender), "receiver": seats.column(receiver)}
            self.edges = pd.DataFrame(table).drop(columns=[] if by_round else ["round"])
        return rows

    def _add(self, hops: list[Any], sites: list[list[Any]]) -> None:
        row = np.full(len(self._design["topology"]["nodes"]), -1, np.int32)
        for node, hop in hops:
            row[self._seats[node]] = hop
        self._hops.append(row)
        self._sites.append(sites)

    def _marked(self, injections: list[bool]) -> Array:
        """By team and seat, the sites of some of the injections."""
        marked = np.zeros(self.hops.shape, bool)
        for row, sites in enumerate(self._sites):
            for chosen, nodes in zip(injections, sites, strict=True):
                if chosen:
                    marked[row, self._seats.codes(nodes)] = True
        return marked


def _edges_of(topology: dict[str, Any]) -> list[tuple[int, Any, Any]]:
    """Each edge after its round, which is 0 if it is there in all."""
    if "hears" not in topology:
        return [(0, sender, receiver) for sender, receiver in topology["edges"]]
    return [
        (number, sender, receiver)
        for number, hears in enumerate(topology["hears"], 1)
        for receiver, senders in hears
        for sender in senders
    ]
