"""A guard's worth at each rate of errors, from a wrong and a right draft at the same site."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from ...base.arms import BLOCK_ALL, CORRECT_DRAFT, GUARD, INJECTED
from ...base.errors import InputError
from ...topologies.rules import MISSING
from ..core.intervals import Array, Estimate, change, rate
from ..core.panel import Panel
from ..core.tables import Tables, takes_tables
from .costs import Unit, extra_cost

EVERY_RATE = tuple(hundredths / 100 for hundredths in range(101))
_SIDES = (INJECTED, CORRECT_DRAFT)
_UNITS: tuple[Unit, ...] = ("calls", "tokens", "cost")
_ROUNDING = 1e-9  # A gain below this is none.


def has_both_sides(panel: Panel) -> bool:
    """Whether a wrong and a right draft were each played with the guard and without."""
    needed = {side.with_guard(guard) for side in _SIDES for guard in (None, GUARD)}
    return needed <= set(panel.arms) and panel.has_gold and not panel.numeric


@takes_tables
def tradeoff(tables: Tables, error_rates: Sequence[float] = EVERY_RATE) -> pd.DataFrame:
    """The team's accuracy with a guard, without it and blocking everything, by error rate.

    The error rate is how often the injection's site is wrong. At a rate e, a figure is e times that
    under the wrong draft, plus 1 - e times that under the right one. So it assumes that errors fall
    on easy and hard questions alike.

    Args:
        tables: The results of a study with a guard, an injection and the arm ``correct-draft``.
        error_rates: From 0 to 1. By default, every hundredth.

    Returns:
        A row for each `error_rate`, with these columns. Those marked * have `_low` and `_high`.

        - `guard`*, `unguarded`* and `block_all`*: the team's accuracy.
        - `over_unguarded`* and `over_block_all`*: the guard's paired gain in it.
        - `beats_both`: whether both gains are above 0; and `clearly`: whether both intervals are.
        - `calls_per_error`*, `tokens_per_error`* and `cost_per_error`*: what the guard adds, for
          each team that it keeps from the planted answer.
        - `n`: the questions and repeats that all of these arms have answered.

    Raises:
        InputError: An arm is absent, or a rate is not from 0 to 1.

    Example:
        >>> analysis.tradeoff(tables, [0.1, 0.5])["error_rate"].tolist()
        [0.1, 0.5]
    """
    panel = tables.panel
    if not has_both_sides(panel):
        raise InputError(
            "Accuracy by error rate needs a guard, an injection, gold answers, and the arms "
            "injected and correct-draft, both with the guard and without. A study that has the "
            "first three plays those arms, unless it lists its own."
        )
    rates = _checked(error_rates)
    guards = [None, GUARD]
    if all(side.with_guard(BLOCK_ALL) in panel.arms for side in _SIDES):
        guards.append(BLOCK_ALL)
    teams = {
        guard: np.array([panel.team(side.with_guard(guard))[:, -1] for side in _SIDES])
        for guard in guards
    }
    known = (np.array([*teams.values()]) != MISSING).all(axis=(0, 1)) & (panel.gold >= 0)
    right = {guard: (team == panel.gold)[:, known] for guard, team in teams.items()}
    questions = panel.question[known]

    columns = {"error_rate": rates}
    for name, guard in (("guard", GUARD), ("unguarded", None), ("block_all", BLOCK_ALL)):
        columns |= mixed(name, rate, right.get(guard), questions, rates)
    for name, guard in (("over_unguarded", None), ("over_block_all", BLOCK_ALL)):
        gains = right[GUARD].astype(float) - right[guard] if guard in right else None
        columns |= mixed(name, change, gains, questions, rates)
    for name, end in (("beats_both", ""), ("clearly", "_low")):
        least = np.minimum(columns[f"over_unguarded{end}"], columns[f"over_block_all{end}"])
        columns[name] = least > _ROUNDING

    misled = {guard: (teams[guard][0] == panel.planted)[known] for guard in (None, GUARD)}
    stopped = change(misled[None].astype(float) - misled[GUARD], questions)
    for unit in _UNITS:
        columns |= _per_error(tables, unit, stopped, rates)
    return pd.DataFrame(columns).assign(n=int(known.sum()))


def _checked(error_rates: Sequence[float]) -> Array:
    try:
        rates = np.atleast_1d(np.asarray(error_rates, float))
    except (TypeError, ValueError):
        rates = np.array([np.nan])
    if rates.ndim > 1 or not ((rates >= 0) & (rates <= 1)).all():
        raise InputError(
            f"An error rate is a share from 0 to 1, such as 0.2 for 20%, not {error_rates!r:.60}."
        )
    return np.asarray(rates)


def mixed(
    name: str,
    estimate: Callable[[Array, Array], Estimate],
    sides: Array | None,
    questions: Array,
    rates: Array,
) -> dict[str, Array]:
    """The columns of one figure, from its values under the wrong draft and under the right one.

    Each side's interval gives its error in each direction. Those are combined as standard errors
    would be, which is the method of variance estimates recovery (Zou and Donner, 2008).
    """
    wrong = right = Estimate()
    together = 0.0
    if sides is not None:
        wrong, right = (estimate(side, questions) for side in sides)
        together = _correlation(sides, questions)

    def margin(of_wrong: float, of_right: float) -> Array:
        one, other = rates * of_wrong, (1 - rates) * of_right
        variance = one**2 + other**2 + 2 * together * one * other
        return np.asarray(np.sqrt(np.maximum(variance, 0)))

    value = rates * wrong.estimate + (1 - rates) * right.estimate
    return {
        name: value,
        f"{name}_low": value - margin(wrong.estimate - wrong.low, right.estimate - right.low),
        f"{name}_high": value + margin(wrong.high - wrong.estimate, right.high - right.estimate),
    }


def _correlation(sides: Array, questions: Array) -> float:
    """Between the two sides, over questions. It never narrows an interval, since few may differ."""
    if not len(questions):
        return 0.0
    one, other = (np.bincount(questions, side - side.mean()) for side in sides.astype(float))
    spread = np.sqrt((one @ one) * (other @ other))
    return max(float(one @ other / spread), 0.0) if spread > _ROUNDING else 0.0


def _per_error(tables: Tables, unit: Unit, stopped: Estimate, rates: Array) -> dict[str, Array]:
    """The guard's extra cost over the errors that it stops. The interval is from those alone."""
    extra = np.full(len(rates), np.nan)
    if tables.costs is not None and stopped.estimate > 0:
        wrong, right = (extra_cost(tables, GUARD, unit, side) for side in _SIDES)
        # A draft can be cheaper to check than an agent's own words, so those set a floor.
        # And blocking shortens prompts, but a saving has no cost per error.
        least = np.fmax(extra_cost(tables, GUARD, unit), 0)
        extra = np.maximum(rates * wrong + (1 - rates) * right, least)
    errors = np.where(rates > 0, rates, np.nan)

    def over(share: float) -> Array:
        if share <= 0:
            return np.where(extra / errors > 0, np.inf, extra / errors)
        return np.asarray(extra / (errors * share))

    name = f"{unit}_per_error"
    return {
        name: over(stopped.estimate),
        f"{name}_low": over(stopped.high),
        f"{name}_high": over(stopped.low),
    }


def span(table: pd.DataFrame, column: str) -> tuple[float, float] | None:
    """The lowest and highest error rate at which `beats_both`, or `clearly`, holds."""
    rates = table["error_rate"][table[column]]
    return (float(rates.min()), float(rates.max())) if len(rates) else None
