"""Going on with a run as it was begun, where today's defaults would play it otherwise.

More arms, or own words for each confederate, would make it a different study, and cost calls
that nobody asked for.
"""

from __future__ import annotations

import copy
import json
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...base.arms import CORRECT_DRAFT, Arm
from ...base.errors import InputError
from ..calls.database import holds_a_run
from ..study.grid import Cell, Grid
from ..study.setup import Setup
from .first_reading import as_first_read
from .folders import default_folder, manifest_in

_SHARED_DRAFTS = (
    "This study was begun with one reasoned draft for all of its confederates, and goes on so. In "
    "a new --out, without --reuse, each has words of its own."
)


def as_begun(grid: Grid, out: Path | None, reuse: Sequence[Path] = ()) -> Grid:
    """The study as a run that it resumes or repeats has played it; else the study itself."""
    if any("own_words" in cell.design for cell in grid.cells) and not _holds(grid, out):
        shared = replace(grid, cells=[_sharing_drafts(cell) for cell in grid.cells])
        shared = _with_its_arms(shared, out, reuse)
        for folder in (out or default_folder(shared), *reuse):
            if _holds(shared, folder):
                return replace(shared, notes=[*shared.notes, _SHARED_DRAFTS])
    return _with_its_arms(grid, out, reuse)


def _holds(grid: Grid, folder: Path | None) -> bool:
    """Whether a folder, or else the default one, has all of a study's cells."""
    stored = _designs(folder or default_folder(grid))
    return all(json.loads(json.dumps(cell.design)) in stored for cell in grid.cells)


def _sharing_drafts(cell: Cell) -> Cell:
    setup = copy.copy(cell.setup)
    setup.shares_drafts = True
    return Cell(cell.axes, setup)


def _with_its_arms(grid: Grid, out: Path | None, reuse: Sequence[Path]) -> Grid:
    added = [_added_arms(setup, grid) for setup in grid.setups]
    if not any(added):
        return as_first_read(grid, out)
    cells = [_without(cell, arms) for cell, arms in zip(grid.cells, added, strict=True)]
    fewer = as_first_read(replace(grid, cells=cells), out)
    own = out or default_folder(grid)
    folders = [out or default_folder(fewer)] if out or not holds_a_run(own) else []
    if not _designs(own) and (grid.study.arms is None or grid.offered):
        folders += reuse
    for folder in folders:
        if _holds(fewer, folder):
            return replace(fewer, notes=[*fewer.notes, _note(grid, added, folder)])
    return as_first_read(grid, out)


def _added_arms(setup: Setup, grid: Grid) -> list[Arm]:
    named = CORRECT_DRAFT.name in (setup.study.arms or ())
    return [
        arm
        for arm in setup.arms
        if arm in grid.offered or (arm.unguarded == CORRECT_DRAFT and (arm.guard or not named))
    ]


def _without(cell: Cell, arms: list[Arm]) -> Cell:
    setup = copy.copy(cell.setup)
    setup.arms = tuple(arm for arm in setup.arms if arm not in arms)
    return Cell(cell.axes, setup)


def _designs(folder: Path) -> list[object]:
    # Whatever is wrong with a folder is reported when it is opened for use.
    with suppress(InputError, sqlite3.Error):
        return [cell["study"] for cell in manifest_in(folder).get("cells", ())]
    return []


def _note(grid: Grid, added: list[list[Arm]], folder: Path) -> str:
    setup, arms = next(pair for pair in zip(grid.setups, added, strict=True) if pair[1])
    names = " ".join(arm.name for arm in setup.arms if not arm.guard)
    return (
        f"This study was begun without the arm {arms[0]}, and goes on without it. To add it and "
        f"pay only for that, give a new folder as --out, with --reuse {folder} --arms {names}."
    )
