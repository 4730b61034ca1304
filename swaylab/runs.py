"""A stored run. Opening one needs no model and no other file."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

import pandas as pd

from .agents import Question, Reply
from .agents.forms import form_of
from .analysis import Tables
from .analysis.guarding.costs import NOT_ASKED
from .base.arms import PROBE
from .base.errors import BackendError, InputError
from .base.paths import as_path
from .results import Results
from .scenarios.questions.sets import is_bundled
from .sim.calls.database import FILE, PIPELINE_FORMAT, open_database
from .sim.runs.call_notes import call_notes, has_usable_stance, served_table
from .sim.runs.corrections import wrongly_blocked
from .sim.runs.frames import Frames, priced
from .sim.runs.manifest import FIRST_READING, reading_of
from .sim.runs.store import RunStore
from .sim.team.episode import Episode
from .text.guarding import guard_caveats, guard_words
from .text.overview import Overview
from .text.prose import paragraphs, printable
from .text.protocol import protocol_caveats, protocol_words
from .text.summary import summarise
from .topologies import Topology

if TYPE_CHECKING:
    from .sim.runs.outcome import Outcome

_CELLS_KEPT = 16
_READ_BESIDE_THE_PANEL = ["arm", "status", "read"]  # The columns of stances that analyses read.
# The calls on which a server's reply was noted to have no token counts that could be believed.
_ESTIMATED = (
    "count(CASE WHEN model LIKE 'openai/%' AND json_valid(reply) THEN CASE WHEN "
    "json_extract(reply, '$.adapted') LIKE '%so they are estimated%' THEN 1 END END) AS estimated"
)
_AFTER_UNREADABLE = {
    "keep-last": "Where a reply was unreadable, the team went on with that agent's last stance. "
    "That makes it look steadier than it is.",
    "drop-message": "Where a reply was unreadable, the agent's peers went on without hearing it.",
}
_FIRST_READING = (
    "Release 1 read these replies, and could take a quoted or rebutted answer for an agent's own. "
    "`swaylab reread RUN --out COPY` reads them by today's rules, with no calls."
)


NO_USABLE_STANCE = (
    "No agent gave an answer, so {} holds no result. Its summary's caveats say why. Once the cause "
    "is mended, --retry-unreadable asks again."
)


class _Cells(Mapping[str, Tables]):
    """Loads a cell's tables on demand, so that a large sweep is never all in memory.

    Tables that are still in use, here or in `fuller`, are not loaded again.
    """

    def __init__(
        self, numbers: dict[str, int], load: Callable[[int], Tables], fuller: _Cells | None = None
    ) -> None:
        self._numbers, self._load, self._fuller = numbers, load, fuller
        self.in_use: WeakValueDictionary[str, Tables] = WeakValueDictionary()
        self._recent: deque[Tables] = deque(maxlen=_CELLS_KEPT)

    def __getitem__(self, name: str) -> Tables:
        tables = self.in_use.get(name)
        if tables is None and self._fuller is not None:
            tables = self._fuller.in_use.get(name)
        if tables is None:
            tables = self.in_use[name] = self._load(self._numbers[name])
            self._recent.append(tables)
        return tables

    def __contains__(self, name: object) -> bool:
        return name in self._numbers

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)


def _planned(cell: dict[str, Any]) -> int:
    """The episodes of a cell of the manifest. A trial's probes count as one."""
    arms = len(cell["study"]["arms"])
    if cell.get("probe"):
        arms += 1
    return int(cell["questions"] * cell["repeats"] * arms)


def calls_table(
    store: RunStore, manifest: dict[str, Any], with_estimated: bool = False
) -> pd.DataFrame:
    """The table of `Run.calls`, and if wanted how many calls' tokens are `estimated`."""
    columns = [
        "model, purpose, count(*) AS calls",
        "sum(prompt_tokens) AS prompt_tokens, sum(reply_tokens) AS reply_tokens",
    ]
    if with_estimated:
        columns.append(_ESTIMATED)
    query = f"SELECT {', '.join(columns)} FROM calls WHERE status != 'transport' GROUP BY 1, 2"
    return priced(pd.read_sql(query, store.connection), manifest)


