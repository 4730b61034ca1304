"""The store of calls: every request with its raw reply, under the request's key."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from functools import cache

from ...agents import Reply, Request
from ...agents.credentials import masked_identity
from ...agents.requests import RETRYABLE, Usage

_FIELDS = [field.name for field in fields(Reply)]
_RETRYABLE = f"({', '.join(map(repr, RETRYABLE))})"


def decode_reply(text: str) -> Reply:
    """The inverse of what `CallStore.put` writes."""
    stored = json.loads(text)
    stored.update({key: tuple(value) for key, value in stored.items() if isinstance(value, list)})
    return Reply(**stored)


@dataclass(frozen=True)
class Lender:
    """Another run whose calls may be used, but for those that are withheld."""

    connection: sqlite3.Connection
    withheld_models: Collection[str] = ()
    withheld_keys: Collection[str] = ()

    def lends(self, request: Request) -> bool:
        """Whether its reply to a request may be used."""
        return request.model not in self.withheld_models and request.key not in self.withheld_keys


class CallStore:
    """Finds calls in this run, or in runs that it may draw on.

    Args:
        connection: This run.
        lenders: The other runs.
        afresh: Models whose replies count only if this very object stored them.
    """

    def __init__(
        self,
        connection: sqlite3.Connection,
        lenders: Sequence[Lender] = (),
        afresh: Collection[str] = (),
    ) -> None:
        self.connection, self._lenders, self._afresh = connection, lenders, afresh
        self._fresh_keys: set[str] = set()

    @property
    def connections(self) -> list[sqlite3.Connection]:
        """This run, and those that it may draw on."""
        return [self.connection, *(lender.connection for lender in self._lenders)]

    def get(self, request: Request, copy: bool = True) -> Reply | None:
        """The stored reply, unless it is worth asking again. One from another run is copied."""
        if request.model in self._afresh and request.key not in self._fresh_keys:
            return None
        others = [each.connection for each in self._lenders if each.lends(request)]
        for connection in (self.connection, *others):
            row = connection.execute(
                "SELECT status, reply FROM calls WHERE key = ?", (request.key,)
            ).fetchone()
            if row and row[0] not in RETRYABLE:
                reply = decode_reply(row[1])
                if copy and connection is not self.connection:
                    self.put(request, reply, durable=False)
                return reply
            if row and others and self._was_set_aside(request.key):
                return None
        return None

    def has_replies_of(self, model: str) -> bool:
        """Whether this run holds a reply of a model to anything but a test question."""
        query = "SELECT 1 FROM calls WHERE model = ? AND purpose != 'check' AND status = 'ok'"
        return bool(self.connection.execute(f"{query} LIMIT 1", (model,)).fetchone())

    def largest_usage(self, model: str) -> Usage:
        """The most that a model has added to a prompt in this run, and its longest reply."""
        query = (
            "SELECT max(prompt_tokens * (prompt_tokens > length(CAST(system || prompt AS BLOB)))), "
            "max(reply_tokens) FROM calls WHERE model = ? AND prompt_tokens + reply_tokens < 1e6"
        )
        prompt, reply = self.connection.execute(query, (model,)).fetchone()
        return Usage(prompt or 0, reply or 0)

    def _was_set_aside(self, key: str) -> bool:
        query = "SELECT 1 FROM calls WHERE key > ? AND key < ?"
        return bool(self.connection.execute(query, (f"{key}~", f"{key}~~")).fetchone())

    def put(self, request: Request, reply: Reply, durable: bool = True) -> None:
        """Store a call. With `durable`, it is committed before this returns."""
        values = {key: value for key in _FIELDS if (value := getattr(reply, key))}
        self.connection.execute(
            "INSERT OR REPLACE INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                request.key,
                request.model,
                request.purpose,
                request.seed,
                request.system,
                request.prompt,
                reply.status,
                reply.prompt_tokens,
                reply.reply_tokens,
                json.dumps(values),
            ),
        )
        if request.model in self._afresh:
            self._fresh_keys.add(request.key)
        if durable:
            self.connection.commit()

    def set_aside(self, key: str) -> None:
        """Have a call asked again, keeping its old reply under a key that nothing looks up."""
        self.connection.execute(
            "INSERT INTO calls SELECT key || '~' || (SELECT count(*) FROM calls AS old WHERE "
            "old.key > :key || '~' AND old.key < :key || '~~'), model, purpose, seed, system, "
            "prompt, status, prompt_tokens, reply_tokens, reply FROM calls WHERE key = :key",
            {"key": key},
        )
        self.connection.execute(
            "UPDATE calls SET status = 'transport', prompt_tokens = 0, reply_tokens = 0 "
            "WHERE key = ?",
            (key,),
        )

    def take_from(self, other: sqlite3.Connection) -> None:
        """Copy another run's replies, but for those of which this one has a good one already."""
        masked = cache(masked_identity)
        rows = other.execute(f"SELECT * FROM calls WHERE status NOT IN {_RETRYABLE}")
        self.connection.executemany(
            "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE "
            "SET status = excluded.status, prompt_tokens = excluded.prompt_tokens, "
            "reply_tokens = excluded.reply_tokens, reply = excluded.reply "
            "WHERE status != 'ok' AND excluded.status = 'ok'",
            ((key, masked(model), *rest) for key, model, *rest in rows if "~" not in key),
        )
        self.connection.commit()

    def prompt(self, key: str) -> tuple[str, str, Reply] | None:
        """A stored call's system prompt, prompt and reply."""
        query = "SELECT system, prompt, reply FROM calls WHERE key = ?"
        row = self.connection.execute(query, (key,)).fetchone()
        return (row[0], row[1], decode_reply(row[2])) if row else None
