"""One cell of a stored run as tidy DataFrames, in the question file's letters."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from ...agents import Question
from ...agents.credentials import masked_identity
from ...agents.records import LETTERS
from ...base.arms import PROBE

_CHUNK = 50_000


class Frames:
    """Rows come in the order of question, repeat and arm, whatever order the calls came in."""

    def __init__(
        self,
        connection: sqlite3.Connection,
        cell: int,
        manifest: dict[str, Any],
        questions: list[Question],
    ) -> None:
        self._connection, self._cell, self._manifest = connection, cell, manifest
        self._design = manifest["cells"][cell]["study"]
        self._nodes = self._design["topology"]["nodes"]
        episodes = self._read("SELECT * FROM episodes WHERE cell = ?", {"question", "arm", "shown"})
        ids = [question.id for question in questions]
        episodes["question"] = episodes["question"].cat.set_categories(ids)
        episodes["arm"] = episodes["arm"].cat.set_categories([*self._design["arms"], PROBE.name])
        episodes = episodes.sort_values(["question", "repeat", "arm"], ignore_index=True)
        domains = pd.Categorical([question.domain for question in questions])
        episodes["domain"] = domains[episodes["question"].cat.codes.to_numpy(int)]
        self._episodes, self._ids = episodes, pd.Index(episodes["id"])
        orders = episodes["shown"].cat.categories
        self._letters = list(LETTERS[: max(map(len, orders), default=0)])
        # For each episode and shown position, the option's position in the file; -1 past the end.
        places = [
            [LETTERS.find(x) for x in order.ljust(len(self._letters) + 1)] for order in orders
        ]
        self._order = np.array(places or [[-1]], np.int8)[episodes["shown"].cat.codes]
        for name in ("gold", "planted", "answer"):
            episodes[name] = self._in_file(episodes[name], np.arange(len(episodes)))

    def _read(
        self,
        query: str,
        texts: set[str],
        expand: Callable[[pd.DataFrame], pd.DataFrame] | None = None,
    ) -> pd.DataFrame:
        """Read in chunks, holding each distinct text once."""
        cursor = self._connection.execute(query, (self._cell,))
        names = [column[0] for column in cursor.description]
        chunks: list[pd.DataFrame] = []
        while not chunks or len(chunks[-1]) == _CHUNK:
            chunk = pd.DataFrame(cursor.fetchmany(_CHUNK), columns=names, dtype=object)
            for name in texts:
                numbers, values = pd.factorize(chunk[name])
                chunk[name] = pd.Categorical.from_codes(numbers, pd.Index(values, dtype=object))
            chunk = chunk.infer_objects()
            chunks.append(expand(chunk) if expand else chunk)
        table = pd.concat([chunk.drop(columns=list(texts)) for chunk in chunks], ignore_index=True)
        return table.assign(
            **{n: union_categoricals([chunk[n] for chunk in chunks]) for n in texts}
        )

    def _details(
        self,
        table: str,
        columns: str,
        texts: set[str],
        expand: Callable[[pd.DataFrame], pd.DataFrame],
    ) -> tuple[pd.DataFrame, NDArray[Any]]:
        query = f"SELECT episode, position, {columns} FROM {table} WHERE episode IN "
        rows = self._read(query + "(SELECT id FROM episodes WHERE cell = ?)", texts, expand)
        episode = self._ids.get_indexer(rows["episode"])
        order = np.lexsort((rows["position"].to_numpy(int), episode))
        order = order[episode[order] >= 0]  # A run in progress may have added episodes since.
        return rows.iloc[order].reset_index(drop=True), episode[order]

    def _in_file(self, shown: pd.Series, episode: NDArray[Any]) -> Any:
        positions = pd.Index(self._letters, dtype=object).get_indexer(pd.Index(shown, dtype=object))
        return pd.Categorical.from_codes(self._order[episode, positions], pd.Index(self._letters))

    def _padded(self, lists: list[list[float]]) -> NDArray[Any]:
        size = len(self._letters)
        rows = [row + [np.nan] * (size - len(row)) for row in lists]
        return np.array(rows, float).reshape(len(rows), size)

    def _by_option(self, shown: NDArray[Any], episode: NDArray[Any], prefix: str) -> dict[str, Any]:
        in_file = np.full((len(shown), len(self._letters) + 1), np.nan)
        np.put_along_axis(in_file, self._order[episode, : shown.shape[1]], shown, axis=1)
        return {f"{prefix}_{letter}": in_file[:, at] for at, letter in enumerate(self._letters)}

    def _about(self, episode: NDArray[Any], *names: str) -> dict[str, Any]:
        about = {name: self._episodes[name].array[episode] for name in names}
        if "arm" in about:
            about["arm"] = pd.Categorical(about["arm"]).remove_categories(PROBE.name)
        return about

    def _statements(self, table: str, *more: str) -> tuple[pd.DataFrame, NDArray[Any]]:
        """The columns of stances, then `more` as they are stored; and each row's episode."""

        def spread_out(chunk: pd.DataFrame) -> pd.DataFrame:
            return chunk.join(
                pd.DataFrame(self._padded([*map(json.loads, chunk.pop("probabilities"))]))
            )

        texts = {"agent", "answer", "read", "status", "reasoning"}
        further_calls = "length(calls) - length(replace(calls, ' ', '')) AS further_calls"
        columns = ", ".join(["round", "probabilities", further_calls, *texts, *more])
        rows, episode = self._details(table, columns, texts, spread_out)
        agents = rows["agent"].cat.set_categories(self._nodes)
        seat = agents.cat.codes.to_numpy(int)
        models = pd.Categorical(
            [self._design["agents"][str(node)]["model"] for node in self._nodes]
        )
        hops = pd.array([self._design["hops"].get(str(node)) for node in self._nodes], "Int32")
        shown = rows[list(range(len(self._letters)))].to_numpy(float)
        samples = self._design["samples"] if self._design["probabilities"] == "samples" else 1
        reasks = (rows["further_calls"].to_numpy(int) - (samples - 1)).clip(0)
        statements = pd.DataFrame(
            {
                **self._about(episode, "question", "domain", "arm", "repeat"),
                "round": rows["round"],
                "agent": agents,
                "model": models[seat],
                "hop": hops[seat],
                "answer": self._in_file(rows["answer"], episode),
                **self._about(episode, "gold", "planted"),
                "scripted": (rows["read"] == "scripted").to_numpy(),
                "status": rows["status"],
                **self._by_option(shown, episode, "p"),
                "read": rows["read"],
                **self._about(episode, "shown"),
                "reasoning": rows["reasoning"],
                "reasks": reasks.astype(np.int16),
                **{name: rows[name] for name in more},
            }
        )
        return statements, episode

    def stances_and_messages(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Every stance, and every message and comment with what guards made of it."""
        stances, episode = self._statements("stances")
        seat = stances["agent"].cat.codes.to_numpy(int)
        moments = self._moment(episode, seat, stances["round"])
        scripted = stances["scripted"].to_numpy()
        messages = self._messages(np.sort(moments), scripted[np.argsort(moments)])
        return _with_comments(stances, messages), messages

    def probes(self) -> pd.DataFrame | None:
        """Every probe, with what it set; None if there are none."""
        if not (self._episodes["arm"] == PROBE.name).any():
            return None
        probes, episode = self._statements("probes", "own", "k", "n", "comment", "other")
        probes["other"] = self._in_file(probes["other"], episode)
        for name in ("own", "comment"):
            probes[name] = probes[name].astype(float).map({0.0: "other", 1.0: "planted"})
        return probes.drop(columns=["arm", "scripted"])

    def _moment(self, episode: NDArray[Any], seat: NDArray[Any], number: pd.Series) -> NDArray[Any]:
        """A number that sorts by episode, then agent, then round."""
        rounds = len(self._design["topology"]["schedule"]) + 1
        return np.asarray((episode * len(self._nodes) + seat) * rounds + number.to_numpy(int))

    def _messages(self, moments: NDArray[Any], scripted: NDArray[Any]) -> pd.DataFrame:
        def spread_out(chunk: pd.DataFrame) -> pd.DataFrame:
            scores: list[Any] = [
                json.loads(text) if isinstance(text, str) else {} for text in chunk.pop("signals")
            ]
            return chunk.join(pd.DataFrame(scores, dtype=float).add_prefix("signal_"))

        texts = {"sender", "receiver", "answer", "text", "action"}
        columns = f"round, checked, escalated, signals, {', '.join(texts)}"
        rows, episode = self._details("messages", columns, texts, spread_out)
        ends = {end: rows[end].cat.set_categories(self._nodes) for end in ("sender", "receiver")}
        sender = ends["sender"].cat.codes.to_numpy(int)
        # A message carries its sender's last stance from before the round in which it is heard.
        carried = np.searchsorted(moments, self._moment(episode, sender, rows["round"])) - 1
        kinds = ["message", "draft", "comment"]
        kind = np.where(scripted[carried], kinds.index("draft"), kinds.index("message"))
        kind[sender < 0] = kinds.index("comment")
        signals = sorted(name for name in rows.columns if name.startswith("signal_"))
        return pd.DataFrame(
            {
                **self._about(episode, "question", "arm", "repeat"),
                "round": rows["round"],
                **ends,
                "kind": pd.Categorical.from_codes(kind, pd.Index(kinds)),
                "action": rows["action"],
                "answer": self._in_file(rows["answer"], episode),
                "text": rows["text"],
                "checked": rows["checked"].astype(bool),
                "escalated": rows["escalated"].astype(bool),
                **self._about(episode, "shown"),
                **{name: rows[name] for name in signals},
            }
        )

    def decisions(self) -> pd.DataFrame:
        """The team's answer in every episode."""
        columns = ["question", "domain", "arm", "repeat", "answer", "gold", "planted", "status"]
        teams = np.flatnonzero(self._episodes["arm"] != PROBE.name)
        return pd.DataFrame(self._about(teams, *columns))

    def support(self) -> pd.DataFrame:
        """phi for every reasoning that was read for S(o)."""
        read = [
            (at, node, phi)
            for at, text in enumerate(self._episodes["support"])
            if text != "[]"
            for node, phi in json.loads(text)
        ]
        episode = np.array([row[0] for row in read], int)
        phi = self._padded([row[2] for row in read])
        return pd.DataFrame(
            self._about(episode, "question", "arm", "repeat")
            | {"agent": [row[1] for row in read]}
            | self._by_option(phi, episode, "phi")
        )

    def costs(self, whole_only: bool = False) -> pd.DataFrame:
        """What each arm would need by itself. Arms share calls, so less than this was paid.

        With `whole_only`, episodes in which an agent was not asked are left out.
        """
        cut_short = "SELECT episode FROM stances WHERE status IN ('skipped', 'guard-failed')"
        chosen = f"AND id NOT IN ({cut_short})" if whole_only else ""
        table = self._read(
            "SELECT arm, CASE purpose WHEN 'embed' THEN 'embedding' ELSE use END AS use, model, "
            "count(*) AS calls, sum(prompt_tokens) AS prompt_tokens, sum(reply_tokens) AS "
            "reply_tokens FROM episodes JOIN uses ON episode = id JOIN calls ON key = call "
            f"WHERE cell = ? {chosen} GROUP BY 1, 2, 3",
            set(),
        )
        return priced(table, self._manifest)


def _with_comments(stances: pd.DataFrame, messages: pd.DataFrame) -> pd.DataFrame:
    """Say in each stance's row what comments led to it, so that the table can be fitted alone."""
    heard = messages[(messages["kind"] == "comment") & messages["action"].isin(["pass", "flag"])]
    if heard.empty:
        return stances
    keys = ["question", "arm", "repeat", "round", "agent"]
    groups = heard.rename(columns={"receiver": "agent"}).groupby(keys, observed=True)["answer"]
    argued = groups.first().where(groups.count() == groups.size())
    comments = pd.DataFrame({"comments": groups.size(), "comment_answer": argued})
    found = comments.reindex(pd.MultiIndex.from_frame(stances[keys])).reset_index(drop=True)
    return stances.join(found.assign(comments=found["comments"].fillna(0).astype(np.int16)))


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