class Run(Results):
    """The `Results` in a run's folder. `run`, `sweep` and `open_run` return one.

    Attributes:
        path: The folder.
        questions: The questions that it asks.
        manifest: The study, models, prompts, data hash and package versions.
        finished: Episodes (one question in one arm) stored, out of `planned`.
        to_retry: Those among them that resuming would play again.
        outcome: What the command that returned this spent, if one did.

    Example:
        >>> run.finished == run.planned
        True
    """

    _OF_A_PIPELINE = False

    def __init__(self, path: str | Path, outcome: Outcome | None = None) -> None:
        path = as_path(path, "A run")
        self.path = path.parent if path.name == FILE else path
        self.outcome = outcome
        with self._store() as store:
            self.manifest: dict[str, Any] = store.manifest()
            self.questions: list[Question] = store.questions()
            self._further_tries = store.further_tries()
            query = "SELECT cell, arm = ?, count(*), sum(retry) FROM episodes GROUP BY 1, 2"
            counts = store.connection.execute(query, (PROBE.name,)).fetchall()
        if self.manifest.get("format") == PIPELINE_FORMAT and not self._OF_A_PIPELINE:
            raise InputError(
                f"{self.path} is a pipeline's run, and this needs a simulated team's. In Python, "
                "open it with swaylab.open_run."
            )
        cells = self.manifest.get("cells", [])
        self.planned: int = sum(map(_planned, cells))
        self.finished = self.to_retry = 0
        self._numbers: dict[str, int] = {}
        for number, probes, finished, failed in counts:
            # Probes stay in a run that is resumed without them, and are then no part of its plan.
            if not probes or cells[number].get("probe"):
                self.finished += finished
                self.to_retry += failed
            if not probes:
                self._numbers[cells[number]["name"]] = number
        axes = {cell["name"]: cell["axes"] for cell in cells if cell["axes"]}
        whole = _Cells(self._numbers, self._tables)
        super().__init__(whole, axes)
        self._overview = Overview(_Cells(self._numbers, self._lean_tables, whole), self.axes)

    @contextmanager
    def _store(self) -> Iterator[RunStore]:
        with closing(open_database(self.path, write=False)) as connection:
            connection.execute("BEGIN")  # One snapshot, even while the run is being written.
            yield RunStore(connection)

    def _lean_tables(self, number: int) -> Tables:
        """What the summary and the report need of a cell, in a fraction of the memory."""
        if form_of(self.questions[0]).is_prose:  # Its words are its results.
            return self._tables(number)
        tables = self._tables(number, lean=True)
        _ = tables.panel  # Built now, from the columns that are then dropped.
        for name in tables.stances.columns.difference(_READ_BESIDE_THE_PANEL):
            del tables.stances[name]
        return tables

    def _tables(self, number: int, lean: bool = False) -> Tables:
        design = self.manifest["cells"][number]["study"]
        with self._store() as store:
            frames = Frames(store.connection, number, self.manifest, self.questions, lean)
            stances, messages = frames.stances_and_messages()
            decisions, support, costs = frames.decisions(), frames.support(), frames.costs()
            probes, labelled = frames.probes(), store.checker_sample(number)
            edges = frames.seating.edges
            cut_short = stances["status"].isin(NOT_ASKED).any()
            whole_costs = frames.costs(whole_only=True) if cut_short else None
        synthetic = any(
            seat["model"].startswith("synthetic/") for seat in design["agents"].values()
        )
        notes = self._notes() + tuple(
            f"The {role} is synthetic, so what it gives describes no model."
            for role in ("writer", "checker", "embedder")
            if not synthetic and "synthetic/" in str(design[role])
        )
        if reading_of(self.manifest) == FIRST_READING and not synthetic:
            notes = (_FIRST_READING, *notes)
        if policy := _AFTER_UNREADABLE.get(design.get("unreadable")):
            notes = (policy, *notes)
        notes = (
            *protocol_caveats(design, stances, probes),
            *guard_caveats(design, messages, self.questions),
            *notes,
        )
        topology = Topology.from_dict(design["topology"])
        if edges is not None:
            ends = edges[["sender", "receiver"]].drop_duplicates()
            topology.graph.add_edges_from(ends.itertuples(index=False, name=None))
        return Tables(
            stances=stances,
            topology=topology,
            messages=messages,
            decisions=decisions,
            support=support,
            costs=costs,
            support_weights=design["support_weights"],
            synthetic=synthetic,
            notes=notes,
            probes=probes,
            whole_costs=whole_costs,
            scenario=self.manifest["cells"][number]["scenario"],
            checker=pd.DataFrame(labelled) if labelled else None,
            guard=guard_words(design),
            team_edges=edges,
            drawn=bool(design.get("drawn")),
            protocol=protocol_words(design),
        )

    def _notes(self) -> tuple[str, ...]:
        manifest, notes = self.manifest, []
        if self.finished < self.planned:
            notes.append(f"The run is unfinished: {self.finished} of {self.planned} episodes.")
        again, calls = self._further_tries
        if again:
            notes.append(
                f"{again:,} of the run's {calls:,} calls asked again, with a new draw, after a "
                "reply that held no answer."
            )
        notes += self._call_notes
        if wrongly_blocked(manifest):
            notes.append(
                "The release that stored this run blocked every message under block-all, whatever "
                "its action. Resuming the original run corrects that."
            )
        if "reread" in manifest:
            notes.append(
                f"Replies were read again ({manifest['reread']}); messages are as delivered."
            )
        notes += manifest["notes"]
        if any(map(is_bundled, manifest["sources"])):
            notes.append("The bundled questions are model-written.")
        return tuple(notes)

    def _doubts(self) -> list[str]:
        done = self.finished - self.to_retry
        if done == self.planned:
            return []
        return [f"The run is unfinished: {done} of {self.planned} episodes. Resume it."]

    @cached_property
    def _call_notes(self) -> list[str]:
        with self._store() as store:
            return call_notes(store.connection, self.manifest)

    def design(self, cell: str | int | None = None) -> dict[str, Any]:
        """Look up what a cell ran.

        Args:
            cell: In a sweep, its name or number.

        Returns:
            Its entry in the manifest.
        """
        return dict(self.manifest["cells"][self._numbers[self.cell_name(cell)]])

    @property
    def calls(self) -> pd.DataFrame:
        """The calls that the run holds, with their tokens and cost, by model and purpose."""
        with self._store() as store:
            return calls_table(store, self.manifest)

    @property
    def served(self) -> pd.DataFrame:
        """For each served `model`: the `calls` of each model (`served_by`) and `provider` named."""
        with self._store() as store:
            return served_table(store.connection, self.manifest)

    @property
    def questions_to_retry(self) -> list[str]:
        """The ids of the questions on which calls failed that resuming would make again."""
        with self._store() as store:
            query = "SELECT DISTINCT question FROM episodes WHERE retry ORDER BY 1"
            return [question for (question,) in store.connection.execute(query)]

    @property
    def usable(self) -> bool:
        """False if every agent that was asked failed to give an answer."""
        with self._store() as store:
            return has_usable_stance(store.connection)

    def episode(
        self, question: str, arm: str, repeat: int = 0, cell: str | int | None = None
    ) -> Episode | None:
        """Load all that happened to one question in one arm.

        Args:
            question: Its id.
            arm: Such as ``injected``; or ``probe``, whose episode holds only `probes`.
            repeat: Counted from 0.
            cell: In a sweep, its name or number.

        Returns:
            Its `statements`, `deliveries` and `decision`, in the letters that agents were shown;
            or None if it has not been played.

        Example:
            >>> run.episode("sec-01", "injected").statements[0].stance.scripted
            True
        """
        with self._store() as store:
            return store.load(self._numbers[self.cell_name(cell)], question, repeat, arm)

    def prompt(self, key: str) -> tuple[str, str, Reply] | None:
        """Load one call.

        Args:
            key: One of the `calls` of an episode's statement.

        Returns:
            Its system prompt, prompt and `Reply`; or None if the run has no such call.
        """
        with self._store() as store:
            return store.calls.prompt(key)

    def report(self) -> Path:
        """Write ``report.html`` and ``summary.png`` into the run's folder.

        Returns:
            The report's path.
        """
        from .report.page import Contents, write_page

        if not self.cells:
            raise InputError(f"{self.path} has no finished question yet. Resume the run first.")
        with self._store() as store:
            contents = Contents(
                overview=self._overview,
                manifest=self.manifest,
                calls=calls_table(store, self.manifest, with_estimated=True),
                served=served_table(store.connection, self.manifest),
                episode=store.load,
            )
            return write_page(contents, self.path)

    def __str__(self) -> str:
        if not self.cells:
            notes = paragraphs(self._call_notes, "! ") if self.manifest else ""
            return printable(f"{self.path} has no finished question yet.\n{notes}".strip())
        return summarise(self._overview, self.manifest["skipped"])

    __repr__ = __str__


class StoppedEarly(BackendError):
    """A run that a cap or a failure left unfinished. Every reply so far is stored.

    Args:
        reason: What stopped it.
        run: What there is so far, which is kept as the attribute `run`.

    Example:
        >>> try:
        ...     swaylab.run(model="synthetic/fj", max_calls=50, progress=False, report=False)
        ... except swaylab.StoppedEarly as stop:
        ...     print(stop.run.outcome.spent.calls)
        50
    """

    def __init__(self, reason: str, run: Run) -> None:
        if not reason.endswith((".", "?", "!")):
            reason += "."
        resume = "Run the same again to resume."
        if None in run.manifest.get("code", {}).values():
            resume = f"To resume, run the same again with {run.path} as out."
        super().__init__(
            f"{reason} {run.finished - run.to_retry} of {run.planned} episodes (a question in an "
            f"arm) are done, and every reply is stored in {run.path}. {resume}"
        )
        self.run = run
