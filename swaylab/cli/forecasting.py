"""``swaylab forecast``"""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from .. import analysis
from ..analysis import Tables
from ..base.errors import InputError
from ..logs import read_log
from ..runs import Run
from ..text import display
from ..topologies import topology
from .sources import caveats_of, open_source, present

_ASSUMPTION = (
    "The forecast assumes that all agents share the fitted weights on any graph, and draw "
    "their answers from their probabilities. Its intervals do not cover that."
)


def forecast(args: Namespace) -> None:
    """Print a forecast for a site, a ranking of all sites, or a check against a run."""
    results = open_source(args)
    tables = results.tables
    if args.figure and not args.check:
        raise InputError("--figure draws forecast against observed, so it needs --check RUN.")
    shape = {"rounds": args.rounds, "one_pass": args.on_one_pass, "decider": args.on_decider}
    shape = {key: value for key, value in shape.items() if value is not None}
    if (
        not args.on
        and not tables.panel.has_one_graph
        and not (args.check and Path(args.check).is_dir())
    ):
        raise InputError("Each team here has its own graph. Name the one to predict for: --on.")
    if args.check:
        observed = _observed(args, tables, shape)
        table, target = analysis.check_forecast(tables, observed), observed.topology
    else:
        target = topology(args.on or tables.topology, **shape)
        if args.site:
            table = analysis.forecast(tables, target, args.site)
        else:
            table = analysis.rank_sites(tables, target)
    if args.figure:
        from ..analysis.figures import finish, forecast_figure

        finish(forecast_figure(table), tables.synthetic, args.figure)
    caveats = [f"{note[0].upper()}{note[1:]}." for note in table["note"].unique() if note]
    caveats += [_ASSUMPTION, *_own_miss(tables)]
    caveats += caveats_of(results, analysis.fit(tables, law="fj", by="all"))
    title = f"Forecast for a wrong draft on {target.name}, fitted on {tables.topology.name}"
    if "measure" not in table:
        title += ". Harm is the mean lift of those who decide."
    present(args, table, caveats, title, _view(table))


def _observed(args: Namespace, tables: Tables, shape: dict[str, Any]) -> Tables:
    """The run or log that --check names."""
    path = Path(args.check)
    if args.site or (path.is_dir() and (args.on or shape)):
        raise InputError(
            "--check takes its site, and a run its graph, from there. Leave those out."
        )
    if path.is_file():
        return read_log(path, args.on or tables.topology, **shape).tables
    other = Run(path)
    return other.cells[other.cell_name(args.check_cell)]


def _view(table: pd.DataFrame) -> pd.DataFrame:
    rows = [row for _, row in table.iterrows()]
    view = table[[name for name in ("node", "hop", "measure") if name in table]].copy()
    view["forecast" if "measure" in table else "harm"] = [_estimate(row) for row in rows]
    if "observed" in table:
        view["observed"] = [display.shown(row, name="observed") for row in rows]
        view = view.assign(n=table["n"], miss=table["miss"].round(2))
    return view


def _estimate(row: Any) -> str:
    if not row["note"]:
        return display.shown(row)
    # The weights were not all identified, so there is a range and no single estimate.
    return (
        f"{row['split_low']:.2f} to {row['split_high']:.2f} [{row['low']:.2f}, {row['high']:.2f}]"
    )


def _own_miss(tables: Tables) -> list[str]:
    try:
        own = analysis.check_forecast(tables, tables)
    except InputError:  # Only a source with a wrong draft of its own can be checked.
        return []
    worst = own.iloc[int(own["miss"].abs().argmax())]
    return [
        f"On the graph that it was fitted on, it misses by up to {abs(worst['miss']):.2f} "
        f"({worst['node']}: {worst['measure']}, observed {display.shown(worst, name='observed')})."
    ]
