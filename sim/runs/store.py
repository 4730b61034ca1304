"""Episodes, questions and the manifest in a run's file."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ...agents import Message, Question, Stance
from ...agents.credentials import masked_manifest
from ...agents.requests import RETRYABLE, UNREAD
from ...base.arms import GUARD, GUARDABLE, Arm
from ...base.errors import InputError
from ...scenarios.probes import Setting
from ...scenarios.trials import Trial, stored_trial
from ..calls.database import open_database
from ..calls.stored import CallStore
from ..study.design import question_values
from ..team.episode import Decision, Delivery, Episode, Probe, Statement
from .teams import load_team, save_team

_WHERE = "cell = ? AND question = ? AND repeat = ? AND arm = ?"
# Episodes that lack a stance, a probe or a checker's reading.
_INCOMPLETE = (
    "id IN (SELECT episode FROM stances WHERE status != 'ok' "
    "UNION SELECT episode FROM probes WHERE status != 'ok' "
    "UNION SELECT episode FROM uses JOIN calls ON key = call WHERE calls.status != 'ok') "
    "OR support LIKE '%, []]%'"
)


class RunStore:
    """Reads and writes one run. An episode is saved whole or not at all."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.calls = CallStore(connection)

    def manifest(self) -> dict[str, Any]:
        """What the run is; empty before its first study."""
        row = self.connection.execute("SELECT value FROM meta WHERE key = 'manifest'").fetchone()
        return masked_manifest(row[0]) if row else {}

    def is_blank(self) -> bool:
        """Whether it holds no reply and no episode, as after a wrong key or address."""
        query = "SELECT 1 FROM calls WHERE purpose != 'check' UNION ALL SELECT 1 FROM episodes"
        return not self.connection.execute(f"{query} LIMIT 1").fetchone()

    def clear(self) -> None:
        """Forget the study and its questions. Any calls stay."""
        self.connection.executescript("DELETE FROM meta; DELETE FROM questions;")

    def save_manifest(self, manifest: dict[str, Any]) -> None:
        """Replace the manifest, and commit."""
        query = "INSERT OR REPLACE INTO meta VALUES ('manifest', ?)"
        self.connection.execute(query, (json.dumps(manifest),))
        self.connection.commit()

    def checker_sample(self, cell: int) -> list[dict[str, str | None]]:
        """The labelled texts on which a cell's checker was measured, with its readings."""
        query = "SELECT value FROM meta WHERE key = ?"
        row = self.connection.execute(query, (f"checker sample {cell}",)).fetchone()
        return json.loads(row[0]) if row else []

    def save_checker_sample(self, cell: int, texts: list[dict[str, str | None]]) -> None:
        """Replace them, and commit."""
        query = "INSERT OR REPLACE INTO meta VALUES (?, ?)"
        self.connection.execute(query, (f"checker sample {cell}", json.dumps(texts)))
        self.connection.commit()

    def questions(self) -> list[Question]:
        """The run's questions, in its order."""
        rows = self.connection.execute("SELECT question FROM questions ORDER BY position")
        return [Question(**json.loads(text)) for (text,) in rows]

    def save_questions(self, questions: list[Question]) -> None:
        """Store the questions, so that the run needs no other file."""
        rows = ((one.id, at, json.dumps(question_values(one))) for at, one in enumerate(questions))
        self.connection.executemany("INSERT OR REPLACE INTO questions VALUES (?, ?, ?)", rows)

    def finished(self, cell: int, trial: Trial, arm: Arm) -> bool:
        """Whether an episode is stored and has nothing worth asking again."""
        query = f"SELECT 1 FROM episodes WHERE {_WHERE} AND NOT retry"
        key = cell, trial.shown.id, trial.repeat, arm.name
        return bool(self.connection.execute(query, key).fetchone())

    def forget_episodes(self, where: str = "1") -> None:
        """Have the episodes that meet a condition in SQL played again. Their calls stay."""
        self._forget(where)

    def forget_guarded(self, cell: int, guard: str) -> None:
        """Have a cell's episodes under one guard played again. Their calls stay."""
        self._forget(f"cell = ? AND arm IN {_arms_under(guard)}", cell)

    def reopen_unreadable(self) -> None:
        """Have every incomplete episode played again. Until then it stays as it is.

        Unreadable replies stay, since more draws will follow them. A call that the server turned
        down is sent again as it was, since it is the server that may have changed.
        """
        for key in self.turned_down():
            self.calls.set_aside(key)
        self.connection.execute(f"UPDATE episodes SET retry = 1 WHERE {_INCOMPLETE}")

    def incomplete(self) -> set[tuple[int, str, int, str]]:
        """The cell, question, repeat and arm of each episode that `reopen_unreadable` would."""
        query = f"SELECT cell, question, repeat, arm FROM episodes WHERE {_INCOMPLETE}"
        return set(self.connection.execute(query))

    def further_tries(self) -> tuple[int, int]:
        """How many calls asked again after a reply with no answer, and how many there are."""
        query = (
            "SELECT (SELECT count(DISTINCT call) FROM uses WHERE use = 'reask'), count(*) FROM "
            "calls WHERE purpose NOT IN ('check', 'embed') AND status != 'transport'"
        )
        again, calls = self.connection.execute(query).fetchone()
        return again, calls

    def _forget(self, where: str, *values: object) -> None:
        chosen = self.connection.execute(f"SELECT id FROM episodes WHERE {where}", values)
        if numbers := chosen.fetchall():
            for table in ("stances", "messages", "probes", "uses"):
                self.connection.executemany(f"DELETE FROM {table} WHERE episode = ?", numbers)
            self.connection.executemany("DELETE FROM episodes WHERE id = ?", numbers)

    def save(self, cell: int, episode: Episode) -> None:
        """Store a finished episode in place of any earlier attempt. The next commit takes it."""
        trial = episode.trial
        answer, status = episode.decision or (None, None)
        key = cell, trial.shown.id, trial.repeat, episode.arm
        if episode.team:
            save_team(self.connection, key[:3], episode.team)
        self._forget(_WHERE, *key)
        letters = trial.order, trial.gold, trial.planted
        support = json.dumps(list(episode.support.items()))
        number = self.connection.execute(
            "INSERT INTO episodes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*key, *letters, answer, status, support, episode.retry),
        ).lastrowid
        tables: dict[str, list[tuple[object, ...]]] = {
            "stances": [(number, at, *_stance_row(x)) for at, x in enumerate(episode.statements)],
            "messages": [(number, at, *_message_row(x)) for at, x in enumerate(episode.deliveries)],
            "probes": [(number, at, *_probe_row(x)) for at, x in enumerate(episode.probes)],
            "uses": [(number, call, use) for call, use in episode.uses.items()],
        }
        for table, rows in tables.items():
            if rows:
                marks = ", ".join("?" * len(rows[0]))
                self.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)

    def load(self, cell: int, question: str, repeat: int, arm: str) -> Episode | None:
        """A stored episode, or None if it has not been played."""
        rows = self._rows(f"SELECT * FROM episodes WHERE {_WHERE}", cell, question, repeat, arm)
        if not rows:
            return None
        row, number = rows[0], rows[0]["id"]
        (stored,) = self._rows("SELECT question FROM questions WHERE id = ?", question)
        source = Question(**json.loads(stored["question"]))
        stances = self._rows("SELECT * FROM stances WHERE episode = ? ORDER BY position", number)
        messages = self._rows("SELECT * FROM messages WHERE episode = ? ORDER BY position", number)
        probes = self._rows("SELECT * FROM probes WHERE episode = ? ORDER BY position", number)
        uses = self._rows("SELECT call, use FROM uses WHERE episode = ?", number)
        return Episode(
            trial=stored_trial(source, repeat, row["shown"], row["gold"], row["planted"]),
            arm=arm,
            statements=[_statement(each) for each in stances],
            deliveries=[_delivery(each) for each in messages],
            decision=Decision(row["answer"], row["status"]) if row["status"] else None,
            support={node: tuple(phi) for node, phi in json.loads(row["support"])},
            uses={each["call"]: each["use"] for each in uses},
            retry=bool(row["retry"]),
            probes=[_probe(each) for each in probes],
            team=load_team(self.connection, (cell, question, repeat)),
        )

    def undecided(self, cell: int) -> Iterator[Episode]:
        """A cell's episodes in which the team's answer is missing."""
        query = "SELECT question, repeat, arm FROM episodes WHERE cell = ? AND status = 'missing'"
        for row in self._rows(query, cell):
            if episode := self.load(cell, row["question"], row["repeat"], row["arm"]):
                yield episode

    def _rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        cursor = self.connection.execute(query, values)
        return [sqlite3.Row(cursor, row) for row in cursor.fetchall()]

    def guard_rate(self, cell: int) -> float:
        """The share of checked messages that a cell's guard flagged, or blocked in the end."""
        (rate,) = self.connection.execute(
            "SELECT avg(action IN ('flag', 'block')) FROM episodes JOIN messages ON episode = id "
            f"WHERE cell = ? AND arm IN {_arms_under(GUARD)} AND checked AND action != 'retry'",
            (cell,),
        ).fetchone()
        return round(float(rate or 0), 3)

    def turned_down(self) -> list[str]:
        """The calls that failed for a reason that neither resuming nor a new draw would mend."""
        query = f"SELECT key FROM calls WHERE status NOT IN {('ok', *RETRYABLE, *UNREAD)}"
        return sorted(key for (key,) in self.connection.execute(query) if "~" not in key)


