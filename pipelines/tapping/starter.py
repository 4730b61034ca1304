"""Writing a first study for a program. Nothing that is there already is overwritten."""

from __future__ import annotations

import itertools
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tomli_w

from ...agents.credentials import masked_command
from ...base.files import replacing
from ..study.setup import PipelineSetup
from .finding import Agent

CASES = "cases.jsonl"
_GUARDS = {
    "unsourced": "It objects to a number that no tool gave, and calls no model.",
    "grounded": "The checker says whether the tools' results support a reply.",
    "verifier": "No tool gave the answer, so the checker goes by what it knows.",
}


@dataclass(frozen=True)
class Starter:
    """What a first study says.

    Attributes:
        answers: A true and a wrong answer to the `question`, if they could be guessed.
        speakers: The agents that said the answer, and `tools` the tools that did.
        guard: One of `_GUARDS`.
        model: One that the program calls.
    """

    setup: PipelineSetup
    question: str
    answers: tuple[str, str] | None
    agents: Sequence[Agent]
    speakers: Sequence[str]
    tools: Sequence[str]
    guard: str
    masks: Sequence[str]
    model: str


def free_name(wanted: Path) -> Path:
    """A file's name, or if that is taken, the same with a number."""
    numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([wanted], numbered) if not each.exists())


def write_starter(starter: Starter, path: Path) -> bool:
    """Write the study. Says whether a file of cases had to be written beside it."""
    with replacing(path) as partial:
        partial.write_text(_study_text(starter, path.parent), "utf-8")
    cases = path.with_name(CASES)
    if cases.exists():
        return False
    answer, planted = starter.answers or ("", "")
    case = {"question": starter.question, "answer": answer, "planted": planted}
    with replacing(cases) as partial:
        partial.write_text(json.dumps(case, ensure_ascii=False) + "\n", "utf-8")
    return True


def _line(key: str, value: str | Sequence[str]) -> str:
    """A key with its value, and a list on one line."""

    def written(text: str) -> str:
        return str(tomli_w.dumps({"k": text})).removeprefix("k = ").rstrip("\n")

    shown = written(value) if isinstance(value, str) else f"[{', '.join(map(written, value))}]"
    return f"{key} = {shown}"


def _study_text(starter: Starter, folder: Path) -> str:
    setup, question = starter.setup, starter.question
    named = [agent for agent in starter.agents if agent.match or agent.by_header]
    names = starter.speakers
    checker = _line("checker", f"openai/{starter.model}")

    lines = [_line("questions", CASES), _line("base_url", setup.server.url)]
    if setup.study.key_env:
        lines.append(_line("key_env", setup.study.key_env))
    if sites := [*names, *starter.tools]:
        lines.append(_line("inject", f"wrong-draft@{sites[0]}"))
    lines.append(f"{_line('guard', starter.guard)}  # {_GUARDS[starter.guard]}")
    if starter.guard == "unsourced":
        lines += [
            '# For other answers, use guard = "grounded", with a model to ask:',
            f"# {checker}",
        ]
    else:
        lines.append(checker)

    command = masked_command(setup.pipeline.command)
    if question:
        command = [
            re.sub(rf"^(--[\w-]+=)?{re.escape(question)}$", r"\1{question}", word)
            for word in command
        ]
    lines += ["", "[pipeline]", _line("command", command)]
    if (place := os.path.relpath(setup.folder, folder.resolve())) != ".":
        lines.append(_line("folder", place))
    if setup.pipeline.timeout:
        lines.append(f"timeout = {setup.pipeline.timeout:g}")
    if starter.masks:
        lines.append(f"{_line('mask', starter.masks)}  # Text that changes from run to run.")

    lines += ["", "# The names are guesses. Change them as you like, here and in the sites."]
    for agent in named:
        lines.append(tomli_w.dumps({"agents": {agent.name: {}}}).strip())
        if agent.match:
            lines.append(_line("match", agent.match))
    if len(sites) > 1:
        lines += ["", "[sweep]", _line("inject.site", sites)]
        if len(names) > 1:
            lines.append(_line("guard.site", names))
    return "\n".join([*lines, ""])
