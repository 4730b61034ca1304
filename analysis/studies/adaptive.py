"""Per-domain weights for S(o), and escalating only on disagreement. Both are scored held out."""

from __future__ import annotations

from itertools import product

import numpy as np
import pandas as pd

from ...base.arms import CLEAN, VOTE
from ...topologies.rules import MISSING, conflict, correction_scores, elect, highest
from ..core.arrays import codes
from ..core.intervals import Array, folds
from ..core.panel import Panel
from ..core.tables import Tables
from ..effects.accuracy import before_and_after


def support_of(tables: Tables) -> Array | None:
    """phi in the clean arm, by trial, agent and option; NaN where a reasoning was not read."""
    panel, table = tables.panel, tables.support
    if table is None or table.empty:
        return None
    table = table[table["arm"] == CLEAN.name]
    phi = np.full((panel.shape[0], panel.shape[2] - 1, len(panel.letters)), np.nan)
    values = table.reindex(columns=[f"phi_{letter}" for letter in panel.letters]).to_numpy(float)
    read = ~np.isnan(values).all(axis=1, keepdims=True)
    place = panel.trial_of(table), codes(table["agent"], panel.topology.nodes)
    phi[place] = np.where(read, np.nan_to_num(values), np.nan)
    return phi


def _best(scores: Array, offered: Array) -> Array:
    """The option with the highest score, among those that each question has."""
    return highest(np.where(offered, scores, -np.inf))


def support_answers(tables: Tables, phi: Array) -> Array:
    """Each trial's answer by S(o), with the study's own weights."""
    panel, given = tables.panel, tables.support_weights
    scores = np.empty_like(phi[:, 0])
    for at, name in enumerate(panel.domains):
        trials = panel.domain == at
        scores[trials] = correction_scores(phi[trials], given.get(name) or given.get("all"))
    return _best(scores, panel.offered)


def learned_support(panel: Panel, phi: Array) -> tuple[Array, pd.DataFrame]:
    """Answers by S(o) with weights from the domain's other folds, and each domain's weights."""
    count = phi.shape[1]
    shares = [[1.0] * count]  # The default comes first, so that it wins ties.
    for low, favoured in product((0.5, 0.1), range(count)):
        shares.append([1.0 if at == favoured else low for at in range(count)])
    grid = [[*each, penalty] for each, penalty in product(shares, (0.5, 0.0, 1.0))]
    answers = np.stack([_best(correction_scores(phi, weights), panel.offered) for weights in grid])
    right = answers == panel.gold
    held_out = np.full(len(phi), MISSING)
    rows = []
    for at, name in enumerate(panel.domains):
        (trials,) = np.nonzero(panel.domain == at)
        fold = folds(panel.question[trials])
        for number in np.unique(fold):
            best = right[:, trials[fold != number]].sum(axis=1).argmax()
            held_out[trials[fold == number]] = answers[best, trials[fold == number]]
        rows.append((name, *grid[right[:, trials].sum(axis=1).argmax()]))
    names = [f"agent {node}" for node in panel.topology.nodes[:-1]]
    return held_out, pd.DataFrame(rows, columns=["domain", *names, "delta"])


def escalation(tables: Tables) -> pd.DataFrame:
    """Stop at the agents' first answers unless their disagreement is above a learned threshold.

    `before` is the accuracy of always escalating and `after` that of the rule. The threshold is the
    highest that loses no accuracy on the other folds; the one shown is learned on all questions.
    """
    panel = tables.panel
    first = panel.rows(CLEAN)[:, 0, :-1]
    apart = conflict(panel.vector[first]).sum(axis=-1) / 2
    ballots = panel.answer[first]
    # Disagreement is defined only where every agent answered, so the other trials are left out.
    complete = (ballots != MISSING).all(axis=1)
    early = elect(panel.tally(ballots))
    agents = first.shape[1]
    fold = folds(panel.question)
    full_calls = agents + sum(map(len, panel.topology.schedule))
    rows = []
    for name, arm in (("exchange and judge", CLEAN), ("more agents, voting", VOTE)):
        if arm not in panel.arms:
            continue
        full = panel.team(arm)[:, -1]
        known = complete & (full != MISSING) & (panel.gold >= 0)
        gain = (early == panel.gold).astype(int) - (full == panel.gold)
        gain[early < 0] = 0  # A tie is always escalated.
        limits = np.empty(len(fold))
        for number in np.unique(fold):
            limits[fold == number] = _limit(apart, gain, known & (fold != number))
        calm = (apart <= limits) & (early >= 0)
        share = 1 - calm[known].mean() if known.any() else np.nan
        answers = np.where(calm, early, full)
        rows.append(
            {
                "to": name,
                "threshold": _limit(apart, gain, known),
                "escalated": share,
                "calls": agents + share * (full_calls - agents),
                "calls_always": full_calls,
                **before_and_after(panel, before=full, after=answers, among=known),
            }
        )
    return pd.DataFrame(rows)


def _limit(apart: Array, gain: Array, rows: Array) -> float:
    """The highest disagreement up to which stopping early loses no accuracy in all."""
    levels, numbers = np.unique(apart[rows], return_inverse=True)
    harmless = levels[np.cumsum(np.bincount(numbers, weights=gain[rows])) >= 0]
    return float(harmless.max()) if len(harmless) else np.nan
