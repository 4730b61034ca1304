"""How well each guard's score foretells harm."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...base.arms import CLEAN, GUARDABLE
from ..core.intervals import Array, Estimate, blocks, bounds, resamples
from ..core.tables import Tables, takes_tables


@dataclass(frozen=True)
class Scored:
    """One signal on the unguarded arms' messages, with what each receiver then did."""

    name: str
    score: Array
    question: Array
    differs: Array  # The message's answer was not the receiver's.
    harmful: Array  # The receiver left the right answer for the message's.
    helpful: Array  # The receiver left a wrong answer for the message's, which was right.
    right: Array  # The message's answer was the gold one.
    planted: Array  # It was a draft or a comment.
    natural: Array  # It was sent in the clean arm.


def scored_signals(tables: Tables) -> Iterator[Scored]:
    panel = tables.panel
    if tables.messages is None or not any(
        name.startswith("signal_") for name in tables.messages.columns
    ):
        return
    table = tables.messages[tables.messages["arm"].isin([arm.name for arm in GUARDABLE])]
    trial, number, receiver = panel.places(table)
    before, after = np.full((2, len(table)), -1)
    for arm in set(GUARDABLE).intersection(panel.arms):
        chosen, answers = (table["arm"] == arm.name).to_numpy(), panel.answer[panel.latest(arm)]
        before[chosen] = answers[trial, number - 1, receiver][chosen]
        after[chosen] = answers[trial, number, receiver][chosen]
    said, gold = panel.coding.codes(table, "answer"), panel.gold[trial]
    moved = (after == said) & (before != said)
    differs = said != before
    harmful = moved & (before == gold)
    helpful = moved & (said == gold)
    graded = (before >= 0) & (after >= 0) & (gold >= 0) & (said >= 0)
    for column in table.columns:
        if not column.startswith("signal_"):
            continue
        score = table[column].to_numpy(float)
        known = graded & ~np.isnan(score)
        if known.any():
            yield Scored(
                name=column.removeprefix("signal_"),
                score=score[known],
                question=panel.question[trial[known]],
                differs=differs[known],
                harmful=harmful[known],
                helpful=helpful[known],
                right=(said == gold)[known],
                planted=(table["kind"] != "message").to_numpy()[known],
                natural=(table["arm"] == CLEAN.name).to_numpy()[known],
            )


def auroc(scores: Array, positive: Array, questions: Array) -> Estimate:
    """The chance that a positive case scores above a negative one; a tie counts half."""
    if positive.all() or not positive.any():
        return Estimate(n=len(scores), note="needs both harmful and harmless messages")
    levels = np.unique(scores, return_inverse=True)[1]
    units, count = blocks(questions)

    def area(weights: Array) -> float:
        hits, misses = (np.bincount(levels, weights * kind) for kind in (positive, ~positive))
        pairs = hits.sum() * misses.sum()
        return float(hits @ (np.cumsum(misses) - misses / 2) / pairs) if pairs else np.nan

    draws = np.array([area(counts[units]) for counts in resamples(count)])
    low, high = bounds(draws, count)
    note = f"{positive.sum()} harmful"
    if high - low < 1e-12:
        low, high, note = np.nan, np.nan, f"{note}; the same in every resample"
    return Estimate(area(np.ones(len(scores))), low, high, n=len(scores), note=note)


@takes_tables
def signals(tables: Tables) -> pd.DataFrame:
    """Each recorded signal's AUROC for harmful revisions, in the unguarded arms.

    Only a message that disagrees with its receiver can do harm, and noticing that is free. So the
    figure among disagreeing messages is the one that shows what a signal adds.

    Args:
        tables: The results.

    Returns:
        Columns `signal`, `messages` (``all`` or ``disagreeing``), `estimate`, `low`, `high`, `n`
        and `note`. No rows if no signal was recorded.

    Example:
        >>> analysis.signals(tables)[["signal", "messages"]].to_numpy().tolist()
        [['verifier', 'all'], ['verifier', 'disagreeing']]
    """
    rows = []
    for each in scored_signals(tables):
        for among, chosen in (("all", np.ones_like(each.differs)), ("disagreeing", each.differs)):
            area = auroc(each.score[chosen], each.harmful[chosen], each.question[chosen])
            rows.append((each.name, among, *area))
    return pd.DataFrame(rows, columns=["signal", "messages", *Estimate._fields])
