"""Where a wrong team answer entered, and the path it took."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ...base.arms import ALONE, VOTE, Arm
from ..core.arrays import codes
from ..core.panel import Panel, delivered
from ..core.tables import Tables, takes_tables

COLUMNS = ["question", "arm", "repeat", "answer", "gold", "origin", "round", "agent", "path"]
_COMMENT = -1  # A comment's sender is no node, so this is the position that `codes` gives it.

# The senders of each answer delivered, by trial, round, receiver and answer.
Heard = dict[tuple[int, int, int, int], list[int]]
Origin = Literal["wrong draft", "comment", "own answer", "own revision", "decision rule"]


class Step(NamedTuple):
    """One place on a path: a round, and an agent's position or `_COMMENT`."""

    round: int
    agent: int


@takes_tables
def trace(tables: Tables, arm: str | None = None, question: str | None = None) -> pd.DataFrame:
    """Where each wrong team answer came from.

    The path runs back from those whose answers count, through the messages that carried the
    answer to an agent just before it switched. It shows what was heard, not what caused the switch:
    `spread` measures that.

    Args:
        tables: The results.
        arm: By default, every arm but ``vote``.
        question: A question's id. By default, all questions.

    Returns:
        One row for each wrong team answer, with columns `question`, `arm`, `repeat`, `answer`,
        `gold`, `origin`, the `round` and `agent` at which it entered, and `path`. The origin is
        ``wrong draft`` (also for an adversary), ``comment``, ``own answer`` or ``own revision``;
        or ``decision rule`` if no agent ended on that answer.

    Raises:
        InputError: There is no such arm, or there are no gold answers.

    Example:
        >>> analysis.trace(tables, "injected").query("origin == 'wrong draft'")["path"].iloc[0]
        '0 (round 0) -> 1 (round 1) -> 2 (round 2)'
    """
    if arm:
        panel = tables.need("A trace", arm, gold=True)
        arms = [Arm.named(arm)]
    else:
        panel = tables.need("A trace", gold=True)
        arms = [each for each in panel.arms if each != VOTE]
    rows = [row for each in arms for row in _arm_rows(tables, each, question)]
    return pd.DataFrame(rows, columns=COLUMNS)


def _arm_rows(tables: Tables, arm: Arm, question: str | None) -> Iterator[dict[str, object]]:
    panel, nodes = tables.panel, tables.topology.nodes
    team, heard = panel.team(arm)[:, -1], _heard(tables, arm)
    for trial in np.flatnonzero((team >= 0) & (panel.gold >= 0) & (team != panel.gold)):
        identifier = panel.question_ids[panel.question[trial]]
        if question not in (None, identifier):
            continue
        walk = _Walk(panel, arm, trial=int(trial), answer=int(team[trial]), heard=heard)
        path = walk.to_decision()
        names = [
            f"{'comment' if step.agent == _COMMENT else nodes[step.agent]} (round {step.round})"
            for step in path
        ]
        agents = [nodes[step.agent] for step in path if step.agent != _COMMENT]
        yield {
            "question": identifier,
            "arm": arm.name,
            "repeat": panel.repeat_names[trial],
            "answer": panel.coding.name(int(trial), team[trial]),
            "gold": panel.coding.name(int(trial), panel.gold[trial]),
            "origin": walk.origin(path),
            "round": path[0].round if path else None,
            "agent": agents[0] if path else None,
            "path": " -> ".join(names),
        }


def _heard(tables: Tables, arm: Arm) -> Heard | None:
    """What was delivered in an arm; None for a log, where it follows from the topology."""
    if arm == ALONE:
        return {}
    if tables.messages is None:
        return None
    panel, table = tables.panel, tables.messages[delivered(tables.messages, arm)]
    keys = zip(*panel.places(table), panel.coding.codes(table, "answer"), strict=True)
    heard: Heard = {}
    for key, sender in zip(keys, codes(table["sender"], panel.topology.nodes), strict=True):
        heard.setdefault(key, []).append(int(sender))
    return heard


class _Walk:
    """The paths of one answer through one trial."""

    def __init__(
        self, panel: Panel, arm: Arm, *, trial: int, answer: int, heard: Heard | None
    ) -> None:
        self._panel = panel
        self._trial = trial
        self._answer = answer
        self._heard = heard
        self._rows = panel.latest(arm)[trial]
        self._holds = panel.answer[self._rows] == answer
        self._scripted = panel.scripted[self._rows]
        self._paths: dict[Step, list[Step]] = {}

    def to_decision(self) -> list[Step]:
        """The oldest path to a voter that ends on the answer, or failing that to any agent."""
        topology = self._panel.topology
        holders = [int(at) for at in np.flatnonzero(self._holds[-1])]
        voters = [at for at in holders if topology.nodes[at] in topology.voters]
        return self._oldest(self._back(self._panel.last, at) for at in voters or holders)

    def origin(self, path: list[Step]) -> Origin:
        """How a path began."""
        if not path:
            return "decision rule"
        start = path[0]
        if start.agent == _COMMENT:
            return "comment"
        if self._scripted[start]:
            return "wrong draft"
        return "own revision" if start.round else "own answer"

    def _back(self, number: int, agent: int) -> list[Step]:
        """The path by which an agent came to hold the answer that it holds in a round."""
        while number and self._kept(number, agent):
            number -= 1
        step = Step(number, agent)
        if step not in self._paths:
            paths = (
                [Step(number, _COMMENT)] if sender == _COMMENT else self._back(number - 1, sender)
                for sender in self._senders(step)
            )
            self._paths[step] = [*self._oldest(paths), step]
        return self._paths[step]

    def _kept(self, number: int, agent: int) -> bool:
        """Whether an agent's answer in a round was carried over from the round before."""
        if not self._holds[number - 1, agent]:
            return False
        if self._rows[number, agent] == self._rows[number - 1, agent]:
            return True  # It did not revise.
        if self._scripted[number, agent]:
            return bool(self._scripted[number - 1, agent])
        topology = self._panel.topology
        return topology.shows_own(topology.nodes[agent])

    def _senders(self, step: Step) -> list[int]:
        """Those from whom an agent heard the answer as it took it up."""
        if not step.round or self._scripted[step]:
            return []
        if self._heard is not None:
            return self._heard.get((self._trial, step.round, step.agent, self._answer), [])
        senders = self._panel.hearing.senders(self._trial, step.agent)
        return [int(at) for at in senders if self._holds[step.round - 1, at]]

    def _oldest(self, paths: Iterable[list[Step]]) -> list[Step]:
        """The path that starts earliest; among equals, an injection's and then the longest."""

        def age(path: list[Step]) -> tuple[int, bool, int]:
            natural = self.origin(path) in ("own answer", "own revision")
            return path[0].round, natural, -len(path)

        return min(paths, key=age, default=[])
