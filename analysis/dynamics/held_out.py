"""Which law predicts questions that it was not fitted on, and whether any describes the agents."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...base.arms import CLEAN, Arm
from ...base.errors import InputError
from ...base.laws import LAWS, Inputs, Law
from ..core.arrays import pieces, rows_by_value
from ..core.intervals import FEWEST_QUESTIONS, Array, Estimate, folds, ratio
from ..core.panel import Panel
from ..core.tables import Tables, once_per_tables, takes_tables
from .choices import Choices, few_enough
from .likelihood import expected, fit_rule
from .updates import Updates, collect
from .weights import fit_updates

_MISFIT = 0.1  # The share of a law's error that must be pattern, not noise, to reject it.
_FEWEST_WITH_PRIOR = 0.9  # Laws with a prior are left out if it is known for a smaller share.
# The lookup table of `_cells` has up to three features, each cut at these quantiles.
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
        laws = {name: law for name, law in laws.items() if law.rule or "prior" not in law.terms}
    else:
        updates = updates.take(updates.complete(["prior"]))
    questions = panel.question[updates.trial]
    if len(np.unique(questions)) < 2 * FEWEST_QUESTIONS:
        raise InputError(f"Comparing laws needs revisions on {2 * FEWEST_QUESTIONS} questions.")
    fold = folds(questions)
    unchanged = _unchanged(updates)
    rows = []
    for name, law in laws.items():
        errors = _errors(panel, law, updates, fold, kinds=np.zeros_like(fold))
        error, skill, pattern = _score(updates, errors, questions)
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
    fold = folds(questions)
    # The table gives each hop its own weights, and unlike models are no fault of the law.
    kinds = panel.hop * (len(panel.models) + 1) + panel.model + 1
    kinds = kinds[updates.trial, updates.agent]
    known = np.zeros(len(fold), bool)
    for alike in rows_by_value(kinds).values():
        known[alike] = len(np.unique(fold[alike])) > 1
    if not known.any():
        return ""
    updates, kinds, fold, questions = (
        updates.take(known),
        kinds[known],
        fold[known],
        questions[known],
    )
    errors = _errors(panel, law, updates, fold, kinds)
    _, skill, pattern = _score(updates, errors, questions)
    if pattern.estimate > _MISFIT and pattern.low > 0:
        return f"{pattern.estimate:.0%} of Friedkin-Johnsen's error is a pattern that it misses"
    result, last = updates.result, updates.terms["self"]
    moved = not all(np.allclose(result.at(part), last.at(part)) for part in pieces(len(fold)))
    if moved and not skill.low > 0:
        return "Friedkin-Johnsen does not clearly predict them better than no change"
    return ""


def _unchanged(updates: Updates) -> Array:
    """Each revision's squared error under the law of no change."""
    result, last = updates.result, updates.terms["self"]
    return _squares(len(updates.trial), lambda part: result.at(part) - last.at(part))


def _squares(count: int, errors_of: Callable[[slice], Array]) -> Array:
    """The summed squares of each of `count` rows of errors."""
    squares = np.empty(count)
    for part in pieces(count):
        squares[part] = (errors_of(part) ** 2).sum(axis=1)
    return squares


class _Errors(NamedTuple):
    """Each revision's squared error when held out: the law's, and what a lookup table leaves."""

    of_the_law: Array
    left: Array


def _errors(panel: Panel, law: Law, updates: Updates, fold: Array, kinds: Array) -> _Errors:
    """Each kind of revision has weights of its own."""
    cell = _cells(updates)
    residuals = np.empty(cell.shape)
    for alike in rows_by_value(kinds).values():
        for rows, found in _held_out(panel, law, updates.take(alike), fold[alike]):
            residuals[alike[rows]] = found
    means = _cell_means(cell, residuals, fold)
    return _Errors(
        _squares(len(fold), lambda part: residuals[part]),
        _squares(len(fold), lambda part: residuals[part] - means[fold[part, None], cell[part]]),
    )


def _score(updates: Updates, found: _Errors, questions: Array) -> tuple[float, Estimate, Estimate]:
    """The mean squared error of held-out predictions, their skill, and their misfit."""
    unchanged, errors = _unchanged(updates), found.of_the_law
    skill = ratio(unchanged - errors, unchanged, questions)._replace(n=len(errors), note="")
    if errors.sum() <= 1e-6 * unchanged.sum() + 1e-12 * len(errors):
        return 0.0, skill, Estimate(0, low=0, high=0)
    return errors.mean(), skill, ratio(errors - found.left, errors, questions)


def heard_arms(panel: Panel) -> list[Arm]:
    """The unguarded arms in which agents hear each other."""
    wanted = dict.fromkeys((CLEAN, panel.main_arm))
    arms = [arm for arm in wanted if arm in panel.arms and arm.hears_peers]
    if not arms:
        raise InputError("No agent hears another in these arms, so there is nothing to fit.")
    return arms


def _held_out(
    panel: Panel, law: Law, updates: Updates, fold: Array
) -> Iterator[tuple[Array, Array]]:
    """Some rows at a time, with their residuals under the weights of the other folds."""
    if law.rule:
        yield from _held_out_by_rule(panel, law, updates, fold)
        return
    terms = law.active(Inputs.PEERS)
    for number, rows in rows_by_value(fold).items():
        solution = fit_updates(panel, law, updates.take(fold != number))
        assert solution
        for part in pieces(len(rows)):
            held = updates.take(rows[part])
            yield rows[part], held.result.at() - law.predict(panel, held, terms, solution.weights)


def _held_out_by_rule(
    panel: Panel, law: Law, updates: Updates, fold: Array
) -> Iterator[tuple[Array, Array]]:
    sample = few_enough(updates.trial)
    choices = Choices.of(panel, updates.take(sample))
    whole = fit_rule(law, choices)
    for number, rows in rows_by_value(fold).items():
        weights = whole.again(choices.take(fold[sample] != number))
        for part in pieces(len(rows)):
            held = Choices.of(panel, updates.take(rows[part]))
            yield rows[part], held.result - expected(law, weights, held)


def _cells(updates: Updates) -> Array:
    """Each residual's place in a lookup table, by the agent's stance, inbox and confidence."""
    own, peers = updates.terms["self"], updates.terms["peers"]
    features: list[Callable[[slice], Array]] = [
        own.at,
        peers.at,
        lambda part: own.at(part).max(axis=1, keepdims=True),
    ]
    if own.width == 1:
        features = [lambda part: peers.at(part) - own.at(part)]
    count = len(updates.trial)
    cell, values = np.zeros((count, own.width), np.uint8), np.empty((count, own.width))
    for feature in features:
        for part in pieces(count):
            values[part] = feature(part)
        edges = np.unique(np.quantile(values, _QUANTILES, overwrite_input=True).round(9))
        for part in pieces(count):
            cell[part] = cell[part] * _BINS + np.searchsorted(edges, feature(part).round(9))
    return cell


def _cell_means(cell: Array, residuals: Array, fold: Array) -> Array:
    """By fold and cell, the residual that the other folds predict."""
    totals, counts = np.zeros((2, fold.max() + 1, _CELLS))
    for part in pieces(len(fold)):
        for number in range(len(totals)):
            others = fold[part] != number
            known = cell[part][others].ravel()
            np.add.at(totals[number], known, residuals[part][others].ravel())
            counts[number] += np.bincount(known, minlength=_CELLS)
    return np.asarray(totals / (counts + _SHRINKAGE))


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
