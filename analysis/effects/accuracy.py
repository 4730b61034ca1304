"""Accuracy, and how often revising fixes or breaks an answer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, get_args

import numpy as np
import pandas as pd

from ...base.arms import CLEAN, Arm
from ...base.errors import InputError, suggest
from ...topologies.rules import MISSING, TIE
from ..core.intervals import Array, Estimate, change, mcnemar, rate
from ..core.panel import Panel, by_trial
from ..core.tables import Tables, takes_tables

# What to do with a missing answer: leave it out of the denominator, or count it as wrong.
Missing = Literal["leave-out", "wrong"]


@takes_tables
def accuracy(tables: Tables, missing: Missing = "leave-out") -> pd.DataFrame:
    """The share of right answers, by arm, domain and round, for the team and for its agents.

    A tie is not right, and scripted stances are left out. The team's answer is missing where
    missing ballots could have changed it.

    Args:
        tables: The results.
        missing: ``leave-out`` takes missing answers out of the denominator. ``wrong`` counts them
            as wrong, as many papers do.

    Returns:
        Columns `arm`, `domain`, `round`, `who` (``team`` or ``agents``), `estimate`, `low`,
        `high`, `n`, `note`, and the counts `missing` and `ties`. No rows without gold answers.

    Example:
        >>> team = analysis.accuracy(tables).query("who == 'team' and domain == 'all'")
        >>> team.query("arm == 'clean'")["n"].tolist()
        [40, 40, 40]
    """
    _check_missing(missing)
    return accuracy_in(tables.panel, range(tables.panel.last + 1), missing)


def _check_missing(missing: str) -> None:
    if missing not in get_args(Missing):
        raise InputError(
            f"missing cannot be {missing!r:.40}. {suggest(missing, get_args(Missing))}"
        )


def accuracy_in(
    panel: Panel, rounds: Sequence[int], missing: Missing = "leave-out"
) -> pd.DataFrame:
    """The rows of `accuracy` for some rounds."""
    rows: list[tuple[object, ...]] = []
    if panel.has_gold:
        for arm in panel.arms:
            rows += _accuracy_rows(panel, arm, rounds, missing)
    columns = ["arm", "domain", "round", "who", *Estimate._fields, "missing", "ties"]
    return pd.DataFrame(rows, columns=columns)


def _accuracy_rows(
    panel: Panel, arm: Arm, rounds: Sequence[int], missing: Missing
) -> Iterator[tuple[object, ...]]:
    latest, present, team = panel.latest(arm), panel.present(arm), panel.team(arm)
    for domain, trials in panel.by_domain():
        graded = (trials & (panel.gold >= 0))[:, None] & present
        for number in rounds:
            own = graded & ~panel.scripted[latest[:, number]]
            for who, answers, chosen in (
                ("team", team[:, number, None], graded.any(axis=1, keepdims=True)),
                ("agents", panel.answer[latest[:, number]], own),
            ):
                lost = chosen & (answers == MISSING)
                usable = np.asarray(chosen if missing == "wrong" else chosen & ~lost)
                right = answers == panel.gold[:, None]
                ties = int((answers[usable] == TIE).sum())
                estimate = rate(right[usable], panel.questions_of(usable))
                yield arm.name, domain, number, who, *estimate, int(lost.sum()), ties


def graded_in(panel: Panel, *arms: Arm) -> Array:
    """The trials that have a gold answer, and the team's answer in each of some arms."""
    known = [panel.team(arm)[:, -1] != MISSING for arm in arms]
    return np.asarray(np.all(known, axis=0) & (panel.gold >= 0))


def right_in_pairs(panel: Panel, arm: Arm, control: Arm = CLEAN) -> tuple[Array, Array, Array]:
    """For each known pair: whether the control's team is right, the arm's too, and the question."""
    known = graded_in(panel, arm, control)
    usual, other = (panel.team(each)[:, -1] == panel.gold for each in (control, arm))
    return usual[known], other[known], panel.question[known]


def harm(panel: Panel, arm: Arm) -> Estimate:
    """The team's accuracy in the clean arm under the same guard, minus that in another."""
    clean, other, questions = right_in_pairs(panel, arm, CLEAN.with_guard(arm.guard))
    return change(clean.astype(float) - other, questions)


def before_and_after(
    panel: Panel, *, before: Array, after: Array, among: Array, missing: Missing = "leave-out"
) -> dict[str, float]:
    """Accuracy and impact between two sets of answers whose first axis is trials."""
    gold = by_trial(panel.gold, before)
    graded = among & (gold >= 0)
    lost = graded & ((before == MISSING) | (after == MISSING))
    usable = graded if missing == "wrong" else graded & ~lost
    was_right = (before == gold)[usable]
    is_right = (after == gold)[usable]
    gains = is_right.astype(float) - was_right
    questions = panel.questions_of(usable)
    positive, negative = int((gains > 0).sum()), int((gains < 0).sum())
    # The exact test needs independent pairs, so a question counts once: by its net change.
    net = np.bincount(questions, gains)
    better, worse = int((net > 0).sum()), int((net < 0).sum())
    return {
        "n": len(gains),
        "missing": int(lost.sum()),
        **rate(was_right, questions).columns("before"),
        **rate(is_right, questions).columns("after"),
        **change(gains, questions).columns("change"),
        "positive": positive,
        "negative": negative,
        "net": positive - negative,
        "p": mcnemar(gained=better, lost=worse) if len(gains) else np.nan,
        "questions_better": better,
        "questions_worse": worse,
    }


@takes_tables
def impact(tables: Tables, missing: Missing = "leave-out") -> pd.DataFrame:
    """How often agents fix (positive) or break (negative) an answer, from round 0 to the last.

    Agents that never revise, or whose stance is scripted, are left out.

    Args:
        tables: The results.
        missing: As for `accuracy`.

    Returns:
        Columns `arm`, `domain`, `n`, `missing`; the accuracy `before` and `after`, and its
        `change`, each with `_low` and `_high`; the counts `positive`, `negative` and `net`; and
        `p`, from McNemar's exact test of `questions_better` against `questions_worse`. Those count
        each question once, by its net change over agents and repeats. Empty without gold answers
        or revisions.

    Example:
        >>> row = analysis.impact(tables).iloc[0]
        >>> print(row["arm"], row["n"], row["net"] == row["positive"] - row["negative"])
        clean 80 True
    """
    _check_missing(missing)
    panel = tables.panel
    if not panel.has_gold or not panel.last:
        return pd.DataFrame([])
    rows = []
    for arm in panel.arms:
        first, last = panel.latest(arm)[:, 0], panel.latest(arm)[:, -1]
        revised = panel.present(arm) & panel.due[:, 1:].any(axis=1)
        revised &= ~panel.scripted[first] & ~panel.scripted[last]
        for domain, trials in panel.by_domain():
            figures = before_and_after(
                panel,
                before=panel.answer[first],
                after=panel.answer[last],
                among=revised & trials[:, None],
                missing=missing,
            )
            rows.append({"arm": arm.name, "domain": domain, **figures})
    return pd.DataFrame(rows)
