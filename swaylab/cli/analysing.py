"""Commands that analyse a run or a log. None calls a model."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from .. import analysis
from ..base.errors import InputError
from ..logs import read_log
from ..results import Results
from ..runs import Run
from ..sim.calls.database import FILE
from ..text import display
from ..text.summary import sweep_caveats
from ..topologies import topology
from .output import say, say_json, warnings


def _shape(args: Namespace) -> dict[str, Any]:
    keys = ("one_pass", "two_way", "decider")
    return {key: getattr(args, key) for key in keys if getattr(args, key) is not None}


def _open(args: Namespace) -> Results:
    path = Path(args.source)
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a run's folder, or a table.")
    if not path.is_dir() and path.name != FILE:
        return read_log(path, args.topology, **_shape(args))
    if args.topology or _shape(args):
        hint = " To predict for another, use --on." * (args.command == "forecast")
        raise InputError(f"{path} is a run, which knows its own topology. Leave that out.{hint}")
    run = Run(path)
    return run.cell(args.cell) if args.cell else run


def _caveats(results: Results, weights: pd.DataFrame | None = None) -> list[str]:
    return (
        sweep_caveats(results)
        if len(results.cells) > 1
        else analysis.caveats(results.tables, weights)
    )


def _print(
    args: Namespace, table: pd.DataFrame, caveats: Iterable[str], *parts: str | pd.DataFrame
) -> None:
    if args.json:
        say_json(table, caveats)
    else:
        say(*parts, warnings(caveats))


def show(args: Namespace) -> None:
    """``swaylab show``"""
    say(str(_open(args)))


def export(args: Namespace) -> None:
    """``swaylab export``"""
    say("\n".join(map(str, _open(args).export(args.out))))


def plot(args: Namespace) -> None:
    """``swaylab plot``"""
    _open(args).figure(args.figure, args.out)
    say(args.out)


def fit(args: Namespace) -> None:
    """``swaylab fit``"""
    results = _open(args)
    table = results.fit(args.law or ("degroot", "fj"), args.by, args.arm)
    parts: list[str | pd.DataFrame] = []
    for names, rows in table.groupby(
        [key for key in ("cell", "law", "arm") if key in table], sort=False
    ):
        title = f"{', '.join(names)} arm"
        if args.by == "edge":
            rows = display.estimates_table(
                rows[["group", "term", "estimate", "low", "high", "n", "left_out"]]
            )
        else:
            rows = display.weights_table(rows)
        parts.append(f"{title}\n{display.as_text(rows)}")
    caveats = _caveats(results, table)
    if len(results.cells) > 1:
        caveats.append("Warnings about the weights are given for one cell at a time: use --cell.")
    _print(args, table, caveats, *parts)


def laws(args: Namespace) -> None:
    """``swaylab laws``"""
    results = _open(args)
    table = analysis.compare_laws(results.tables, args.arm)
    view = pd.DataFrame(
        {"law": row["law"], "error": row["error"], "skill": display.shown(row)}
        | {"misfit": display.shown(row, name="misfit"), "n": row["n"]}
        for _, row in table.iterrows()
    )
    key = (
        "On held-out questions. Skill is the share of no-change's error that a law removes; misfit "
        "is the share of its own error that is pattern, not noise."
    )
    caveats = _caveats(results, analysis.fit(results.tables, "fj", "hop", args.arm))
    _print(args, table, caveats, view, display.paragraphs([key, table["note"][0]]))


def influence(args: Namespace) -> None:
    """``swaylab influence``"""
    results, settings = _open(args), (args.law, args.by, args.arm)
    found = analysis.influence(results.tables, *settings)
    if args.figure:
        from ..analysis.figures.study import influence_figure
        from ..analysis.figures.style import finish

        finish(influence_figure(results.tables, *settings), results.tables.synthetic, args.figure)
    matrix, mix = (
        table.round(3).rename_axis("agent").reset_index()
        for table in (found.matrix, found.equilibrium)
    )
    rows = {"weights": found.matrix, "equilibrium": found.equilibrium}
    table = found.nodes.assign(
        **{key: each.rename(columns=str).to_dict("records") for key, each in rows.items()}
    )
    caveats = _caveats(results, analysis.fit(results.tables, args.law, found.by, args.arm))
    caveats.append(f"These are point estimates: `swaylab fit --by {found.by}` gives intervals.")
    if found.by != "edge":
        caveats.append(
            f"Weights are by {found.by}: an agent's senders count equally, by assumption."
        )
    parts: list[str | pd.DataFrame] = [
        "Influence matrix W: how each row shares out all but its anchor among the columns",
        matrix,
        "Equilibrium: each row as a mix of the columns' round-0 stances",
        mix,
    ]
    parts = parts if len(matrix) <= 12 else ["--json also gives the matrix and the equilibrium."]
    _print(args, table, caveats, found.nodes.round(3), *parts)


def forecast(args: Namespace) -> None:
    """``swaylab forecast``"""
    results = _open(args)
    tables = results.tables
    if args.figure and not args.check:
        raise InputError("--figure draws forecast against observed, so it needs --check RUN.")
    shape = {"rounds": args.rounds, "one_pass": args.on_one_pass, "decider": args.on_decider}
    shape = {key: value for key, value in shape.items() if value is not None}
    if args.check and (args.site or (Path(args.check).is_dir() and (args.on or shape))):
        raise InputError(
            "--check takes its site, and a run its graph, from there. Leave those out."
        )
    if args.check and Path(args.check).is_file():
        observed = read_log(args.check, args.on or tables.topology, **shape).tables
    elif args.check:
        other = Run(args.check)
        observed = other.cells[other.cell_name(args.check_cell)]
    if args.check:
        table, target = analysis.check_forecast(tables, observed), observed.topology
    else:
        target = topology(args.on or tables.topology, **shape)
        table = (
            analysis.forecast(tables, target, args.site)
            if args.site
            else analysis.rank_sites(tables, target)
        )
    view = table[[name for name in ("node", "hop", "measure") if name in table]].copy()
    view["forecast" if "measure" in table else "harm"] = [
        f"{row['split_low']:.2f} to {row['split_high']:.2f} [{row['low']:.2f}, {row['high']:.2f}]"
        if row["note"]
        else display.shown(row)
        for _, row in table.iterrows()
    ]
    if args.check:
        view["observed"] = [display.shown(row, name="observed") for _, row in table.iterrows()]
        view = view.assign(n=table["n"], miss=table["miss"].round(2))
    if args.figure:
        from ..analysis.figures import finish, forecast_figure

        finish(forecast_figure(table), tables.synthetic, args.figure)
    caveats = [f"{note[0].upper()}{note[1:]}." for note in table["note"].unique() if note]
    caveats.append(
        "The forecast assumes that all agents share the plain fit's weights on any graph, and draw "
        "their answers from their probabilities. Its intervals do not cover that."
    )
    with suppress(InputError):  # Only a source with a wrong draft of its own can be checked.
        own = analysis.check_forecast(tables, tables)
        worst = own.loc[own["miss"].abs().idxmax()]
        caveats.append(
            f"On the graph that it was fitted on, it misses by up to {abs(worst['miss']):.2f} "
            f"({worst['node']}: {worst['measure']}, observed "
            f"{display.shown(worst, name='observed')})."
        )
    caveats += _caveats(results, analysis.fit(tables, "fj", "all"))
    title = f"Forecast for a wrong draft on {target.name}, fitted on {tables.topology.name}"
    title += ". Harm is the mean lift of those who decide." * ("measure" not in table)
    _print(args, table, caveats, title, view)


def plan(args: Namespace) -> None:
    """``swaylab plan``"""
    results = _open(args)
    table = results.each(lambda tables: analysis.plan(tables, args.width))
    title = (
        f"Questions needed for 95% intervals {args.width:g} wide. A small pilot gives a rough "
        "guide."
    )
    _print(args, table, _caveats(results), title, table.round(2))


def scorecard(args: Namespace) -> None:
    """``swaylab scorecard``"""
    results = _open(args)
    table = results.scorecard
    parts: list[str | pd.DataFrame] = []
    for name, rows in (
        table.groupby("cell", sort=False) if "cell" in table else [(results.cell_name(), table)]
    ):
        parts += [name, display.scorecard_table(rows)]
    _print(args, table, _caveats(results), *parts, *_signals(results))


def _signals(results: Results) -> list[str | pd.DataFrame]:
    table = results.each(analysis.signals)
    return ["AUROC of each signal for harmful revisions", display.estimates_table(table)] * bool(
        len(table)
    )


def tune(args: Namespace) -> None:
    """``swaylab tune``"""
    results = _open(args)
    table = analysis.tune(results.tables, args.keep)
    advice = (
        "Each question was scored with a threshold learned on the others. Confirm one on new "
        f"questions: --guard NAME:threshold=X --skip {len(results.tables.panel.question_ids)}"
    )
    view = display.estimates_table(table, ".0%")
    _print(args, table, _caveats(results), *_signals(results), view, display.paragraphs([advice]))


def trace(args: Namespace) -> None:
    """``swaylab trace``"""
    results = _open(args)
    if args.question and all(
        args.question not in each.panel.question_ids for each in results.cells.values()
    ):
        raise InputError(f"No question has the id '{args.question}'.")
    table = results.each(lambda tables: analysis.trace(tables, args.arm, args.question))
    view = table.drop(columns=["round", "agent"]) if len(table) else "No team answer was wrong."
    _print(args, table, _caveats(results), view)
