"""Commands that work on whole stored runs, and the app."""

from __future__ import annotations

from argparse import Namespace

from ..base.errors import InputError
from .output import say, say_json


def compare(args: Namespace) -> None:
    """``swaylab compare``"""
    from ..results import Results, overview_of
    from ..runs import Run

    runs = {path: Run(path) for path in args.runs}
    asked: dict[str, object] = {}
    for path, run in runs.items():
        for question in run.questions:
            if asked.setdefault(question.id, question) != question:
                raise InputError(f"{path} has another question under the id '{question.id}'.")
    cells = {
        f"{path}: {name}" if run.axes else path: run.cells[name]
        for path, run in runs.items()
        for name in run.cells
    }
    if len(cells) < 2:
        raise InputError("A comparison needs two runs with finished questions, or a sweep.")
    results = Results(cells)
    table = results.comparison
    if args.figure:
        results.figure("harm", args.figure)
    if args.json:
        say_json(table, overview_of(results).caveats)
    else:
        say(str(results))


def reread(args: Namespace) -> None:
    """``swaylab reread``"""
    from .. import api
    from ..sim.study.setup import load_reader

    result = api.reread(args.run, args.out, load_reader(args.reader))
    say(str(result), f"Report: {result.report()}")


def report(args: Namespace) -> None:
    """``swaylab report``"""
    from ..runs import Run

    say(str(Run(args.run).report()))


def app(args: Namespace) -> None:
    """``swaylab app``"""
    from ..app import serve

    keys = {key: getattr(args, key) for key in ("run", "model", "base_url", "key_env", "questions")}
    serve(keys, args.port, open_browser=not args.no_open)
