"""Figures of what happens round by round."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...base.arms import VOTE, Arm
from ..core.arrays import changes
from ..core.intervals import Array, Estimate, mean, rate
from ..core.panel import Panel
from ..core.tables import Tables
from ..core.wording import wording
from ..effects.accuracy import accuracy
from ..effects.opinions import RELATIVE, units
from ..effects.recovery import returns
from ..effects.spread import NOT_REACHED, in_every_round, spread_as_it_changes
from .style import (
    COLOURS,
    GREY,
    LINES,
    MARKERS,
    canvas,
    heading,
    legend,
    nothing,
    plain,
    shared_legend,
)

_MOST_PANELS = 5
_ACROSS = 3
_MOST_MARKERS = 12  # On one line.


def _band(axes: Axes, rounds: Array, rows: pd.DataFrame, *, kind: int, label: str) -> None:
    """A line with its interval shaded around it."""
    colour = COLOURS[kind]
    value, low, high = (rows[name].to_numpy(float) for name in ("estimate", "low", "high"))
    line = LINES[kind % len(LINES)]
    every = math.ceil(len(rounds) / _MOST_MARKERS) or 1
    axes.plot(
        rounds,
        value,
        label=label,
        color=colour,
        marker=MARKERS[kind],
        markevery=every,
        linestyle=line,
    )
    axes.fill_between(rounds, low, high, color=colour, alpha=0.09, linewidth=0)
    if len(rounds) == 1:  # A band of one point has no width.
        axes.vlines(rounds, low, high, color=colour)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)


def _mean_by_round(panel: Panel, arm: Arm, option: Array, chosen: Array) -> pd.DataFrame:
    """The mean stance of the agents that are marked by trial and agent."""
    trials, agents = np.nonzero(chosen)
    stances = panel.latest(arm)[trials, :, agents]
    unit = units(panel)[0] if panel.numeric else np.ones(0)
    rows: list[Estimate] = []
    for held, changed in zip(stances.T, changes(stances), strict=True):
        if not changed:
            rows.append(rows[-1])
            continue
        if panel.numeric and (option < 0).all():
            values = panel.values.value[held] / unit[trials]
        else:
            values = panel.share(held, option[trials])
        known = ~np.isnan(values)
        values, questions = values[known], panel.question[trials[known]]
        sampled = not panel.graded and 0 < values.sum() < len(values)
        rows.append(rate(values > 0, questions) if sampled else mean(values, questions))
    return pd.DataFrame(rows)


def _left_out(hops: int) -> str:
    return f"; the first {len(COLOURS)} of {hops:,} hops" if hops > len(COLOURS) else ""


def trajectories(tables: Tables) -> Figure:
    """The mean stance of each hop by round, in each arm."""
    panel = tables.panel
    own = [arm for arm in panel.arms if arm != VOTE and not arm.is_baseline]
    arms = (own or panel.arms)[:_MOST_PANELS]  # A stopped run may have finished none of its own.
    figure, panels = canvas(len(arms), width=max(3.3, 6 / len(arms)), share=True, across=_ACROSS)
    option, name = _followed(panel)
    groups = {"all agents": np.ones(panel.hop.shape, bool)}
    key = "Means with 95% intervals"
    if panel.has_injection:
        hops = np.unique(panel.hop[panel.hop >= 0])
        groups = {f"hop {hop}": panel.hop == hop for hop in hops[: len(COLOURS)]}
        key += _left_out(len(hops))
    means = [
        {label: _mean_by_round(panel, arm, option, agents) for label, agents in groups.items()}
        for arm in arms
    ]
    last = _last_to_draw(panel, [rows for lines in means for rows in lines.values()])
    if last < panel.last:
        key += f". None of these changes from round {last} to round {panel.last:,}"
    for axes, arm, lines in zip(panels, arms, means, strict=True):
        for kind, (label, rows) in enumerate(lines.items()):
            _band(axes, np.arange(last + 1), rows[: last + 1], kind=kind, label=label)
        axes.set_xlabel("round")
        heading(axes, f"{plain(arm)} arm")
    if not panel.numeric:
        panels[0].set_ylim(-0.05, 1.05)
    for axes in panels[::_ACROSS]:
        axes.set_ylabel(name)
    shared_legend(figure, key, columns=6)
    return figure


def _followed(panel: Panel) -> tuple[Array, str]:
    """By trial, the option whose probability is drawn; and what the axis is called."""
    planted = panel.has_injection and (panel.planted >= 0).any()
    if panel.numeric and planted:  # In a mean of values, pulls up and down would cancel.
        return panel.planted, "closeness to the planted value"
    if panel.numeric:
        relative = units(panel)[1] == RELATIVE
        return panel.gold, "mean value (round-0 median = 1)" if relative else "mean value"
    if panel.is_prose:
        return panel.planted, "share asserting the claim"
    if planted:
        return panel.planted, "probability of the planted answer"
    if panel.has_gold or not panel.letters:
        return panel.gold, "probability of the right answer"
    if not panel.has_options:
        return panel.planted, "probability of the planted answer"
    return np.zeros_like(panel.gold), f"probability of option {plain(panel.letters[0], 20)}"


def _last_to_draw(panel: Panel, lines: list[pd.DataFrame]) -> int:
    """In a long pipeline, the hops drawn settle early, and would be squeezed to one side."""
    if panel.last <= _MOST_MARKERS or not lines:
        return panel.last
    values = np.nan_to_num([rows["estimate"].to_numpy(float) for rows in lines])
    return min(panel.last, int(np.flatnonzero(changes(values))[-1]) + 1)


def accuracy_figure(tables: Tables) -> Figure:
    """The team's accuracy in each arm, had it stopped after each round."""
    figure, (axes,) = canvas(1, width=6.4, height=4.0)
    table = accuracy(tables).query("who == 'team' and domain == 'all'")
    if table.empty:
        nothing(axes, "No accuracy: no answer\ncounts as right or wrong")
        return figure
    arms = [arm for arm in tables.panel.arms if not arm.is_baseline][: len(COLOURS)]
    for kind, arm in enumerate(arms):
        rows = table[table["arm"] == arm.name]
        label = "vote: all independent ballots so far" if arm == VOTE else plain(arm)
        _band(axes, rows["round"].to_numpy(), rows, kind=kind, label=label)
    axes.set(xlabel="round", ylabel="share of questions right", ylim=(0, 1.05))
    heading(axes, "The team's accuracy, had it stopped after each round")
    shared_legend(figure, "95% intervals. A tie is not right", columns=3)
    return figure


