"""Commands that judge guards. None calls a model."""

from __future__ import annotations

from argparse import Namespace
from functools import partial

import pandas as pd

from .. import analysis
from ..analysis.pipelines import measures
from ..base.errors import InputError
from ..pipeline_runs import PipelineRun
from ..results import Results, overview_of
from ..text import display, formats
from ..text.guarding import USUAL_RATES
from ..text.pipeline import PipelineFindings
from ..text.prose import paragraphs
from .sources import caveats_of, open_source, present


def scorecard(args: Namespace) -> None:
    """``swaylab scorecard``"""
    results = open_source(args)
    if isinstance(results, PipelineRun):
        return _of_a_pipeline(args, results)
    table, overview = results.scorecard, overview_of(results)
    parts: list[str | pd.DataFrame] = []
    for name in overview.guarded:
        findings = overview.findings(name)
        if findings.scorecard is None:
            continue
        sentences = [sentence.text for sentence in findings.about_the_guard]
        parts += [name, paragraphs(sentences, "- "), display.scorecard_table(findings.scorecard)]
        if findings.tradeoff is not None or args.error_rate:
            parts.append(formats.text(findings.by_rate_table(args.error_rate or USUAL_RATES)))
    if args.error_rate:
        guarded = {name: results.cells[name] for name in overview.guarded}
        table = Results(guarded, results.axes).each(
            partial(analysis.tradeoff, error_rates=args.error_rate)
        )
    present(args, table, caveats_of(results), *parts, *_signals(results))


def _of_a_pipeline(args: Namespace, results: PipelineRun) -> None:
    if args.error_rate:
        raise InputError("--error-rate is for a simulated team. Leave it out.")
    table, parts = results.scorecard, list[str | pd.DataFrame]()
    for name, tables in results.cells.items():
        if len(card := measures.scorecard(tables)):
            parts += [name, display.scorecard_table(card)]
    present(args, table, PipelineFindings(results.cells).caveats, *parts)


def _signals(results: Results) -> list[str | pd.DataFrame]:
    table = results.each(analysis.signals)
    if table.empty:
        return []
    return ["AUROC of each signal for harmful revisions", display.estimates_table(table)]


def tune(args: Namespace) -> None:
    """``swaylab tune``"""
    results = open_source(args)
    table = analysis.tune(results.tables, args.keep, args.false_alarms)
    view = display.estimates_table(table, ".0%")
    how = "Each question was scored with a threshold learned on the others."
    if args.false_alarms is not None:
        # A threshold that was rounded down would not keep its bound.
        view["threshold"] = ["-" if pd.isna(each) else repr(each) for each in table["threshold"]]
        view.loc[table["measure"].str.endswith("at most"), "estimate"] = [
            "-" if pd.isna(each) else f"{100 * each:g}%"
            for each in table["estimate"][table["measure"].str.endswith("at most")]
        ]
        how = (
            "A false alarm is a right message that is acted on. Each bound is for one signal, on "
            "questions like these and in the same team; the other rows describe this pilot."
        )
    advice = (
        f"{how} Confirm one on new questions: --guard NAME:threshold=X "
        f"--skip {len(results.tables.panel.question_ids)}, or that many more if this run had a "
        "skip."
    )
    present(args, table, caveats_of(results), *_signals(results), view, paragraphs([advice]))
