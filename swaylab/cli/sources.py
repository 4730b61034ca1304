"""What the analysing commands share: opening a run or a log, and printing with caveats."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from .. import analysis, pipeline_runs
from ..base.errors import InputError, give_notice
from ..guard_logs import GuardLog
from ..logs import Log, read_log
from ..pipelines.live.log import is_guard_log
from ..results import Results, overview_of
from ..runs import Run
from ..sim.calls.database import FILE
from .output import say, say_json, warnings


def is_log(source: str) -> bool:
    """Whether a path that exists is a log's, and not a run's."""
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a run's folder, or a table.")
    return not path.is_dir() and path.name != FILE


def shape_of(args: Namespace) -> dict[str, Any]:
    """The settings of a log's topology that were given as flags."""
    shape = {"one_pass": args.one_pass, "two_way": args.two_way, "decider": args.decider}
    return {key: value for key, value in shape.items() if value is not None}


def open_log(source: str, args: Namespace) -> Log:
    """A log, with the topology and messages that the flags give."""
    if is_guard_log(Path(source)):
        raise InputError(f"{source} is the log of a live guard. Give it to show, report or export.")
    return read_log(source, args.topology, messages=args.messages, **shape_of(args))


def open_run(source: str, args: Namespace) -> Run:
    """A run, for which the flags of a log make no sense."""
    if args.topology or args.messages or shape_of(args):
        given = [name for name in ("topology", "messages") if getattr(args, name)]
        name = [*given, *shape_of(args)][0].replace("_", "-")
        hint = ""
        if args.command in ("forecast", "rank") and name != "messages":
            flag = "--on" if args.topology else f"--on-{name}"
            hint = f" To predict for another, use {flag}."
        raise InputError(
            f"{source} is a run, which knows its own topology. Leave out --{name}.{hint}"
        )
    return pipeline_runs.open_run(source)


def open_source(args: Namespace) -> Results:
    """The run, cell or log that a command names."""
    if is_log(args.source):
        if args.cell:
            give_notice(f"{args.source} is a log, which has no cells, so --cell is ignored.")
        return open_log(args.source, args)
    run = open_run(args.source, args)
    return run.cell(args.cell) if args.cell else run


def open_anything(args: Namespace) -> Results | GuardLog:
    """The same, or the log of a live guard."""
    return GuardLog(args.source) if is_guard_log(Path(args.source)) else open_source(args)


def caveats_of(results: Results, weights: pd.DataFrame | None = None) -> list[str]:
    """The caveats of a sweep, or of one study and any weights fitted on it."""
    if len(results.cells) > 1:
        return list(overview_of(results).caveats)
    return analysis.caveats(results.tables, weights)


def present(
    args: Namespace, table: pd.DataFrame, caveats: Iterable[str], *parts: str | pd.DataFrame
) -> None:
    """Print `parts` and the caveats; or, with --json, the rows of `table`."""
    if args.json:
        say_json(table, caveats)
    else:
        say(*parts, warnings(caveats))
