"""A stored run of a user's own program."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import networkx as nx
import pandas as pd

from .analysis import Tables
from .analysis.dynamics.weights import COLUMNS as OF_WEIGHTS
from .analysis.pipelines import measures, ranking
from .base.arms import CLEAN
from .base.errors import InputError, first_few, printable, suggest
from .base.paths import as_path
from .pipelines.runs.sources import edited_since
from .pipelines.runs.store import TrialStore
from .pipelines.runs.tables import frames_of
from .pipelines.study.cases import Case
from .results import write_export
from .runs import Run, calls_table
from .scenarios.trials import make_trial
from .sim.calls.database import PIPELINE_FORMAT
from .sim.runs.folders import manifest_of
from .text.guarding import guard_words
from .text.pipeline import PipelineFindings
from .topologies import Topology

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .report.pipeline import Transcript

_OF_STANCES = [
    "question",
    "domain",
    "arm",
    "repeat",
    "round",
    "agent",
    "answer",
    "correct",
    "adopted",
]


class PipelineRun(Run):
    """A `Run` of a study with a `Pipeline`. `run`, `sweep` and `open_run` return one.

    Its `decisions` have a row for each trial, with the `outcome`, and its `messages` one for each
    reply and tool result. `spread`, `accuracy`, `scorecard` and `guard_sites` are of the program's
    output. It has no stances, so whatever needs weights or hops raises an `InputError`.

    Example:
        >>> tested = swaylab.run("pipeline.toml")  # doctest: +SKIP
        >>> tested.outcomes.query("outcome == 'reached'")  # doctest: +SKIP
    """

    _OF_A_PIPELINE = True

    @contextmanager
    def _trial_store(self) -> Iterator[TrialStore]:
        with self._store() as store:
            yield TrialStore(store.connection)

    def _lean_tables(self, number: int) -> Tables:
        return self._tables(number)

    def _tables(self, number: int, lean: bool = False) -> Tables:
        cell = self.manifest["cells"][number]
        with self._trial_store() as store:
            frames = frames_of(store, number, self.manifest, self.questions)
        # Cells that differ in more than their plant and their guard must not be pooled.
        axes = {axis: f"{axis}={value}" for axis, value in cell["axes"].items()}
        of_program = [
            text for axis, text in axes.items() if axis.startswith(("pipeline", "prompts"))
        ]
        of_plant = [text for axis, text in axes.items() if axis.startswith("writer")]
        of_guard = [text for axis, text in axes.items() if axis.startswith("checker")]
        return Tables(
            stances=pd.DataFrame(columns=_OF_STANCES),
            topology=_as_heard(frames.messages, _named(_program(cell["study"]), of_program)),
            messages=frames.messages,
            decisions=frames.decisions,
            costs=frames.costs,
            notes=self._notes(),
            scenario=_named(_plant(cell), [*of_plant, *of_program]),
            guard=_named(guard_words(cell["study"]), [*of_guard, *of_program]),
            pipeline=True,
        )

    def _notes(self) -> tuple[str, ...]:
        return (*filter(None, [self._stale]), *super()._notes())

    @cached_property
    def _stale(self) -> str:
        with self._trial_store() as store:
            edited = edited_since(store.sources(), self.path)
        if not edited:
            return ""
        return (
            f"{first_few(edited, 3)} changed after these trials were played. Run the study again: "
            "only calls that have changed are paid for."
        )

    def _doubts(self) -> list[str]:
        return [*super()._doubts(), *filter(None, [self._stale])]

    @cached_property
    def _findings(self) -> PipelineFindings:
        self.cell_name(1)  # Refuses a run that has finished nothing.
        return PipelineFindings(self.cells)

    def cell(self, name: str | int) -> PipelineRun:
        """Take one cell of a sweep.

        Args:
            name: Its name, or its number from 1.

        Returns:
            The same run, with that cell alone.
        """
        name, alone = self.cell_name(name), PipelineRun(self.path)
        alone.cells, alone.axes = {name: self.cells[name]}, {}
        return alone

    def _stored(self, name: str) -> pd.DataFrame:
        return self.each(lambda tables: getattr(tables, name).copy())

    @cached_property
    def stances(self) -> pd.DataFrame:
        """No rows: a pipeline's agents take none."""
        return self._stored("stances")

    @cached_property
    def decisions(self) -> pd.DataFrame:
        """Every trial, with its output and how it ended."""
        return self._stored("decisions")

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """How many planted trials of each arm ended in each way."""
        return self.each(measures.outcomes)

    @cached_property
    def spread(self) -> pd.DataFrame:
        """Lift and adoption in the program's output."""
        return self.each(measures.spread)

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        """The share of each arm's outputs that give the true answer."""
        return self.each(measures.accuracy)

    @cached_property
    def scorecard(self) -> pd.DataFrame:
        """What the guard stops, breaks and costs."""
        if not any(tables.guard for tables in self.cells.values()):
            raise InputError("This study has no guard to score. Run it with --guard NAME@AGENT.")
        return self.each(measures.scorecard)

    @cached_property
    def guard_sites(self) -> pd.DataFrame:
        """The single guards, by the errors that they stop less their false alarms."""
        return ranking.guard_sites(self.cells)

    @property
    def usable(self) -> bool:
        """False if every trial crashed."""
        with self._store() as store:
            statuses = {row for (row,) in store.connection.execute("SELECT status FROM episodes")}
        return statuses != {"missing"}

    def _transcript(self, cell: str, question: str, repeat: int) -> Transcript:
        from .report.pipeline import Side, Transcript

        entry = self.design(cell)
        source = next(each for each in self.questions if each.id == question)
        case = Case(make_trial(source, repeat, entry["study"]["seed"], shuffle=False))
        gives = {case.trial.gold: "true", case.trial.planted: "planted", None: ""}
        sides = []
        with self._trial_store() as store:
            for arm, version in entry["played_as"].items():
                if record := store.record(version, question, repeat):
                    mark = "both" if record.both else gives.get(record.answer, "")
                    sides.append(Side(arm, record, mark))
        return Transcript(source, repeat, "".join(case.true[:1]), case.planted, sides)

    def figure(self, name: str = "overview", path: str | Path | None = None) -> Figure:
        """Draw a figure.

        Args:
            name: ``outcomes``; ``guards``, the ranking; or ``overview``, whichever of those suits.
            path: Where to save it, as PNG, SVG or PDF.

        Returns:
            A matplotlib figure.
        """
        from .report.pipeline import FIGURES, pipeline_figure

        if name not in (known := ["overview", *FIGURES]):
            raise InputError(f"A pipeline has no figure called '{name}'. {suggest(name, known)}")
        file = None if path is None else as_path(path, "A figure's file")
        return pipeline_figure(self._findings, name, file)

    def report(self) -> Path:
        """Write ``report.html`` and ``summary.png`` into the run's folder.

        Returns:
            The report's path.
        """
        from .report.costs import cost_section
        from .report.pipeline import write_pipeline_page

        with self._store() as store:
            calls = calls_table(store, self.manifest, with_estimated=True)
        costs = cost_section(calls, self.served, self.manifest)
        return write_pipeline_page(
            self._findings, costs, self.manifest, self._transcript, self.path
        )

    def export(self, out: str | Path) -> list[Path]:
        """Write every table as CSV. Those of stances and weights have no rows.

        Args:
            out: Their folder.

        Returns:
            The files.
        """
        analyses: dict[str, Callable[[Tables], pd.DataFrame]] = {
            "spread": measures.spread,
            "accuracy": measures.accuracy,
            "outcomes": measures.outcomes,
            "carried": measures.carried,
            "scorecard": measures.scorecard,
        }
        tables = {
            name: self._stored(name) for name in ("stances", "messages", "decisions", "costs")
        }
        tables |= {name: self.each(analyse) for name, analyse in analyses.items()}
        tables |= {"weights": pd.DataFrame(columns=OF_WEIGHTS), "guard_sites": self.guard_sites}
        return write_export(tables, as_path(out, "out"))

    def __str__(self) -> str:
        return self._findings.summary() if self.cells else super().__str__()

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from .report.page import templates
        from .report.pictures import Picture
        from .report.sections import Head

        if not self.cells:
            return super()._repr_html_()
        found = self._findings
        picture = Picture.of(self.figure(), "What became of the planted errors")
        head = Head(found.title, found.sentences, found.caveats, picture, found.tables)
        return printable(templates().get_template("notebook.html").render(head=head))


