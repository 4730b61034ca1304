"""``swaylab compare``"""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace

import pandas as pd

from ..analysis import Tables
from ..analysis.studies.comparison import injected_arms
from ..base.errors import InputError, give_notice
from ..logs import read_log
from ..results import Results, overview_of
from ..runs import Run
from .output import say, say_json
from .sources import is_log, open_run, shape_of


def compare(args: Namespace) -> None:
    """Rank runs, the cells of sweeps, and logs."""
    logs = [path for path in args.runs if is_log(path)]
    topologies = _one_each(args.topology, logs, "--topology")
    messages = _one_each(args.messages, logs, "--messages")
    cells: dict[str, Tables] = {}
    asked: dict[str, object] = {}
    for path in args.runs:
        if path in logs:
            log = read_log(path, topologies.pop(0), messages=messages.pop(0), **shape_of(args))
            cells |= _by_injected_arm(path, log.tables)
            continue
        run = Run(path) if logs else open_run(path, args)
        for question in run.questions:
            if asked.setdefault(question.id, question) != question:
                raise InputError(f"{path} has another question under the id '{question.id}'.")
        cells |= {f"{path}: {name}" if run.axes else path: run.cells[name] for name in run.cells}
    if len(cells) < 2:
        raise InputError(
            "A comparison needs two runs or logs with finished questions, a sweep, or a log with "
            "two injected arms."
        )
    if logs:
        _check_gold(cells)
    results = Results(cells)
    table = results.comparison
    if args.figure:
        results.figure("harm", args.figure)
    if args.guards_figure:
        results.figure("guards", args.guards_figure)
    if args.json:
        say_json(table, overview_of(results).caveats)
    else:
        say(str(results))


def _one_each(given: list[str] | None, logs: list[str], flag: str) -> list[str | None]:
    values: list[str | None] = [*given] if given else [None]
    if len(values) == 1:
        return values * len(logs)
    if len(values) != len(logs):
        raise InputError(f"Give {flag} once for all the logs, or once for each of the {len(logs)}.")
    return values


def _by_injected_arm(name: str, tables: Tables) -> dict[str, Tables]:
    """A log as one cell; or, if it has several injected arms, as a cell for each."""
    arms = [arm.name for arm in injected_arms(tables.panel)]
    if len(arms) < 2:
        return {name: tables}

    def keeping(table: pd.DataFrame, arm: str) -> pd.DataFrame:
        return table[(table["arm"] == arm) | ~table["arm"].isin(arms)].reset_index(drop=True)

    return {
        f"{name}: {arm}": replace(
            tables,
            stances=keeping(tables.stances, arm),
            messages=None if tables.messages is None else keeping(tables.messages, arm),
        )
        for arm in arms
    }


def _check_gold(cells: dict[str, Tables]) -> None:
    """A log holds no question's text, so only its gold answer can show that it is another."""
    seen: dict[str, tuple[str, set[str]]] = {}
    for name, tables in cells.items():
        golds = tables.stances[["question", "gold"]].dropna().drop_duplicates().astype(str)
        for question, gold in golds.groupby("question")["gold"]:
            other, theirs = seen.setdefault(str(question), (name, set(gold)))
            if not theirs & set(gold):
                return give_notice(
                    f"Question '{question}' has another gold answer in {name} than in {other}. "
                    "Unless its options were shuffled, one id stands for two questions, and the "
                    "comparison does not hold."
                )
