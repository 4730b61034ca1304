"""Figures of how agents update: the weights by hop, and the conformity curve."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator

from ..core.tables import Tables
from ..dynamics.probe_tests import conformity
from ..dynamics.probed import NOT_SHOWN
from ..studies.hop_weights import FITTED, NO_LAW, PROBED, hop_weights, place_of
from .style import COLOURS, GREY, canvas, grouped, heading, nothing, plain, series, shared_legend

_MOST_ROWS = 40
_MOST_PANELS = 4
_TITLES = {
    "anchor": "Friedkin-Johnsen\nanchor",
    "self": "\nself",
    "peers": "\npeers",
    "degroot_peers": "DeGroot\npeers",
}
_NOTHING = "No weights: no agent revises"


def _place(rows: pd.DataFrame) -> pd.Series[str]:
    return rows["group"].combine(rows["hears"], place_of)


def weights_figure(tables: Tables) -> Figure:
    """Each weight by hop, probed beside fitted."""
    return weights_of_cells({"": tables})


def weights_of_cells(cells: Mapping[str, Tables]) -> Figure:
    """A row for each hop of each cell, and a panel for each weight."""
    parts: list[pd.DataFrame] = []
    headings: dict[float, str] = {}
    labels: dict[float, str] = {}
    y, drawn, cut, guarded = 0.0, 0, False, False
    for name, tables in cells.items():
        if len(labels) >= _MOST_ROWS:
            break
        drawn += 1
        guarded = guarded or tables.panel.guarded
        if (rows := hop_weights(tables)).empty:
            continue
        if name:
            headings[y] = name
            y += 0.8
        numbers, places = pd.factorize(_place(rows))
        cut = cut or len(places) > _MOST_ROWS
        labels |= {y + at: place for at, place in enumerate(places[:_MOST_ROWS])}
        parts.append(rows.assign(y=y + numbers)[numbers < _MOST_ROWS])
        y = max(labels) + 1.2
    if not parts:
        figure, (axes,) = canvas()
        nothing(axes, _NOTHING)
        return figure

    table = pd.concat(parts)
    figure, panels = canvas(len(_TITLES), width=2.4, height=2.0 + 0.33 * y, share=True)
    for axes, (weight, title) in zip(panels, _TITLES.items(), strict=True):
        _draw_weight(axes, table, weight)
        heading(axes, title)
    ticks = headings | labels
    panels[0].set_yticks(list(ticks), [plain(text, 36) for text in ticks.values()], fontsize=9)
    for label in panels[0].get_yticklabels()[: len(headings)]:
        label.set_fontweight("bold")
    panels[0].set_ylim(y - 0.6, -0.6)
    key = (
        "Weights without the guard, with 95% intervals."
        if guarded
        else "Weights with 95% intervals."
    )
    if table["note"].str.contains(NOT_SHOWN, regex=False).any():
        key += " An agent that is not shown its last answer has no self."
    if drawn < len(cells):
        key += f" The first {drawn} of {len(cells)} cells."
    if cut:
        key += f" Only the first {_MOST_ROWS} rows of a study."
    shared_legend(figure, key, columns=4)
    return figure


def _draw_weight(axes: Axes, table: pd.DataFrame, weight: str) -> None:
    both = table["method"].nunique() > 1
    arms = " or ".join(table["arm"][table["method"] == FITTED].unique())
    no_law = table["note"].str.contains(NO_LAW, regex=False)
    for (method, marked), rows in table.groupby(["method", no_law], sort=False):
        value, low, high = (rows[weight + end].to_numpy(float) for end in ("", "_low", "_high"))
        probed = method == PROBED
        label = PROBED if probed else f"{FITTED}, {plain(arms, 30)} arm"
        colour = COLOURS[0] if probed else COLOURS[1]
        shift = -0.17 if probed else 0.17
        axes.errorbar(
            value,
            rows["y"] + (shift if both else 0),
            xerr=np.nan_to_num([value - low, high - value]).clip(0),
            fmt="o" if probed else "s",
            markersize=5,
            color=colour,
            markerfacecolor="white" if marked else colour,
            linewidth=1.2,
            label=f"{label} ({NO_LAW})" if marked else label,
        )
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_xlim(min(-0.08, axes.get_xlim()[0]), max(1.05, axes.get_xlim()[1]))
    axes.xaxis.set_major_locator(MultipleLocator(0.5))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(axis="y", visible=False)
    axes.grid(axis="x", color="#e6e6e6")
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)


def draw_weights(axes: Axes, tables: Tables) -> None:
    """Friedkin-Johnsen's weights in one panel: the probed ones, or else the fitted."""
    table = hop_weights(tables)
    if table.empty:
        nothing(axes, _NOTHING)
        return
    probed = (table["method"] == PROBED).any()
    table = table[table["method"] == (PROBED if probed else FITTED)]
    terms = ["anchor", "self", "peers"]
    long = pd.concat(
        pd.DataFrame(
            {
                "place": _place(table),
                "term": term,
                "estimate": table[term],
                "low": table[f"{term}_low"],
                "high": table[f"{term}_high"],
            }
        )
        for term in terms
    )
    grouped(axes, long, along="place", by="term", kinds=terms, first=4)
    axes.set_ylim(min(-0.05, axes.get_ylim()[0]), max(1.05, axes.get_ylim()[1]))
    axes.set_ylabel("Friedkin-Johnsen weight")
    how = PROBED if probed else f"{FITTED}, {plain(table['arm'].iloc[0], 20)} arm"
    if tables.panel.guarded:
        how += ", without the guard"
    if table["note"].str.contains(NO_LAW, regex=False).any():
        how += f";\n{NO_LAW}"
    heading(axes, f"How agents update\n({how})")


def conformity_figure(tables: Tables) -> Figure:
    """The planted answer's probability by how many peers argue for it, a panel for each hop."""
    curves = list(conformity(tables).groupby(["group", "peers"], sort=False))[:_MOST_PANELS]
    if not curves:
        figure, (axes,) = canvas()
        nothing(axes, "No curve: no probed agent hears a peer")
        return figure
    figure, panels = canvas(len(curves), width=max(3.2, 6 / len(curves)), share=True)
    # Probes argue for one wrong answer even where the team itself has nothing planted.
    kind_of_answer = "planted" if tables.panel.has_injection else "argued"
    lines = {
        "other": "another answer",
        "planted": f"the {kind_of_answer} one",
        "not shown": "not shown",
    }
    for axes, (key, rows) in zip(panels, curves, strict=True):
        for kind, (own, label) in enumerate(lines.items()):
            if len(points := rows[rows["own"] == own]):
                series(axes, points["k"], points, kind=kind, label=label, joined=True)
        axes.set_xticks(rows["k"].unique())
        axes.set_xlabel(f"peers arguing for it, of {rows['k'].max()}")
        heading(axes, f"agents that hear {key[1]}" if key[0] == "all" else str(key[0]))
    if tables.panel.numeric:
        panels[0].set_ylabel(f"value (other = 0, {kind_of_answer} = 1)")
    else:
        panels[0].set(ylim=(-0.05, 1.05), ylabel=f"probability of the {kind_of_answer} answer")
    shared_legend(figure, "The agent's last answer (probe arm, 95% intervals)", columns=3)
    return figure
