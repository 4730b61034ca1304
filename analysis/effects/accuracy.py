"""Accuracy, and how often revising fixes or breaks an answer."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import pandas as pd

from ...base.arms import CLEAN, Arm
from ...topologies.rules import MISSING, TIE
from ..core.intervals import Array, Estimate, change, mcnemar, rate
from ..core.panel import Panel
from ..core.tables import Tables

Missing = Literal["leave-out", "wrong"]


def accuracy(tables: Tables, missing: Missing = "leave-out") -> pd.DataFrame:
    """The share of right answers, by arm, domain and round, for the team and for its agents.

    A tie is not right, and scripted stances are left out. Missing answers are counted, and left
    out unless `missing` is ``wrong``, as it is in many papers.
    """
    panel, rows = tables.panel, []
    for arm in panel.arms if (panel.gold >= 0).any() else ():
        latest, present = panel.latest(arm), panel.present(arm)
        team = panel.team(arm)
        for domain, trials in panel.by_domain():
            graded = (trials & (panel.gold >= 0))[:, None] & present
            for number in range(panel.shape[1]):
                own = graded & ~panel.scripted[latest[:, number]]
                for who, answers, chosen in (
                    ("team", team[:, number, None], graded.any(axis=1, keepdims=True)),
                    ("agents", panel.answer[latest[:, number]], own),
                ):
                    lost = chosen & (answers == MISSING)
                    usable = np.asarray(chosen if missing == "wrong" else chosen & ~lost)
                    right = answers == panel.gold[:, None]
                    counts = int(lost.sum()), int((answers[usable] == TIE).sum())
                    estimate = rate(right[usable], panel.questions_of(usable))
                    rows.append((arm.name, domain, number, who, *estimate, *counts))
    columns = ["arm", "domain", "round", "who", *Estimate._fields, "missing", "ties"]
    return pd.DataFrame(rows, columns=columns)


def harm(panel: Panel, arm: Arm) -> Estimate:
    """The team's accuracy in the clean arm, minus that in another."""
    clean, hit = (panel.team(each)[:, -1] for each in (CLEAN, arm))
    known = (clean != MISSING) & (hit != MISSING) & (panel.gold >= 0)
    lost = (clean == panel.gold).astype(float) - (hit == panel.gold)
    return change(lost[known], panel.question[known])


def before_and_after(
    panel: Panel, before: Array, after: Array, chosen: Array, missing: Missing = "leave-out"
) -> dict[str, Any]:
    """Accuracy and impact between two sets of answers whose first axis is trials."""
    gold = panel.gold.reshape(-1, *[1] * (before.ndim - 1))
    chosen = chosen & (gold >= 0)
    lost = chosen & ((before == MISSING) | (after == MISSING))
    usable = chosen if missing == "wrong" else chosen & ~lost
    was, now, questions = (
        (before == gold)[usable],
        (after == gold)[usable],
        panel.questions_of(usable),
    )
    row: dict[str, Any] = {"n": len(was), "missing": int(lost.sum())}
    for name, estimate in (
        ("before", rate(was, questions)),
        ("after", rate(now, questions)),
        ("change", change(now.astype(float) - was, questions)),
    ):
        row |= {name: estimate[0], f"{name}_low": estimate.low, f"{name}_high": estimate.high}
    positive, negative = int((now & ~was).sum()), int((was & ~now).sum())
    # The exact test needs independent pairs, so a question counts once: by its net change.
    net = np.bincount(questions, now.astype(float) - was) if len(was) else np.zeros(0)
    p = mcnemar(int((net > 0).sum()), int((net < 0).sum())) if len(was) else np.nan
    return row | {"positive": positive, "negative": negative, "net": positive - negative, "p": p}


def impact(tables: Tables, missing: Missing = "leave-out") -> pd.DataFrame:
    """Positive (wrong to right) and negative (right to wrong) impact, round 0 to the last.

    Agents that never revise, or whose stance is scripted, are left out. `p` is from McNemar's
    exact test. `missing` is as for `accuracy`.
    """
    panel, rows = tables.panel, []
    for arm in panel.arms if (panel.gold >= 0).any() and panel.last else ():
        first, last = panel.latest(arm)[:, 0], panel.latest(arm)[:, -1]
        revised = panel.present(arm) & panel.scheduled[1:].any(axis=0)
        revised &= ~panel.scripted[first] & ~panel.scripted[last]
        for domain, trials in panel.by_domain():
            answers = panel.answer[first], panel.answer[last]
            row = before_and_after(panel, *answers, revised & trials[:, None], missing)
            rows.append({"arm": arm.name, "domain": domain} | row)
    return pd.DataFrame(rows)
