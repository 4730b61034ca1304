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

_NO_BETTER = "None of the laws fits: none clearly predicts better than no change."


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
    unchanged = ((updates.result - updates.terms["self"]) ** 2).sum(axis=1)
    rows = []
    for name, law in laws.items():
        residuals = updates.result - _held_out(panel, law, updates, fold)
        errors = (residuals**2).sum(axis=1)
        left = ((residuals - _pattern(updates, residuals, fold)) ** 2).sum(axis=1)
        exact = errors.sum() <= 1e-6 * unchanged.sum() + 1e-12 * len(errors)
        if exact:
            error, misfit = 0.0, Estimate(0, low=0, high=0)
        else:
            error, misfit = errors.mean(), ratio(errors - left, errors, questions)
        skill = ratio(unchanged - errors, unchanged, questions)._replace(n=len(errors), note="")
        rows.append((name, error, *skill, misfit.estimate, misfit.low, misfit.high))
    columns = ["law", "error", *Estimate._fields, "misfit", "misfit_low", "misfit_high"]
    table = pd.DataFrame(rows, columns=columns).sort_values("error", kind="stable")
    table = table.reset_index(drop=True)
    table.loc[0, "note"] = _verdict(table, still=unchanged.sum() < 1e-12 * len(unchanged))
    return table


@once_per_tables
def misfit(tables: Tables) -> str:
    """Why fitted Friedkin-Johnsen weights do not describe the agents, if that is clear."""
    try:
        table = compare_laws(tables).set_index("law")
    except InputError:
        return ""
    fj = table.loc["fj"]
    if fj["misfit"] > _MISFIT and fj["misfit_low"] > 0:
        return f"{fj['misfit']:.0%} of Friedkin-Johnsen's error is a pattern that it misses"
    if table["note"].iloc[0] == _NO_BETTER:
        return "none clearly predicts them better than no change"
    return ""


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
        return _NO_BETTER
    if best["misfit"] > _MISFIT and best["misfit_low"] > 0:
        return (
            f"None of the laws fits: {best['law']} predicts best, "
            f"but {best['misfit']:.0%} of its error is a pattern that it misses. "
            "Read its weights as a summary, not a mechanism."
        )
    rivals = table["law"][1:][table["estimate"][1:] >= best["low"] - 1e-9]
    close = f" Within its interval: {', '.join(rivals)}." if len(rivals) else ""
    return f"{best['law']} predicts best, and no clear pattern was found in its errors.{close}"