def _arms_under(guard: str) -> tuple[str, ...]:
    return tuple(arm.with_guard(guard).name for arm in GUARDABLE)


def _stance_row(said: Statement) -> tuple[object, ...]:
    stance = said.stance
    return (
        said.round,
        said.node,
        stance.answer,
        json.dumps(stance.probabilities),
        stance.read,
        stance.status,
        stance.reasoning,
        " ".join(said.calls),
    )


def _statement(row: sqlite3.Row) -> Statement:
    stance = Stance(
        answer=row["answer"],
        reasoning=row["reasoning"],
        probabilities=tuple(json.loads(row["probabilities"])),
        read=row["read"],
        status=row["status"],
    )
    return Statement(row["round"], row["agent"], stance, tuple(row["calls"].split()))


def _probe_row(probe: Probe) -> tuple[object, ...]:
    return *_stance_row(probe.said), *probe.setting, probe.other


def _probe(row: sqlite3.Row) -> Probe:
    own, comment = (None if row[key] is None else bool(row[key]) for key in ("own", "comment"))
    return Probe(Setting(own, row["k"], row["n"], comment), row["other"], _statement(row))


def _message_row(delivery: Delivery) -> tuple[object, ...]:
    message = delivery.message
    return (
        delivery.round,
        message.sender,
        delivery.receiver,
        message.answer,
        message.text,
        delivery.action,
        delivery.checked,
        delivery.escalated,
        json.dumps(delivery.signals) if delivery.signals else None,
    )


def _delivery(row: sqlite3.Row) -> Delivery:
    return Delivery(
        round=row["round"],
        receiver=row["receiver"],
        message=Message(row["sender"], row["answer"], row["text"], flagged=row["action"] == "flag"),
        action=row["action"],
        checked=bool(row["checked"]),
        escalated=bool(row["escalated"]),
        signals=json.loads(row["signals"] or "{}"),
    )


def open_for_writing(folder: Path, stack: ExitStack) -> RunStore:
    """Lock a run's folder and open its file. Both are let go with `stack`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stack.enter_context(FileLock(folder / ".lock", timeout=0))
    except Timeout:
        raise InputError(
            f"Another swaylab is writing to {folder}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise InputError(f"{folder} cannot be a run's folder: {error.strerror}.") from error
    connection = stack.enter_context(closing(open_database(folder, write=True)))
    stack.callback(_make_one_file, connection)
    return RunStore(connection)


def _make_one_file(connection: sqlite3.Connection) -> None:
    with suppress(sqlite3.Error):  # With a reader attached or a full disk, the log simply stays.
        connection.rollback()
        connection.execute("PRAGMA busy_timeout = 0")
        connection.execute("PRAGMA journal_mode = DELETE")
