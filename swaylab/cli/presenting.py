"""Commands that copy a run, write a report or open the app."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from ..base.errors import InputError
from .output import say


def reread(args: Namespace) -> None:
    """``swaylab reread``"""
    from .. import api
    from ..sim.study.setup import load_reader

    result = api.reread(args.run, args.out, load_reader(args.reader))
    say(str(result), f"Report: {result.report()}")


def report(args: Namespace) -> None:
    """``swaylab report``"""
    from ..guard_logs import GuardLog
    from ..pipelines.live.log import is_guard_log
    from .sources import is_log, open_log, open_run

    if is_guard_log(Path(args.run)):
        return say(str(GuardLog(args.run).report(args.out)))
    if is_log(args.run):
        return say(str(open_log(args.run, args).report(args.out)))
    if args.out:
        raise InputError("A run's report is written into its own folder. Leave out --out.")
    say(str(open_run(args.run, args).report()))


def app(args: Namespace) -> None:
    """``swaylab app``"""
    from ..app import serve

    serve(vars(args), args.port, open_browser=not args.no_open)
