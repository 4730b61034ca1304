"""``swaylab forecast`` and ``swaylab rank``"""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from .. import analysis, targets
from ..analysis import Tables
from ..analysis.forecasts.blend import AUTO
from ..analysis.forecasts.checking import check
from ..analysis.forecasts.forecast import Forecast, Forecaster
from ..analysis.forecasts.ranking import sites_by_harm
from ..base.errors import InputError, first_few
from ..logs import read_log
from ..results import Results, pilot_of
from ..runs import Run
from ..scenarios import Injection
from ..sim.study.keys import Study
from ..targets import Wish
from ..text import display, forecasts
from ..text.prose import paragraphs
from ..topologies import topology
from .sources import caveats_of, is_log, open_source, present


def forecast(args: Namespace) -> None:
    """Print a forecast, a ranking of a graph's sites, or a check against a run."""
    if (args.check_cell or args.check_guard) and not args.check:
        raise InputError("--check-cell and --check-guard are for the run that --check names.")
    results = open_source(args)
    pilot = pilot_of(results, args.law or AUTO)
    if args.check:
        observed = _observed(args, pilot)
        found = check(pilot, observed, bool(args.check_guard), args.guard_rates)
        subject = f"the guarded arms of {args.check}" if args.check_guard else args.check
    elif args.site or args.inject or args.start:
        wish = _wish(args, _graph(args, pilot), args.site or "first")
        found = targets.forecast(pilot, wish, args.guard_rates, args.run_size)
        subject = forecasts.about(wish.injections, args.start)
        if args.guard_at:
            subject += f" with a guard at {', '.join(args.guard_at)}"
    else:
        if given := _given(args, "guard_at", "guard_rates", "one_off", "figure"):
            raise InputError(f"{given} needs an error to forecast: --site, --inject or --start.")
        target = topology(_graph(args, pilot), **_shape(args))
        found = replace(sites_by_harm(pilot, target, args.run_size), topology=target)
        subject = "a wrong draft at each node"
    assert found.topology
    title = f"Forecast for {subject} on {forecasts.about_the_graph(found.topology)}"
    if args.figure:
        from ..analysis.figures import finish, forecast_figure

        synthetic = any(tables.synthetic for tables in pilot.cells)
        finish(
            forecast_figure(found.table), synthetic, args.figure, f"{title}; {_from(args, pilot)}"
        )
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
    caveats = [*forecasts.about_ranges(found.table), *forecasts.that_matter(found.warnings)]
    caveats += _flags_of_the_pilot(args)
    if pilot.is_linear:
        (tables,) = pilot.cells
        caveats += _own_miss(tables) + caveats_of(results, analysis.fit(tables, "fj", by="all"))
    else:
        own = forecasts.that_matter(caveats_of(results))
        # How a run's files were read was said when it ran. A log's have been read just now.
        caveats += [each for each in own if is_log(args.source) or " was read as " not in each]
    key = paragraphs([*forecasts.key(found.table), *found.method])
    if args.json:
        caveats = [*found.method, *caveats]
    heading = paragraphs([f"{title}, {_from(args, pilot)}."])
    present(args, found.table, dict.fromkeys(caveats), heading, view, key)


def _from(args: Namespace, pilot: Forecaster) -> str:
    models = [str(name) for name in pilot.cells[0].panel.models if name != "unknown"]
    named = f" ({first_few(models, 3)})" if models else ""
    return f"fitted to {Path(args.source).name}{named}"


def _given(args: Namespace, *names: str) -> str:
    """The first of some flags that was given, as it is typed."""
    return next((f"--{name.replace('_', '-')}" for name in names if getattr(args, name)), "")


def _flags_of_the_pilot(args: Namespace) -> list[str]:
    """Where a flag that shapes a log may have been meant for the new graph too."""
    return [
        f"{flag} describes the pilot's log alone. For the graph of --on, give --on{flag[1:]}."
        for name in ("two_way", "one_pass", "decider")
        if args.on and (flag := _given(args, name)) and getattr(args, f"on_{name}") is None
    ]


def _shape(args: Namespace) -> dict[str, Any]:
    shape = {
        "rounds": args.rounds,
        "one_pass": args.on_one_pass,
        "two_way": args.on_two_way,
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


def _wish(args: Namespace, graph: Any, site: Any, guarded: bool = True) -> Wish:
    guard_at = (args.guard_at or ()) if guarded else ()
    inject = Study(inject=args.inject).inject
    if args.one_off:
        if not inject and (args.site or not getattr(args, "start", None)):
            inject, site = (Injection(site=",".join(site) if args.site else site),), "first"
        if not inject:
            raise InputError("--one-off is for drafts that --site or --inject places.")
        inject = tuple(each.model_copy(update={"persistent": False}) for each in inject)
    return Wish(graph, _shape(args), site, inject, getattr(args, "start", None), guard_at)


def _observed(args: Namespace, pilot: Forecaster) -> Tables:
    """The run or log that --check names."""
    path = Path(args.check)
    if given := _given(args, "site", "inject", "one_off", "start", "guard_at", "run_size"):
        raise InputError(
            f"--check takes the teams as they were run, so leave out {given}. To check their "
            "guard, give --check-guard."
        )
    if args.guard_rates and not args.check_guard:
        raise InputError("With --check, --guard-rates is for the guard of --check-guard.")
    if path.is_dir() and (args.on or _shape(args)):
        raise InputError("--check takes a run's graph from that run. Leave out --on and its shape.")
    if path.is_file():
        if args.check_cell:
            raise InputError(f"{path} is a log, which has no cells. Leave out --check-cell.")
        return read_log(path, _graph(args, pilot), **_shape(args)).tables
    other = Run(path)
    try:
        return other.cells[other.cell_name(args.check_cell)]
    except InputError as error:
        raise InputError(
            f"{path}: {str(error).replace('--cell or .cell()', '--check-cell')}"
        ) from None


def _own_miss(tables: Tables) -> list[str]:
    """How the linear forecast, whose intervals leave the law's error out, does on its own pilot."""
    try:
        own = analysis.check_forecast(tables, tables, law="fj").dropna(subset="miss")
    except InputError:  # Only a source with an injection of its own can be checked.
        return []
    worst = own.iloc[int(own["miss"].abs().argmax())]
    return [
        f"On the teams that it was fitted on, it misses by up to {abs(worst['miss']):.2f} "
        f"({worst['measure']} of {worst['node']}, observed "
        f"{display.shown(worst, name='observed')})."
    ]
