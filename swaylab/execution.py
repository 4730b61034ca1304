"""Running a study that has been laid out. Python and the commands both end here."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

from .base.errors import BackendError, InputError, first_few, with_notes
from .pipeline_runs import PipelineRun
from .pipelines.study.plan import Plan
from .runs import Run, StoppedEarly
from .sim.runs.begun import as_begun
from .sim.runs.folders import choose_destination, mark_finished, mark_unfinished
from .sim.runs.runner import execute
from .sim.runs.steering import Steering
from .sim.study.grid import Grid


@dataclass(frozen=True)
class Options:
    """How a study is run. `swaylab.run` describes most of these.

    Attributes:
        steering: The app's handle on the run.
        offline: A pipeline may use stored calls alone.
    """

    out: Path | None = None
    reuse: Sequence[Path] = ()
    retry_unreadable: bool = False
    workers: int | None = None
    scheduler: str | None = None
    progress: bool = True
    report: bool = True
    steering: Steering | None = None
    offline: bool = False

    def __post_init__(self) -> None:
        if self.workers is not None and self.scheduler:
            raise InputError("Give either workers or a scheduler, not both.")
        if not isinstance(self.workers, Integral | None):
            raise InputError(f"workers must be a whole number, not {self.workers!r:.40}.")


def run_grid(grid: Grid, options: Options) -> Run:
    """Run or resume every cell, and raise `StoppedEarly` if work is left."""
    grid = as_begun(grid, options.out, options.reuse)
    destination = choose_destination(grid, options.out, options.reuse)
    folder = destination.folder
    if options.out is None:
        mark_unfinished(grid, folder)
    try:
        outcome = execute(
            grid,
            destination,
            retry_unreadable=options.retry_unreadable,
            cluster=options.scheduler or options.workers,
            progress=options.progress,
            steering=options.steering,
        )
    except sqlite3.OperationalError as error:
        raise _cannot_write(folder, error) from error
    result = Run(folder, outcome)
    if _is_finished(result):
        mark_finished(folder)
    return _concluded(result, options)


def run_pipeline(plan: Plan, options: Options) -> Run:
    """The same for a user's own program."""
    from .pipelines.runs.folders import default_folder
    from .pipelines.runs.runner import execute_pipeline

    if options.workers is not None or options.scheduler:
        raise InputError(
            "A pipeline runs on this machine, not on Dask. For more trials at once, raise parallel "
            "under [pipeline]."
        )
    try:
        folder, outcome = execute_pipeline(
            plan,
            options.out,
            options.reuse,
            retry_crashes=options.retry_unreadable,
            offline=options.offline,
            progress=options.progress,
        )
    except sqlite3.OperationalError as error:
        raise _cannot_write(options.out or default_folder(plan), error) from error
    return _concluded(PipelineRun(folder, outcome), options)


def _cannot_write(folder: Path, error: sqlite3.OperationalError) -> BackendError:
    problem = (
        f"{folder} cannot be written ({error}). Free some disk space and run the same again: "
        "only calls in flight were lost."
    )
    return BackendError(with_notes(problem, error))


def _is_finished(result: Run) -> bool:
    return result.finished >= result.planned and not result.to_retry


def _concluded(result: Run, options: Options) -> Run:
    if options.report and result.cells:
        result.report()
    if not _is_finished(result):
        assert result.outcome
        failed = (
            f"Calls kept failing on these questions: {first_few(result.questions_to_retry, 10)}."
        )
        raise StoppedEarly(result.outcome.stopped or failed, result)
    return result
