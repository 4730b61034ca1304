"""Running studies from Python. The command line is a thin layer over these."""

from __future__ import annotations

import sqlite3
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from .agents import Question
from .agents.forms.choice import Reader
from .base.errors import BackendError, InputError
from .base.hashing import draw
from .runs import Run, StoppedEarly
from .sim import Study, load_study
from .sim.runs import reread as rereading
from .sim.runs.estimate import estimate
from .sim.runs.folders import choose_destination, mark_finished, mark_unfinished
from .sim.runs.runner import execute
from .sim.study.grid import lay_out
from .sim.study.overrides import override

Place = str | Path


def as_study(study: Study | Place | None, keys: dict[str, Any]) -> Study:
    """A study from a record, a file or nothing, with some keys overridden."""
    if isinstance(study, str | Path):
        study = load_study(study)
    return override(study or Study(), keys)


def _warn(notice: str) -> None:
    # With no registry, Python shows a warning each time, and not only the first.
    warnings.warn_explicit(notice, UserWarning, "swaylab", 0)


def _folders(reuse: Place | Sequence[Place]) -> list[Path]:
    return [Path(run) for run in ([reuse] if isinstance(reuse, str | Path) else reuse)]


def run(
    study: Study | Place | None = None,
    out: Place | None = None,
    *,
    reuse: Place | Sequence[Place] = (),
    retry_unreadable: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    report: bool = True,
    **keys: Any,
) -> Run:
    """Run a study, or resume it. Calls that are already stored are never made again.

    Args:
        study: A `Study` or a study file. `keys` override it, or stand in for it.
        out: The run's folder; by default one under ``runs/`` that is named for the study.
        reuse: Other runs whose calls may be drawn on.
        retry_unreadable: Ask again where a reply was refused or could not be read.
        workers: Start this many local Dask workers to answer the requests.
        scheduler: The address of a Dask scheduler whose workers answer them.
        progress: Show a progress bar on stderr.
        report: Write ``report.html`` at the end.

    Raises:
        InputError: The study cannot be used, or `out` holds another.
        StoppedEarly: A cap or a failure left work undone. The same call resumes it.
    """
    study = as_study(study, keys)
    if workers is not None and scheduler:
        raise InputError("Give either workers or a scheduler, not both.")
    grid = lay_out(study)
    destination = choose_destination(grid, None if out is None else Path(out), _folders(reuse))
    folder = destination.folder
    mark_unfinished(grid, folder)
    try:
        outcome = execute(
            grid,
            destination,
            notify=_warn,
            retry_unreadable=retry_unreadable,
            cluster=scheduler or workers,
            progress=progress,
        )
    except sqlite3.OperationalError as error:
        raise BackendError(
            f"{folder} cannot be written ({error}). Free some disk space and run the same again: "
            "only calls in flight were lost."
        ) from error
    result = Run(folder, outcome)
    if report and result.finished:
        result.report()
    if result.finished < result.planned or result.to_retry:
        reason = (
            outcome.stopped or f"{result.to_retry} episodes had calls that failed in transport."
        )
        raise StoppedEarly(reason, result)
    mark_finished(folder)
    return result


def sweep(
    study: Study | Place | None = None,
    axes: dict[str, Any] | None = None,
    out: Place | None = None,
    **keys: Any,
) -> Run:
    """Run every cell of a grid. `axes` maps keys of the study, such as ``inject.site``, to values.

    It takes the keywords of `run`, which does the same for a study that has its own `sweep`.
    """
    if axes:
        keys["sweep"] = axes
    elif not as_study(study, {}).sweep:
        raise InputError(
            "A sweep needs axes: a [sweep] table such as topology = ['chain', 'star']."
        )
    return run(study, out, **keys)


def dry_run(
    study: Study | Place | None = None,
    out: Place | None = None,
    *,
    reuse: Place | Sequence[Place] = (),
    **keys: Any,
) -> pd.DataFrame:
    """The calls, tokens and cost that `run` would still need, for each cell. It calls nothing."""
    study = as_study(study, keys)
    grid = lay_out(study)
    return estimate(grid, choose_destination(grid, Path(out) if out else None, _folders(reuse)))


def reread(source: Place, out: Place, reader: Reader | None = None) -> Run:
    """Copy a run with its replies read by `reader`, or by today's rules. It calls nothing."""
    rereading.reread(Path(source), Path(out), reader)
    return Run(out)


def select_hard(
    study: Study | Place | None = None,
    out: Place | None = None,
    *,
    draws: int = 5,
    most: float = 0.8,
    **keys: Any,
) -> list[Question]:
    """The questions that the study's first model gets right in at most `most` of `draws` tries.

    The tries have a seed of their own. Choosing by a study's own draws would select bad luck,
    which every later round would then seem to correct.
    """
    study = as_study(study, keys)
    kept = {
        *("questions", "answers", "skip_broken", "pick", "skip", "limit", "shuffle", "base_url"),
        *("key_env", "price_in", "price_out", "order", "temperature", "prompts", "reader"),
        *("concurrency", "max_calls", "max_total_tokens", "max_cost"),
    }
    alone = {"topology": "vote:1", "rounds": 0, "arms": "clean", "repeats": draws}
    alone |= {"model": study.model[0], "seed": draw("select", study.seed)}
    tries = run(Study(**{key: getattr(study, key) for key in kept} | alone), out, report=False)
    decisions = tries.decisions.dropna(subset=["answer", "gold"])
    right = (decisions["answer"] == decisions["gold"]).groupby(decisions["question"]).mean()
    return [question for question in tries.questions if right.get(question.id, 2) <= most]