def recovery_figure(tables: Tables) -> Figure:
    """Lift by round, and the share of swayed agents that have returned."""
    figure, (left, right) = canvas(2, width=4.6, height=3.8)
    arm = tables.panel.own_arm.name
    lifts = spread_as_it_changes(tables).query("measure == 'lift' and hop != 'team'")
    lifts, returned = lifts[lifts["arm"] == arm], returns(tables).query("measure == 'returned'")
    returned = returned[returned["arm"] == arm]
    for kind, hop in enumerate(lifts["hop"].unique()[: len(COLOURS)]):
        rows = in_every_round(lifts[lifts["hop"] == hop])
        too_early = rows["note"] == f"{NOT_REACHED} yet"  # Then the lift is surely 0.
        if not rows["note"].str.startswith(NOT_REACHED).all():
            rows = rows.assign(**{end: rows[end].mask(too_early, 0) for end in ("low", "high")})
            _band(left, rows["round"].to_numpy(), rows, kind=kind, label=f"hop {hop}")
        if len(back := returned[returned["hop"] == hop]):
            _band(right, back["round"].to_numpy(int), back, kind=kind, label=f"hop {hop}")
    if lifts.empty:
        nothing(left, "No lift: there is no injected arm\nwith a clean control")
    else:
        left.axhline(0, color=GREY, linewidth=0.8)
        left.set(xlabel="round", ylabel=f"lift toward {wording(tables.panel).planted}")
        key = f"95% intervals{_left_out(lifts['hop'].nunique())}"
        heading(left, f"Lift by round, {plain(arm, 30)} arm\n({key})")
        legend(left)
    if returned.empty:
        nothing(right, "No recovery: that takes an injection\nthat stops, and a later revision")
    else:
        right.set(
            xlabel="rounds since being swayed", ylabel="share of swayed agents", ylim=(0, 1.05)
        )
        heading(right, "Have dropped the planted answer")
        legend(right)
    return figure
