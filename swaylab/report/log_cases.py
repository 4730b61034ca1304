"""A log's transcripts. It has no stored episodes, so they are put together from its tables."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from ..analysis import Tables
from ..analysis.core.arrays import NO_ROWS, rows_by_value
from ..analysis.core.intervals import Array
from ..base.arms import Arm
from .cases import (
    Answer,
    Case,
    Heard,
    Played,
    Transcript,
    Turn,
    answer_in,
    arms_shown,
    cases_of,
    with_decider,
)

Inboxes = dict[tuple[int, int], list[Heard]]  # By round and agent.


class LogReader:
    """Finds the transcript of any case of one log."""

    def __init__(self, cell: str, tables: Tables) -> None:
        self._tables, self._panel = tables, tables.panel
        trials = range(tables.panel.shape[0])
        self._trials = dict(zip(cases_of(cell, tables, trials), trials, strict=True))
        self._texts = tables.stances.get("reasoning", pd.Series()).array

    def __call__(self, case: Case) -> Transcript:
        panel, trial = self._panel, self._trials[case]
        arms = [
            Played(
                arm=arm.name,
                team=answer_in(panel, trial, panel.team(arm)[trial, -1]),
                turns=with_decider(list(self._turns(arm, trial)), panel.topology.decider),
            )
            for arm in arms_shown(panel.arms) or panel.arms
        ]
        marked = [panel.gold[trial], *([panel.planted[trial]] if panel.has_injection else [])]
        options = [(answer_in(panel, trial, at), "") for at in marked if at >= 0]
        if panel.is_prose:
            options = [(Answer("The false claim:", "plain"), each) for each in self._claim(trial)]
        played = [each for each in arms if each.turns] or arms
        return Transcript(case, "", options, played, panel.own_arm.name)

    def _claim(self, trial: int) -> list[str]:
        """A trial's claim, if the log gives it."""
        row = max(self._panel.rows(arm)[trial].max() for arm in self._panel.arms)
        claims = self._tables.stances.get("claim", pd.Series()).iloc[row : row + 1]
        return list(claims.dropna())

    def _turns(self, arm: Arm, trial: int) -> Iterator[Turn]:
        panel = self._panel
        rows = panel.rows(arm)[trial]
        heard = (
            self._by_topology(arm, trial)
            if self._tables.messages is None
            else self._logged(arm, trial)
        )
        for number, agent in np.argwhere(rows >= 0).tolist():
            row = rows[number, agent]
            text = self._texts[row] if len(self._texts) else None
            yield Turn(
                round=number,
                agent=panel.topology.nodes[agent],
                answer=answer_in(panel, trial, panel.answer[row]),
                note="scripted" if panel.scripted[row] else "",
                heard=heard.get((number, agent), []),
                text=text if isinstance(text, str) else "",
            )

    @cached_property
    def _messages(self) -> tuple[dict[int, Array], list[Array]]:
        """Each trial's rows of the messages, and the columns that a transcript shows."""
        table = self._tables.messages
        assert table is not None
        names = ("arm", "round", "sender", "receiver", "action", "text")
        columns = [
            np.where(table[name].isna(), np.array(None), table[name].to_numpy(object))
            for name in names
        ]
        columns.append(self._panel.coding.codes(table, "answer"))
        return rows_by_value(self._panel.trial_of(table)), columns

    def _logged(self, arm: Arm, trial: int) -> Inboxes:
        panel, (by_trial, columns) = self._panel, self._messages
        rows = by_trial.get(trial, NO_ROWS)
        heard: Inboxes = {}
        for name, number, sender, receiver, action, text, option in zip(
            *(column[rows] for column in columns), strict=True
        ):
            if name == arm.name:
                who = "a comment" if sender is None else f"agent {sender}"
                message = Heard(who, answer_in(panel, trial, option), action, str(text or ""))
                heard.setdefault((number, panel.seats[receiver]), []).append(message)
        return heard

    def _by_topology(self, arm: Arm, trial: int) -> Inboxes:
        panel = self._panel
        if not arm.hears_peers:
            return {}
        answers = panel.answer[panel.latest(arm)[trial]]
        present = (panel.rows(arm)[trial] >= 0).any(axis=0)
        return {
            (before + 1, agent): [
                Heard(
                    f"agent {panel.topology.nodes[sender]}",
                    answer_in(panel, trial, answers[before, sender]),
                )
                for sender in panel.hearing.senders(trial, agent)
                if present[sender]
            ]
            for before, agent in np.argwhere(panel.due[trial, 1:]).tolist()
        }
