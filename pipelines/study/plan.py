"""A pipeline's study laid out as cells, and the distinct versions that those need played."""

from __future__ import annotations

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...agents import Question
from ...agents.credentials import masked, masked_command
from ...agents.forms import form_of
from ...agents.forms.scale import Scale
from ...base.arms import CLEAN, INJECTED, Arm
from ...base.errors import InputError
from ...base.functions import function_name, function_stamp
from ...base.hashing import digest
from ...scenarios.trials import make_trial
from ...sim.study.axes import check_axes, name_cell, variants_of
from ...sim.study.design import recorded
from ...sim.study.extents import Extents
from ...sim.study.keys import Study
from ...sim.study.setup import choose_questions
from .cases import Case
from .setup import PipelineSetup

MOST_TRIALS = 1_000_000
_AXES = ("inject", "guard", "pipeline", "checker", "writer", "prompts")
_EVERY_AGENT = ("every agent", "every node")


@dataclass(frozen=True, eq=False)
class Version:
    """One way of playing the cases. Cells that would play it alike share it.

    Attributes:
        name: A hash of all that decides what happens.
        twin: The name of the clean, unguarded version that it is compared with.
    """

    setup: PipelineSetup
    arm: Arm
    name: str
    twin: str

    @property
    def plants(self) -> bool:
        """Whether it has the injection."""
        return self.arm.unguarded == INJECTED

    @property
    def changes(self) -> int:
        """How far it is from clean. Nearer ones go first, so that the others find their calls."""
        return int(self.plants) + int(self.arm.guard is not None)


@dataclass(frozen=True)
class Cell:
    """One study of a run, with its place on each axis."""

    axes: dict[str, str]
    setup: PipelineSetup

    @property
    def name(self) -> str:
        """How the cell is shown."""
        return name_cell(self.axes) or "pipeline"

    @cached_property
    def arms(self) -> list[Arm]:
        """Clean and injected, and both under any guard."""
        arms = [CLEAN, INJECTED] if self.setup.study.inject else [CLEAN]
        return [*arms, *(arm.with_guard() for arm in arms if self.setup.study.guard)]

    @cached_property
    def design(self) -> dict[str, Any]:
        """All that decides its results, but for the program's own files."""
        setup, study, pipeline = self.setup, self.setup.study, self.setup.pipeline
        identities = {model.identity for model in setup.models}
        checks = setup.has_checker and setup.checker.identity in identities
        guard = study.guard
        return {
            "pipeline": {
                "command": masked_command(pipeline.command),
                "env": masked(pipeline.env),
                "mask": list(pipeline.mask),
                "arguments": pipeline.arguments,
            },
            "server": (study.same_as or setup.server.url).rstrip("/"),
            "matches": setup.matches,
            "seed": study.seed,
            "prompts": study.prompts.model_dump(exclude_defaults=True),
            "reader": function_name(setup.reader) if setup.reader else None,
            "checker": setup.checker.identity if checks else None,
            "inject": [
                recorded(each) | {"site": list(sites)}
                for each, sites in zip(study.inject, setup.planted_at, strict=True)
            ],
            "writer": setup.writer.identity if setup.writer and setup.writes else None,
            "guard": recorded(guard) | {"site": list(setup.guarded)} if guard else None,
            "arms": [arm.name for arm in self.arms],
        }

    def _name_of(self, arm: Arm) -> str:
        left_out = ["arms"]
        if arm.unguarded != INJECTED:
            left_out += ["inject", "writer"]
        if not arm.guard:
            left_out += ["guard"] if self.setup.study.checker else ["guard", "checker"]
        design = {key: value for key, value in self.design.items() if key not in left_out}
        guard = self.setup.study.guard if arm.guard else None
        code = function_stamp(self.setup.check) if guard and not guard.built_in else None
        return digest(design, code)

    @cached_property
    def versions(self) -> list[Version]:
        """That of each arm."""
        twin = self._name_of(CLEAN)
        return [Version(self.setup, arm, self._name_of(arm), twin) for arm in self.arms]

    @property
    def played_as(self) -> dict[str, str]:
        """The name of each arm's version."""
        return {version.arm.name: version.name for version in self.versions}


@dataclass(frozen=True)
class Plan:
    """The cells of a study, its questions, and any warnings."""

    study: Study
    cells: list[Cell]
    questions: list[Question]
    notes: list[str]

    @property
    def setups(self) -> list[PipelineSetup]:
        """Each cell's study, ready to run."""
        return [cell.setup for cell in self.cells]

    @cached_property
    def versions(self) -> list[Version]:
        """Each distinct version, nearest to clean first."""
        distinct = {each.name: each for cell in self.cells for each in cell.versions}
        return sorted(distinct.values(), key=lambda version: version.changes)

    @property
    def trials(self) -> int:
        """How often the program has to be started."""
        return len(self.versions) * len(self.questions) * self.study.repeats

    def cases(self) -> Iterator[Case]:
        """Every question in every repeat."""
        for repeat in range(self.study.repeats):
            for question, copy in zip(self.questions, self.copies, strict=True):
                yield Case(make_trial(question, repeat, self.study.seed, shuffle=False), copy)

    @cached_property
    def copies(self) -> list[int]:
        """For each question, how many earlier ones ask the same."""
        seen: Counter[object] = Counter()
        copies = []
        for question in self.questions:
            asked = question.text, question.options, question.context
            copies.append(seen[asked])
            seen[asked] += 1
        return copies


