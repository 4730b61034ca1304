"""Where a team's ratings or estimates lie, how far apart, and whether they meet."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...base.arms import Arm
from ...base.errors import InputError
from ..core.intervals import Array, Estimate, mean, rate
from ..core.panel import Panel
from ..core.tables import Tables, once_per_tables, takes_tables

AS_GIVEN = "as given"
RELATIVE = "multiples of the question's round-0 median"
_ALIKE_WITHIN = 10  # Questions whose largest values differ by a larger factor have unlike units.
_CONSENSUS = 0.1  # The share of its first range within which a team agrees.


@takes_tables
def opinions(tables: Tables) -> pd.DataFrame:
    """The agents' mean, spread and consensus in each round, and the team's error.

    `spread` is the standard deviation within a team. `consensus` is the share of teams whose range
    is at most a tenth of what it was in round 0. These and `mean` leave out, in every arm, agents
    that are scripted in any, and a team that lacks a value in that round. `error` is the distance
    from the team's answer, the median of its voters, to the gold answer.

    Args:
        tables: Results whose stances are values.

    Returns:
        Columns `arm`, `round`, `measure`, `estimate`, `low`, `high`, `n` (teams), `note` and
        `unit`. Where questions differ more than tenfold in size, each one's values are divided by
        its round-0 median, and `unit` says so.

    Raises:
        InputError: The stances are not values.

    Example:
        >>> rated = swaylab.run(questions="bundled:scale", model="synthetic/fj")
        >>> analysis.opinions(rated.tables)["measure"].unique().tolist()
        ['mean', 'spread', 'consensus', 'error']
    """
    if not tables.panel.numeric:
        raise InputError(f"Opinions are for the form scale, and this is {tables.panel.form}.")
    return _opinions(tables).copy()


@once_per_tables
def _opinions(tables: Tables) -> pd.DataFrame:
    panel = tables.panel
    unit, name = units(panel)
    scripted = np.any([panel.scripted[panel.rows(arm)].any(axis=1) for arm in panel.arms], axis=0)
    rows = [
        (arm.name, number, measure, *estimate, "share" if measure == "consensus" else name)
        for arm in panel.arms
        for number, measure, estimate in _measures(panel, arm, ~scripted, unit)
    ]
    return pd.DataFrame(rows, columns=["arm", "round", "measure", *Estimate._fields, "unit"])


def units(panel: Panel) -> tuple[Array, str]:
    """By trial, what values are divided by before questions are averaged; and what that is."""
    rows = np.hstack([panel.rows(arm)[:, 0] for arm in panel.arms])
    sizes = np.where(panel.scripted[rows], np.nan, np.abs(panel.values.value[rows]))
    first = pd.Series(sizes.reshape(-1)).groupby(np.repeat(panel.question, sizes.shape[1]))
    planted = pd.Series(np.abs(panel.values.planted)).groupby(panel.question).max()
    largest = pd.concat([first.max(), planted], axis=1).max(axis=1)
    if not largest.max() > _ALIKE_WITHIN * largest[largest > 0].min():
        return np.ones(panel.shape[0]), AS_GIVEN
    median = first.median()
    return median.where(median > 0).to_numpy(float)[panel.question], RELATIVE


def _measures(
    panel: Panel, arm: Arm, counted: Array, unit: Array
) -> Iterator[tuple[int, str, Estimate]]:
    counted = counted & panel.present(arm)
    values = panel.values.value[panel.latest(arm)] / unit[:, None, None]
    errors = np.abs(panel.team_value(arm) - panel.values.gold[:, None]) / unit[:, None]

    def teams(number: int) -> pd.DataFrame:
        whole = ~(np.isnan(values[:, number]) & counted).any(axis=1, keepdims=True)
        return pd.DataFrame(np.where(counted & whole, values[:, number], np.nan))

    def over_teams(found: Array) -> Estimate:
        return mean(found[~np.isnan(found)], panel.question[~np.isnan(found)])

    def extent(table: pd.DataFrame) -> Array:
        return np.asarray(table.max(axis=1) - table.min(axis=1), float)

    at_first = extent(teams(0))
    for number in range(panel.last + 1):
        now = teams(number)
        yield number, "mean", over_teams(now.mean(axis=1).to_numpy())
        spread = now.std(axis=1).to_numpy()
        yield number, "spread", over_teams(spread)
        known = ~np.isnan(spread) & ~np.isnan(at_first)
        agree = extent(now) <= _CONSENSUS * at_first * (1 + 1e-9)
        yield number, "consensus", rate(agree[known], panel.question[known])
        if not np.isnan(panel.values.gold).all():
            yield number, "error", over_teams(errors[:, number])
