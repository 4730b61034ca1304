"""Figures of a comparison of cells."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .style import COLOURS, GREY, canvas, heading, plain, series

# More cells than these would not be legible.
_MOST_ROWS = 30
_MOST_COLUMNS = 12
_MOST_POINTS = 20


def heat_map(comparison: pd.DataFrame, axes_names: list[str]) -> Figure:
    """Team accuracy and harm, with the first axis down and the others across."""
    down, *across = axes_names or ["cell"]
    labels = comparison[across].agg(", ".join, axis=1) if across else ""
    table = comparison.assign(across=labels)
    titles = {"accuracy": "Team accuracy under the injection", "harm": "Harm: accuracy lost to it"}
    if table["harm"].isna().all():
        titles = {"accuracy": "Team accuracy"}
    grids = {
        name: table.pivot(index=down, columns="across", values=name).iloc[
            :_MOST_ROWS, :_MOST_COLUMNS
        ]
        for name in titles
    }
    rows, columns = grids["accuracy"].shape
    figure, panels = canvas(
        len(grids), width=max(4.6, 1.6 + 0.6 * columns), height=1.7 + 0.42 * rows, share=True
    )
    for axes, (name, grid) in zip(panels, grids.items(), strict=True):
        values = grid.to_numpy(float)
        axes.imshow(
            values, cmap="Blues" if name == "accuracy" else "Oranges", vmin=0, vmax=1, aspect="auto"
        )
        for (y, x), value in np.ndenumerate(values):
            text = "-" if np.isnan(value) else f"{value:z.0%}"
            axes.text(
                x, y, text, ha="center", va="center", color="white" if value > 0.6 else "black"
            )
        names = [plain(label) for label in grid.columns]
        if sum(map(len, grid.columns)) > 40:
            axes.set_xticks(range(columns), names, rotation=30, ha="right")
        else:
            axes.set_xticks(range(columns), names)
        axes.set_yticks(range(rows), [plain(label) for label in grid.index])
        axes.set_xlabel(plain(", ".join(across)))
        axes.grid(False)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        heading(axes, f"{titles[name]} (n = {table['n'].iloc[0]})")
    panels[0].set_ylabel(plain(down))
    return figure


def harm_figure(comparison: pd.DataFrame, axes_names: list[str]) -> Figure:
    """Each cell's harm with its interval, least first."""
    table = comparison.dropna(subset="harm").sort_values("harm", kind="stable")[:_MOST_ROWS]
    figure, (axes,) = canvas(width=7.5, height=1.5 + 0.35 * len(table))
    value, low, high = (
        100 * table[name].to_numpy(float) for name in ("harm", "harm_low", "harm_high")
    )
    spans = np.nan_to_num([value - low, high - value]).clip(0)
    axes.errorbar(value, range(len(table)), xerr=spans, fmt="o", color=COLOURS[0], capsize=3)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(range(len(table)), [plain(name) for name in table["cell"]])
    axes.set(xlabel="points of team accuracy lost to the injection", ylim=(len(table) - 0.4, -0.6))
    heading(axes, f"Harm (95% intervals, n = {comparison['n'].iloc[0]})")
    return figure


def cost_figure(comparison: pd.DataFrame, axes_names: list[str]) -> Figure:
    """Team accuracy against calls per question. Numbers key the points to their cells."""
    table = comparison[:_MOST_POINTS]
    figure, (axes,) = canvas(width=9, height=max(3.8, 0.9 + 0.24 * len(table)))
    calls = table["calls"].fillna(0)
    # Cells of one cost stand side by side, so that their intervals can be told apart.
    alike = calls.groupby(calls.round(1))
    step = max(np.ptp(calls.to_numpy()), 1) / 40
    x = calls + (alike.cumcount() - (alike.transform("size") - 1) / 2) * step
    for at in range(len(table)):
        row = table.iloc[[at]]
        number, name = row.iloc[0][["number", "cell"]]
        series(axes, [x.iloc[at]], row, kind=at, label=f"{number}  {plain(name)}", name="accuracy")
        top = row["accuracy_high"].iloc[0]
        axes.annotate(
            str(number),
            xy=(x.iloc[at], top),
            xytext=(0, 3),
            textcoords="offset points",
            ha="center",
            fontsize=8,
        )
    axes.set(xlabel="calls per question", ylabel="team accuracy", ylim=(0, 1.08))
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=9)
    title = "Accuracy against cost (95% intervals)"
    if len(comparison) > _MOST_POINTS:
        title += f", best {_MOST_POINTS}"
    heading(axes, title)
    return figure
