"""A stored run. Opening one needs no model and no other file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from .agents import Question
from .analysis import Tables
from .base.errors import BackendError, InputError
from .results import Results
from .scenarios.questions.sets import BUNDLED
from .sim.calls.database import FILE, open_database
from .sim.runs.frames import Frames, priced
from .sim.runs.manifest import wrongly_blocked
from .sim.runs.store import RunStore
from .sim.team.episode import Episode
from .text.summary import summarise
from .topologies import Topology

if TYPE_CHECKING:
    from .sim.runs.runner import Outcome


class _Cells(Mapping[str, Tables]):
    """Loads a cell's tables on demand, so that a large sweep is never all in memory."""

    def __init__(self, run: Run, numbers: dict[str, int]) -> None:
        self._numbers, self._load = numbers, lru_cache(16)(run._tables)

    def __getitem__(self, name: str) -> Tables:
        return self._load(self._numbers[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)


class Run(Results):
    """The results in a run's folder.

    Attributes:
        manifest: The study, models, prompts, data hash and package versions.
        finished: Episodes (one question in one arm) stored, out of `planned`.
        to_retry: Those among them that resuming would play again.
        outcome: What the command that returned this spent, if one did.
    """

    def __init__(self, path: str | Path, outcome: Outcome | None = None) -> None:
        path = Path(path)
        self.path, self.outcome = path.parent if path.name == FILE else path, outcome
        with self._store() as store:
            self.manifest: dict[str, Any] = store.manifest()
            self.questions: list[Question] = store.questions()
            query = "SELECT cell, count(*), sum(retry) FROM episodes GROUP BY cell"
            counts = store.connection.execute(query).fetchall()
        cells = self.manifest.get("cells", [])
        self.planned = sum(c["questions"] * c["repeats"] * len(c["study"]["arms"]) for c in cells)
        self.finished, self.to_retry = (sum(row[at] for row in counts) for at in (1, 2))
        self._numbers = {cells[number]["name"]: number for number, *_ in counts}
        axes = {cell["name"]: cell["axes"] for cell in cells if cell["axes"]}
        super().__init__(_Cells(self, self._numbers), axes)

    @contextmanager
    def _store(self) -> Iterator[RunStore]:
        with closing(open_database(self.path, write=False)) as connection:
            connection.execute("BEGIN")  # One snapshot, even while the run is being written.
            yield RunStore(connection)

    def _tables(self, number: int) -> Tables:
        design = self.manifest["cells"][number]["study"]
        with self._store() as store:
            frames = Frames(store.connection, number, self.manifest, self.questions)
            stances, messages = frames.stances_and_messages()
            others = frames.decisions(), frames.support(), frames.costs()
        synthetic = any(
            seat["model"].startswith("synthetic/") for seat in design["agents"].values()
        )
        notes = self._notes() + tuple(
            f"The {role} is synthetic, so what it gives describes no model."
            for role in ("writer", "checker", "embedder")
            if not synthetic and "synthetic/" in str(design[role])
        )
        topology, weights = Topology.from_dict(design["topology"]), design["support_weights"]
        return Tables(stances, topology, messages, *others, weights, synthetic, notes)

    def _notes(self) -> tuple[str, ...]:
        manifest, notes = self.manifest, []
        if self.finished < self.planned:
            notes.append(f"The run is unfinished: {self.finished} of {self.planned} episodes.")
        if wrongly_blocked(manifest):
            notes.append(
                "The release that stored this run blocked every message under block-all, whatever "
                "its action. Resume the run to correct the guarded arms."
            )
        if "reread" in manifest:
            notes.append(
                f"Replies were read again ({manifest['reread']}); messages are as delivered."
            )
        for model, adapted in manifest["adapted"].items():
            notes.append(f"{model} {'; '.join(adapted)}.")
        bundled = ["The bundled questions are model-written."] * (BUNDLED in manifest["sources"])
        return (*notes, *manifest["notes"], *bundled)

    def design(self, cell: str | int | None = None) -> dict[str, Any]:
        """A cell's entry in the manifest."""
        return dict(self.manifest["cells"][self._numbers[self.cell_name(cell)]])

    @property
    def calls(self) -> pd.DataFrame:
        """The calls that the run holds, with their tokens and cost, by model and purpose."""
        with self._store() as store:
            table = pd.read_sql(
                "SELECT model, purpose, count(*) AS calls, sum(prompt_tokens) AS prompt_tokens, "
                "sum(reply_tokens) AS reply_tokens FROM calls WHERE status != 'transport' "
                "GROUP BY 1, 2",
                store.connection,
            )
        return priced(table, self.manifest)

    def episode(
        self, question: str, arm: str, repeat: int = 0, cell: str | int | None = None
    ) -> Episode | None:
        """All that happened to one question in one arm, in the letters shown; None if unplayed."""
        with self._store() as store:
            return store.load(self._numbers[self.cell_name(cell)], question, repeat, arm)

    def prompt(self, key: str) -> tuple[str, str, Any] | None:
        """The system prompt, prompt and raw reply of a call that an episode names."""
        with self._store() as store:
            return store.calls.prompt(key)

    def report(self) -> Path:
        """Write ``report.html`` and the summary's figure into the run's folder."""
        from .report import write_report

        if not self.finished:
            raise InputError(f"{self.path} has no finished question yet. Resume the run first.")
        return write_report(self)

    def __str__(self) -> str:
        if not self.finished:
            return f"{self.path} has no finished question yet."
        scenario = "" if self.axes else self.design()["scenario"]
        return summarise(self, scenario, self.manifest["skipped"])

    __repr__ = __str__


class StoppedEarly(BackendError):
    """A run that a cap or a failure left unfinished. `run` holds what there is so far."""

    def __init__(self, reason: str, run: Run) -> None:
        super().__init__(
            f"{reason} {run.finished - run.to_retry} of {run.planned} episodes (a question in an "
            "arm) are done, and every "
            f"reply is stored in {run.path}. Run the same again to resume."
        )
        self.run = run


def open_run(path: str | Path) -> Run:
    """Open a run's folder, finished or not."""
    return Run(path)