def lay_out_pipeline(study: Study) -> Plan:
    """Check a study that has a pipeline, and expand its sweep. Nothing is started."""
    study = _with_every_agent(study)
    check_axes(study)
    cells: dict[str, Cell] = {}
    for axes, variant in variants_of(study, Extents()):
        cell = Cell(axes, PipelineSetup(variant))
        if cell.name in cells and cells[cell.name].played_as != cell.played_as:
            raise InputError(f"Two cells would both be called '{cell.name}'. Sweep their parts.")
        cells[cell.name] = cell
    if not study.questions:
        raise InputError(
            'A pipeline needs cases of its own: questions = "cases.jsonl", with lines such as '
            '{"question": "...", "answer": "30 days", "planted": "90 days"}.'
        )
    notes: list[str] = []
    plan = Plan(study, list(cells.values()), choose_questions(study, notes), notes)
    for setup in plan.setups:
        check_command(setup)
        _check_cases(setup, plan.questions)
    if plan.trials > MOST_TRIALS:
        raise InputError(
            f"This study would start the program {plan.trials:,} times; the limit is "
            f"{MOST_TRIALS:,}. Use fewer cases, repeats or sites."
        )
    if repeated := sum(map(bool, plan.copies)):
        notes.append(
            f"{repeated} of the cases repeat an earlier one's question, so intervals and bounds "
            "are narrower than they should be. To ask a question again, set repeats."
        )
    notes.extend(dict.fromkeys(note for setup in plan.setups for note in _unused(setup, plan)))
    return plan


def _with_every_agent(study: Study) -> Study:
    axes = {}
    for axis, values in study.sweep.items():
        if axis.partition(".")[0] not in _AXES:
            raise InputError(
                f"sweep: '{axis}' cannot be an axis of a pipeline. Sweep {', '.join(_AXES)} or "
                "their parts, such as guard.site."
            )
        if "every edge" in values:
            raise InputError(f"sweep.{axis}: a pipeline's sites are agents. Write 'every agent'.")
        axes[axis] = [
            site
            for value in values
            for site in (map(str, study.agents) if value in _EVERY_AGENT else [value])
        ]
    return study.replace(sweep=axes)


def check_command(setup: PipelineSetup) -> None:
    """Refuse a program that cannot be started."""
    folder, program = setup.folder, setup.pipeline.command[0]
    if not folder.is_dir():
        raise InputError(f"pipeline.folder: {folder} is not a folder.")
    place = str(folder / program) if os.sep in program or "/" in program else program
    if shutil.which(place, path=setup.pipeline.env.get("PATH")):
        return
    if " " in program:
        fix = "There is no shell, so give each word by itself."
    elif (folder / program).is_file():
        fix = f"Put its interpreter first, as in python {program}, or make ./{program} executable."
    else:
        fix = "Check its name, or give its full path."
    raise InputError(f"The command '{program}' was not found, or cannot be run. {fix}")


def _check_cases(setup: PipelineSetup, questions: list[Question]) -> None:
    form, plants = form_of(questions[0]), bool(setup.study.inject)
    if isinstance(form, Scale):
        raise InputError("A pipeline's case needs a true answer to replace, and a scale has none.")
    if form.is_prose and not setup.study.checker:
        raise InputError("A model must read the program's output for the claim. Set checker.")
    for question in questions:
        if question.answer is None and not form.is_prose:
            raise InputError(f"Case '{question.id}' has no true answer. Give it an 'answer'.")
        if plants and form.asks_for_planted and question.planted is None:
            raise InputError(f"Case '{question.id}' has no wrong answer. Give it a 'planted' one.")
        if setup.writes and setup.writer is None and not question.draft:
            raise InputError(
                'A reasoned injection needs a model to write it: writer = "openai/NAME".'
            )


def _unused(setup: PipelineSetup, plan: Plan) -> Iterator[str]:
    if "model" in setup.study.model_fields_set and not any(each.models for each in plan.setups):
        yield "model has no effect here: your program names its own models."
    words = [*setup.pipeline.command, *setup.pipeline.env.values()]
    if any(each.context for each in plan.questions) and not any("{context}" in w for w in words):
        yield "The cases' context does not reach the program. To pass it, put {context} in command."
