"""A forecast, beside what was observed if that is known."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..forecasts.forecast import OUTSIDE
from ..forecasts.measures import AGENTS
from ..forecasts.rehearsal import SHARE, TEAM
from .style import canvas, heading, legend, plain, series

_MOST_PLACES = 16
_BY_ROUND = {SHARE: "Unscripted agents", TEAM: "Teams"}


def forecast_figure(checked: pd.DataFrame) -> Figure:
    """Draw a forecast with its intervals, and beside it what was observed if the table has that.

    Shares are drawn by round. Without shares, the lifts and the team's errors are drawn.

    Args:
        checked: The table that `forecast` or `check_forecast` returns.

    Returns:
        A matplotlib figure, to be labelled and saved by `finish`.

    Example:
        >>> from swaylab.analysis import figures
        >>> figure = figures.forecast_figure(analysis.check_forecast(tables, tables))
        >>> figure.axes[0].get_ylabel()
        'probability'
    """
    table = checked.assign(estimate=(checked["split_low"] + checked["split_high"]) / 2)
    if (table["measure"] == SHARE).any():
        figure, panels = canvas(panels=2, width=4.2, share=True)
        for axes, (measure, title) in zip(panels, _BY_ROUND.items(), strict=True):
            rows = table[table["measure"] == measure]
            _draw(axes, rows["round"].to_numpy(), rows, joined=True)
            axes.locator_params(axis="x", integer=True)
            axes.set_xlabel("round", loc="right")
            heading(axes, title)
        panels[0].set_ylabel("share that give the planted answer")
        panels[0].set_ylim(0, 1)
        return figure
    figure, (axes,) = canvas(width=7.5)
    rows = _few_enough(table, axes)
    _draw(axes, np.arange(len(rows)), rows, joined=False)
    axes.set_xticks(range(len(rows)), _names(rows), fontsize=9 if len(rows) < 10 else 6)
    axes.set_ylabel("probability")
    heading(axes, "Forecast against observed" if "observed" in table else "Forecast")
    return figure


def _draw(axes: Axes, x: np.typing.NDArray[np.int64], rows: pd.DataFrame, *, joined: bool) -> None:
    outside = f", {OUTSIDE}" if rows["note"].str.contains(OUTSIDE).any() else ""
    apart = 0.08 if "observed" in rows else 0
    series(axes, x - apart, rows, kind=0, label=f"forecast (95%){outside}", joined=joined)
    if "observed" in rows:
        series(axes, x + apart, rows, kind=1, label="observed", name="observed", joined=joined)
    legend(axes)


def _few_enough(table: pd.DataFrame, axes: Axes) -> pd.DataFrame:
    """The team's rows, and those of the nodes nearest the injection."""
    if len(table) <= _MOST_PLACES:
        return table
    nodes, team = table.iloc[:-3], table.iloc[-3:]
    nearest = nodes.sort_values("hop", kind="stable").head(_MOST_PLACES - len(team))
    axes.set_xlabel(f"the nearest {len(nearest)} of {len(nodes):,} nodes", fontsize=8, loc="right")
    return pd.concat([nearest, team])


def _names(rows: pd.DataFrame) -> list[str]:
    names = []
    for row in rows.to_dict("records"):
        who = f"node {plain(row['node'], 10)}"
        if row["node"] in (TEAM, AGENTS):
            who = TEAM if pd.isna(row["hop"]) else f"hop {row['hop']}"
        is_source = pd.notna(row["hop"]) and row["hop"] == 0
        names.append(f"{who}\n{row['measure']}{' (source)' if is_source else ''}")
    return names
