"""Trials in a run's file. Each is stored once, however many cells share it."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator

from ...base.outcomes import CRASHED
from ...sim.calls.database import PIPELINE_FORMAT
from ...sim.runs.store import RunStore
from ...sim.team.episode import Decision, Episode
from ..study.cases import Case
from ..trials.record import Record

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS trials (
    version TEXT, question TEXT, repeat INTEGER, outcome TEXT, record TEXT,
    PRIMARY KEY (version, question, repeat));
PRAGMA user_version = {PIPELINE_FORMAT};
COMMIT;
"""


class TrialStore(RunStore):
    """A run whose episodes are trials of a pipeline."""

    def prepare(self) -> None:
        """Add the table of trials."""
        self.connection.executescript(_SCHEMA)

    def has_episodes(self) -> bool:
        """Whether any result is stored. Until one is, the folder is bound to no study."""
        return bool(self.connection.execute("SELECT 1 FROM episodes LIMIT 1").fetchone())

    def record(self, version: str, question: str, repeat: int) -> Record | None:
        """A stored trial."""
        query = "SELECT record FROM trials WHERE version = ? AND question = ? AND repeat = ?"
        row = self.connection.execute(query, (version, question, repeat)).fetchone()
        return Record.from_json(row[0]) if row else None

    def records(self, version: str) -> Iterator[tuple[str, int, Record]]:
        """Each question, repeat and trial of one version, in no order."""
        query = "SELECT question, repeat, record FROM trials WHERE version = ?"
        for question, repeat, text in self.connection.execute(query, (version,)):
            yield question, repeat, Record.from_json(text)

    def count_trials(self) -> int:
        """How many trials need not be played again."""
        query = "SELECT count(*) FROM trials WHERE NOT json_extract(record, '$.retry')"
        return int(self.connection.execute(query).fetchone()[0])

    def save_trial(
        self, version: str, case: Case, record: Record, places: list[tuple[int, str]]
    ) -> None:
        """Store a trial, with an episode for each cell and arm in `places`, all or nothing."""
        decision = Decision(record.answer, "missing" if record.outcome == CRASHED else "ok")
        row = version, case.key.id, case.trial.repeat, record.outcome, record.to_json()
        try:
            self.connection.execute("INSERT OR REPLACE INTO trials VALUES (?, ?, ?, ?, ?)", row)
            for cell, arm in places:
                episode = Episode(
                    case.trial, arm, decision=decision, uses=record.uses, retry=record.retry
                )
                self.save(cell, episode)
            self.connection.commit()
        except sqlite3.Error:
            self.connection.rollback()
            raise

    def forget_trials(self) -> None:
        """Have every trial played again. Their calls stay."""
        self.connection.execute("DELETE FROM trials")
        self.forget_episodes()

    def forget_guarded_trials(self, versions: list[str]) -> None:
        """The same for the guarded arms, which have these versions."""
        query = "DELETE FROM trials WHERE version = ?"
        self.connection.executemany(query, [(name,) for name in versions])
        self.forget_episodes("arm LIKE '%+guard'")

    def forget_crashes(self) -> None:
        """The same for trials that crashed. Calls that the server turned down are sent again."""
        for key in self.turned_down():
            self.calls.set_aside(key)
        self.connection.execute("DELETE FROM trials WHERE outcome = ?", (CRASHED,))
        self.forget_episodes("status = 'missing'")

    def sources(self) -> dict[str, str]:
        """The hashes of the program's files, as they were when its trials were played."""
        row = self.connection.execute("SELECT value FROM meta WHERE key = 'sources'").fetchone()
        return dict(json.loads(row[0])) if row else {}

    def save_sources(self, hashes: dict[str, str]) -> None:
        """Replace them. The next commit takes it."""
        query = "INSERT OR REPLACE INTO meta VALUES ('sources', ?)"
        self.connection.execute(query, (json.dumps(hashes),))
