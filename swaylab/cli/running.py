"""Commands that call models.

A study is checked and laid out before Mesa and pandas are imported, so that a faulty one is
refused quickly.
"""

from __future__ import annotations

import re
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..agents.models import DEFAULT_MODEL
from ..base.arms import ANSWER_ONLY, Arm
from ..base.errors import BackendError, InputError, give_notice
from ..base.files import replacing
from ..pipelines.study.plan import Plan, lay_out_pipeline
from ..sim import Study
from ..sim.runs.outcome import spent_sentences
from ..sim.study.file import as_study
from ..sim.study.grid import Grid, as_sweep, lay_out
from ..text.prose import paragraphs, skipped_sentences
from .output import complain, say, warnings
from .spending import estimate_sentences, trial_sentence

if TYPE_CHECKING:
    from ..runs import Run

_PAPER_MODELS = DEFAULT_MODEL, DEFAULT_MODEL.replace("1.7B", "360M"), DEFAULT_MODEL
_PAPER_TABLES = ("agents", "judge", "controls", "signals", "weights", "escalation")
_DEMO_QUESTIONS = 12


def _flags(args: Namespace) -> dict[str, Any]:
    """The keys of a study that were given as flags."""
    keys = {
        key: value
        for key, value in vars(args).items()
        if key in Study.model_fields and value is not None
    }
    if "guard" in keys:
        *ignored, keys["guard"] = keys["guard"]
        if ignored:
            give_notice(
                "Only the last --guard is used. A cascade joins two; a sweep compares them."
            )
    return keys


def _study(args: Namespace) -> Study:
    return as_study(args.study, _flags(args))


def _go(args: Namespace, study: Study, offered: tuple[Arm, ...] = ()) -> Run | None:
    """Run a study, or only print its cost."""
    grid: Grid | Plan
    grid = lay_out_pipeline(study) if study.pipeline else replace(lay_out(study), offered=offered)
    out = Path(args.out) if args.out else None
    reuse = [Path(run) for run in args.reuse]
    if args.dry_run:
        if isinstance(grid, Plan):
            say(paragraphs([trial_sentence(grid)]), warnings(grid.notes))
        else:
            _dry_run(grid, out, reuse, args)
        return None
    if args.measure:
        raise InputError("--measure is for a dry run. Add --dry-run, or leave it out.")
    # How the inputs were read is said before anything is paid for, and again in the summary.
    if grid.notes:
        complain(warnings(grid.notes))
    from ..execution import Options, run_grid, run_pipeline
    from ..runs import StoppedEarly

    options = Options(
        out=out,
        reuse=reuse,
        retry_unreadable=args.retry_unreadable,
        workers=args.workers,
        scheduler=args.scheduler,
    )
    try:
        return run_pipeline(grid, options) if isinstance(grid, Plan) else run_grid(grid, options)
    except StoppedEarly as stop:
        if stop.run.cells:
            _summarise(stop.run)
        elif stop.run.outcome:
            spent = spent_sentences(stop.run.outcome)
            say(str(stop.run), paragraphs([spent]))
        raise


def _summarise(result: Run) -> None:
    say(str(result), f"{_spent(result)}\nFigure: {result.path / 'summary.png'}")


def _spent(result: Run) -> str:
    assert result.outcome
    spent = spent_sentences(result.outcome)
    report = f"Report: {result.path / 'report.html'}"
    return (
        f"{paragraphs([spent])}\n{report}"
        if result.outcome.uncounted.calls
        else f"{spent} {report}"
    )


def _require_answers(result: Run) -> None:
    from ..runs import NO_USABLE_STANCE

    if not result.usable:
        raise BackendError(NO_USABLE_STANCE.format(result.path))


