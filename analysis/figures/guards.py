"""One guard or several, on both sides: errors, corrections, and accuracy by error rate."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...base.arms import GUARD
from ...base.errors import InputError
from ..core.tables import Tables
from ..guarding.scorecard import scorecard
from ..guarding.tradeoff import has_both_sides, span, tradeoff
from .style import COLOURS, GREY, LINES, MARKERS, blank, heading, plain, tidy

MOST_GUARDS = 8
_GUARD_COLOURS = [colour for colour in COLOURS if colour != GREY]
_BASELINES = ["unguarded", "block_all"]


class _Guard(NamedTuple):
    name: str
    card: pd.DataFrame  # Its own rows of the scorecard, by measure.
    by_rate: pd.DataFrame


def guard_figure(tables: Tables) -> Figure:
    """A study's guard."""
    return guards_of_cells({tables.guard or "the guard": tables}, 1)


def guards_of_cells(cells: Mapping[str, Tables], total: int) -> Figure:
    """The guards of some cells, out of `total` that have one."""
    guards = [
        _Guard(
            name, scorecard(each).query(f"guard == '{GUARD}'").set_index("measure"), tradeoff(each)
        )
        for name, each in cells.items()
        if has_both_sides(each.panel)
    ]
    if not guards:
        raise InputError(
            "The figure of guards needs a study with a guard, an injection, gold answers and the "
            "arm correct-draft."
        )
    rows = 1.5 + 0.42 * len(guards)
    figure = blank(10.5, rows + 3.9)
    grid = figure.add_gridspec(2, 1, height_ratios=[rows, 3.9])
    upper, lower = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    stopped, passed, useful = upper.subplots(1, 3, sharey=True)
    _rates(stopped, guards, "planted errors stopped", "natural errors stopped", turned=False)
    heading(stopped, "Errors stopped, %")
    _rates(passed, guards, "planted corrections passed", "true corrections blocked", turned=True)
    heading(passed, "Corrections passed, %")
    _ranges(useful, guards)
    stopped.set_yticks(range(len(guards)), [_label(guard) for guard in guards])
    stopped.set_ylim(len(guards) - 0.5, -0.5)
    handles = [*stopped.get_legend_handles_labels()[0][:2], *useful.get_legend_handles_labels()[0]]
    shown = "" if len(guards) == total else f"; {len(guards)} of {total} guards"
    title = f"95% intervals{shown}"
    upper.legend(
        handles=handles, loc="outside lower center", ncols=4, frameon=False, fontsize=9, title=title
    ).get_title().set_fontsize(9)
    _accuracy(lower.subplots(), guards)
    return figure


def _label(guard: _Guard) -> str:
    """Its name; on two lines if it is long, as a cascade's is."""
    name = plain(guard.name, 60)
    return ",\n".join(name.rsplit(",", 1)) if len(name) > 30 else name


def _rates(axes: Axes, guards: list[_Guard], planted: str, natural: str, turned: bool) -> None:
    """With `turned`, the natural measure counts failures, and is shown as successes."""
    for at, (label, measure) in enumerate((("planted", planted), ("natural", natural))):
        rows = pd.DataFrame([guard.card.loc[measure] for guard in guards])
        value, low, high = (100 * rows[key].to_numpy(float) for key in ("estimate", "low", "high"))
        if turned and measure == natural:
            value, low, high = 100 - value, 100 - high, 100 - low
        places = np.arange(len(guards)) + 0.36 * at - 0.18
        axes.errorbar(
            value,
            places,
            xerr=np.nan_to_num([value - low, high - value]).clip(0),
            fmt=MARKERS[at],
            color=COLOURS[at],
            markerfacecolor="white" if at else COLOURS[at],
            markersize=5,
            capsize=2,
            linewidth=1.1,
            label=label,
        )
        for place, count in zip(places, rows["n"], strict=True):
            axes.text(105, place, f"n={count}", va="center", fontsize=8, color=GREY)
    tidy(axes, grid="x")
    axes.set(xlim=(-3, 124), xticks=range(0, 101, 25))


def _ranges(axes: Axes, guards: list[_Guard]) -> None:
    kinds = (("beats_both", "as estimated", "#cfe3f0"), ("clearly", "clearly", COLOURS[0]))
    for column, label, colour in kinds:
        found = {at: span(guard.by_rate, column) for at, guard in enumerate(guards)}
        ends = {at: 100 * np.array(each) for at, each in found.items() if each}
        if ends:
            starts, stops = np.array([*ends.values()]).T
            widths = np.maximum(stops - starts, 1)
            axes.barh(list(ends), widths, 0.5, starts, color=colour, label=f"beats both {label}")
    for at, guard in enumerate(guards):
        if not span(guard.by_rate, "beats_both"):
            why = "no baseline" if guard.by_rate["block_all"].isna().all() else "at no rate"
            axes.text(50, at, why, ha="center", va="center", fontsize=9, color=GREY)
    tidy(axes, grid="x")
    axes.set(xlim=(0, 100), xticks=range(0, 101, 25))
    heading(axes, "Error rates, %, at which it beats\nno guard and blocking everything")


def _accuracy(axes: Axes, guards: list[_Guard]) -> None:
    """Guards can share these axes only if they guard the same team at the same place."""
    first = guards[0].by_rate
    alike = [
        guard
        for guard in guards
        if np.allclose(guard.by_rate[_BASELINES], first[_BASELINES], atol=0.02, equal_nan=True)
    ]
    x = 100 * first["error_rate"]
    for column, label, line in (("unguarded", "no guard", "--"), ("block_all", "block all", ":")):
        if first[column].notna().any():
            axes.plot(x, 100 * first[column], line, color="black", linewidth=2, label=label)
    for at, guard in enumerate(alike):
        colour, table = _GUARD_COLOURS[at % len(_GUARD_COLOURS)], guard.by_rate
        axes.plot(
            x,
            100 * table["guard"],
            color=colour,
            linestyle=LINES[0],
            linewidth=1.3,
            marker=MARKERS[at],
            markevery=(3 * at, 25),
            markersize=5,
            label=_label(guard),
        )
        if len(alike) == 1:
            low, high = 100 * table["guard_low"], 100 * table["guard_high"]
            axes.fill_between(x, low, high, color=colour, alpha=0.15, label="its 95% interval")
    tidy(axes)
    axes.set(xlim=(0, 100), ylim=(-2, 102), xlabel="error rate: how often the sender is wrong, %")
    others = "" if len(alike) == len(guards) else "; guards with other baselines are left out"
    heading(axes, f"Team accuracy, % (n={first['n'].iloc[0]}{others})")
    axes.legend(loc="center left", bbox_to_anchor=(1.01, 0.5), frameon=False, fontsize=9)
