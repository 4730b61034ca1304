"""One cell of a stored run, and the lists from which its questions and arms are chosen."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from ...base.arms import BASELINES, CLEAN, GUARD, Arm
from ...runs import Run
from ...text.transcripts import furthest
from .choices import Choice, Option
from .watching import Side, Watching

MOST_LISTED = 2000  # Questions in a list.
ORDERS = [Option("furthest", "furthest error first"), Option("run", "as in the run")]


def question_label(identifier: str, text: str) -> str:
    """A question in a list."""
    return f"{identifier[-40:]}: {' '.join(text[:200].split())[:80]}"


class Replay:
    """A cell that is on show."""

    def __init__(self, run: Run, cell: str) -> None:
        self.run, self.cell = run, cell
        self.tables = run.cells[cell]
        self._cases: dict[str, dict[tuple[str, str], str]] = {}

    @cached_property
    def arms(self) -> list[Option]:
        """The unguarded arms that can stand beside the clean one."""
        names = [arm.name for arm in self.tables.panel.arms if not arm.guard]
        return [Option(name, name) for name in [n for n in names if n != CLEAN.name] or names]

    @cached_property
    def guards(self) -> list[Option]:
        """What can stand on the guarded edges."""
        labels = {GUARD: "the guard"} | {name: f"{name} (a baseline)" for name in BASELINES}
        arms = self.tables.panel.arms
        return [Option(*each) for each in labels.items() if CLEAN.with_guard(each[0]) in arms]

    def cases(self, order: str) -> dict[tuple[str, str], str]:
        """The label of each question and repeat, in some order."""
        if order not in self._cases:
            texts = {question.id: question.text for question in self.run.questions}
            table = furthest(self.tables)
            table = table if order == Choice.order else table.sort_index()
            repeated = table["repeat"].nunique() > 1
            self._cases[order] = {}
            for question, repeat, hop in table[["question", "repeat", "hop"]].to_numpy(object):
                label = question_label(question, texts[question])
                if repeated:
                    label = f"repeat {repeat} · {label}"
                if hop:
                    label = f"hop {hop} · {label}"
                self._cases[order][question, str(repeat)] = label
        return self._cases[order]

    def settle(self, choice: Choice) -> Choice:
        """The nearest choice that this cell has."""
        choice = replace(
            choice,
            cell=self.cell if self.run.axes else "",
            order=_among(choice.order, ORDERS),
            arm=_among(choice.arm, self.arms),
            guarded_by=_among(choice.guarded_by, self.guards),
        )
        cases = self.cases(choice.order)
        for case in ((choice.question, choice.repeat), (choice.question, "0"), next(iter(cases))):
            if case in cases:
                return replace(choice, question=case[0], repeat=case[1])
        raise AssertionError("A cell is listed only once it has an episode.")

    def watch(self, choice: Choice) -> Watching:
        """The chosen question, in the clean arm and the chosen one, and in both under any guard."""
        arms = [CLEAN, Arm.named(choice.arm)]
        if choice.guarded_by:
            arms += [arm.with_guard(choice.guarded_by) for arm in arms]

        def load(some: list[Arm]) -> list[Side]:
            found = (
                self.run.episode(choice.question, arm.name, int(choice.repeat), self.cell)
                for arm in dict.fromkeys(some)
            )
            return [Side(episode.arm, episode) for episode in found if episode]

        sides = load(arms) or load(self.tables.panel.arms)  # A stopped run may lack some.
        first = sides[0].episode
        topology = first.team.topology if first.team else self.tables.topology
        return Watching(topology, first.trial, sides, self.run.prompt)


def _among(value: str, options: list[Option]) -> str:
    values = [option.value for option in options]
    return value if value in values else next(iter(values), "")
