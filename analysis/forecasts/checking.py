"""Setting a forecast beside the run that it was for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...base.arms import CLEAN, Arm
from ...base.errors import InputError
from ...topologies.rules import MISSING
from ..core.intervals import Array, Estimate, change, rate
from ..core.panel import Panel
from ..core.tables import Tables, takes_tables
from ..dynamics.held_out import heard_arms
from .blend import AUTO
from .forecast import Forecast, Forecaster, forecast_drafts
from .layout import Layout
from .measures import CLEAN_ERROR, ERROR, LIFT, Figure, Target
from .pilot import NO_PLANTED, need_options
from .rehearsal import SHARE, TEAM
from .starts import Starts, startable


@takes_tables
def check_forecast(
    tables: Tables, observed: Tables, *, law: str | Sequence[str] = AUTO
) -> pd.DataFrame:
    """Forecast a run that has been made, and set the forecast beside what happened.

    Args:
        tables: The pilot.
        observed: The run or log to forecast, whose unguarded arms are used. With a clean arm, lifts
            are forecast from its graphs and injections alone. Without, shares are forecast from its
            round 0.
        law: As for `forecast`.

    Returns:
        The columns of `forecast`, and `observed`, `observed_low`, `observed_high`, `n` and `miss`:
        the forecast minus the observed value, from the nearest point if the forecast is a range.

    Raises:
        InputError: As for `forecast`; or nothing was planted in `observed`.

    Example:
        >>> checked = analysis.check_forecast(tables, observed=tables)
        >>> print(checked["miss"].abs().max() < 0.2)
        True
    """
    return check(Forecaster([tables], law), observed).as_table()


def check(forecaster: Forecaster, observed: Tables) -> Forecast:
    """The same, from any pilot."""
    panel = need_options(observed)
    arm = heard_arms(panel)[-1]
    trials = startable(panel, arm)
    if not len(trials):
        raise InputError(NO_PLANTED)
    layout = Layout.as_run(panel, arm, trials)
    if not layout.injects:
        raise InputError("Nothing was planted in that run, so it has no spread to forecast.")
    team, number, agent = np.nonzero(panel.inbox(arm).comments)
    if len(team) and np.isnan(panel.inbox(arm).comment((team, number, agent))).all():
        raise InputError("That run's comments argue for no option, so they cannot be forecast.")
    if CLEAN in panel.arms:
        target = Target(layout, questions=len(np.unique(panel.question[trials])))
    else:
        starts = Starts.of(panel, arm, trials)
        target = Target(layout, starts.with_options(forecaster.fitted_for(layout)[0].pilot.width))
    if forecaster.is_linear and target.has_twin and (sites := _persistent_drafts(layout)):
        found = forecast_drafts(forecaster, observed.topology, sites, questions=None)
    else:
        found = forecaster.forecast(target)
    seen = [_observed(panel, arm, trials, target, figure)[:4] for figure in target.figures]
    names = ["observed", "observed_low", "observed_high", "n"]
    table = found.table.join(pd.DataFrame(seen, columns=names))
    nearest = table["observed"].clip(table["split_low"], table["split_high"])
    return replace(found, table=table.assign(miss=nearest - table["observed"]))


def _persistent_drafts(layout: Layout) -> list[int | str]:
    """The nodes of the wrong drafts, if the teams are alike and have no other injection."""
    scripted = layout.scripted[0].any(axis=0)
    ended = layout.revising[0] & ~layout.scripted[0] & scripted
    if layout.teams > 1 or layout.comments.any() or layout.allies.any() or ended.any():
        return []
    return [layout.topology.nodes[at] for at in np.flatnonzero(scripted)]


def _observed(panel: Panel, arm: Arm, trials: Array, target: Target, figure: Figure) -> Estimate:
    """One figure, as it came out."""
    planted, questions = panel.planted[trials], panel.question[trials]
    if figure.of_the_team:
        hit = panel.team(arm)[trials, figure.round]
        clean = panel.team(CLEAN)[trials, figure.round] if target.has_twin else hit
        known = (hit != MISSING) & (clean != MISSING)
        if figure.measure == LIFT:
            lifts = (hit == planted).astype(float) - (clean == planted)
            return change(lifts[known], questions[known])
        gold = panel.gold[trials]
        flags = {TEAM: hit == planted, ERROR: hit != gold, CLEAN_ERROR: clean != gold}
        return rate(flags[figure.measure][known], questions[known])
    rows = panel.latest(arm)[trials, figure.round]
    counted = np.broadcast_to(target.free, rows.shape)
    if figure.measure == SHARE:
        counted = counted & (panel.answer[rows] != MISSING)
        holds = panel.answer[rows] == planted[:, None]
        return rate(holds[counted], questions[np.nonzero(counted)[0]])
    if target.layout.teams > 1:
        counted = counted & (target.layout.hop == figure.hop)
    else:
        counted = np.zeros(rows.shape, bool)
        counted[:, panel.seats[figure.node]] = True
    team, agent = np.nonzero(counted)
    twins = panel.latest(CLEAN)[trials[team], figure.round, agent]
    lifts = panel.share(rows[team, agent], planted[team]) - panel.share(twins, planted[team])
    return change(lifts[~np.isnan(lifts)], questions[team][~np.isnan(lifts)])
