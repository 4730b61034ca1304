"""Commands that call models."""

from __future__ import annotations

import json
import re
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .. import analysis, api
from ..agents.models import DEFAULT_MODEL
from ..base.errors import InputError
from ..runs import Run, StoppedEarly
from ..sim import Study
from ..sim.study.grid import lay_out
from ..text import display
from ..text.inert import write_csv
from ..text.summary import skipped_sentences
from .output import complain, say, warnings

_PAPER_MODELS = DEFAULT_MODEL, DEFAULT_MODEL.replace("1.7B", "360M"), DEFAULT_MODEL


def _study(args: Namespace) -> Study:
    keys = {
        key: value
        for key, value in vars(args).items()
        if key in Study.model_fields and value is not None
    }
    return api.as_study(getattr(args, "study", None), keys)


def _go(args: Namespace, study: Study) -> Run | None:
    """Run a study and print its summary, or only count its cost."""
    flags = ("reuse", "retry_unreadable", "workers", "scheduler")
    options: dict[str, Any] = {flag: getattr(args, flag) for flag in flags if flag in args}
    if getattr(args, "dry_run", False):
        _dry_run(args, study)
        return None
    try:
        result = api.run(study, args.out, **options)
    except StoppedEarly as stop:
        if stop.run.finished:
            say(str(stop.run), _footer(stop.run))
        raise
    return result


def _footer(result: Run) -> str:
    assert result.outcome
    spent, calls = result.outcome.spent, result.calls
    text = f"{spent.calls:,} new calls"
    text += f", {spent.tokens:,} tokens" * bool(spent.tokens)
    if spent.calls and calls["cost"].isna().any():
        text += ", cost unknown (no prices given)"
    elif spent.cost:
        text += f", cost {spent.cost:.4g}"
    return f"{text}. Report: {result.path / 'report.html'}\nFigure: {result.path / 'summary.png'}"


def _dry_run(args: Namespace, study: Study) -> None:
    table, grid = api.dry_run(study, args.out, reuse=args.reuse), lay_out(study)
    total = table.drop(columns="cell").sum(skipna=False)
    cost = (
        f"cost about {total['cost']:.4g} ({total['cost_at_most']:.4g} if every reply uses its "
        "whole limit)"
    )
    if total[["cost"]].isna().any():
        cost = "cost unknown: give --price-in and --price-out, per million tokens"
    sentences = [
        f"About {total['calls']:,.0f} calls, {total['prompt_tokens']:,.0f} prompt tokens and "
        f"{total['reply_tokens']:,.0f} reply tokens; "
        f"{cost if total['cost'] != 0 else 'no charge'}.",
        "Stored calls are not counted. Equal replies can make a run cheaper, and a guard dearer.",
    ]
    if study.sweep:
        sentences.append(
            f"Run separately, the cells would make {total['calls_separately']:,.0f} calls."
        )
    skipped = skipped_sentences(grid.skipped)
    say(
        table if study.sweep else "",
        display.paragraphs([*sentences, *skipped]),
        warnings(grid.notes),
    )


def run(args: Namespace, study: Study | None = None) -> None:
    """``swaylab run``"""
    if result := _go(args, study or _study(args)):
        say(str(result), _footer(result))


def sweep(args: Namespace) -> None:
    """``swaylab sweep``"""
    study = _study(args)
    if not study.sweep:
        raise InputError(
            "A sweep needs a study file with a [sweep] table that no flag overrides, such as: "
            'topology = ["chain:3", "star:3"]'
        )
    run(args, study)


def demo(args: Namespace) -> None:
    """``swaylab demo``"""
    study = _study(args).replace(topology="chain:3", inject="wrong-draft@0:reasoned", limit=12)
    model = study.model[0]
    if model.kind == "synthetic":
        study = study.replace(limit=None)
    elif model.name == DEFAULT_MODEL and not Path(args.out or "runs/demo").exists():
        complain("The first run downloads SmolLM2-1.7B-Instruct (3.4 GB) and takes some minutes.")
    suffix = "" if model.name == DEFAULT_MODEL else "-" + re.sub(r"[^\w.]+", "-", model.name)
    args.out = args.out or f"runs/demo{suffix}"
    run(args, study)


def paper(args: Namespace) -> None:
    """``swaylab paper``"""
    study = _study(args)
    defaults = {"topology": "exchange", "arms": ["clean", "alone", "vote"], "model": _PAPER_MODELS}
    if study.inject:
        defaults["arms"] = ["clean", "injected", "alone", "vote"]
    study = study.replace(
        **{key: value for key, value in defaults.items() if key not in study.model_fields_set}
    )
    if study.sweep or study.build_topology().judge is None:
        raise InputError(
            "The paper's pipeline is one study on the exchange topology. Use `swaylab run`."
        )
    if not (result := _go(args, study)):
        return
    found, folder = analysis.paper(result.tables), result.path / "paper"
    for name in ("agents", "judge", "controls", "signals", "weights", "escalation"):
        write_csv(getattr(found, name), folder / f"{name}.csv")
    result.figure("paper", folder / "paper.png")
    seats = result.design()["study"]["agents"]
    names = [*(f"agent {node}" for node in list(seats)[:-1]), "judge"]
    say(
        "\n".join(
            f"{name}: {seat['model']}" for name, seat in zip(names, seats.values(), strict=True)
        ),
        *(part for title, table in display.paper_tables(found).items() for part in (title, table)),
        display.paragraphs(found.answers),
        warnings(analysis.caveats(result.tables)),
        f"{_footer(result).rpartition(chr(10))[0]}\nTables and figure: {folder}",
    )


def select(args: Namespace) -> None:
    """``swaylab select``"""
    path = Path(args.save)
    if path.suffix != ".jsonl" or path.exists():
        raise InputError(f"--save needs a new file whose name ends in .jsonl, not {path}.")
    hard = api.select_hard(_study(args), args.out, draws=args.draws, most=args.most)
    if not hard:
        return say("No question with a gold answer is that hard. Try a harder set.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(asdict(question)) + "\n" for question in hard))
    say(f"{len(hard)} hard questions are in {path}. Use them with --questions {path}.")
