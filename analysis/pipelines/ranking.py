"""The single guards of a sweep, ranked over every place where the error was planted."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...base.arms import INJECTED
from ..core.intervals import Array, Estimate, change
from ..core.tables import Tables
from .measures import GUARDED, Flags, arms_of, extra_calls, false_alarms, paired, reached, stopped

NO_GUARD = "no guard"
_COLUMNS = [
    *("guard", "rank", "net"),
    *("stopped", "stopped_low", "stopped_high", "errors"),
    *("false_alarms", "false_alarms_low", "false_alarms_high", "right_cases"),
    *("extra_calls", "behind_best", "behind_best_low", "behind_best_high"),
]


def _by_guard(cells: Mapping[str, Tables]) -> dict[str, list[Tables]]:
    groups: dict[str, list[Tables]] = {}
    for tables in cells.values():
        if GUARDED in arms_of(tables):
            groups.setdefault(tables.guard, []).append(tables)
    return groups


def guard_sites(cells: Mapping[str, Tables]) -> pd.DataFrame:
    """Guards by `net`: the share of errors `stopped`, less the share of `false_alarms`.

    The errors of all plant sites are pooled, since nobody chooses where one starts. Only cases that
    every guarded cell has finished count. Guards that tie share a `rank`, the cheaper listed first.
    `behind_best` is how many more of the same errors the first one stopped.
    """
    groups = _by_guard(cells)
    finished = [set(paired(each, GUARDED)[0].index) for group in groups.values() for each in group]
    shared = list(set.intersection(*finished)) if finished else []
    rows = []
    stops: dict[str, pd.Series[bool]] = {}
    for guard, group in groups.items():
        by_site = {each.scenario: stopped(each).marks for each in group}
        kept = {site: marks[marks.index.isin(shared)] for site, marks in by_site.items()}
        stops[guard] = pd.concat(kept, names=["site"])
        alarms = false_alarms(group[0]).marks
        stop, alarm = Flags(stops[guard]).rate, Flags(alarms[alarms.index.isin(shared)]).rate
        rows.append(
            {
                "guard": guard,
                "net": round(stop.estimate - np.nan_to_num(alarm.estimate), 12),
                **stop.columns("stopped"),
                "errors": stop.n,
                **alarm.columns("false_alarms"),
                "right_cases": alarm.n,
                "extra_calls": extra_calls(group[0]).estimate,
            }
        )
    if not rows:
        return pd.DataFrame(columns=_COLUMNS)
    table = pd.DataFrame(rows).sort_values(["net", "extra_calls"], ascending=[False, True])
    table["rank"] = table["net"].rank(method="min", ascending=False).astype("Int64")
    best, *others = table["guard"].tolist()
    behind = [Estimate().columns("behind_best")]
    behind += [_gap(stops[best], stops[other]).columns("behind_best") for other in others]
    return table.reset_index(drop=True).join(pd.DataFrame(behind))[_COLUMNS]


def _gap(one: pd.Series[bool], other: pd.Series[bool]) -> Estimate:
    shared = one.index.intersection(other.index, sort=False)
    gaps: Array = one.loc[shared].to_numpy(float) - other.loc[shared].to_numpy(float)
    return change(gaps, Flags(one.loc[shared]).questions)


def leaks(cells: Mapping[str, Tables]) -> pd.DataFrame:
    """For each `plant` and `guard`, or `NO_GUARD`: the share of errors that reached the user."""
    rows = {}
    for tables in cells.values():
        for arm, guard in ((INJECTED, NO_GUARD), (GUARDED, tables.guard)):
            if arm in arms_of(tables):
                rows[tables.scenario, guard] = reached(tables, arm).rate
    listed = [(*place, *found) for place, found in rows.items()]
    return pd.DataFrame(listed, columns=["plant", "guard", *Estimate._fields])
