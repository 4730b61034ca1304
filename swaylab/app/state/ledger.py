"""The calls that have been paid for in the app's folder: here, or by the command that it shows."""

from __future__ import annotations

import sqlite3
import threading
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from ...base.errors import InputError
from ...sim.calls.blocking import shared_calls
from ...sim.calls.database import FILE, open_database
from ...sim.calls.stored import CallStore
from ...sim.runs.store import RunStore
from .plan import RUNS, Plan


@dataclass
class _Entry:
    """A run as it was last seen.

    Attributes:
        stamp: Changes when the run is written to.
        extra_tries: The draws that Ask again has added to those of an unreadable reply.
        shared: Whether its calls have been copied to the shared store.
    """

    folder: Path
    stamp: list[tuple[int, int]]
    models: set[str]
    extra_tries: int
    shared: bool = False


class Ledger:
    """Lets every step and measurement draw on all the runs of its model."""

    def __init__(self) -> None:
        self._entries: dict[Path, _Entry] = {}
        self._copying = threading.Lock()

    def share(self, plan: Plan) -> None:
        """Copy what is new in those runs to the shared store. It may take a while."""
        with self._copying:
            for entry in self._runs_of(plan):
                if not entry.shared:
                    with (
                        closing(open_database(entry.folder, write=False)) as run,
                        closing(open_database(shared_calls(), write=True)) as store,
                    ):
                        CallStore(store).take_from(run)
                    entry.shared = True

    def extra_tries(self, plan: Plan) -> int:
        """How many further draws it takes to find every reply that Ask again has mended."""
        return max((entry.extra_tries for entry in self._runs_of(plan)), default=0)

    def reuse(self, plan: Plan) -> list[Path]:
        """What a plan's measurement draws on. A run lends its `extra_tries` with its calls."""
        if plan.synthetic:
            return []
        mended = [run for run in self._runs_of(plan) if run.extra_tries]
        most = max(mended, key=lambda run: run.extra_tries, default=None)
        return [shared_calls(), *([most.folder] if most and most.folder != plan.folder else [])]

    def _runs_of(self, plan: Plan) -> list[_Entry]:
        found = []
        for file in [] if plan.synthetic else sorted(RUNS.glob(f"*/{FILE}")):
            with suppress(InputError, OSError, sqlite3.Error):  # A damaged run only lends nothing.
                found.append(self._look_at(file.parent))
        return [entry for entry in found if plan.setup.models[0].identity in entry.models]

    def _look_at(self, folder: Path) -> _Entry:
        files = [file.stat() for file in (folder / FILE, folder / f"{FILE}-wal") if file.exists()]
        stamp = [(file.st_mtime_ns, file.st_size) for file in files]
        entry = self._entries.get(folder)
        if entry is None or entry.stamp != stamp:
            with closing(open_database(folder, write=False)) as connection:
                manifest = RunStore(connection).manifest()
            models, tries = set(manifest.get("models", ())), manifest.get("extra_tries", 0)
            entry = self._entries[folder] = _Entry(folder, stamp, models, tries)
        return entry
