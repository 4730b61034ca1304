"""The one model of a tab's state.

A tab is its `Choice`. The question on show, the evidence and the command are all derived from that,
and are looked up by it, so none can outlive the choice that it was made for. The page draws a desk
and sends it actions; it keeps nothing itself.
"""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ...results import Results
from ...runs import Run
from ...text.prose import command
from ...topologies import Node
from .calling import in_words
from .choices import Choice, Option
from .evidence import Comparison, Evidence, Later, comparison_of, evidence_of
from .recipe import Recipe, of_cell
from .replay import MOST_LISTED, Replay
from .watching import NOT_BEGUN, Watching

Values = Mapping[str, str]


class Desk(ABC):
    """What a live tab and a replay share. Hold `lock` to read or change one.

    Attributes:
        notices: What the last action has to tell.
    """

    choice: Choice
    watching: Watching

    def __init__(self, start: Choice) -> None:
        self.lock = threading.RLock()
        self.notices: list[str] = []
        self.evidence_later: Later[Evidence] = Later()
        self.comparison_later: Later[Comparison] = Later()
        self._laters: list[Later[Any]] = [self.evidence_later, self.comparison_later]
        self._start = start
        self._actions: dict[str, Callable[[Values], None]] = {
            "choose": self.choose,
            "next_question": lambda values: self._move_by(1),
            "previous_question": lambda values: self._move_by(-1),
            "step": lambda values: self.watching.step(),
            "back": lambda values: self.watching.show(self.watching.round - 1),
            "show_round": lambda values: self.watching.show(int(values["round"])),
            "reset": lambda values: self.watching.reset(),
            "tell": lambda values: self.notices.append(values["text"]),
        }

    def act(self, action: str, values: Values | None = None) -> None:
        """Do what the user asked. Whatever goes wrong becomes a notice."""
        with self.lock:
            self.notices = []
            try:
                self._actions[action](values or {})
            except Exception as problem:  # The page must say so, and stay usable.
                self.notices.append(in_words(problem))

    @abstractmethod
    def choose(self, values: Values) -> None:
        """Change some fields of the choice, and mend any others that no longer make sense."""

    @property
    @abstractmethod
    def views(self) -> list[Option]:
        """The tabs of the page. The first is where it opens."""

    @property
    @abstractmethod
    def cases(self) -> dict[tuple[str, str], str]:
        """The label of each question and repeat that can be watched."""

    @property
    @abstractmethod
    def title(self) -> str:
        """The cell that is on show."""

    @property
    @abstractmethod
    def synthetic(self) -> bool:
        """Whether its agents only follow a rule."""

    @property
    @abstractmethod
    def run(self) -> Run | None:
        """The run that holds the cell's results, if there is one."""

    @property
    @abstractmethod
    def compared(self) -> Results | None:
        """The cells to compare, if there are several."""

    @property
    @abstractmethod
    def recipe(self) -> Recipe:
        """The command and the study file of the cell."""

    @property
    @abstractmethod
    def compare_command(self) -> str:
        """The command that ranks the cells that are `compared`."""

    def _in_view(self, choice: Choice) -> Choice:
        views = [view.value for view in self.views]
        return choice if choice.view in views else replace(choice, view=views[0])

    def _move_by(self, places: int) -> None:
        cases = list(self.cases)
        at = cases.index((self.choice.question, self.choice.repeat))
        question, repeat = cases[(at + places) % len(cases)]
        self.choose({"question": question, "repeat": repeat})

    @property
    def listed_cases(self) -> dict[tuple[str, str], str]:
        """Some of `cases`, with the chosen one among them."""
        cases = list(self.cases)
        at = cases.index((self.choice.question, self.choice.repeat))
        first = at // MOST_LISTED * MOST_LISTED
        return {case: self.cases[case] for case in cases[first : first + MOST_LISTED]}

    @property
    def agent(self) -> Node:
        """The agent whose words are on show."""
        topology = self.watching.topology
        named = (node for node in topology.nodes if str(node) == self.choice.agent)
        return next(named, topology.voters[-1])

    @property
    def evidence(self) -> Evidence | None:
        """The cell's findings, once they are worked out."""
        if (run := self.run) is None:
            return None
        cell = self.choice.cell or None
        return self.evidence_later.get((run, cell), lambda: evidence_of(run, cell))

    @property
    def comparison(self) -> Comparison | None:
        """The cells' ranking, once it is worked out."""
        if (results := self.compared) is None:
            return None
        return self.comparison_later.get(results, lambda: comparison_of(results))

    @property
    def query(self) -> str:
        """What a link must hold to open this same page."""
        number = self.watching.round
        choice = replace(self.choice, round="" if number == NOT_BEGUN else str(number))
        return choice.query(self._start)

    def pulse(self) -> tuple[object, ...]:
        """Changes whenever work in the background calls for the page to be drawn again."""
        return (self.watching.round, *(later.state for later in self._laters))

    def close(self) -> None:
        """The tab is gone."""
        with self.lock:
            self.watching.stop()


