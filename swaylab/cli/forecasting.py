"""``swaylab forecast`` and ``swaylab rank``"""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

from .. import analysis, targets
from ..analysis import Tables
from ..analysis.forecasts.blend import AUTO
from ..analysis.forecasts.checking import check
from ..analysis.forecasts.forecast import Forecast, Forecaster
from ..analysis.forecasts.ranking import sites_by_harm
from ..base.errors import InputError
from ..logs import read_log
from ..results import Results, pilot_of
from ..runs import Run
from ..scenarios import Injection
from ..sim.study.keys import Study
from ..targets import Wish
from ..text import display, forecasts
from ..text.findings import describe
from ..text.prose import paragraphs
from ..topologies import topology
from .sources import caveats_of, open_source, present

_NOT_WITH_A_CHECK = ("site", "inject", "one_off", "start", "guard_at", "guard_rates", "run_size")


def forecast(args: Namespace) -> None:
    """Print a forecast, a ranking of a graph's sites, or a check against a run."""
    results = open_source(args)
    pilot = pilot_of(results, args.law or AUTO)
    if args.check:
        observed = _observed(args, pilot)
        found = check(pilot, observed)
        title = f"Forecast against {args.check}, on {observed.topology.name}"
    elif args.site or args.inject or args.start:
        wish = _wish(args, _graph(args, pilot), args.site or "first")
        found = targets.forecast(pilot, wish, args.guard_rates, args.run_size)
        title = f"Forecast for {forecasts.about(wish.injections, args.start)} on {_name(wish)}"
        if args.guard_at:
            title += f", with a guard at {', '.join(args.guard_at)}"
    else:
        if args.guard_at or args.guard_rates or args.one_off or args.figure:
            raise InputError("Say where the error starts, with --site, --inject or --start.")
        target = topology(_graph(args, pilot), **_shape(args))
        found = sites_by_harm(pilot, target, args.run_size)
        title = f"Forecast for a wrong draft at each node of {target.name}"
    if args.figure:
        from ..analysis.figures import finish, forecast_figure

        synthetic = any(tables.synthetic for tables in pilot.cells)
        finish(forecast_figure(found.table), synthetic, args.figure, describe(pilot.cells))
    _present(args, results, pilot, found, title, forecasts.forecast_table(found.table))


def rank(args: Namespace) -> None:
    """Print candidate graphs and guard sites, the least harmful first."""
    results = open_source(args)
    pilot = pilot_of(results, args.law or AUTO)
    wishes = [_wish(args, graph, args.site or "random:1", guarded=False) for graph in args.on]
    found = targets.rank(pilot, wishes, args.guard_at or (), args.guard_rates)
    title = f"Forecast for {forecasts.about(wishes[0].injections, None)}, the least harmful first"
    _present(args, results, pilot, found, title, forecasts.ranking_table(found.table))


def _present(
    args: Namespace, results: Results, pilot: Forecaster, found: Forecast, title: str, view: Any
) -> None:
    sources = ", ".join(dict.fromkeys(tables.topology.name for tables in pilot.cells))
    caveats = [*forecasts.about_ranges(found.table), *forecasts.that_matter(found.warnings)]
    if pilot.is_linear:
        (tables,) = pilot.cells
        caveats += _own_miss(tables) + caveats_of(results, analysis.fit(tables, "fj", by="all"))
    else:
        caveats += forecasts.that_matter(caveats_of(results))
    key = paragraphs([*forecasts.key(found.table), *found.method])
    if args.json:
        caveats = [*found.method, *caveats]
    heading = paragraphs([f"{title}. The pilot is {sources}."])
    present(args, found.table, dict.fromkeys(caveats), heading, view, key)


def _shape(args: Namespace) -> dict[str, Any]:
    shape = {
        "rounds": args.rounds,
        "one_pass": args.on_one_pass,
        "decider": args.on_decider,
        "schedule": args.on_schedule,
    }
    return {key: value for key, value in shape.items() if value is not None}


def _graph(args: Namespace, pilot: Forecaster) -> Any:
    """The one that --on names, or else the pilot's own."""
    if args.on:
        return args.on
    if len(pilot.cells) > 1:
        raise InputError("This is a sweep. Name the graph to predict for: --on.")
    (tables,) = pilot.cells
    if not tables.panel.has_one_graph:
        raise InputError("Each team here has its own graph. Name the one to predict for: --on.")
    if _shape(args):
        raise InputError("Rounds, a decider or a schedule are for a graph that --on names.")
    return tables.topology


def _name(wish: Wish) -> str:
    return str(getattr(wish.graph, "name", wish.graph))


def _wish(args: Namespace, graph: Any, site: Any, guarded: bool = True) -> Wish:
    guard_at = (args.guard_at or ()) if guarded else ()
    inject = Study(inject=args.inject).inject
    if args.one_off:
        if not inject and (args.site or not getattr(args, "start", None)):
            inject, site = (Injection(site=site),), "first"
        if not inject:
            raise InputError("--one-off is for drafts that --site or --inject places.")
        inject = tuple(each.model_copy(update={"persistent": False}) for each in inject)
    return Wish(graph, _shape(args), site, inject, getattr(args, "start", None), guard_at)


def _observed(args: Namespace, pilot: Forecaster) -> Tables:
    """The run or log that --check names."""
    path = Path(args.check)
    given = any(getattr(args, name) for name in _NOT_WITH_A_CHECK)
    if given or (path.is_dir() and (args.on or _shape(args))):
        raise InputError(
            "--check takes its injection, and a run its graph, from there. Leave those out."
        )
    if path.is_file():
        return read_log(path, _graph(args, pilot), **_shape(args)).tables
    other = Run(path)
    return other.cells[other.cell_name(args.check_cell)]


def _own_miss(tables: Tables) -> list[str]:
    """How the linear forecast, whose intervals leave the law's error out, does on its own pilot."""
    try:
        own = analysis.check_forecast(tables, tables, law="fj").dropna(subset="miss")
    except InputError:  # Only a source with an injection of its own can be checked.
        return []
    worst = own.iloc[int(own["miss"].abs().argmax())]
    return [
        f"On the teams that it was fitted on, it misses by up to {abs(worst['miss']):.2f} "
        f"({worst['node']}: {worst['measure']}, observed {display.shown(worst, name='observed')})."
    ]
