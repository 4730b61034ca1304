"""Resuming a run whose questions release 1 read in a way since corrected.

Its stored calls answer the questions as they were then shown. So that they are not paid for again,
the run goes on with those, and says so.
"""

from __future__ import annotations

import copy
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from ...agents import Question
from ...base.errors import InputError
from ...scenarios.questions.citing import cites_in_english, cites_options
from ...scenarios.questions.formats.labels import without_labels
from ..calls.database import holds_a_run, open_database
from ..study.grid import Cell, Grid
from .folders import default_folder
from .manifest import FIRST_READING, reading_of
from .store import RunStore


def as_first_read(grid: Grid, out: Path | None) -> Grid:
    """The study with its questions as an earlier run of it holds them; else the study itself."""
    for folder in _candidates(grid, out):
        stored = _questions_of(folder, grid)
        misread = {
            question.id: stored[question.id]
            for question in grid.questions
            if question.id in stored and _was_misread(stored[question.id], question, grid)
        }
        if not misread:
            continue
        earlier = _with_questions(grid, misread)
        if folder in (out, default_folder(earlier)):
            return earlier
    return grid


def _candidates(grid: Grid, out: Path | None) -> Iterator[Path]:
    """A default folder is named for its first question, so another reading has another."""
    own = out or default_folder(grid)
    if out or holds_a_run(own):
        yield own
    else:
        yield from sorted(own.parent.glob(f"{own.name.rpartition('-')[0]}-*"))


def _questions_of(folder: Path, grid: Grid) -> dict[str, Question]:
    """A run's questions, if release 1 read them and the run has this study's design."""
    # Whatever is wrong with the run's own folder is reported when it is opened for writing.
    with suppress(InputError, sqlite3.Error), closing(open_database(folder, write=False)) as opened:
        store = RunStore(opened)
        manifest = store.manifest()
        if manifest and reading_of(manifest) == FIRST_READING and not store.is_blank():
            designs = json.loads(json.dumps([cell.design for cell in grid.cells]))
            if designs == [cell["study"] for cell in manifest["cells"]]:
                return {question.id: question for question in store.questions()}
    return {}


def _was_misread(old: Question, new: Question, grid: Grid) -> bool:
    """Whether `old` is `new` with labels left in, a part left out, or wrongly shuffled."""
    if not new.options:
        return False
    if old == new:
        shuffles = any(setup.study.shuffle for setup in grid.setups)
        return shuffles and cites_options(new) and not cites_in_english(new)
    options, _ = without_labels(old.options)
    return (
        new.text.endswith(old.text)
        and list(new.options[: len(options)]) == options
        and old.answer in (None, new.answer)
        and old.planted == new.planted
    )


def _with_questions(grid: Grid, misread: dict[str, Question]) -> Grid:
    cells = []
    for cell in grid.cells:
        setup = copy.copy(cell.setup)
        setup.questions = [misread.get(each.id, each) for each in setup.questions]
        cells.append(Cell(cell.axes, setup))
    note = (
        f"Release 1 began this run, and misread {len(misread):,} of its questions, such as "
        f"'{next(iter(misread))}': it left labels in the options, dropped a passage, an option or "
        "a gold answer, or shuffled options that cite each other. The run keeps that reading, so "
        "that no call is paid for again. For the right one, give a new folder as --out."
    )
    return replace(grid, cells=cells, notes=[*grid.notes, note], misread=frozenset(misread))
