"""Answering the requests of `TeamModel.step()`, one blocking batch at a time."""

from __future__ import annotations

import asyncio
import atexit
import weakref
from pathlib import Path

from ...agents import Reply, Request
from ...base.cache import cache_folder
from ..study.conflicts import set_up
from ..study.keys import Study
from ..study.setup import Setup
from .backends import Opener
from .background import background_loop, run_blocking
from .database import open_database
from .dispatch import Dispatcher
from .stored import CallStore


class BlockingDispatcher:
    """Makes and keeps the calls of Mesa models that a script or the app steps.

    Args:
        study: The study whose models and caps apply.
        keep: The folder in which calls are stored; `--reuse` can draw on it. By default, calls
            to language models go to ``calls`` in the user's cache, and others stay in memory.
        opener: Makes the models' backends.
    """

    def __init__(
        self, study: Study | Setup, keep: str | Path | None = None, opener: Opener | None = None
    ) -> None:
        setup = study if isinstance(study, Setup) else set_up(study)
        afresh: set[str] = set()
        if keep is None and not all(model.structured for model in setup.models):
            keep = cache_folder() / "calls"
            afresh = {model.identity for model in setup.models if model.unversioned}
        folder = None if keep is None else Path(keep)
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        self.store = CallStore(open_database(folder, write=True), afresh=afresh)
        self._dispatcher = Dispatcher([setup], self.store, opener)
        release = weakref.finalize(self, _close_soon, self._dispatcher)
        release.atexit = False
        atexit.register(_close_now, weakref.ref(self))

    @property
    def calls(self) -> int:
        """How many new calls it has made."""
        return self._dispatcher.budget.spent.calls

    def ask(self, requests: list[Request]) -> list[Reply]:
        """Wait for the replies to some requests."""

        async def ask() -> list[Reply]:
            self._dispatcher.reset()
            try:
                return await self._dispatcher.ask(requests)
            finally:
                self.store.connection.commit()

        return run_blocking(ask())


def _close_soon(dispatcher: Dispatcher) -> None:
    asyncio.run_coroutine_threadsafe(dispatcher.close(), background_loop())


def _close_now(reference: weakref.ref[BlockingDispatcher]) -> None:
    if caller := reference():
        run_blocking(caller._dispatcher.close())
