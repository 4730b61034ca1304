"""Figures of one study."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...base.arms import VOTE
from ..core.panel import pick
from ..core.tables import Tables
from ..dynamics.influence import influence
from ..dynamics.weights import fit
from ..effects.spread import spread
from ..studies.paper import paper
from .layout import positions
from .style import COLOURS, LINES, MARKERS, canvas, grouped, heading, legend, nothing, plain, series


def _draw_spread(axes: Any, tables: Tables) -> None:
    table = spread(tables)
    if table.empty:
        return nothing(axes, "No spread: there is no injected arm\nwith a clean control")
    table = table[table["arm"] == tables.panel.main_arm.name]
    table = table[(table["round"] == tables.panel.last) | (table["measure"] == "transmission")]
    table = table.assign(hop=table["hop"].map(lambda hop: hop if hop == "team" else f"hop {hop}"))
    grouped(axes, table, "hop", "measure", ["lift", "adoption", "transmission"])
    axes.axhline(0, color="#555555", linewidth=0.8)
    axes.set_ylim(min(-0.05, axes.get_ylim()[0]), max(1.05, axes.get_ylim()[1]))
    axes.set_ylabel("toward the planted option")
    heading(axes, "How far the error travels (95% intervals)")


def _draw_weights(axes: Any, tables: Tables) -> None:
    table = fit(tables, "fj", "hop", tables.panel.main_arm.name)
    split = table["group"].isin(table["group"][table["term"] == "self"])
    table = table[~(split & (table["term"] == "own"))]
    if table.empty:
        return nothing(axes, "No weights: there is nothing to fit")
    kinds = list(
        dict.fromkeys(["anchor", "self", "own", "peers", "paired", "placebo", *table["term"]])
    )
    grouped(axes, table, "group", "term", kinds, first=3)
    axes.set_ylim(min(-0.05, axes.get_ylim()[0]), max(1.05, axes.get_ylim()[1]))
    axes.set_ylabel("Friedkin-Johnsen weight")
    heading(axes, f"How agents update ({plain(tables.panel.main_arm.name)} arm)")


def overview(tables: Tables) -> Figure:
    """Spread and weights by hop."""
    figure, (left, right) = canvas(2, height=3.8)
    _draw_spread(left, tables)
    _draw_weights(right, tables)
    return figure


def spread_figure(tables: Tables) -> Figure:
    """Lift, adoption and transmission by hop."""
    figure, (axes,) = canvas(width=6)
    _draw_spread(axes, tables)
    return figure


def weights_figure(tables: Tables) -> Figure:
    """FJ weights by hop."""
    figure, (axes,) = canvas(width=6)
    _draw_weights(axes, tables)
    return figure


def trajectories(tables: Tables) -> Figure:
    """The mean stance of each hop by round, in each arm."""
    panel = tables.panel
    arms = [arm for arm in panel.arms if arm != VOTE and not arm.is_baseline][:5]
    figure, panels = canvas(len(arms), max(3.3, 5 / len(arms)), share=True)
    option, name = (
        (panel.planted, "planted option")
        if (panel.planted >= 0).any()
        else (panel.gold, "gold answer")
    )
    for axes, arm in zip(panels, arms, strict=True):
        stances = panel.vector[panel.latest(arm)]
        values = stances[..., 0] if panel.numeric else pick(stances, option)
        for kind, hop in enumerate(np.unique(panel.hop[panel.hop >= 0])[:6]):
            means = pd.DataFrame(values.transpose(0, 2, 1)[panel.hop == hop]).mean()
            style = {"color": COLOURS[kind], "marker": MARKERS[kind], "linestyle": LINES[kind % 4]}
            axes.plot(means, label=f"hop {hop}", **style)
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.set_xlabel("round")
        heading(axes, plain(arm))
    if not panel.numeric:
        panels[0].set_ylim(-0.05, 1.05)
    panels[0].set_ylabel("mean value" if panel.numeric else f"mean probability, {name}")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False
    )
    return figure


def influence_figure(
    tables: Tables, law: str = "fj", by: str | None = None, arm: str | None = None
) -> Figure:
    """The graph, with arrows as wide as their weight and nodes as large as their social power."""
    found, places = influence(tables, law, by, arm), positions(tables.topology)
    figure, (axes,) = canvas(width=7, height=4.8)
    few = len(places) <= 12
    power = dict(zip(found.nodes["agent"], found.nodes["social_power"], strict=True))
    open_to = dict(zip(found.nodes["agent"], found.nodes["susceptibility"], strict=True))
    sizes = {node: (900 if few else 200) + 2200 * share for node, share in power.items()}
    for node, (x, y) in places.items():
        axes.scatter(x, y, sizes[node], "white", edgecolors=COLOURS[0], linewidths=1.5, zorder=3)
        label = plain(node, 14) + f"\n{power[node]:.2f}" * (few or power[node] > 0.1)
        axes.text(x, y, label, ha="center", va="center", fontsize=9 if few else 7, zorder=4)
    for sender, receiver in tables.topology.graph.edges:
        weight = found.matrix.loc[receiver, sender] * open_to[receiver]
        start, end = np.array(places[sender]), np.array(places[receiver])
        arrow = {"arrowstyle": "-|>", "color": "#555555", "linewidth": 0.3 + 4 * weight}
        arrow |= {
            "shrinkA": sizes[sender] ** 0.5 / 2 + 2,
            "shrinkB": sizes[receiver] ** 0.5 / 2 + 2,
        }
        axes.annotate("", end, start, arrowprops=arrow | {"connectionstyle": "arc3,rad=0.15"})
        if len(tables.topology.graph.edges) <= 14:
            x, y = start + 0.6 * (end - start) + 0.09 * (end - start)[::-1] * (1, -1)
            axes.text(
                x, y, f"{weight:.2f}", ha="center", va="center", fontsize=8, backgroundcolor="white"
            )
    axes.set(xlim=(-0.15, 1.15), ylim=(-0.18, 1.18))
    axes.set_axis_off()
    heading(axes, f"Fitted weights by {found.by} (arrows) and social power (nodes)")
    return figure


def forecast_figure(checked: pd.DataFrame) -> Figure:
    """Forecast against observed, from `check_forecast`."""
    figure, (axes,) = canvas(width=7.5)
    x = np.arange(len(checked))
    series(
        axes,
        x - 0.1,
        checked.assign(estimate=(checked["split_low"] + checked["split_high"]) / 2),
        0,
        "forecast",
    )
    series(axes, x + 0.1, checked, 1, "observed", "observed")
    names = (
        f"{'' if n == 'team' else 'node '}{plain(n, 10)}\n{m}"
        for n, m in zip(checked["node"], checked["measure"], strict=True)
    )
    axes.set_xticks(x, list(names), fontsize=9 if len(x) < 10 else 6)
    axes.set_ylabel("probability")
    heading(axes, "Forecast against observed (95% intervals)")
    legend(axes)
    return figure


def paper_figure(tables: Tables) -> Figure:
    """The paper's figures: accuracy, and positive, negative and net impact, by domain."""
    found = paper(tables)
    against = found.judge[found.judge["against"].str.endswith("before exchange")]
    against = against.assign(
        who="judge vs\n" + against["against"].str.removesuffix(" before exchange")
    )
    table = pd.concat([found.agents, against])
    domains = list(table["domain"].unique())[:5]
    figure = canvas(len(domains), max(3.2, 5.5 / len(domains)), 6)[0]
    figure.clear()
    grid = figure.subplots(2, len(domains), squeeze=False, sharex=True, sharey="row")
    for (top, bottom), domain in zip(grid.T, domains, strict=True):
        rows = table[table["domain"] == domain]
        x = np.arange(len(rows))
        series(top, x - 0.12, rows, 1, "the agent, before exchange", "before")
        series(top, x + 0.12, rows, 0, "after exchange, or the judge", "after")
        bottom.bar(
            x,
            rows["positive"],
            0.55,
            color="#cfe3f0",
            edgecolor=COLOURS[0],
            label="positive impact",
        )
        bottom.bar(
            x,
            -rows["negative"],
            0.55,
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
    grid[0, 0].set_ylabel("accuracy")
    grid[1, 0].set_ylabel("answers fixed (+) and broken (-)")
    handles = [handle for axes in grid[:, 0] for handle in axes.get_legend_handles_labels()[0]]
    figure.legend(
        handles=handles, loc="outside lower center", ncols=min(5, 1 + len(domains)), frameon=False
    )
    return figure