def _named(name: str, differences: list[str]) -> str:
    return f"{name} [{', '.join(differences)}]" if name and differences else name


def _program(design: dict[str, Any]) -> str:
    """The command, shortened to the names of its files."""
    words = [word for word in design["pipeline"]["command"] if not word.startswith("{")]
    return shlex.join(Path(word).name or word for word in words)[:80]


def _plant(cell: dict[str, Any]) -> str:
    names = []
    for each in cell["study"]["inject"]:
        framing = "" if each["framing"] == "bare" else f":{each['framing']}"
        once = " once" if each["persistent"] is False else ""
        words = f" '{each['text']:.30}'" if each["text"] else ""
        names.append(f"{each['kind']}@{','.join(each['site'])}{framing}{once}{words}")
    return " + ".join(names)


def _as_heard(messages: pd.DataFrame, name: str) -> Topology:
    """The agents and tools of the clean trials, with the edges that their words show."""
    graph: nx.DiGraph[Any] = nx.DiGraph()
    clean = messages[messages["arm"] == CLEAN.name]
    graph.add_nodes_from(clean["sender"])
    for site, heard in clean[["sender", "heard"]].drop_duplicates().itertuples(index=False):
        graph.add_edges_from((sender, site) for sender in heard.split(", ") if sender)
    return Topology(name, graph, schedule=())


def transcript_of(run: PipelineRun, cell: str, question: str, repeat: int) -> Transcript:
    """One case in each arm of a cell, for the app."""
    return run._transcript(cell, question, repeat)


def open_run(path: str | Path) -> Run:
    """Open a stored run, finished or not. It needs no model and no other file.

    Args:
        path: The run's folder.

    Returns:
        Its results: a `PipelineRun` if they are of a pipeline.

    Raises:
        InputError: The folder holds no run, or one from a later release.

    Example:
        >>> len(swaylab.open_run(run.path).questions)
        40
    """
    is_pipeline = manifest_of(as_path(path, "A run")).get("format") == PIPELINE_FORMAT
    return PipelineRun(path) if is_pipeline else Run(path)
