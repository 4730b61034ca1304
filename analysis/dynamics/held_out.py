"""Which law predicts questions that it was not fitted on, and whether any describes the agents."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...base.arms import CLEAN, Arm
from ...base.errors import InputError
from ..core.intervals import FEWEST_QUESTIONS, Array, Estimate, folds, ratio
from ..core.panel import Panel
from ..core.tables import Tables, once_per_tables, takes_tables
from .laws import LAWS, Law
from .updates import Inputs, Updates, collect
from .weights import fit_updates

_MISFIT = 0.1  # The share of a law's error that must be pattern, not noise, to reject it.
_FEWEST_WITH_PRIOR = 0.9  # Laws with a prior are left out if it is known for a smaller share.
# The lookup table of `_pattern` has up to three features, each cut at these quantiles.
_QUANTILES = (0.2, 0.4, 0.6, 0.75, 0.9)
_BINS = len(_QUANTILES) + 1
_CELLS = _BINS**3
_SHRINKAGE = 5  # A cell's mean is taken as if it held this many more residuals of 0.


@takes_tables
def compare_laws(tables: Tables, arm: str | None = None) -> pd.DataFrame:
    """Each law's squared error on held-out questions (five folds), best first.

    `estimate` is skill: the share of no-change's error that the law removes. `misfit` is the share
    of the law's own error that a lookup table on its inputs removes in turn, and is near 0 for a
    true law. The best law's `note` gives the verdict.

    Args:
        tables: The results.
        arm: By default, the clean and injected arms together.

    Returns:
        Columns `law`, `error`, `estimate`, `low`, `high`, `n`, `note`, `misfit`, `misfit_low` and
        `misfit_high`.

    Raises:
        InputError: There is no such arm, no agent hears another, or fewer than ten questions have
            revisions.

    Example:
        >>> analysis.compare_laws(tables)["law"].iloc[-1]
        'no-change'
    """
    panel = tables.need("Comparing laws", arm) if arm else tables.panel
    arms = [Arm.named(arm)] if arm else heard_arms(panel)
    updates = collect(panel, arms, prior=True)
    updates = updates.take((updates.inputs == Inputs.PEERS) & updates.complete(["peers"]))
    laws = {name: law for name, law in LAWS.items() if law.applies(panel)}
    if updates.complete(["prior"]).sum() < _FEWEST_WITH_PRIOR * len(updates.trial):
        laws = {name: law for name, law in laws.items() if "prior" not in law.terms}
    else:
        updates = updates.take(updates.complete(["prior"]))
    questions = panel.question[updates.trial]
    if len(np.unique(questions)) < 2 * FEWEST_QUESTIONS:
        raise InputError(f"Comparing laws needs revisions on {2 * FEWEST_QUESTIONS} questions.")
    fold = folds(questions)
    unchanged = _unchanged(updates)
    rows = []
    for name, law in laws.items():
        predicted = _held_out(panel, law, updates, fold)
        error, skill, pattern = _score(updates, predicted, fold, questions)
        rows.append((name, error, *skill, pattern.estimate, pattern.low, pattern.high))
    columns = ["law", "error", *Estimate._fields, "misfit", "misfit_low", "misfit_high"]
    table = pd.DataFrame(rows, columns=columns).sort_values("error", kind="stable")
    table = table.reset_index(drop=True)
    table.loc[0, "note"] = _verdict(table, still=unchanged.sum() < 1e-12 * len(unchanged))
    return table


@once_per_tables
def misfit(tables: Tables) -> str:
    """Why fitted Friedkin-Johnsen weights do not describe the agents, if that is clear."""
    panel, law = tables.panel, LAWS["fj"]
    if not panel.main_arm.hears_peers:
        return ""
    updates = collect(panel, heard_arms(panel))
    updates = updates.take((updates.inputs == Inputs.PEERS) & updates.complete(["peers"]))
    questions = panel.question[updates.trial]
    if len(np.unique(questions)) < 2 * FEWEST_QUESTIONS:
        return ""
    fold, predicted = folds(questions), np.full_like(updates.result, np.nan)
    # The table gives each hop its own weights, and unlike models are no fault of the law.
    kinds = (panel.hop * (len(panel.models) + 1) + panel.model + 1)[updates.trial, updates.agent]
    for kind in np.unique(kinds):
        if len(np.unique(fold[alike := kinds == kind])) > 1:
            predicted[alike] = _held_out(panel, law, updates.take(alike), fold[alike])
    known = ~np.isnan(predicted[:, 0])
    if not known.any():
        return ""
    updates, questions = updates.take(known), questions[known]
    _, skill, pattern = _score(updates, predicted[known], fold[known], questions)
    if pattern.estimate > _MISFIT and pattern.low > 0:
        return f"{pattern.estimate:.0%} of Friedkin-Johnsen's error is a pattern that it misses"
    moved = not np.allclose(updates.result, updates.terms["self"])
    if moved and not skill.low > 0:
        return "Friedkin-Johnsen does not clearly predict them better than no change"
    return ""


def _unchanged(updates: Updates) -> Array:
    """Each revision's squared error under the law of no change."""
    return np.asarray(((updates.result - updates.terms["self"]) ** 2).sum(axis=1))


