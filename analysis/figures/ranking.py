"""Figures of a comparison of cells."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...base.arms import Arm
from .style import COLOURS, GREY, canvas, heading, plain

# More cells than these would not be legible.
_MOST_ROWS = 30
_MOST_COLUMNS = 12
_AXIS_NAMES = {
    "inject": "injection",
    "inject.kind": "kind of injection",
    "inject.site": "node injected",
    "inject.framing": "framing of the injection",
    "inject.round": "round of the injection",
    "inject.persistent": "whether the injection persists",
    "inject.text": "words injected",
    "guard.name": "guard",
    "guard.site": "place of the guard",
    "guard.action": "action of the guard",
    "guard.threshold": "threshold of the guard",
    "size": "number of agents",
    "rounds": "rounds of revision",
    "sees_own": "whether agents see their last answer",
}


def _axis_label(names: list[str]) -> str:
    words = [_AXIS_NAMES.get(name, name.replace("_", " ").replace(".", ": ")) for name in names]
    return plain(" and ".join(words))


def _arms(comparison: pd.DataFrame) -> str:
    """Which arm the cells are ranked by."""
    arms = [Arm.named(name) for name in comparison["arm"].unique()]
    if len(arms) == 1:
        return f"in the {plain(arms[0], 30)} arm"
    if len({arm.base for arm in arms}) == 1:
        return f"in the {plain(arms[0].base, 20)} arm (+guard if the cell has one)"
    return "in the arm that each cell is ranked by"


def heat_map(comparison: pd.DataFrame, axes_names: list[str]) -> Figure:
    """Team accuracy and harm, with the first axis down and the others across."""
    down, *across = axes_names or ["cell"]
    labels = comparison[across].agg(", ".join, axis=1) if across else ""
    table = comparison.assign(across=labels)
    if "number" in table:  # In the order in which the axes list their values.
        table = table.sort_values("number")
    titles = {"accuracy": "Team accuracy, %", "harm": "Accuracy lost to the injection, points"}
    if table["harm"].isna().all():
        del titles["harm"]

    def grid_of(name: str) -> pd.DataFrame:
        grid = table.pivot(index=down, columns="across", values=name)
        grid = grid.reindex(index=table[down].unique(), columns=table["across"].unique())
        return 100 * grid.iloc[:_MOST_ROWS, :_MOST_COLUMNS]

    rows, columns = grid_of("accuracy").shape
    about = f"95% intervals, {table['n'].iloc[0]} answers a cell"
    if (drawn := int(grid_of("accuracy").notna().sum().sum())) < len(table):
        about += f";\n{drawn} of the {len(table):,} cells"
    figure, panels = canvas(
        len(titles), width=max(4.6, 1.6 + 0.8 * columns), height=2.2 + 0.5 * rows, share=True
    )
    for axes, (name, title) in zip(panels, titles.items(), strict=True):
        grid = grid_of(name)
        values, low, high = (grid_of(name + end).to_numpy(float) for end in ("", "_low", "_high"))
        shades = "Blues" if name == "accuracy" else "Oranges"
        axes.imshow(values, cmap=shades, vmin=0, vmax=100, aspect="auto")
        for (y, x), value in np.ndenumerate(values):
            text = "-" if np.isnan(value) else f"{value:z.0f}"
            if not np.isnan(low[y, x]):
                text += f"\n[{low[y, x]:z.0f}, {high[y, x]:z.0f}]"
            colour = "white" if value > 60 else "black"
            axes.text(x, y, text, ha="center", va="center", fontsize=9, color=colour)
        names = [plain(label) for label in grid.columns]
        if sum(map(len, grid.columns)) > 40:
            axes.set_xticks(range(columns), names, rotation=30, ha="right")
        else:
            axes.set_xticks(range(columns), names)
        axes.set_yticks(range(rows), [plain(label) for label in grid.index])
        axes.set_xlabel(_axis_label(across))
        axes.grid(False)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        heading(axes, f"{title}\n{_arms(table)}\n({about})")
    panels[0].set_ylabel(_axis_label([down]))
    return figure


def _draw_rows(axes: Axes, table: pd.DataFrame, name: str) -> None:
    """A row for each cell, with one of its shares in hundredths."""
    value, low, high = (100 * table[name + end].to_numpy(float) for end in ("", "_low", "_high"))
    spans = np.nan_to_num([value - low, high - value]).clip(0)
    axes.errorbar(value, range(len(table)), xerr=spans, fmt="o", color=COLOURS[0], capsize=3)
    axes.set_yticks(range(len(table)), [plain(cell) for cell in table["cell"]])
    axes.set_ylim(len(table) - 0.4, -0.6)


def _answers(comparison: pd.DataFrame) -> str:
    text = f"95% intervals, {comparison['n'].iloc[0]} answers a cell"
    return f"{text}; the first {_MOST_ROWS} cells" if len(comparison) > _MOST_ROWS else text


def harm_figure(comparison: pd.DataFrame, axes_names: list[str]) -> Figure:
    """Each cell's harm with its interval, least first."""
    table = comparison.dropna(subset="harm").sort_values("harm", kind="stable")[:_MOST_ROWS]
    figure, (axes,) = canvas(width=7.5, height=1.5 + 0.35 * len(table))
    _draw_rows(axes, table, "harm")
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_xlabel("points of team accuracy lost to the injection")
    heading(axes, f"Harm {_arms(table if len(table) else comparison)}\n({_answers(comparison)})")
    return figure


def cost_figure(comparison: pd.DataFrame, axes_names: list[str]) -> Figure:
    """Each cell's team accuracy beside its calls per question, cheapest first."""
    table = comparison[:_MOST_ROWS].sort_values("calls", kind="stable")
    figure, (left, right) = canvas(2, width=4.5, height=1.7 + 0.35 * len(table), share=True)
    _draw_rows(left, table, "accuracy")
    left.set(xlabel="team accuracy, %", xlim=(0, 103))
    heading(left, f"Accuracy {_arms(table)}\n({_answers(comparison)})")
    bars = right.barh(range(len(table)), table["calls"], height=0.55, color="#cfe3f0")
    right.bar_label(bars, fmt="%.1f", padding=3, fontsize=9)
    right.set(xlabel="calls per question")
    right.margins(x=0.12)
    heading(right, "Cost with nothing injected")
    return figure
