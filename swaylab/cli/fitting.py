"""``swaylab fit``: the table of weights by hop, or the fit in full."""

from __future__ import annotations

from argparse import Namespace

import pandas as pd

from .. import analysis
from ..analysis.dynamics.probe_tests import grouping
from ..analysis.studies.caveats import SYNTHETIC
from ..base.errors import InputError
from ..results import Results, overview_of
from ..text import display, formats
from ..text.formats import Table
from ..text.prose import paragraphs
from ..text.spreadsheet import as_csv
from .output import complain, say, say_json, warnings
from .sources import caveats_of, open_source

_KEY = (
    "Own is anchor plus self. Placebo is the peer weight fitted to agents that heard nobody, and "
    "transmission estimates it from injected minus clean. n counts revisions, or in the probe arm "
    "agents on questions. Brackets are 95% intervals."
)


_KEY_TO_A_RULE = (
    "A law with a rule, such as majority, has terms of its own, which the manual's page on "
    "forecasts explains. These rows leave out any probes, which a forecast uses too."
)


def _keys(rows: pd.DataFrame) -> list[str]:
    has_rule = {analysis.LAWS[name].rule is not None for name in rows["law"].unique()}
    keys = [_KEY_TO_A_RULE if each else _KEY for each in sorted(has_rule)]
    return keys or [_KEY]


def fit(args: Namespace) -> None:
    """``swaylab fit``"""
    if args.json and args.format:
        raise InputError("Give either --json or --format, not both.")
    results = open_source(args)
    several = len(results.cells) > 1
    in_full = args.json or args.law or args.arm or args.by != "hop"
    if not in_full and (several or args.format):
        _print(results.weights_table(args.format or "text"), caveats_of(results), args.format)
        return

    by = args.by if in_full else grouping(results.tables)
    rows = results.fit(args.law or ("degroot", "fj"), by, args.arm)
    caveats = caveats_of(results, rows)
    if several:
        caveats.append("Warnings about the weights are given for one cell at a time: use --cell.")
    elif by == "hop" and not results.tables.panel.has_injection:
        caveats.append("Nothing was injected, so hops count from the first node.")
    caveats += overview_of(results).weights.misfits(rows)
    if args.json:
        say_json(rows, caveats)
    elif args.format == "csv":
        _print(as_csv(rows), caveats, args.format)
    elif args.format or several:
        table = _in_full(results, rows, args.by)
        _print(formats.RENDERERS[args.format or "text"](table), caveats, args.format)
    else:
        headline = "" if in_full else results.weights_table()
        say(headline, *_by_law_and_arm(rows, args.by), warnings(caveats))


def _print(table: str, caveats: list[str], format: str | None) -> None:
    """Caveats follow a table for the terminal. Beside one for a file, they go to stderr."""
    if format in (None, "text"):
        say(
            table or "There is nothing to fit.",
            warnings(each for each in caveats if each not in table),
        )
        return
    say(table)
    if caveats:
        complain(warnings(caveats))


def _view(rows: pd.DataFrame, by: str) -> pd.DataFrame:
    if by == "edge":
        columns = ["group", "term", "estimate", "low", "high", "n", "left_out"]
        return display.estimates_table(rows[columns])
    return display.weights_table(rows)


def _by_law_and_arm(rows: pd.DataFrame, by: str) -> list[str]:
    groups = rows.groupby(["law", "arm"], sort=False)
    parts = [f"{law}, {arm} arm\n{display.as_text(_view(each, by))}" for (law, arm), each in groups]
    return [*parts, paragraphs(_keys(rows))] if parts else []


def _in_full(results: Results, rows: pd.DataFrame, by: str) -> Table:
    """Every cell, law and arm in one table."""
    notes = _keys(rows)
    if overview_of(results).synthetic:
        notes.append(SYNTHETIC)
    title = f"Weights by {by}. {overview_of(results).about}."
    if rows.empty:
        return Table(title, rows, notes)
    keys = [key for key in ("cell", "law", "arm") if key in rows]
    views = {
        f"{', '.join(map(str, names))} arm": _view(each, by)
        for names, each in rows.groupby(keys, sort=False)
    }
    view = pd.concat(views, names=["fit"]).reset_index("fit").fillna("-")
    first = [name for name in ("fit", "group", "term", "anchor", "self", "own") if name in view]
    last = [name for name in ("n", "left out", "left_out") if name in view]
    view = view[[*first, *view.columns.drop(first + last), *last]]
    return Table(title, view, notes, headed_by="fit")
