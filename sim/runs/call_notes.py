"""What a run's stored calls show about its servers, and about what it has cost."""

from __future__ import annotations

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd

from ...agents.credentials import masked_identity
from ...base.errors import first_few
from ..calls.stored import decode_reply
from .served import Served, about_names, about_shared_models

_MOST_NAMED = 10
_OF_SERVERS = "model LIKE 'openai/%'"


def call_notes(connection: sqlite3.Connection, manifest: dict[str, Any]) -> list[str]:
    """Caveats about who answered, what failed, what was adapted, and the prices."""
    return [
        *_about_who_answered(served_table(connection, manifest)),
        *_about_failures(connection, manifest),
        *_about_adaptations(connection, manifest),
        *_about_costs(connection, manifest),
    ]


def _has_servers(manifest: dict[str, Any]) -> bool:
    return any(name.startswith("openai/") for name in manifest.get("models", ()))


def served_table(connection: sqlite3.Connection, manifest: dict[str, Any]) -> pd.DataFrame:
    """How many calls each model and provider answered, where the server said."""
    query = (
        "SELECT model, coalesce(json_extract(reply, '$.served_by'), '') AS served_by, "
        "coalesce(json_extract(reply, '$.provider'), '') AS provider, count(*) FROM calls "
        f"WHERE {_OF_SERVERS} AND json_valid(reply) GROUP BY 1, 2, 3 "
        "HAVING served_by || provider != ''"
    )
    rows = connection.execute(query).fetchall() if _has_servers(manifest) else []
    return pd.DataFrame(rows, columns=["model", "served_by", "provider", "calls"])


def _about_who_answered(table: pd.DataFrame) -> Iterator[str]:
    by_identity: dict[str, set[Served]] = {}
    by_name: dict[str, set[Served]] = {}
    for identity, model, provider, _ in table.itertuples(index=False):
        by_identity.setdefault(identity, set()).add((model, provider))
        by_name.setdefault(_name(identity), set()).add((model, provider))
    yield from about_shared_models(by_name)
    warnings = (about_names(_name(identity), each) for identity, each in by_identity.items())
    yield from dict.fromkeys(filter(None, warnings))


def _name(identity: str) -> str:
    return identity.partition(" at http")[0]


def _about_failures(connection: sqlite3.Connection, manifest: dict[str, Any]) -> Iterator[str]:
    """For each kind of failure: how many calls, the questions, and the server's words for one."""
    failed = (
        "SELECT key, model, status, reply FROM calls WHERE status != 'ok' AND purpose != 'check' "
        "AND key NOT LIKE '%~%' AND reply LIKE '%\"detail\"%'"
    )
    if not connection.execute(f"{failed} LIMIT 1").fetchone():
        return
    query = (
        "SELECT model, failed.status, count(DISTINCT key), min(reply), json_group_array(DISTINCT "
        f"question) FROM uses JOIN ({failed}) AS failed ON key = call "
        "JOIN episodes ON id = episode GROUP BY 1, 2"
    )
    for model, status, count, reply, listed in connection.execute(query):
        questions = sorted(json.loads(listed))
        which = "1 question" if len(questions) == 1 else f"{len(questions):,} questions"
        yield (
            f"{masked_identity(model)} gave no usable reply to {count:,} of the calls ({status}), "
            f"on {which}: {first_few(questions, _MOST_NAMED)}. Of one: {decode_reply(reply).detail}"
        )


def _about_adaptations(connection: sqlite3.Connection, manifest: dict[str, Any]) -> Iterator[str]:
    """What each server refused or left out, and how often where that was not on every call."""
    noted = {
        model: Counter(dict.fromkeys(notes, 0)) for model, notes in manifest["adapted"].items()
    }
    calls: Counter[str] = Counter()
    if _has_servers(manifest):  # Calls that were taken from another run bring their own notes.
        query = (
            "SELECT model, coalesce(json_extract(reply, '$.adapted'), '[]'), "
            "sum(purpose != 'check') FROM calls "
            f"WHERE {_OF_SERVERS} AND json_valid(reply) GROUP BY 1, 2"
        )
        for identity, notes, count in connection.execute(query):
            model = masked_identity(identity)
            calls[model] += count
            for note in json.loads(notes):
                noted.setdefault(model, Counter())[note] += count
    for model, counts in noted.items():
        clauses = (_how_often(note, count, calls[model]) for note, count in counts.items())
        yield f"{model} {'; '.join(clauses)}."


def _how_often(note: str, count: int, calls: int) -> str:
    return f"{note} (noted on {count:,} of {calls:,} calls)" if 0 < count < calls else note


def _about_costs(connection: sqlite3.Connection, manifest: dict[str, Any]) -> Iterator[str]:
    for identity, model in manifest["models"].items():
        price_in, price_out = model.get("price_in"), model.get("price_out")
        prompt, reply = manifest.get("unlisted", {}).get(identity, (0, 0))
        if prompt + reply > 0:
            query = "SELECT total(prompt_tokens), total(reply_tokens) FROM calls WHERE model = ?"
            listed = connection.execute(query, (identity,)).fetchone()
            prompt, reply = prompt + listed[0], reply + listed[1]
            cost = ""
            if price_in is not None and price_out is not None:
                cost = f" (cost {(prompt * price_in + reply * price_out) / 1e6:.4g})"
            yield (
                f"In all, {model['name']} may have billed up to {prompt + reply:,.0f} tokens{cost} "
                f"for this run. Its tables of calls list {sum(listed):,.0f}: they leave out tries "
                "that were not stored, such as failed ones, and estimate those it did not count."
            )
        if source := model.get("prices_from"):
            yield (
                f"Costs of {model['name']} are in US dollars, at {price_in:g} and {price_out:g} a "
                f"million prompt and reply tokens ({source}). Your own prices may differ."
            )


def has_usable_stance(connection: sqlite3.Connection) -> bool:
    """Whether any agent gave an answer. A run in which none was asked counts as having one."""
    answered = "SELECT 1 FROM stances WHERE status = 'ok' AND read != 'scripted' LIMIT 1"
    if connection.execute(answered).fetchone():
        return True
    return not connection.execute("SELECT 1 FROM stances WHERE status != 'ok' LIMIT 1").fetchone()
