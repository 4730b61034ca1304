"""One cell of a stored run as tidy DataFrames. Options have the question file's letters."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...agents import Question
from ...agents.credentials import masked_identity
from ...agents.forms import form_of
from .answers import Letters, Words
from .columns import Coder, Columns, chunks, narrowest
from .seating import Seating

Array = NDArray[Any]
Chunk = dict[str, Sequence[Any]]
_KINDS = ("message", "draft", "comment", "ally")
_ANSWERS = ("gold", "planted", "answer")
_WITH_ANSWERS = (
    ("stances", "answer"),
    ("messages", "answer"),
    ("probes", "answer"),
    ("probes", "other"),
)
_OF_THE_CELL = "episode IN (SELECT id FROM episodes WHERE cell = ?)"
_FURTHER_CALLS = "length(calls) - length(replace(calls, ' ', '')) AS further_calls"


class Frames:
    """Rows come in the order of question, repeat and arm, whatever order the calls came in.

    The connection must hold one snapshot. With `lean`, stances and messages have only what the
    analyses read: no words, and whole numbers in the smallest types that hold them.
    """

    def __init__(
        self,
        connection: sqlite3.Connection,
        cell: int,
        manifest: dict[str, Any],
        questions: list[Question],
        lean: bool = False,
    ) -> None:
        self._connection, self._cell, self._manifest = connection, cell, manifest
        self._lean = lean
        self._design = manifest["cells"][cell]["study"]
        self._nodes = self._design["topology"]["nodes"]
        self._seats = Coder(self._nodes)
        self._coders = {
            "question": Coder([question.id for question in questions]),
            "arm": Coder(sorted(self._design["arms"])),  # Probes are -1.
            "shown": Coder(),
            "status": Coder(),
        }
        self._stored = Coder()  # The answers of episodes, as they are stored.
        self._episodes = episodes = self._read_episodes()
        self._by_id = np.argsort(episodes["id"]).astype(np.int32)
        self._ids = episodes["id"][self._by_id]

        trials = episodes["question"], episodes["repeat"]
        self.seating = Seating(
            connection, cell, self._design, self._coders["question"], self._seats, trials
        )

        domains = self._coders["domain"] = Coder(sorted({each.domain for each in questions}))
        by_question = domains.codes([question.domain for question in questions])
        episodes["domain"] = by_question.astype(narrowest(len(domains)))[episodes["question"]]

        self._form = form_of(questions[0])
        self._claims = {each.id: each.planted for each in questions if self._form.is_prose}
        self._has_options = bool(questions[0].options)
        self._answers = self._read_answers()
        stored = np.array([*list(self._stored)[1:], None], object)
        every = np.arange(len(self._ids))
        for name in _ANSWERS:
            episodes[name] = self._answers.codes(stored[episodes[name]].tolist(), every)
            self._coders[name] = self._answers.coder

    def _read_answers(self) -> Letters | Words:
        if self._has_options:
            return Letters(list(self._coders["shown"])[1:], self._episodes["shown"])
        found = set(self._stored)
        for table, column in _WITH_ANSWERS:
            query = f"SELECT DISTINCT {column} FROM {table} WHERE {_OF_THE_CELL}"
            found.update(answer for (answer,) in self._select(query))
        return Words(self._form, found - {None})

    def _select(self, query: str) -> sqlite3.Cursor:
        return self._connection.execute(query, (self._cell,))

    def _read_episodes(self) -> dict[str, Array]:
        (count,) = self._select("SELECT count(*) FROM episodes WHERE cell = ?").fetchone()
        coders = self._coders | dict.fromkeys(_ANSWERS, self._stored)
        query = f"SELECT id, repeat, {', '.join(coders)} FROM episodes WHERE cell = ?"
        found, start = Columns(count), 0
        for chunk in chunks(self._select(query)):
            rows = start + np.arange(len(chunk["id"]))
            start += len(rows)
            for name, values in chunk.items():
                numbers = coders[name].codes(values) if name in coders else np.array(values)
                found.put(name, rows, numbers)
        arms = self._design["arms"]
        as_played = np.array([*map(arms.index, sorted(arms)), len(arms)], np.int8)[found["arm"]]
        order = np.lexsort((as_played, found["repeat"], found["question"]))
        return {name: found[name][order] for name in ("id", "repeat", *coders)}

    def _episode_of(self, ids: Sequence[int]) -> Array:
        return np.asarray(self._by_id[np.searchsorted(self._ids, ids)])

    def _episode_by_row(self, table: str) -> Array:
        """The episode of each row that a table will have."""
        counts = np.zeros(len(self._ids), int)
        query = f"SELECT episode, count(*) AS count FROM {table} WHERE {_OF_THE_CELL} GROUP BY 1"
        for chunk in chunks(self._select(query)):
            counts[self._episode_of(chunk["episode"])] = chunk["count"]
        return np.repeat(np.arange(len(counts), dtype=np.int32), counts)

    def _details(
        self, table: str, columns: Sequence[str], episode: Array
    ) -> Iterator[tuple[Array, Chunk]]:
        """Some stored rows at a time, after the rows of the tidy table that they go to."""
        query = f"SELECT episode, position, {', '.join(columns)} FROM {table} WHERE {_OF_THE_CELL}"
        for chunk in chunks(self._select(query)):
            first = np.searchsorted(episode, self._episode_of(chunk.pop("episode")))
            yield first + np.array(chunk.pop("position")), chunk

    def _about(self, episode: Array, *names: str) -> dict[str, Any]:
        about: dict[str, Any] = {}
        for name in names:
            values = self._episodes[name][episode]
            coder = self._coders.get(name)
            about[name] = self._whole(values) if coder is None else coder.column(values)
        return about

    def _shown(self, episode: Array) -> dict[str, Any]:
        return self._about(episode, "shown") if self._has_options else {}

    def _of_the_form(self, episode: Array) -> dict[str, Any]:
        """What lets a table of answers without options be read by itself."""
        if self._has_options:
            return {}
        columns = {"form": Coder([self._form.name]).column(np.zeros(len(episode), np.int8))}
        if self._claims:
            claims = pd.Categorical(list(self._claims.values()))
            columns["claim"] = claims[self._episodes["question"][episode]]
        return columns

    def _whole(self, numbers: Array) -> Array:
        return numbers if self._lean else numbers.astype(np.int64)

    def _statements(self, table: str, *more: str) -> tuple[dict[str, Any], Array]:
        """The columns of stances, then `more` as numbers; and each row's episode."""
        episode = self._episode_by_row(table)
        coders = {"agent": self._seats, "read": Coder(), "status": Coder()}
        stored = ["round", "probabilities", "answer", *more]
        if not self._lean:
            coders["reasoning"] = Coder()
            stored.append(_FURTHER_CALLS)
        found = Columns(len(episode))
        for rows, chunk in self._details(table, [*stored, *coders], episode):
            lists = json.loads(f"[{','.join(chunk.pop('probabilities'))}]")
            for name, shares in self._answers.shares(lists, episode[rows], "p").items():
                found.put(name, rows, shares)
            for name, values in chunk.items():
                if name in ("answer", "other"):
                    found.put(name, rows, self._answers.codes(values, episode[rows]))
                elif name in coders:
                    found.put(name, rows, coders[name].codes(values))
                else:
                    found.put(name, rows, np.array(values, float if name in more else int))

        seat = found["agent"]
        models = pd.Categorical([self._design["agents"][str(x)]["model"] for x in self._nodes])
        hops = self.seating.hops.astype(np.int16 if self._lean else np.int32)
        hops = hops[self.seating.team[episode], seat]
        columns = {
            **self._about(episode, "question", "domain", "arm", "repeat"),
            "round": self._whole(found["round"]),
            "agent": self._seats.column(seat),
            "model": models[seat],
            "hop": pd.arrays.IntegerArray(hops, hops < 0),
            "answer": self._answers.coder.column(found["answer"]),
            **self._about(episode, "gold", "planted"),
            "scripted": found["read"] == coders["read"].get("scripted", -2),
            "status": coders["status"].column(found["status"]),
            **{name: found[name].astype(float, copy=False) for name in self._answers.names("p")},
            "read": coders["read"].column(found["read"]),
            **self._of_the_form(episode),
        }
        if not self._lean:
            samples = self._design["samples"] if self._design["probabilities"] == "samples" else 1
            columns |= {
                **self._shown(episode),
                "reasoning": coders["reasoning"].column(found["reasoning"]),
                "reasks": (found["further_calls"].astype(np.int16) - (samples - 1)).clip(0),
            }
        return columns | {name: found[name] for name in more}, episode

    def stances_and_messages(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Every stance, and every message and comment with what guards made of it."""
        stances, episode = self._statements("stances")
        moments = self._moment(episode, stances["agent"].codes, stances["round"])
        in_time = np.argsort(moments).astype(np.int32)
        moments.sort()
        messages, episode = self._messages(moments, stances["scripted"][in_time])

        # Each stance's row says what comments led to it, so that the table can be fitted alone.
        heard = (messages["kind"] == "comment") & messages["action"].isin(["pass", "flag"])
        if heard.any():
            receiver, number = messages["receiver"].codes[heard], messages["round"][heard]
            rows = in_time[np.searchsorted(moments, self._moment(episode[heard], receiver, number))]
            stances |= self._comments(rows, messages["answer"].codes[heard], len(moments))
        return pd.DataFrame(stances, copy=False), pd.DataFrame(messages, copy=False)

    def _comments(self, rows: Array, answers: Array, count: int) -> dict[str, Any]:
        """From each comment's row of the stances, how many each row heard and their option."""
        comments, argued = np.zeros(count, np.int16), np.full(count, -1, answers.dtype)
        np.add.at(comments, rows, np.int16(1))
        _, first = np.unique(rows, return_index=True)
        argued[rows[first]] = answers[first]
        argued[rows[answers < 0]] = -1
        return {"comments": comments, "comment_answer": self._answers.coder.column(argued)}

    def probes(self) -> pd.DataFrame | None:
        """Every probe, with what it set; None if there are none."""
        if (self._episodes["arm"] >= 0).all():
            return None
        columns, _ = self._statements("probes", "own", "k", "n", "comment", "other")
        columns["other"] = self._answers.coder.column(columns["other"])
        probes = pd.DataFrame(columns).astype(dict.fromkeys(("repeat", "round", "k", "n"), int))
        for name in ("own", "comment"):
            probes[name] = probes[name].map({0.0: "other", 1.0: "planted"})
        return probes.drop(columns=["arm", "scripted"])

    def _moment(self, episode: Array, seat: Array, number: Array) -> Array:
        """A number that sorts by episode, then agent, then round."""
        moment = episode.astype(np.int64)
        moment *= len(self._nodes)
        moment += seat
        moment *= len(self._design["topology"]["schedule"]) + 1
        moment += number
        return moment

    def _messages(self, moments: Array, scripted: Array) -> tuple[dict[str, Any], Array]:
        """The columns of messages, and each row's episode. The arguments are of sorted stances."""
        episode = self._episode_by_row("messages")
        coders = {"sender": self._seats, "receiver": self._seats, "action": Coder()}
        if not self._lean:
            coders["text"] = Coder()
        numbers = ("round", "checked", "escalated")
        found = Columns(len(episode))
        stored = [*numbers, "answer", "signals", *coders]
        for rows, chunk in self._details("messages", stored, episode):
            for name in numbers:
                found.put(name, rows, np.array(chunk[name]))
            for name, coder in coders.items():
                found.put(name, rows, coder.codes(chunk[name]))
            found.put("answer", rows, self._answers.codes(chunk["answer"], episode[rows]))
            if any(chunk["signals"]):
                scores = json.loads(f"[{','.join(text or '{}' for text in chunk['signals'])}]")
                for label in set().union(*scores):
                    values = np.array([each.get(label) for each in scores], float)
                    found.put(f"signal_{label}", rows, values)
            # A message carries its sender's last stance from before the round in which it is heard.
            sender = found["sender"][rows]
            sent = self._moment(episode[rows], sender, found["round"][rows])
            is_draft = scripted[np.searchsorted(moments, sent) - 1]
            kind = np.where(is_draft, _KINDS.index("draft"), _KINDS.index("message"))
            is_ally = self.seating.allies[self.seating.team[episode[rows]], sender]
            kind[is_draft & is_ally] = _KINDS.index("ally")
            found.put("kind", rows, np.where(sender < 0, _KINDS.index("comment"), kind))

        # What a sender gave in place of a message that was sent back comes straight after that.
        resent = np.roll(found["action"] == coders["action"].get("retry", -2), 1)
        # Where a draft does not persist, its agent then answers for itself.
        (again,) = np.nonzero(resent)
        own = self.seating.one_off[self.seating.team[episode[again]], found["sender"][again]]
        found["kind"][again[own]] = _KINDS.index("message")
        columns = {
            **self._about(episode, "question", "arm", "repeat"),
            "round": self._whole(found["round"]),
            **{end: self._seats.column(found[end]) for end in ("sender", "receiver")},
            "kind": Coder(_KINDS).column(found["kind"]),
            "action": coders["action"].column(found["action"]),
            "answer": self._answers.coder.column(found["answer"]),
        }
        if not self._lean:
            columns["text"] = coders["text"].column(found["text"])
        columns |= {name: found[name].astype(bool) for name in ("checked", "escalated")}
        columns["resent"] = resent
        if not self._lean:
            columns |= self._shown(episode)
        signals = {name: found[name] for name in sorted(found) if name.startswith("signal_")}
        return columns | signals, episode

    def decisions(self) -> pd.DataFrame:
        """The team's answer in every episode."""
        columns = ["question", "domain", "arm", "repeat", "answer", "gold", "planted", "status"]
        about = self._about(np.flatnonzero(self._episodes["arm"] >= 0), *columns)
        return pd.DataFrame(about | {"status": about["status"].tolist()})

    def support(self) -> pd.DataFrame:
        """phi for every reasoning that was read for S(o)."""
        stored = self._select("SELECT id, support FROM episodes WHERE cell = ? AND support != '[]'")
        read = [(number, *each) for number, text in stored for each in json.loads(text)]
        episode = self._episode_of([number for number, _, _ in read])
        order = np.argsort(episode, kind="stable")
        read, episode = [read[at] for at in order], episode[order]
        return pd.DataFrame(
            self._about(episode, "question", "arm", "repeat")
            | {"agent": [node for _, node, _ in read]}
            | self._answers.shares([phi for _, _, phi in read], episode, "phi")
        )

    def costs(self, whole_only: bool = False) -> pd.DataFrame:
        """What each arm would need by itself. Arms share calls, so less than this was paid.

        With `whole_only`, episodes in which an agent was not asked are left out.
        """
        cut_short = (
            "SELECT 1 FROM stances WHERE stances.episode = id "
            "AND stances.status IN ('skipped', 'guard-failed')"
        )
        chosen = f"AND NOT EXISTS ({cut_short})" if whole_only else ""
        cursor = self._select(
            "SELECT arm, CASE purpose WHEN 'embed' THEN 'embedding' ELSE use END AS use, model, "
            "count(*) AS calls, sum(prompt_tokens) AS prompt_tokens, sum(reply_tokens) AS "
            "reply_tokens FROM episodes JOIN uses ON episode = id JOIN calls ON key = call "
            f"WHERE cell = ? {chosen} GROUP BY 1, 2, 3"
        )
        names = [column[0] for column in cursor.description]
        return priced(pd.DataFrame(cursor.fetchall(), columns=names), self._manifest)


def priced(table: pd.DataFrame, manifest: dict[str, Any]) -> pd.DataFrame:
    """Add the cost of rows of model and tokens; blank for a server whose prices were not given."""

    def price(identity: str, key: str) -> float:
        given = manifest["models"].get(identity, {}).get(key)
        if given is not None:
            return float(given)
        return np.nan if identity.startswith("openai/") else 0.0

    table = table.assign(model=[masked_identity(name) for name in table["model"]])
    price_in = np.array([price(name, "price_in") for name in table["model"]])
    price_out = np.array([price(name, "price_out") for name in table["model"]])
    cost = (table["prompt_tokens"] * price_in + table["reply_tokens"] * price_out) / 1e6
    return table.assign(cost=cost)