class StoredDesk(Desk):
    """A tab on a stored run of any kind. It calls no model."""

    def __init__(self, run: Run) -> None:
        super().__init__(Choice())
        self._run = run

    def _follow(self, link: Values) -> None:
        """Go to the choice and the round that a link names."""
        self.act("choose", link)
        if link.get("round", "").isdecimal():
            self.watching.show(int(link["round"][:9]))

    @property
    def views(self) -> list[Option]:
        """A sweep opens on its ranking."""
        views = [Option("watch", "Watch"), Option("measure", "Results")]
        return [Option("compare", "Compare"), *views] if self.compared else views

    @property
    def run(self) -> Run:
        """The run that is replayed."""
        return self._run

    @property
    def compared(self) -> Results | None:
        """The whole sweep."""
        return self._run if len(self._run.cells) > 1 else None

    @property
    def compare_command(self) -> str:
        """The sweep's summary."""
        return command("show", self._run.path)


class ReplayDesk(StoredDesk):
    """A tab on a simulated team's run."""

    def __init__(self, run: Run, link: Values) -> None:
        super().__init__(run)
        self.replay = Replay(run, run.cell_name(1))
        self._recipe: Recipe | None = None
        self.choice = self._in_view(self.replay.settle(Choice()))
        self.watching = self.replay.watch(self.choice)
        self._actions["open_cell"] = lambda values: self.choose({**values, "view": "measure"})
        self._follow({"question": "", **link})

    def choose(self, values: Values) -> None:
        """Change some fields. The question and the round stay, wherever the cell has them."""
        wanted = self.choice.with_values(values)
        if wanted.cell and wanted.cell != self.replay.cell:
            self.replay, self._recipe = Replay(self._run, self._run.cell_name(wanted.cell)), None
        if wanted.order != self.choice.order and "question" not in values:
            wanted = replace(wanted, question="")
        choice = self._in_view(self.replay.settle(wanted))
        if wanted.question not in ("", choice.question):
            self.notices.append(f"This cell has no results for question {wanted.question}.")
        shown = ("cell", "question", "repeat", "arm", "guarded_by")
        if choice.part(shown) != self.choice.part(shown):
            before, self.watching = self.watching, self.replay.watch(choice)
            if before.can_step:
                self.watching.show(before.round)
        self.choice = choice

    @property
    def cases(self) -> dict[tuple[str, str], str]:
        """Those that the cell has played."""
        return self.replay.cases(self.choice.order)

    @property
    def title(self) -> str:
        """The cell's name."""
        return self.replay.cell

    @property
    def synthetic(self) -> bool:
        """Whether any of the cell's agents is."""
        return self.replay.tables.synthetic

    @property
    def recipe(self) -> Recipe:
        """Rebuilt from the manifest."""
        self._recipe = self._recipe or of_cell(self._run, self.replay.cell)
        return self._recipe
