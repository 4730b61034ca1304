"""Whether debate did better than a vote at equal cost, in words."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .. import analysis
from ..analysis import Tables
from ..analysis.studies.voting import has_a_vote
from ..base.arms import CLEAN, VOTE
from .claims import Claim, Sentence
from .display import POINTS, shown

_SAME_CALLS = 0.05


def against_voting(tables: Tables, cell: str) -> Iterator[Sentence]:
    """The comparison of one study, if it has the arm ``vote``."""
    if not has_a_vote(tables.panel):
        return
    (row,) = analysis.voting(tables).to_dict("records")
    if not (count := row["n"]):
        yield Sentence("No case has an answer in both the clean arm and the vote, to compare them.")
        return
    debate, vote = (f"{round(row[side] * count)} of {count}" for side in ("debate", "vote"))
    text = (
        f"Against a vote: the team was right in {debate} cases ({CLEAN}), and independent "
        f"ballots{_cost(row)} in {vote} ({VOTE}). "
    )
    if row["debate_ties"] or row["vote_ties"]:
        text += (
            f"That counts ties as wrong: {row['debate_ties']} and {row['vote_ties']}. With those "
            "broken at random, the "
        )
    else:
        text += "The "
    text += f"gain from hearing each other is {shown(row, POINTS, 'fair_gain')} points"
    clear = row["fair_gain_low"] > 0 or row["fair_gain_high"] < 0
    text += "." if clear else ", which could be chance."
    if row.get("vote_tokens", 0) > 0:
        text += f" The team used {row['debate_tokens'] / row['vote_tokens']:.1f} times the tokens."
    cites = [
        (debate, Claim(cell, "accuracy", CLEAN, against=VOTE)),
        (vote, Claim(cell, "accuracy", VOTE, against=CLEAN)),
    ]
    yield Sentence(text, cites)


def _is_equal(row: Any) -> bool:
    return bool(abs(row["debate_calls"] - row["vote_calls"]) < _SAME_CALLS)


def _cost(row: Any) -> str:
    """A log does not say what it cost, and a team that settles early makes fewer calls."""
    if "vote_calls" not in row:
        return ""
    if _is_equal(row):
        return " from as many calls"
    return f" from {row['vote_calls']:.1f} calls a question, against its {row['debate_calls']:.1f},"


def cells_against_voting(cells: Mapping[str, Tables]) -> Iterator[str]:
    """The gain in each cell of a sweep that has that arm."""
    gains = []
    for name, tables in cells.items():
        if has_a_vote(tables.panel):
            row = analysis.voting(tables).iloc[0]
            unequal = "" if "vote_calls" in row and _is_equal(row) else " (not at equal cost)"
            gains.append(f"{shown(row, POINTS, 'fair_gain')} in {name}{unequal}")
    if gains:
        yield (
            "Over a vote at equal cost, with ties broken at random, the clean team gained "
            f"these points of accuracy: {'; '.join(gains)}."
        )
