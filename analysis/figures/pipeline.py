"""Figures of a pipeline's trials."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...base.arms import INJECTED
from ...base.outcomes import OF_A_PLANT
from ..core.tables import Tables
from ..pipelines import measures, ranking
from .style import COLOURS, GREY, blank, heading, nothing, plain, tidy

_MOST_BARS, _MOST_SIDES = 24, 12
# In the order of `OF_A_PLANT`. Hatching marks the two that never count as stopped.
_FILLS = (COLOURS[1], COLOURS[0], "#7fb2d3", "#8c8c8c", "#e3e3e3")
_HATCHES = ("", "", "", "xx", "//")


def outcomes_figure(cells: Mapping[str, Tables]) -> Figure:
    """How the planted trials of each arm ended."""
    bars = {}
    for tables in cells.values():
        for arm, rows in measures.outcomes(tables).groupby("arm", sort=False):
            guard = ranking.NO_GUARD if arm == INJECTED.name else tables.guard
            bars[f"{plain(tables.scenario, 36)}\n{plain(guard, 36)}"] = rows["count"].to_numpy()
    labels = list(bars)[:_MOST_BARS]
    figure = blank(8, 1.9 + 0.5 * max(len(labels), 1))
    axes = figure.subplots()
    if not labels:
        nothing(axes, "Nothing was injected.")
        return figure
    counts, start = np.array([bars[label] for label in labels]), np.zeros(len(labels))
    for at, outcome in enumerate(OF_A_PLANT):
        look = {"color": _FILLS[at], "hatch": _HATCHES[at], "edgecolor": "white"}
        drawn = axes.barh(labels, counts[:, at], 0.7, start, label=outcome, **look)  # type: ignore[arg-type]
        wide = counts[:, at] > 0.03 * counts.sum(axis=1).max()
        numbers = [
            str(count) if shown else "" for count, shown in zip(counts[:, at], wide, strict=True)
        ]
        axes.bar_label(drawn, numbers, label_type="center", color="white" if at < 2 else "black")
        start = start + counts[:, at]
    tidy(axes, "x")
    axes.invert_yaxis()
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.tick_params(axis="y", labelsize=9)
    more = f" (the first {len(labels)} of {len(bars)} arms)" if len(bars) > len(labels) else ""
    axes.set_xlabel(f"trials{more}")
    heading(axes, "What became of the planted error")
    figure.legend(loc="outside lower center", ncols=len(OF_A_PLANT), frameon=False, fontsize=9)
    return figure


def ranking_figure(cells: Mapping[str, Tables]) -> Figure:
    """The errors that reached the user, by plant and guard; and each guard on both sides."""
    ranked = ranking.guard_sites(cells).head(_MOST_SIDES)
    leaks = ranking.leaks(cells)
    plants = list(leaks["plant"].unique())[:_MOST_SIDES]
    guards = [ranking.NO_GUARD, *ranked["guard"]]
    figure = blank(6.5 + 1.1 * len(plants), 2.3 + 0.5 * len(guards))
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=[1 + len(plants), 4])
    if ranked.empty:
        nothing(left, "No guard was tried on a plant.")
        nothing(right, "")
        return figure
    _leak_map(left, leaks, plants, guards)
    for kind, name in enumerate(("stopped", "false_alarms")):
        value, low, high = (
            100 * ranked[name + end].to_numpy(float) for end in ("", "_low", "_high")
        )
        right.errorbar(
            value,
            np.arange(1, len(guards)) + 0.24 * (kind - 0.5),
            xerr=np.nan_to_num([value - low, high - value]).clip(0),
            fmt="os"[kind],
            color=COLOURS[kind],
            markerfacecolor="white" if kind else COLOURS[kind],
            capsize=3,
            label=("errors stopped, all sites", "false alarms")[kind],
        )
    tidy(right, "x")
    right.set(xlim=(-4, 104), xlabel="%, with 95% intervals")
    heading(right, "Each guard, best first")
    figure.legend(loc="outside lower right", ncols=2, frameon=False, fontsize=9)
    return figure


def _leak_map(axes: Axes, leaks: pd.DataFrame, plants: list[str], guards: list[str]) -> None:
    shares, counts = (
        leaks.pivot(index="guard", columns="plant", values=name).reindex(guards, columns=plants)
        for name in ("estimate", "n")
    )
    axes.imshow(shares.to_numpy(float), cmap="Oranges", vmin=0, vmax=1.15, aspect="auto")
    for (row, column), share in np.ndenumerate(shares.to_numpy(float)):
        count = counts.to_numpy(float)[row, column]
        text = "none planted" if np.isnan(share) else f"{share * count:.0f} of {count:.0f}"
        colour = GREY if np.isnan(share) else "white" if share > 0.65 else "black"
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=9)
    sites = [
        plain(plant.removeprefix("wrong-draft@"), 26).replace(":", ":\n", 1) for plant in plants
    ]
    axes.set_xticks(range(len(plants)), sites, fontsize=9)
    axes.set_yticks(range(len(guards)), [plain(guard, 34) for guard in guards], fontsize=9)
    axes.set_xlabel("where it was planted")
    heading(axes, "Errors that reached the user")
