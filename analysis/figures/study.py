"""Figures of one study."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..core.tables import Tables
from ..core.wording import wording
from ..dynamics.influence import influence
from ..effects.spread import NOT_REACHED, faded_peaks, spread_as_it_changes
from ..studies.paper import paper
from .layout import positions
from .style import (
    COLOURS,
    GREY,
    canvas,
    grouped,
    heading,
    nothing,
    plain,
    series,
)
from .weights import draw_weights

# More than these would not be legible.
_MOST_PANELS = 5
_MOST_NODES_LABELLED = 12
_MOST_EDGES_LABELLED = 14


def _draw_spread(axes: Axes, tables: Tables) -> None:
    table = spread_as_it_changes(tables)
    if table.empty:
        nothing(axes, "No spread: there is no injected arm\nwith a clean control")
        return
    table = table[table["arm"] == tables.panel.own_arm.name]
    peaks = faded_peaks(table).assign(measure="peak lift")
    table = table[(table["round"] == tables.panel.last) | (table["measure"] == "transmission")]
    table = pd.concat([table, peaks])
    unreached = table["note"].str.startswith(NOT_REACHED)
    places = table["hop"].map(lambda hop: hop if hop == "team" else f"hop {hop}")
    table = table.assign(
        hop=places.mask(unreached, places + f" ({NOT_REACHED})"),
        estimate=table["estimate"].mask(unreached),
    )
    kinds = ["lift", "adoption", "transmission", "peak lift"]
    grouped(axes, table, along="hop", by="measure", kinds=kinds)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set_ylim(min(-0.05, axes.get_ylim()[0]), max(1.05, axes.get_ylim()[1]))
    axes.set_ylabel(f"toward {wording(tables.panel).planted}")
    arm = f"{plain(tables.panel.own_arm, 30)} arm"
    heading(axes, f"How far the error went by round {tables.panel.last}\n({arm}, 95% intervals)")


def overview(tables: Tables) -> Figure:
    """Spread and weights by hop. With nothing injected, only the weights."""
    if not tables.panel.has_injection:
        figure, (axes,) = canvas(width=6, height=3.8)
        draw_weights(axes, tables)
        return figure
    figure, (left, right) = canvas(2, height=3.8)
    _draw_spread(left, tables)
    draw_weights(right, tables)
    return figure


def spread_figure(tables: Tables) -> Figure:
    """Lift, adoption and transmission by hop."""
    figure, (axes,) = canvas(width=6)
    _draw_spread(axes, tables)
    return figure


def influence_figure(
    tables: Tables, law: str = "fj", by: str | None = None, arm: str | None = None
) -> Figure:
    """The graph, with arrows as wide as their weight and nodes as large as their social power."""
    found, places = influence(tables, law, by, arm), positions(tables.topology)
    figure, (axes,) = canvas(width=7, height=4.8)
    few = len(places) <= _MOST_NODES_LABELLED
    power = dict(zip(found.nodes["agent"], found.nodes["social_power"], strict=True))
    open_to = dict(zip(found.nodes["agent"], found.nodes["susceptibility"], strict=True))
    sizes = {node: (900 if few else 200) + 2200 * share for node, share in power.items()}
    for node, (x, y) in places.items():
        axes.scatter(
            x, y, s=sizes[node], c="white", edgecolors=COLOURS[0], linewidths=1.5, zorder=3
        )
        label = plain(node, 14)
        if few or power[node] > 0.1:
            label += f"\n{power[node]:.2f}"
        axes.text(x, y, label, ha="center", va="center", fontsize=9 if few else 7, zorder=4)
    given_to = found.matrix.to_dict()
    for sender, receiver in tables.topology.graph.edges:
        weight = given_to[sender][receiver] * open_to[receiver]
        arrow = {
            "arrowstyle": "-|>",
            "connectionstyle": "arc3,rad=0.15",
            "color": GREY,
            "linewidth": 0.3 + 4 * weight,
            "shrinkA": sizes[sender] ** 0.5 / 2 + 2,
            "shrinkB": sizes[receiver] ** 0.5 / 2 + 2,
        }
        axes.annotate("", xy=places[receiver], xytext=places[sender], arrowprops=arrow)
        if len(tables.topology.graph.edges) <= _MOST_EDGES_LABELLED:
            # Beside the arrow, on the side to which it bends.
            start, end = np.array(places[sender]), np.array(places[receiver])
            x, y = start + 0.6 * (end - start) + 0.09 * (end - start)[::-1] * (1, -1)
            axes.text(
                x, y, f"{weight:.2f}", ha="center", va="center", fontsize=8, backgroundcolor="white"
            )
    axes.set(xlim=(-0.15, 1.15), ylim=(-0.18, 1.18))
    axes.set_axis_off()
    heading(
        axes, f"Weights by {found.by} (arrows) and social power (nodes), {plain(found.arm)} arm"
    )
    return figure


def paper_figure(tables: Tables) -> Figure:
    """The paper's figures: accuracy, and positive, negative and net impact, by domain."""
    found = paper(tables)
    against = found.judge[found.judge["against"].str.endswith("before exchange")]
    against = against.assign(
        who="judge vs\n" + against["against"].str.removesuffix(" before exchange")
    )
    table = pd.concat([found.agents, against])
    domains = list(table["domain"].unique())[:_MOST_PANELS]
    figure, _ = canvas(len(domains), width=max(3.2, 5.5 / len(domains)), height=6)
    figure.clear()  # This figure needs two rows of axes.
    grid = figure.subplots(2, len(domains), squeeze=False, sharex=True, sharey="row")
    for (top, bottom), domain in zip(grid.T, domains, strict=True):
        rows = table[table["domain"] == domain]
        x = np.arange(len(rows))
        series(top, x - 0.12, rows, kind=1, label="the agent, before exchange", name="before")
        series(top, x + 0.12, rows, kind=0, label="after exchange, or the judge", name="after")
        bottom.bar(
            x,
            rows["positive"],
            width=0.55,
            color="#cfe3f0",
            edgecolor=COLOURS[0],
            label="positive impact",
        )
        bottom.bar(
            x,
            -rows["negative"],
            width=0.55,
            color="white",
            edgecolor=COLOURS[1],
            hatch="///",
            label="negative impact",
        )
        bottom.plot(x, rows["net"], "kD", label="net")
        bottom.set_xticks(x, rows["who"], fontsize=8)
        top.set_ylim(0, 1.03)
        heading(top, f"{plain(domain, 22)} (n = {rows['n'].max()})")
        for axes in (top, bottom):
            axes.spines[["top", "right"]].set_visible(False)
    grid[0, 0].set_ylabel("accuracy, clean arm")
    grid[1, 0].set_ylabel("answers fixed (+) and broken (-)")
    handles = [handle for axes in grid[:, 0] for handle in axes.get_legend_handles_labels()[0]]
    figure.legend(
        handles=handles, loc="outside lower center", ncols=min(5, 1 + len(domains)), frameon=False
    )
    return figure
