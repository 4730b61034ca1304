"""What one browser tab has chosen."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..agents import Question
from ..agents.models import DEFAULT_MODEL
from ..base.arms import CLEAN
from ..runs import Run
from ..sim import Study
from ..sim.study.conflicts import set_up
from ..sim.study.setup import Setup, choose_questions
from ..text.transcripts import furthest

SETTINGS = "SWAYLAB_APP"  # The variable in which the command hands its flags to the page.
NONE = "none"
_MOST_CASES = 2000
_SYNTHETIC = ("synthetic/fj", "synthetic/degroot", "synthetic/stubborn")


@dataclass(frozen=True)
class Choice:
    """The sidebar's values. A replay uses cell, question, arm and order; a live run the others."""

    topology: str = "chain"
    size: int = 4
    model: str = ""
    question: str = ""
    kind: str = "wrong-draft"
    site: str = "leaf"
    framing: str = "bare"
    guard: str = NONE
    cell: str = ""
    arm: str = ""
    order: str = "furthest error first"


class Desk:
    """One tab's choice, and the lists that it chooses from."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.run = Run(settings["run"]) if settings.get("run") else None
        smaller = DEFAULT_MODEL.replace("1.7B", "135M")
        self.models = list(
            dict.fromkeys([*settings.get("model", ()), *_SYNTHETIC, DEFAULT_MODEL, smaller])
        )
        self._cases: dict[tuple[str, str], dict[str, tuple[str, int]]] = {}
        self.choice = Choice(model=self.models[0])
        self.choose()

    @cached_property
    def questions(self) -> list[Question]:
        """The questions on offer."""
        if self.run:
            return self.run.questions
        return choose_questions(Study(questions=self.settings.get("questions") or ()), [])

    def cases(self) -> dict[str, tuple[str, int]]:
        """Each question and repeat on offer, under its label."""
        key = self.choice.cell, self.choice.order
        if key not in self._cases:
            texts = {one.id: f"{one.id}: {one.text[:80]}" for one in self.questions}
            cases = {text: (identifier, 0) for identifier, text in texts.items()}
            if self.run:
                table = furthest(self.run.cells[self.choice.cell])
                table = table if self.choice.order == Choice.order else table.sort_index()
                cases = {}
                for row in table[:_MOST_CASES].to_dict("records"):
                    label = texts[row["question"]]
                    if row["hop"]:
                        label = f"hop {row['hop']} · {label}"
                    if row["repeat"]:
                        label += f" (repeat {row['repeat']})"
                    cases[label] = row["question"], int(row["repeat"])
            self._cases[key] = cases
        return self._cases[key]

    def arms(self) -> list[str]:
        """The stored arms that can stand beside the clean one."""
        assert self.run
        arms = [arm.name for arm in self.run.cells[self.choice.cell].panel.arms]
        return [arm for arm in arms if arm != CLEAN.name] or arms

    def choose(self, **values: Any) -> Choice:
        """Change some values, and mend any others that no longer make sense."""
        choice = replace(self.choice, **values)
        if self.run:
            self.choice = choice = replace(choice, cell=self.run.cell_name(choice.cell or 1))
            if choice.arm not in self.arms():
                choice = replace(choice, arm=self.arms()[0])
        if "topology" in values:
            choice = replace(
                choice, size=2 if choice.topology == "exchange" else max(choice.size, 3)
            )
        if choice.site not in self.sites(choice) or (
            choice.site.isdecimal() and "topology" in values
        ):
            choice = replace(choice, site="leaf")
        if choice.kind != "comment" and choice.framing == "doubt":
            choice = replace(choice, framing="bare")
        self.choice = choice
        if choice.question not in self.cases() or "order" in values:
            self.choice = replace(choice, question=next(iter(self.cases())))
        return self.choice

    def sites(self, choice: Choice) -> list[str]:
        """Where an injection can go."""
        return ["first", "leaf", "hub", "decider", *map(str, range(choice.size))]

    def study(self) -> Study:
        """The live study that the sidebar describes."""
        choice, served = self.choice, self.choice.model.startswith("openai/")
        injection = {"kind": choice.kind, "site": choice.site, "framing": choice.framing}
        return Study(
            questions=self.questions,
            topology=f"{choice.topology}:{choice.size}",
            model=choice.model,
            inject=[] if choice.kind == NONE else injection,
            guard=None if choice.guard == NONE else choice.guard,
            baselines=False,
            base_url=self.settings.get("base_url") if served else None,
            key_env=self.settings.get("key_env") if served else None,
        )

    def setup_or_run(self) -> Setup | Run:
        """What the tab shows."""
        return self.run or set_up(self.study(), self.questions)
