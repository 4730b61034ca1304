"""A study's grid, laid out as cells."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ...agents import Question
from ...base.arms import Arm
from ...base.errors import InputError, give_notice
from ...scenarios.placement import deaf_adversaries, idle_persistence
from ...scenarios.questions.citing import cites_in_english, cites_options
from ...scenarios.trials import Trial, make_trial
from .axes import about_size, check_axes, name_cell, variants_of
from .conflicts import set_up, unused_drafts
from .design import design_of
from .extents import Extents, team_calls
from .keys import Study
from .limits import MAX_CALLS, check_sweep_calls
from .overrides import override
from .serving import unused_settings
from .setup import Setup, UserCode, choose_questions

_CHOOSING = ("questions", "form", "answers", "columns", "skip_broken", "pick", "skip", "limit")

_IDLE_GUARD = (
    "The guard can never act: its scores are from 0 to 1, and it acts on one above its threshold. "
    "Give one below 1, such as 0.8."
)


@dataclass(frozen=True)
class Cell:
    """One study of a run, with its place on each axis."""

    axes: dict[str, str]
    setup: Setup

    @property
    def name(self) -> str:
        """How the cell is shown."""
        return name_cell(self.axes) or self.setup.topology.name

    @cached_property
    def design(self) -> dict[str, Any]:
        """All that decides its results."""
        return design_of(self.setup)


@dataclass(frozen=True)
class Grid:
    """The cells that can run, those that make no sense with the reason, and any warnings.

    Attributes:
        misread: The ids of questions that are shown as release 1 read and shuffled them.
        offered: Arms that a command added by itself, and that an earlier run may go on without.
    """

    study: Study
    cells: list[Cell]
    skipped: dict[str, str]
    notes: list[str]
    misread: frozenset[str] = frozenset()
    offered: tuple[Arm, ...] = ()

    @property
    def setups(self) -> list[Setup]:
        """Each cell's study, ready to run."""
        return [cell.setup for cell in self.cells]

    @cached_property
    def user_code(self) -> list[UserCode]:
        """The user's functions that play a part in any cell. Those of one name count as one."""
        named: dict[tuple[str, str | None], list[UserCode]] = {}
        for setup in self.setups:
            for code in setup.user_code:
                named.setdefault((code.label, code.identity), []).append(code)
        merged = []
        for (label, identity), codes in named.items():
            versions = {code.version for code in codes}
            version = None if None in versions else "+".join(sorted(filter(None, versions)))
            merged.append(UserCode(label, [code.function for code in codes], version, identity))
        return merged

    @cached_property
    def questions(self) -> list[Question]:
        """Every question of any cell."""
        found: dict[str, Question] = {}
        lists = {id(setup.questions): setup.questions for setup in self.setups}
        for questions in lists.values():
            for question in questions:
                if found.setdefault(question.id, question) != question:
                    raise InputError(f"Two cells have different questions with id '{question.id}'.")
        return list(found.values())


def episodes(
    grid: Grid, only: Iterable[tuple[int, int]] | None = None
) -> Iterator[tuple[int, Trial, Arm]]:
    """Each cell, trial and arm, question by question, so that a stopped run has whole pairs.

    Args:
        grid: The study.
        only: Some trials, each as a repeat and a position in `grid.questions`. By default, all.
    """
    setups = grid.setups
    lists = {id(setup.questions): setup.questions for setup in setups}
    asked = {key: {question.id for question in questions} for key, questions in lists.items()}
    repeats = range(max(setup.study.repeats for setup in setups))
    every = ((repeat, at) for repeat in repeats for at in range(len(grid.questions)))
    for repeat, position in every if only is None else only:
        question = grid.questions[position]
        trials: dict[tuple[int, bool, float], Trial] = {}
        for cell, setup in enumerate(setups):
            study = setup.study
            if repeat >= study.repeats or question.id not in asked[id(setup.questions)]:
                continue
            key = study.seed, study.shuffle, study.tolerance
            if key not in trials:
                rule = cites_in_english if question.id in grid.misread else cites_options
                trials[key] = make_trial(
                    question, repeat, study.seed, study.shuffle, rule, study.tolerance
                )
            for arm in setup.played_arms:
                yield cell, trials[key], arm


