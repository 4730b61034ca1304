"""Running a study that has been laid out. Python and the commands both end here."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

from .base.errors import BackendError, InputError, first_few, with_notes
from .runs import Run, StoppedEarly
from .sim.runs.begun import as_begun
from .sim.runs.folders import choose_destination, mark_finished, mark_unfinished
from .sim.runs.runner import execute
from .sim.runs.steering import Steering
from .sim.study.grid import Grid


@dataclass(frozen=True)
class Options:
    """How a study is run. `swaylab.run` describes these, but for the app's `steering`."""

    out: Path | None = None
    reuse: Sequence[Path] = ()
    retry_unreadable: bool = False
    workers: int | None = None
    scheduler: str | None = None
    progress: bool = True
    report: bool = True
    steering: Steering | None = None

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
        problem = (
            f"{folder} cannot be written ({error}). Free some disk space and run the same again: "
            "only calls in flight were lost."
        )
        raise BackendError(with_notes(problem, error)) from error
    result = Run(folder, outcome)
    unfinished = result.finished < result.planned or result.to_retry
    if not unfinished:
        mark_finished(folder)
    if options.report and result.cells:
        result.report()
    if unfinished:
        failed = (
            f"Calls kept failing on these questions: {first_few(result.questions_to_retry, 10)}."
        )
        raise StoppedEarly(outcome.stopped or failed, result)
    return result
