"""Setting a forecast beside the run that it was for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...base.arms import CLEAN, Arm
from ...base.errors import InputError, first_few
from ...topologies.rules import MISSING
from ..core.arrays import codes
from ..core.intervals import Array, Estimate, change, rate
from ..core.panel import Panel
from ..core.tables import Tables, takes_tables
from ..dynamics.held_out import heard_arms
from .blend import AUTO
from .forecast import Forecast, Forecaster, forecast_drafts
from .guarded import Blocking, was_checked
from .layout import Layout
from .measures import CLEAN_ERROR, ERROR, LIFT, Figure, Target
from .pilot import NO_PLANTED, need_options
from .rehearsal import SHARE, TEAM
from .starts import Starts, startable


@takes_tables
def check_forecast(
    tables: Tables, observed: Tables, *, law: str | Sequence[str] = AUTO, guarded: bool = False
) -> pd.DataFrame:
    """Forecast a run that has been made, and set the forecast beside what happened.

    Args:
        tables: The pilot.
        observed: The run or log to forecast. With a clean arm, lifts
            are forecast from its graphs and injections alone. Without, shares are forecast from its
            round 0.
        law: As for `forecast`.
        guarded: Forecast its guarded arms, with the pilot's guard in the place of its own.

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
    return check(Forecaster([tables], law), observed, guarded).as_table()


def check(
    forecaster: Forecaster, observed: Tables, guarded: bool, rates: Sequence[float] | None = None
) -> Forecast:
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
    blocking, warnings = None, _about_the_models(forecaster, panel)
    if any(each.stances.equals(observed.stances) for each in forecaster.cells):
        warnings.append("These teams are the pilot's own, so this tests the fit, and no forecast.")
    if guarded:
        arm = arm.with_guard()
        if arm not in panel.arms:
            raise InputError("That run has no guard to check.")
        layout = _with_its_guard(layout, observed, arm, trials)
        blocking = Blocking.of(forecaster.cells, rates)
    elif panel.guarded:
        warnings.append(
            "That run's guard is left out: these are its unguarded arms. For the guarded ones, "
            "give --check-guard."
        )
    if CLEAN in panel.arms:
        target = Target(layout, questions=len(np.unique(panel.question[trials])))
    else:
        starts = Starts.of(panel, arm, trials)
        target = Target(layout, starts.with_options(forecaster.fitted_for(layout)[0].pilot.width))
    is_plain = target.has_twin and not guarded
    if forecaster.is_linear and is_plain and (sites := _persistent_drafts(layout)):
        found = forecast_drafts(forecaster, observed.topology, sites, questions=None)
    else:
        found = forecaster.forecast(target, blocking)
    seen = [_observed(panel, arm, trials, target, figure)[:4] for figure in target.figures]
    names = ["observed", "observed_low", "observed_high", "n"]
    table = found.table.join(pd.DataFrame(seen, columns=names))
    nearest = table["observed"].clip(table["split_low"], table["split_high"])
    table["miss"] = nearest - table["observed"]
    return replace(found, table=table).with_warnings(*warnings)


def _about_the_models(forecaster: Forecaster, panel: Panel) -> list[str]:
    theirs, own = (set(map(str, each.models)) for each in (panel, forecaster.cells[0].panel))
    if theirs == own or "unknown" in theirs | own:
        return []
    names = [first_few(sorted(models), 3) for models in (own, theirs)]
    return [f"The pilot is of {names[0]}, and that run of {names[1]}. A forecast is for one model."]


def _with_its_guard(layout: Layout, observed: Tables, arm: Arm, trials: Array) -> Layout:
    """The same teams, with a guard wherever a run's checked a message."""
    panel, messages = observed.panel, observed.messages
    assert messages is not None
    checked = messages[was_checked(messages, arm)]
    teams = np.full(panel.shape[0], -1)
    teams[trials] = np.arange(len(trials)) if layout.teams > 1 else 0
    trial, _, receiver = panel.places(checked)
    places = np.column_stack(
        [teams[trial], codes(checked["sender"], panel.topology.nodes), receiver]
    )
    places = np.unique(places[places[:, 0] >= 0], axis=0)
    is_comment, comments = places[:, 1] < 0, np.zeros_like(layout.guarded_comments)
    comments[places[is_comment, 0], places[is_comment, 2]] = True
    return replace(layout, guarded=places[~is_comment], guarded_comments=comments)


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
    twin = CLEAN.with_guard(arm.guard)
    if figure.of_the_team:
        hit = panel.team(arm)[trials, figure.round]
        clean = panel.team(twin)[trials, figure.round] if target.has_twin else hit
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
    twins = panel.latest(twin)[trials[team], figure.round, agent]
    lifts = panel.share(rows[team, agent], planted[team]) - panel.share(twins, planted[team])
    return change(lifts[~np.isnan(lifts)], questions[team][~np.isnan(lifts)])
