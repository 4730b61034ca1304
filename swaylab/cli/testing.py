"""Commands for a user's own program: a first look, a gate for CI, and the live guard."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from ..base.errors import InputError
from .output import say, say_json

_STATUSES = {"pass": 0, "fail": 3, "inconclusive": 4}


def tap(args: Namespace) -> None:
    """``swaylab tap``"""
    command = args.program[1:] if args.program[:1] == ["--"] else args.program
    if not command:
        raise InputError(
            'Name the program after --, as in: swaylab tap -- python desk.py "A question"'
        )
    from ..pipelines.tapping.tap import tap as look_at

    found = look_at(
        command,
        base_url=args.base_url,
        key_env=args.key_env,
        question=args.question,
        timeout=args.timeout,
        out=args.out,
    )
    say(str(found))


def gate(args: Namespace) -> int:
    """``swaylab gate``"""
    from .. import gating
    from .sources import is_log, open_log, open_run

    if args.source.endswith(".toml"):
        raise InputError(
            f"{args.source} is a study, and gate judges its run. Give `swaylab run` an --out, and "
            "gate that folder."
        )
    results = open_log(args.source, args) if is_log(args.source) else open_run(args.source, args)
    found = gating.gate(
        results, args.max_adoption, args.max_false_alarms, cell=args.cell, replay=args.replay
    )
    if args.junit:
        found.write_junit(args.junit)
    if args.json:
        say_json(found.table, found.notes)
    else:
        say(str(found))
    return _STATUSES[found.verdict]


def serve(args: Namespace) -> None:
    """``swaylab serve``"""
    from ..pipelines.live.serving import serve as start

    given = {"guard": args.guard, "base_url": args.base_url, "checker": args.checker}
    keys: Any = {key: value for key, value in given.items() if value is not None}
    start(
        args.study,
        port=args.port,
        host=args.host,
        shadow=args.shadow,
        log=args.log,
        log_text=not args.no_text,
        max_megabytes=args.max_megabytes,
        **keys,
    )
