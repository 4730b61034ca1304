"""Commands that inspect inputs, or present stored runs."""

from __future__ import annotations

import json
from argparse import Namespace
from collections import Counter
from typing import Any

from ..base.errors import InputError
from ..base.functions import import_function
from ..scenarios import load_questions
from .output import complain, say, say_json, warnings


def questions(args: Namespace) -> None:
    """``swaylab questions``"""
    notes: list[str] = []
    answers: Any = int(args.answers) if args.answers in ("0", "1") else args.answers
    found = load_questions(
        args.path, answers=answers, skip_broken=bool(args.skip_broken), notify=notes.append
    )
    if notes:
        complain(warnings(notes))
    if args.json:
        keys = ("id", "text", "options", "answer", "domain")
        return print(
            json.dumps([{key: getattr(one, key) for key in keys} for one in found], indent=1)
        )
    domains = Counter(question.domain for question in found).most_common()
    key = sorted(Counter(question.answer or "none" for question in found).items())
    named = [f"{name} {count}" for name, count in domains[:8]] + ["..."] * (len(domains) > 8)
    previews = [
        "\n".join(
            [f"{one.id}: {one.text}"]
            + [
                f"  {'*' if letter == one.answer else ' '} {letter}. {text}"
                for letter, text in zip(one.letters, one.options, strict=True)
            ]
        )
        for one in found[:3]
    ]
    say(
        f"{len(found):,} questions{' (model-written)' * (args.path == 'bundled')}\n"
        "Domains: "
        f"{', '.join(named)}\n"
        f"Answers: {', '.join(f'{letter} {count}' for letter, count in key)}",
        *previews,
        "Those are the first three; --json shows all." * (len(found) > 3),
    )


def compare(args: Namespace) -> None:
    """``swaylab compare``"""
    from ..results import Results
    from ..runs import Run
    from ..text.summary import sweep_caveats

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
        say_json(table, sweep_caveats(results))
    else:
        say(str(results))


def reread(args: Namespace) -> None:
    """``swaylab reread``"""
    from .. import api

    try:
        reader = import_function(args.reader) if args.reader else None
    except ValueError as error:
        raise InputError(f"--reader: {error}.") from None
    result = api.reread(args.run, args.out, reader)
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
