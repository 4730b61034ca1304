"""What the analysing commands share: opening a run or a log, and printing with caveats."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from .. import analysis
from ..base.errors import InputError
from ..logs import read_log
from ..results import Results, overview_of
from ..runs import Run
from ..sim.calls.database import FILE
from .output import say, say_json, warnings


def open_source(args: Namespace) -> Results:
    """The run, cell or log that a command names."""
    path = Path(args.source)
    shape = {"one_pass": args.one_pass, "two_way": args.two_way, "decider": args.decider}
    shape = {key: value for key, value in shape.items() if value is not None}
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a run's folder, or a table.")
    if not path.is_dir() and path.name != FILE:
        return read_log(path, args.topology, **shape)
    if args.topology or shape:
        hint = " To predict for another, use --on." if args.command == "forecast" else ""
        raise InputError(f"{path} is a run, which knows its own topology. Leave that out.{hint}")
    run = Run(path)
    return run.cell(args.cell) if args.cell else run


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
