"""A tab on a pipeline's run: one case in each arm, message by message."""

from __future__ import annotations

from dataclasses import replace

from ...pipeline_runs import PipelineRun, transcript_of
from ...report.pipeline import Transcript, worst_first
from ...scenarios.trials import Trial
from ...text.pipeline import PipelineFindings
from ...text.prose import command
from .choices import Choice
from .desk import StoredDesk, Values
from .evidence import ANALYSING, Evidence
from .recipe import Recipe
from .replay import question_label
from .watching import Watching


class PipelineDesk(StoredDesk):
    """It starts no program and calls no model. A round is one reply or tool result.

    Attributes:
        transcript: The chosen case.
    """

    transcript: Transcript
    _run: PipelineRun

    def __init__(self, run: PipelineRun, link: Values) -> None:
        super().__init__(run)
        self._cases: dict[tuple[str, str], str] = {}
        self.choice = Choice()
        self.choose({"question": ""})
        self._follow(link)

    def choose(self, values: Values) -> None:
        """Change the view, the cell or the case."""
        before, wanted = self.choice, self._in_view(self.choice.with_values(values))
        cell = self._run.cell_name(wanted.cell or 1)
        if cell != before.cell:
            texts = {question.id: question.text for question in self._run.questions}
            repeated = self._run.design(cell)["repeats"] > 1
            self._cases = {
                (question, str(repeat)): f"{outcome} · "
                + (f"repeat {repeat} · " if repeated else "")
                + question_label(question, texts[question])
                for question, repeat, outcome in worst_first(self._run.cells[cell])
            }
        case = wanted.question, wanted.repeat
        if case not in self._cases:
            if wanted.question:
                self.notices.append(f"This cell has no results for question {wanted.question}.")
            case = next(iter(self._cases))
        self.choice = replace(wanted, cell=cell, question=case[0], repeat=case[1])
        if (cell, *case) != (before.cell, before.question, before.repeat):
            self._watch(cell, case[0], int(case[1]))

    def _watch(self, cell: str, question: str, repeat: int) -> None:
        self.transcript = transcript_of(self._run, cell, question, repeat)
        trial = Trial.of(self.transcript.question, repeat, order="")
        steps = max(len(side.record.steps) for side in self.transcript.sides)
        topology = self._run.cells[cell].topology
        self.watching = Watching(topology, trial, [], self._run.prompt, last=steps)

    @property
    def evidence(self) -> Evidence | None:
        """The findings of the cell, or of the whole sweep where cells are compared."""
        cell = None if self.choice.view == "compare" else self.choice.cell
        return self.evidence_later.get((self._run, cell), lambda: self._evidence_of(cell))

    def _evidence_of(self, cell: str | None) -> Evidence:
        with ANALYSING:
            results = self._run.cell(cell) if cell else self._run
            found = PipelineFindings(results.cells)
            return Evidence(
                results, found.title, "", found.sentences, found.tables, found.caveats, ["overview"]
            )

    @property
    def cases(self) -> dict[tuple[str, str], str]:
        """Those that the cell has played, the worst first."""
        return self._cases

    @property
    def title(self) -> str:
        """The cell's name."""
        return self.choice.cell

    @property
    def synthetic(self) -> bool:
        """A pipeline's agents never are."""
        return False

    @property
    def recipe(self) -> Recipe:
        """The command that prints what is on show."""
        one_cell = self.compared is not None and self.choice.view != "compare"
        flags = ["--cell", self.choice.cell] if one_cell else []
        return Recipe(self.title, [command("show", self._run.path, *flags)], study="")