def lay_out(study: Study) -> Grid:
    """Expand the study's sweep; a study without one is a single cell.

    This reads every question file, so a command does it once and passes the grid on.
    """
    check_axes(study)
    grid = Grid(study, cells=[], skipped={}, notes=list(about_size(study)))
    loaded: dict[str, list[Question]] = {}  # Cells that choose alike share one list.
    seen: dict[str, str] = {}  # The name of the cell that has each design.
    names: set[str] = set()
    calls = 0
    for axes, variant, choice in _within_limits(study, loaded, grid.notes):
        try:
            cell = Cell(axes, set_up(variant, loaded[choice]))
        except InputError as error:
            if not study.sweep:
                raise
            grid.skipped[name_cell(axes)] = str(error)
            continue
        design = repr((choice, variant.repeats, cell.design))
        if design in seen:
            grid.skipped.setdefault(cell.name, f"The same study as '{seen[design]}'.")
        elif cell.name in names:
            raise InputError(
                f"Two cells would both be called '{cell.name}'. Sweep their parts, or name "
                "functions apart: Model(name='python/one', function=...)."
            )
        else:
            seen[design] = cell.name
            names.add(cell.name)
            grid.cells.append(cell)
            calls += cell.setup.most_calls
            check_sweep_calls(calls)
            for warning in _what_is_idle(cell.setup):
                grid.notes.append(f"{cell.name}: {warning}" if axes else warning)
    if not grid.cells:
        raise InputError(f"No cell of the sweep can run. {next(iter(grid.skipped.values()), '')}")
    if study.probe and not any(setup.probe_seats for setup in grid.setups):
        raise InputError(
            "There is nobody to probe: no agent downstream of the injection revises. "
            "Add rounds, or leave out --probe."
        )
    if len(forms := {setup.form.name for setup in grid.setups}) > 1:
        raise InputError(
            f"The cells ask questions of different forms ({', '.join(sorted(forms))}). "
            "Sweep each form by itself."
        )
    grid.notes.extend(unused_drafts(grid.setups))
    grid.notes.extend(unused_settings(study, (m for setup in grid.setups for m in setup.models)))
    readings = dict.fromkeys(filter(None, (setup.topology.reading for setup in grid.setups)))
    return replace(grid, notes=[*readings, *grid.notes])


def _what_is_idle(setup: Setup) -> Iterator[str]:
    guard = setup.study.guard
    if not setup.teams.drawn:
        retries = guard is not None and (guard.action == "retry" or not guard.built_in)
        yield from idle_persistence(setup.teams.sample.placement, retries)
        yield from deaf_adversaries(setup.teams.sample.placement)
    if guard and guard.is_idle:
        yield _IDLE_GUARD


def as_sweep(base: Study, changes: Mapping[str, Any]) -> Study:
    """Override a study that is meant to be swept, saying which axes that costs."""
    study = override(base, changes)
    if not base.sweep and not study.sweep:
        raise InputError(
            "A sweep needs axes: in a study file, a [sweep] table such as "
            'topology = ["chain:3", "star:3"]. For a single study, use run.'
        )
    dropped = [axis for axis in base.sweep if axis not in study.sweep]
    if dropped and "sweep" not in changes:
        give_notice(f"These axes are overridden, and so are not swept: {', '.join(dropped)}.")
    return study


def _within_limits(
    study: Study, loaded: dict[str, list[Question]], notes: list[str]
) -> list[tuple[dict[str, str], Study, str]]:
    """Each cell's axes, study and key in `loaded`. No cell is built before all are counted."""
    extents, planned, calls = Extents(), [], 0
    for axes, variant in variants_of(study, extents):
        choice = repr([getattr(variant, key) for key in _CHOOSING])
        if choice not in loaded:
            loaded[choice] = choose_questions(variant, notes)
        planned.append((axes, variant, choice))
        if study.sweep and (extent := extents.of(variant)):
            own = team_calls(variant, extent, loaded[choice])
            if own <= MAX_CALLS:  # Otherwise this cell alone is skipped.
                calls += own
            check_sweep_calls(calls)
    return planned
