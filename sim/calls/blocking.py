"""Answering the requests of `TeamModel.step()`, one blocking batch at a time."""

from __future__ import annotations

import asyncio
import atexit
import multiprocessing
import weakref
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from ...agents import Reply, Request
from ...base.cache import cache_folder
from ...base.errors import BackendError
from ...base.hashing import digest
from ..study.conflicts import set_up
from ..study.keys import Study
from ..study.setup import Setup
from .activity import Activity
from .backends import Opener
from .background import background_loop, run_blocking
from .database import open_database
from .dispatch import Dispatcher
from .stored import CallStore, Lender


def shared_calls() -> Path:
    """Where the calls of Mesa scripts and of the app are kept."""
    return cache_folder() / "calls"


class BlockingDispatcher:
    """Makes and keeps the calls of Mesa models that a script or the app steps.

    Args:
        study: The study whose models and caps apply.
        keep: The folder in which calls are stored; `--reuse` can draw on it. By default, calls
            to language models go to ``calls`` in the user's cache, and others stay in memory.
        opener: Makes the models' backends.
        lenders: Runs whose calls may be used. The list may change between steps.
    """

    def __init__(
        self,
        study: Study | Setup,
        keep: str | Path | None = None,
        opener: Opener | None = None,
        lenders: Sequence[Lender] = (),
    ) -> None:
        setup = study if isinstance(study, Setup) else set_up(study)
        afresh: set[str] = set()
        if keep is None and not all(model.structured for model in setup.models):
            keep = shared_calls()
            afresh = {model.identity for model in setup.models if model.unversioned}
        folder = None if keep is None else Path(keep)
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        # In a pool, as under batch_run, other processes may need the same calls at the same time.
        self._locks = folder / "locks" if folder and multiprocessing.parent_process() else None
        connection = open_database(folder, write=True)
        # Others share the file, so no write may stay open while a reply is awaited.
        connection.isolation_level = None
        self.store = CallStore(connection, lenders, afresh)
        self._dispatcher = Dispatcher([setup], self.store, opener)
        release = weakref.finalize(self, _close_soon, self._dispatcher)
        release.atexit = False
        atexit.register(_close_now, weakref.ref(self))

    @property
    def calls(self) -> int:
        """How many new calls it has made."""
        return self._dispatcher.budget.spent.calls

    @property
    def activity(self) -> Activity:
        """What its calls are doing."""
        return Activity.of(self._dispatcher)

    def stop(self, give_up: bool = False) -> None:
        """Make no new try. Calls in flight are still stored when they land, unless given up."""

        async def stop() -> None:
            self._dispatcher.meter.stop(BackendError("Stopped."))
            if give_up:
                await self._dispatcher.give_up()

        run_blocking(stop())

    def resume(self, again: Sequence[str] = ()) -> None:
        """Undo `stop`. The calls with the keys in `again` are sent anew when they are asked for."""

        async def resume() -> None:
            for key in again:
                self.store.set_aside(key)
            if self._dispatcher.meter.stopped:
                self._dispatcher.resume()

        run_blocking(resume())

    def ask(self, requests: list[Request]) -> list[Reply]:
        """Wait for the replies to some requests."""

        async def ask() -> list[Reply]:
            self._dispatcher.reset()
            return await self._dispatcher.ask(requests)

        turn = requests[0].turn if requests else None
        if self._locks is None or turn is None:
            return run_blocking(ask())
        # Whoever waits for a question's lock then finds its calls stored.
        with FileLock(self._locks / f"{digest(turn.question.id):.3}"):
            return run_blocking(ask())


def _close_soon(dispatcher: Dispatcher) -> None:
    asyncio.run_coroutine_threadsafe(dispatcher.close(), background_loop())


def _close_now(reference: weakref.ref[BlockingDispatcher]) -> None:
    if caller := reference():
        run_blocking(caller._dispatcher.close())
