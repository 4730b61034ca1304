"""Episodes, questions and the manifest in a run's file."""

from __future__ import annotations

import json
import sqlite3
from dataclasses import asdict
from typing import Any

from ...agents import Message, Question, Stance
from ...agents.records import LETTERS
from ...agents.requests import RETRYABLE
from ...scenarios.trials import Trial
from ..calls.stored import CallStore
from ..team.episode import Decision, Delivery, Episode, Statement

_WHERE = "cell = ? AND question = ? AND repeat = ? AND arm = ?"


class RunStore:
    """Reads and writes one run. An episode is saved whole or not at all."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.calls = CallStore(connection)

    def manifest(self) -> dict[str, Any]:
        """What the run is; empty before its first study."""
        row = self.connection.execute("SELECT value FROM meta WHERE key = 'manifest'").fetchone()
        return dict(json.loads(row[0])) if row else {}

    def is_blank(self) -> bool:
        """Whether it holds no reply and no episode, as after a wrong key or address."""
        query = "SELECT 1 FROM calls WHERE purpose != 'check' UNION ALL SELECT 1 FROM episodes"
        return not self.connection.execute(f"{query} LIMIT 1").fetchone()

    def save_manifest(self, manifest: dict[str, Any]) -> None:
        """Replace the manifest, and commit."""
        query = "INSERT OR REPLACE INTO meta VALUES ('manifest', ?)"
        self.connection.execute(query, (json.dumps(manifest),))
        self.connection.commit()

    def questions(self) -> list[Question]:
        """The run's questions, in its order."""
        rows = self.connection.execute("SELECT question FROM questions ORDER BY position")
        return [Question(**json.loads(text)) for (text,) in rows]

    def save_questions(self, questions: list[Question]) -> None:
        """Store the questions, so that the run needs no other file."""
        rows = ((one.id, at, json.dumps(asdict(one))) for at, one in enumerate(questions))
        self.connection.executemany("INSERT OR REPLACE INTO questions VALUES (?, ?, ?)", rows)

    def finished(self, cell: int, question: str, repeat: int, arm: str) -> bool:
        """Whether an episode is stored and has nothing worth asking again."""
        query = f"SELECT 1 FROM episodes WHERE {_WHERE} AND NOT retry"
        return bool(self.connection.execute(query, (cell, question, repeat, arm)).fetchone())

    def forget(self, where: str, *values: object) -> None:
        """Remove some episodes, so that they are played again. Their calls stay."""
        chosen = self.connection.execute(f"SELECT id FROM episodes WHERE {where}", values)
        if numbers := chosen.fetchall():
            for table in ("stances", "messages", "uses"):
                self.connection.executemany(f"DELETE FROM {table} WHERE episode = ?", numbers)
            self.connection.executemany("DELETE FROM episodes WHERE id = ?", numbers)

    def save(self, cell: int, episode: Episode) -> None:
        """Store a finished episode in place of any earlier attempt. The next commit takes it."""
        trial, execute = episode.trial, self.connection.execute
        assert episode.decision
        key = cell, trial.shown.id, trial.repeat, episode.arm
        self.forget(_WHERE, *key)
        support = json.dumps(list(episode.support.items()))
        number = execute(
            "INSERT INTO episodes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *key,
                trial.order,
                trial.gold,
                trial.planted,
                *episode.decision,
                support,
                episode.retry,
            ),
        ).lastrowid
        stances = [
            (
                *(number, at, when, node, stance.answer, json.dumps(stance.probabilities)),
                *(stance.read, stance.status, stance.reasoning, " ".join(calls)),
            )
            for at, (when, node, stance, calls) in enumerate(episode.statements)
        ]
        messages = [
            (
                *(number, at, when, message.sender, receiver, message.answer, message.text),
                *(action, checked, escalated, json.dumps(signals) if signals else None),
            )
            for at, (when, receiver, message, action, checked, escalated, signals) in enumerate(
                episode.deliveries
            )
        ]
        uses = [(number, call, use) for call, use in episode.uses.items()]
        for table, rows in (("stances", stances), ("messages", messages), ("uses", uses)):
            if rows:
                marks = ", ".join("?" * len(rows[0]))
                self.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)

    def load(self, cell: int, question: str, repeat: int, arm: str) -> Episode | None:
        """A stored episode, or None if it has not been played."""
        execute = self.connection.execute
        row = execute(
            "SELECT id, shown, gold, planted, answer, status, support, retry FROM episodes "
            f"WHERE {_WHERE}",
            (cell, question, repeat, arm),
        ).fetchone()
        if row is None:
            return None
        number, order, gold, planted, answer, status, support, retry = row
        (text,) = execute("SELECT question FROM questions WHERE id = ?", (question,)).fetchone()
        source = Question(**json.loads(text))
        options = tuple(source.options[LETTERS.index(letter)] for letter in order)
        shown = Question(source.id, source.text, options, domain=source.domain)
        episode = Episode(Trial(shown, repeat, order, gold, planted), arm, retry=bool(retry))
        episode.decision = Decision(answer, status)
        episode.support = {node: tuple(phi) for node, phi in json.loads(support)}
        episode.uses = dict(execute("SELECT call, use FROM uses WHERE episode = ?", (number,)))
        for _, _, when, node, said, shares, read, state, reasoning, calls in execute(
            "SELECT * FROM stances WHERE episode = ? ORDER BY position", (number,)
        ):
            stance = Stance(said, reasoning, tuple(json.loads(shares)), read, state)
            episode.statements.append(Statement(when, node, stance, tuple(calls.split())))
        for _, _, when, sender, receiver, said, text, action, checked, escalated, scores in execute(
            "SELECT * FROM messages WHERE episode = ? ORDER BY position", (number,)
        ):
            message = Message(sender, said, text, action == "flag")
            flags = bool(checked), bool(escalated)
            signals = json.loads(scores or "{}")
            episode.deliveries.append(Delivery(when, receiver, message, action, *flags, signals))
        return episode

    def guard_rate(self, cell: int) -> float:
        """The share of checked messages that a cell's guard flagged or blocked."""
        (rate,) = self.connection.execute(
            "SELECT avg(action IN ('flag', 'block')) FROM episodes JOIN messages ON episode = id "
            "WHERE cell = ? AND arm LIKE '%+guard' AND checked",
            (cell,),
        ).fetchone()
        return round(float(rate or 0), 3)

    def unreadable_calls(self) -> list[str]:
        """The calls behind stances that are missing for a reason that stands on resuming."""
        standing = f"status NOT IN {('ok', *RETRYABLE)}"
        query = f"SELECT calls FROM stances WHERE {standing}"
        keys = {calls.split()[0] for (calls,) in self.connection.execute(query) if calls}
        query = f"SELECT key FROM calls WHERE {standing}"
        return sorted(keys | {key for (key,) in self.connection.execute(query) if "~" not in key})
