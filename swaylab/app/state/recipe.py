"""The command and the study file for what is on screen."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import networkx as nx
import tomli_w

from ...base.errors import InputError
from ...runs import Run
from ...scenarios import load_questions
from ...sim.study.design import as_json_lines
from ...sim.study.recovered import recover
from ...text.prose import command
from .plan import Plan

STUDY_FILE = "study.toml"
_QUESTIONS_FILE = "questions.jsonl"
_GRAPH_FILE = "graph.json"


@dataclass(frozen=True)
class Recipe:
    """How to get the same results without the app.

    Attributes:
        study: The text of a study file; empty where none can say what was run.
        files: The text of other files that it names, which belong beside it.
        study_command: Runs it without paying again, unless one of `commands` does.
    """

    title: str
    commands: list[str]
    study: str
    note: str = ""
    files: dict[str, str] = field(default_factory=dict)
    study_command: str = ""


def _flags(keys: dict[str, Any]) -> Iterator[str]:
    for key, value in keys.items():
        flag = f"--{key.replace('_', '-')}"
        if value is True:
            yield flag
        elif isinstance(value, list):
            yield from (flag, *value)
        elif str(value).startswith("-"):
            yield f"{flag}={value}"
        else:
            yield from (flag, str(value))


def of_plan(plan: Plan, reuse: list[Path]) -> Recipe:
    """What Measure runs, drawing on the calls in `reuse`."""
    lent = [word for folder in reuse for word in ("--reuse", folder)]
    note = "The command resumes the app's own run, from the folder in which the app was started."
    return Recipe(
        title=plan.title,
        commands=[command("run", *_flags(plan.keys), "--out", plan.folder, *lent)],
        study=tomli_w.dumps(plan.keys),
        note=f"{note} Comments that you type are no part of it.",
        study_command=command("run", STUDY_FILE, *lent) if lent else "",
    )


def of_cell(run: Run, cell: str) -> Recipe:
    """What a stored cell ran, as a study of its own."""
    chosen = ["--cell", list(run.cells).index(cell) + 1] if run.axes else []
    commands = [command("show", run.path, *chosen)]
    design, asked = run.design(cell), set(run.cells[cell].panel.question_ids)
    questions = run.questions
    if len(questions) != design["questions"]:
        questions = [question for question in questions if question.id in asked]
    try:
        keys = recover(design, run.manifest, questions)
    except InputError as error:
        return Recipe(cell, commands, study="", note=str(error))
    files = {}
    if questions == load_questions()[: len(questions)]:
        keys = {"limit": len(questions)} | keys
    else:
        files[_QUESTIONS_FILE] = as_json_lines(questions)
        keys = {"questions": _QUESTIONS_FILE} | keys
    if isinstance(graph := keys["topology"], nx.Graph):
        files[_GRAPH_FILE] = json.dumps(nx.node_link_data(graph, edges="edges"))
        keys["topology"] = _GRAPH_FILE
    commands.append(command("run", STUDY_FILE, "--reuse", Path(run.path)))
    note = "The study file is rebuilt from the run's manifest, which holds no key and no header."
    return Recipe(cell, commands, tomli_w.dumps(keys), note, files)
