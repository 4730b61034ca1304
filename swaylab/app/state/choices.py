"""All that a tab has chosen, as text, so that a link can hold it."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, NamedTuple
from urllib.parse import urlencode

from ...base.errors import InputError

NONE = "none"
YES = "yes"
FROM_FILE = "file"  # The topology of a choice whose graph was loaded.

# The fields that each form sets.
READING = ("questions", "form", "answers", "columns", "skip_broken")
GRAPH = ("graph",)
SERVER = ("base_url", "key_env", "max_tokens", "reasoning_effort", "timeout")
CLASSES = ("agent_class", "team_class")  # Only the command's flags set these, and never a link.
MODEL = ("model", *SERVER)


class Option(NamedTuple):
    """One entry of a list to choose from."""

    value: str
    label: str


@dataclass(frozen=True)
class Choice:
    """An empty field stands for its default."""

    view: str = ""
    question: str = ""
    round: str = ""
    agent: str = ""

    # Of a stored run.
    cell: str = ""
    repeat: str = "0"
    arm: str = ""
    guarded_by: str = ""
    order: str = "furthest"

    # Of a live study.
    questions: str = ""
    form: str = ""
    answers: str = ""
    columns: str = ""
    skip_broken: str = ""
    graph: str = ""
    model: str = ""
    base_url: str = ""
    key_env: str = ""
    max_tokens: str = ""
    reasoning_effort: str = ""
    timeout: str = ""
    topology: str = "chain"
    size: str = "4"
    one_pass: str = ""
    rounds: str = ""
    decider: str = ""
    schedule: str = ""
    memory: str = ""
    agent_class: str = ""
    team_class: str = ""
    kind: str = "wrong-draft"
    site: str = "leaf"
    framing: str = "bare"
    guard: str = NONE
    guard_site: str = ""
    action: str = "block"
    threshold: str = ""
    limit: str = "30"
    probe: str = YES
    least: str = ""  # The fewest questions of a set-up that is compared.

    def with_values(self, values: Mapping[str, str]) -> Choice:
        """A copy with some fields changed. Names that are no fields are passed over."""
        known = {field.name for field in fields(self)}
        return replace(self, **{name: value for name, value in values.items() if name in known})

    def part(self, names: tuple[str, ...]) -> dict[str, str]:
        """Some fields."""
        return {name: getattr(self, name) for name in names}

    def query(self, start: Choice) -> str:
        """The fields that a link must hold, for an app that starts on `start` or on the default."""
        usual = asdict(start), asdict(Choice())
        values = [each for each in asdict(self).items() if each[0] not in CLASSES]
        return urlencode({k: v for k, v in values if any(each[k] != v for each in usual)})

    def reading_keys(self) -> dict[str, Any]:
        """The keys of a study that say which questions it asks."""
        if not self.questions:
            return {"form": self.form} if self.form else {}
        try:
            columns = shlex.split(self.columns)
        except ValueError:
            raise InputError("columns: a quotation mark is not closed.") from None
        keys = {
            "questions": self.questions,
            "form": self.form,
            "answers": self.answers,
            "columns": columns,
            "skip_broken": bool(self.skip_broken),
        }
        return {key: value for key, value in keys.items() if value}

    def team_keys(self) -> dict[str, Any]:
        """The other keys of the study, as a study file and the command's flags both take them."""
        keys: dict[str, Any] = {"topology": f"{self.topology}:{self.size}"}
        if self.topology == FROM_FILE:
            keys["topology"] = self.graph
        keys |= {
            "one_pass": bool(self.one_pass),
            "rounds": _number(self.rounds),
            "decider": self.decider,
            "model": self.model,
            **self.part(("schedule", "memory", *CLASSES)),
        }
        if self.model.startswith("openai/"):
            keys |= self.part(SERVER)
            keys |= {"max_tokens": _number(self.max_tokens), "timeout": _number(self.timeout)}
        if self.kind != NONE:
            framing = "" if self.framing == "bare" else f":{self.framing}"
            keys["inject"] = f"{self.kind}@{self.site}{framing}"
        if self.guard != NONE:
            keys["guard"] = self._short_guard()
        keys["probe"] = bool(self.probe)
        return {key: value for key, value in keys.items() if value != "" and value is not False}

    def _short_guard(self) -> str:
        settings = []
        if self.action != "block":
            settings.append(self.action)
        if self.threshold:
            settings.append(f"threshold={self.threshold}")
        text = f"{self.guard}@{self.guard_site}" if self.guard_site else self.guard
        return f"{text}:{','.join(settings)}" if settings else text


def _number(text: str) -> int | str:
    """Anything but a whole number is left for the study to read or refuse."""
    return int(text) if text.isdecimal() and len(text) < 10 else text
