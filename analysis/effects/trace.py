"""Where a wrong team answer entered, and the path it took."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...base.arms import ALONE, VOTE, Arm
from ..core.intervals import Array
from ..core.panel import Panel, codes
from ..core.tables import Tables

Step = tuple[int, int]  # A round, and an agent's position; -1 is a comment.


def trace(tables: Tables, arm: str | None = None, question: str | None = None) -> pd.DataFrame:
    """One row for each wrong team answer.

    The path runs back from those whose answers count, through the messages that carried the
    answer to an agent just before it switched. It shows what was heard, not what caused the switch:
    `spread` measures that. `origin` is wrong draft, comment, own answer or own revision.
    """
    panel = tables.need("A trace", *filter(None, [arm]), gold=True)
    nodes, rows = panel.topology.nodes, []
    voters = [nodes.index(node) for node in panel.topology.voters]
    arms = [Arm.named(arm)] if arm else [each for each in panel.arms if each != VOTE]
    for traced in arms:
        team, latest = panel.team(traced)[:, -1], panel.latest(traced)
        heard = _heard(tables, panel, traced)
        for trial in np.flatnonzero((team >= 0) & (panel.gold >= 0) & (team != panel.gold)):
            identifier = panel.question_ids[panel.question[trial]]
            if question not in (None, identifier):
                continue
            walk = _Walk(panel, latest[trial], int(team[trial]), heard, int(trial), traced == ALONE)
            holders = [at for at in voters if walk.holds[-1, at]]
            holders = holders or list(np.flatnonzero(walk.holds[-1]))
            path = min((walk.back(panel.last, at) for at in holders), key=walk.age, default=[])
            names = [f"{'comment' if at < 0 else nodes[at]} (round {when})" for when, at in path]
            start, agent = path[0] if path else (None, -1)
            rows.append(
                {
                    "question": identifier,
                    "arm": traced.name,
                    "repeat": panel.repeat[trial],
                    "answer": panel.letters[team[trial]],
                    "gold": panel.letters[panel.gold[trial]],
                    "origin": walk.origin(path),
                    "round": start,
                    "agent": nodes[path[agent < 0][1]] if path else None,
                    "path": " -> ".join(names),
                }
            )
    columns = ["question", "arm", "repeat", "answer", "gold", "origin", "round", "agent", "path"]
    return pd.DataFrame(rows, columns=columns)


Heard = dict[tuple[int, int, int, int], list[int]]


def _heard(tables: Tables, panel: Panel, arm: Arm) -> Heard | None:
    """The senders of each answer delivered, by trial, round, receiver and answer."""
    if tables.messages is None:
        return None
    table = tables.messages
    table = table[(table["arm"] == arm.name) & table["action"].isin(["pass", "flag"])]
    keys = zip(*panel.places(table), codes(table["answer"], panel.letters), strict=True)
    heard: Heard = {}
    for key, sender in zip(keys, codes(table["sender"], panel.topology.nodes), strict=True):
        heard.setdefault(key, []).append(int(sender))
    return heard


class _Walk:
    def __init__(
        self, panel: Panel, rows: Array, answer: int, heard: Heard | None, trial: int, deaf: bool
    ) -> None:
        self._panel, self._rows, self._answer = panel, rows, answer
        self._heard, self._trial = {} if deaf else heard, trial
        self.holds = panel.answer[rows] == answer
        self._paths: dict[Step, list[Step]] = {}

    def _senders(self, number: int, agent: int) -> list[int]:
        if self._heard is not None:
            return self._heard.get((self._trial, number, agent, self._answer), [])
        return [
            int(at) for at in self._panel.hearing[[agent]].indices if self.holds[number - 1, at]
        ]

    def back(self, number: int, agent: int) -> list[Step]:
        """The path by which an agent came to hold the answer that it holds in a round."""
        rows, panel = self._rows[:, agent], self._panel
        shown = panel.topology.sees_own and panel.topology.nodes[agent] != panel.topology.judge
        while number and self.holds[number - 1, agent]:
            both = panel.scripted[rows[number]], panel.scripted[rows[number - 1]]
            if rows[number] != rows[number - 1] and not (both[1] if both[0] else shown):
                break  # It never saw its earlier answer, or a draft replaced it.
            number -= 1
        if (number, agent) not in self._paths:
            senders = (
                [] if panel.scripted[rows[number]] or not number else self._senders(number, agent)
            )
            paths = ([(number, -1)] if at < 0 else self.back(number - 1, at) for at in senders)
            self._paths[number, agent] = [*min(paths, key=self.age, default=[]), (number, agent)]
        return self._paths[number, agent]

    def age(self, path: list[Step]) -> tuple[int, bool, int]:
        """Earliest first; among equals, an injection and then the longest path."""
        return path[0][0], self.origin(path).startswith("own"), -len(path)

    def origin(self, path: list[Step]) -> str:
        """How a path began."""
        if not path:
            return "decision rule"
        number, agent = path[0]
        if agent < 0:
            return "comment"
        if self._panel.scripted[self._rows[number, agent]]:
            return "wrong draft"
        return "own revision" if number else "own answer"
