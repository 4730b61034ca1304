"""Commands that analyse a run or a log. None calls a model."""

from __future__ import annotations

from argparse import Namespace

import pandas as pd

from .. import analysis
from ..base.errors import InputError
from ..text import display
from ..text.findings import describe
from ..text.prose import paragraphs
from .output import say
from .sources import caveats_of, open_anything, open_source, present


def show(args: Namespace) -> None:
    """``swaylab show``"""
    say(str(open_anything(args)))


def export(args: Namespace) -> None:
    """``swaylab export``"""
    say("\n".join(map(str, open_anything(args).export(args.out))))


def plot(args: Namespace) -> None:
    """``swaylab plot``"""
    open_source(args).figure(args.figure, args.out)
    say(args.out)


def laws(args: Namespace) -> None:
    """``swaylab laws``"""
    results = open_source(args)
    table = analysis.compare_laws(results.tables, args.arm)
    view = pd.DataFrame(
        {
            "law": row["law"],
            "error": row["error"],
            "skill": display.shown(row),
            "misfit": display.shown(row, name="misfit"),
            "n": row["n"],
        }
        for _, row in table.iterrows()
    )
    key = (
        "On held-out questions. Skill is the share of no-change's error that a law removes; misfit "
        "is the share of its own error that is pattern, not noise."
    )
    caveats = caveats_of(results, analysis.fit(results.tables, "fj", "hop", args.arm))
    present(args, table, caveats, view, paragraphs([key, table["note"][0]]))


def influence(args: Namespace) -> None:
    """``swaylab influence``"""
    results, settings = open_source(args), (args.law, args.by, args.arm)
    found = analysis.influence(results.tables, *settings)
    if args.figure:
        from ..analysis.figures.study import influence_figure
        from ..analysis.figures.style import finish

        figure = influence_figure(results.tables, *settings)
        finish(figure, results.tables.synthetic, args.figure, describe([results.tables]))
    matrix, mix = (
        table.round(3).rename_axis("agent").reset_index()
        for table in (found.matrix, found.equilibrium)
    )
    table = found.nodes.assign(
        weights=pd.Series(found.matrix.rename(columns=str).to_dict("records")),
        equilibrium=pd.Series(found.equilibrium.rename(columns=str).to_dict("records")),
    )
    caveats = caveats_of(results, analysis.fit(results.tables, args.law, found.by, found.arm))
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
    title = f"Fitted to the {found.arm} arm. Give --arm for another."
    present(args, table.assign(arm=found.arm), caveats, title, found.nodes.round(3), *parts)


def trace(args: Namespace) -> None:
    """``swaylab trace``"""
    results = open_source(args)
    if args.question and all(
        args.question not in each.panel.question_ids for each in results.cells.values()
    ):
        raise InputError(f"No question has the id '{args.question}'.")
    table = results.each(lambda tables: analysis.trace(tables, args.arm, args.question))
    view = table.drop(columns=["round", "agent"]) if len(table) else "No team answer was wrong."
    present(args, table, caveats_of(results), view)