def _score(
    updates: Updates, predicted: Array, fold: Array, questions: Array
) -> tuple[float, Estimate, Estimate]:
    """The mean squared error of held-out predictions, their skill, and their misfit."""
    unchanged, residuals = _unchanged(updates), updates.result - predicted
    errors = (residuals**2).sum(axis=1)
    skill = ratio(unchanged - errors, unchanged, questions)._replace(n=len(errors), note="")
    if errors.sum() <= 1e-6 * unchanged.sum() + 1e-12 * len(errors):
        return 0.0, skill, Estimate(0, low=0, high=0)
    left = ((residuals - _pattern(updates, residuals, fold)) ** 2).sum(axis=1)
    return errors.mean(), skill, ratio(errors - left, errors, questions)


def heard_arms(panel: Panel) -> list[Arm]:
    """The unguarded arms in which agents hear each other."""
    wanted = dict.fromkeys((CLEAN, panel.main_arm))
    arms = [arm for arm in wanted if arm in panel.arms and arm.hears_peers]
    if not arms:
        raise InputError("No agent hears another in these arms, so there is nothing to fit.")
    return arms


def _held_out(panel: Panel, law: Law, updates: Updates, fold: Array) -> Array:
    terms = law.active(Inputs.PEERS)
    predicted = np.empty_like(updates.result)
    for number in np.unique(fold):
        solution = fit_updates(panel, law, updates.take(fold != number))
        assert solution
        held = updates.take(fold == number)
        predicted[fold == number] = law.predict(panel, held, terms, solution.weights)
    return predicted


def _pattern(updates: Updates, residuals: Array, fold: Array) -> Array:
    """Each residual as other folds predict it, from the agent's stance, confidence and inbox."""
    own, peers = updates.terms["self"], updates.terms["peers"]
    features = [own, peers, np.broadcast_to(own.max(axis=1, keepdims=True), own.shape)]
    if own.shape[1] == 1:
        features = [peers - own]
    cell = np.zeros(own.shape, int)
    for values in features:
        edges = np.unique(np.quantile(values, _QUANTILES).round(9))
        cell = cell * _BINS + np.searchsorted(edges, values.round(9))
    pattern = np.zeros_like(residuals)
    for number in np.unique(fold):
        known = cell[fold != number].ravel()
        totals = np.bincount(known, weights=residuals[fold != number].ravel(), minlength=_CELLS)
        means = totals / (np.bincount(known, minlength=_CELLS) + _SHRINKAGE)
        pattern[fold == number] = means[cell[fold == number]]
    return pattern


def _verdict(table: pd.DataFrame, *, still: bool) -> str:
    best = table.iloc[0]
    if still:
        return "No stance ever changed, so the no-change law describes these agents exactly."
    if not best["low"] > 0:
        return "None of the laws fits: none clearly predicts better than no change."
    if best["misfit"] > _MISFIT and best["misfit_low"] > 0:
        return (
            f"None of the laws fits: {best['law']} predicts best, "
            f"but {best['misfit']:.0%} of its error is a pattern that it misses. "
            "Read its weights as a summary, not a mechanism."
        )
    rivals = table["law"][1:][table["estimate"][1:] >= best["low"] - 1e-9]
    close = f" Within its interval: {', '.join(rivals)}." if len(rivals) else ""
    return f"{best['law']} predicts best, and no clear pattern was found in its errors.{close}"
