"""A log's own table of messages: what each agent heard before it answered in a round."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...base.arms import Arm
from ...base.errors import InputError
from ..core.coding import options_of
from .answers import answers_in
from .columns import LogColumns

NEEDED = ("question", "round", "sender", "receiver")
COLUMNS = [
    "question",
    "arm",
    "repeat",
    "round",
    "sender",
    "receiver",
    "kind",
    "action",
    "answer",
    "text",
]
_TEAM = ["question", "arm", "repeat"]
_ACTIONS = ("pass", "flag", "block", "retry", "unchecked")
# The further columns of a run's export, which nobody needs to be told are ignored.
_EXPORTED = ("checked", "escalated", "resent", "shown", "signal_")


def read_messages(
    table: LogColumns, stances: pd.DataFrame, first_round: int, notes: list[str]
) -> pd.DataFrame:
    """The messages, with the columns of a run's. Agents are still called by their names as text.

    Args:
        table: The messages as given. Without `arm` or `repeat`, a row holds for every one.
        stances: The log's stances.
        first_round: What the log calls round 0.
        notes: Receives what a reader should know.
    """
    keys = [name for name in _TEAM if name in table.names]
    messages = pd.DataFrame(
        {name: table.filled_text(name, str.lower if name == "arm" else str) for name in keys}
    ).astype(object)
    messages["round"] = table.numbers("round", whole=True).astype(int) - first_round
    table.refuse(
        ~messages["round"].between(1, stances["round"].max()),
        "round",
        "has no revision. Give the round in which the receiver answers after hearing the message",
    )
    messages["sender"] = table.text("sender").astype(object)
    messages["receiver"] = table.filled_text("receiver").astype(object)
    is_comment = np.asarray(table.text("kind", str.lower) == "comment")
    table.refuse(messages["sender"].isna() & ~is_comment, "sender", "is empty, and not a comment's")
    messages.loc[is_comment, "sender"] = None
    for end in ("sender", "receiver"):
        unknown = messages[end].notna() & ~messages[end].isin(stances["agent"].unique())
        table.refuse(unknown, end, "is no agent of the log")
    table.refuse(messages["sender"] == messages["receiver"], "receiver", "is also the sender")
    messages["action"] = pd.Series(table.text("action", str.lower), dtype=object).fillna("pass")
    table.refuse(~messages["action"].isin(_ACTIONS), "action", "must be pass, flag, block or retry")
    messages["answer"] = answers_in(table, "answer", stances).astype(object)
    messages["text"] = table.prose("text", "message")

    last_tries = messages[messages["action"] != "retry"]
    repeated = last_tries.duplicated([*keys, "round", "sender", "receiver"])
    twice = repeated.reindex(messages.index, fill_value=False) & ~is_comment
    fix = "Remove one, or add the column 'arm' or 'repeat'"
    table.refuse(twice, "sender", f"writes twice to one agent in one round. {fix}")
    if "arm" in keys:
        _check_arms(table, messages["arm"], stances)

    teams = stances[_TEAM].drop_duplicates().astype(object)
    known = pd.MultiIndex.from_frame(messages[keys]).isin(pd.MultiIndex.from_frame(teams[keys]))
    table.refuse(
        ~known, "question", f"is not in the log with this {' and '.join(keys[1:]) or 'id'}"
    )
    if "form" not in stances and "value" not in stances:
        unlike = messages["answer"].notna() & ~messages["answer"].isin(options_of(stances).letters)
        table.refuse(unlike, "answer", "is none of the log's options")
    notes += table.ignored(_EXPORTED)
    messages = messages.merge(teams, on=keys)
    hearing = teams[[Arm.named(arm).hears_peers for arm in teams["arm"]]]
    if silent := len(hearing) - len(hearing.merge(messages[_TEAM].drop_duplicates())):
        notes.append(
            f"{silent:,} of {len(hearing):,} teams have no messages, so their agents heard nobody."
        )
    return _from_senders(messages, stances)[COLUMNS]


def _check_arms(table: LogColumns, arms: pd.Series, stances: pd.DataFrame) -> None:
    known = list(stances["arm"].unique())
    table.refuse(~arms.isin(known), "arm", f"is none of the log's ({', '.join(known)})")
    for arm in set(known) - set(arms):
        if Arm.named(arm).hears_peers:
            raise InputError(
                f"{table.source} has no message in the arm '{arm}'. Add its messages; or if its "
                "agents heard nobody, call it 'alone'."
            )


def _from_senders(messages: pd.DataFrame, stances: pd.DataFrame) -> pd.DataFrame:
    """Fill in each message's kind, and any missing answer, from its sender's latest stance."""
    said = stances[[*_TEAM, "agent", "answer", "scripted"]].astype(object)
    said = said.rename(columns={"agent": "sender", "answer": "held"}).assign(round=stances["round"])
    found = pd.merge_asof(
        messages.astype(dict.fromkeys([*_TEAM, "sender"], object)).sort_values(
            "round", kind="stable"
        ),
        said.sort_values("round"),
        on="round",
        by=[*_TEAM, "sender"],
        allow_exact_matches=False,
    )
    kind = np.where(found["scripted"].eq(True), "draft", "message")
    return found.assign(
        kind=np.where(found["sender"].isna(), "comment", kind),
        answer=found["answer"].where(found["answer"].notna(), found["held"]),
    )


def add_comments(stances: pd.DataFrame, messages: pd.DataFrame) -> None:
    """Give the stances the columns that say what comments were heard before each."""
    comments = messages[messages["kind"] == "comment"].rename(columns={"receiver": "agent"})
    if comments.empty or "comments" in stances:
        return
    place = [*_TEAM, "round", "agent"]
    heard = comments.groupby(place)["answer"].agg(["size", "first"]).reset_index()
    found = stances[place].astype(object).merge(heard.astype(object), on=place, how="left")
    stances["comments"] = found["size"].astype(float).fillna(0).to_numpy(int)
    stances["comment_answer"] = found["first"].to_numpy()