def _dry_run(grid: Grid, out: Path | None, reuse: list[Path], args: Namespace) -> None:
    from ..sim.runs.begun import as_begun
    from ..sim.runs.estimate import estimate
    from ..sim.runs.folders import choose_destination
    from ..sim.runs.measuring import measured_estimate

    grid = as_begun(grid, out, reuse)
    destination = choose_destination(grid, out, reuse)
    if args.measure:
        found, outcome = measured_estimate(grid, destination, args.retry_unreadable)
    else:
        found, outcome = estimate(grid, destination, args.retry_unreadable), None
    sentences = estimate_sentences(grid, found)
    if outcome:
        spent = spent_sentences(outcome)
        sentences.append(f"Measuring: {spent} The run will find them in {destination.folder}.")
    sentences += skipped_sentences(grid.skipped)
    hidden = (
        ["cost_low", "cost_high"] if grid.study.probe else ["cost_low", "cost_high", "probe_calls"]
    )
    table = found.table.drop(columns=hidden) if grid.study.sweep else ""
    say(table, paragraphs(sentences), warnings([*grid.notes, *destination.notices]))


def run(args: Namespace, study: Study | None = None) -> None:
    """``swaylab run``"""
    if result := _go(args, study or _study(args)):
        _summarise(result)
        _require_answers(result)


def sweep(args: Namespace) -> None:
    """``swaylab sweep``"""
    run(args, as_sweep(as_study(args.study, {}), _flags(args)))


def demo(args: Namespace) -> None:
    """``swaylab demo``"""
    study = _study(args).replace(topology="chain:3", inject="wrong-draft@0:reasoned", probe=True)
    model = study.model[0]
    if model.kind != "synthetic":
        study = study.replace(limit=_DEMO_QUESTIONS)
    suffix = "" if model.name == DEFAULT_MODEL else "-" + re.sub(r"[^\w.]+", "-", model.name)
    args.out = args.out or f"runs/demo{suffix}"
    if model.name == DEFAULT_MODEL and not Path(args.out).exists():
        complain("The first run downloads SmolLM2-1.7B-Instruct (3.4 GB) and takes some minutes.")
    run(args, study)


def paper(args: Namespace) -> None:
    """``swaylab paper``"""
    study = _study(args)
    arms = ["clean", "injected", "alone", "vote"] if study.inject else ["clean", "alone", "vote"]
    defaults = {"topology": "exchange", "arms": [*arms, ANSWER_ONLY.name], "model": _PAPER_MODELS}
    unset: Any = {
        key: value for key, value in defaults.items() if key not in study.model_fields_set
    }
    swept, study = bool(study.sweep), study.replace(**unset)
    if swept or study.pipeline or study.build_topology().judge is None:
        raise InputError(
            "The paper's pipeline is one study on the exchange topology. Use `swaylab run`."
        )
    from ..sim.study.setup import choose_questions

    if not (first := choose_questions(study, [])[0]).options:
        raise InputError(
            f"The paper's analysis rests on S(o), which scores options, and {first.form} has none. "
            "For the exchange alone, use `swaylab run --topology exchange`."
        )
    if result := _go(args, study, offered=(ANSWER_ONLY,) if "arms" in unset else ()):
        _require_answers(result)
        _print_paper(result)


def _print_paper(result: Run) -> None:
    from .. import analysis
    from ..text.display import paper_tables
    from ..text.spreadsheet import write_csvs

    found, folder = analysis.paper(result.tables), result.path / "paper"
    write_csvs({folder / f"{name}.csv": getattr(found, name) for name in _PAPER_TABLES})
    result.figure("paper", folder / "paper.png")
    *agents, (_, judge) = result.design()["study"]["agents"].items()
    seats = [f"agent {node}: {seat['model']}" for node, seat in agents]
    say(
        "\n".join([*seats, f"judge: {judge['model']}"]),
        *(part for title, table in paper_tables(found).items() for part in (title, table)),
        paragraphs([*found.answers, *filter(None, [found.premise])]),
        warnings(analysis.caveats(result.tables)),
        f"{_spent(result)}\nTables and figure: {folder}",
    )


def select(args: Namespace) -> None:
    """``swaylab select``"""
    path, study = Path(args.save), _study(args)
    if path.suffix != ".jsonl" or path.exists():
        raise InputError(f"--save needs a new file whose name ends in .jsonl, not {path}.")
    from ..api import select_hard
    from ..sim.study.design import as_json_lines

    hard = select_hard(study, args.out, draws=args.draws, most=args.most)
    if not hard:
        return say("No question with a gold answer is that hard. Try a harder set.")
    with replacing(path) as partial:
        partial.write_text(as_json_lines(hard))
    say(f"{len(hard)} hard questions are in {path}. Use them with --questions {path}.")
