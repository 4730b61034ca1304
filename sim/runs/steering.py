"""Watching and stopping a run from another thread."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from ...base.errors import BackendError
from ..calls.activity import Activity
from ..calls.backends import Opener
from ..calls.background import background_loop
from ..calls.dispatch import Dispatcher

STOPPED = "You stopped it."


class Steering:
    """A handle on one run, which may be stopped even before it has begun.

    Args:
        opener: Makes the run's backends.

    Attributes:
        stopping: Whether `stop` has been called.
    """

    def __init__(self, opener: Opener | None = None) -> None:
        self.opener = opener or Opener()
        self.stopping = False
        self._dispatcher: Dispatcher | None = None
        self._share: Callable[[], float] = lambda: 0.0
        self._halted = asyncio.Event()

    def attach(
        self, dispatcher: Dispatcher, share: Callable[[], float], halted: asyncio.Event
    ) -> None:
        """Called by the runner, on its own loop, before it makes any call."""
        self._dispatcher, self._share, self._halted = dispatcher, share, halted
        if self.stopping:
            self._halt(dispatcher)

    @property
    def share(self) -> float:
        """How much of the work that was left is done, from 0 to 1."""
        return min(1.0, self._share())

    @property
    def activity(self) -> Activity:
        """What the run's calls are doing."""
        return Activity.of(self._dispatcher) if self._dispatcher else Activity()

    def stop(self, give_up: bool = False) -> None:
        """Make no new try. The run ends when the calls in flight have landed, or are given up."""

        async def stop() -> None:
            if self._dispatcher:
                self._halt(self._dispatcher)
                if give_up:
                    await self._dispatcher.give_up()

        self.stopping = True
        asyncio.run_coroutine_threadsafe(stop(), background_loop())

    def _halt(self, dispatcher: Dispatcher) -> None:
        dispatcher.meter.stop(BackendError(STOPPED))
        self._halted.set()
