"""One progress bar for a whole run, on stderr."""

from __future__ import annotations

import asyncio
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from ...base.errors import printable
from ..calls.dispatch import Dispatcher
from .served import about_names

_TICK = 0.25  # Seconds, as are these.
_FIRST_LINE, _BETWEEN_LINES = 5, 15


async def show_progress(dispatcher: Dispatcher, share: Callable[[], float]) -> None:
    """Draw until cancelled. Without a terminal, write a line now and then.

    Args:
        dispatcher: Knows the calls, reuse and tokens.
        share: How much of the work is done, from 0 to 1.
    """
    await asyncio.sleep(2 * _TICK)
    console, status = Console(stderr=True), _Status(dispatcher, share)
    if not (console.is_terminal or console.is_jupyter):
        await _write_lines(status)
    while dispatcher.loading:  # Downloading and converting draw bars of their own.
        await asyncio.sleep(_TICK)
    columns = BarColumn(20), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("", total=1)
        while True:
            for warning in status.new_warnings():
                console.print(warning, markup=False, highlight=False, emoji=False)
            bar.update(task, completed=share(), description=status.line())
            await asyncio.sleep(_TICK)


async def _write_lines(status: _Status) -> None:
    due = time.monotonic() + _FIRST_LINE
    while True:
        lines = status.new_warnings()
        line = status.line()
        if time.monotonic() >= due:
            lines.append(line)
            due = time.monotonic() + _BETWEEN_LINES
        if lines and sys.stderr:
            with suppress(OSError, ValueError):  # A run goes on when nobody reads its progress.
                print(*lines, sep="\n", file=sys.stderr, flush=True)
        await asyncio.sleep(4 * _TICK)


class _Status:
    """How the run is getting on, in words."""

    def __init__(self, dispatcher: Dispatcher, share: Callable[[], float]) -> None:
        self._dispatcher, self._share = dispatcher, share
        self._warned: set[str] = set()
        self._start: tuple[float, float] | None = None  # The time and share of the first calls.

    def new_warnings(self) -> list[str]:
        """What the user may want to stop the run for, each once."""
        dispatcher, found = self._dispatcher, []
        for identity, served in dispatcher.served.items():
            name = dispatcher.models[identity].name
            if identity not in self._warned and (warning := about_names(name, served)):
                self._warned.add(identity)
                found.append(printable(f"! {warning}"))
        return found

    def line(self) -> str:
        """The share done, what it took, and what the run is waiting for."""
        dispatcher, meter = self._dispatcher, self._dispatcher.meter
        spent, done = dispatcher.budget.spent, self._share()
        text = (
            f"{done:.0%}  {spent.calls:,} calls, {dispatcher.reused:,} reused, "
            f"{spent.tokens:,} tokens"
        )
        if spent.cost:
            text += f", cost {spent.cost:.3g}"
        if meter.stopped:
            return f"{text}; stopping, once {meter.flying.total():,} calls in flight have landed"
        if meter.trouble:
            return printable(f"{text}; trying again after {meter.trouble[:120]}")
        if dispatcher.checking:
            return f"{text}; {'loading' if dispatcher.loading else 'checking'} the model"
        if (left := self._seconds_left(done, spent.calls)) is not None:
            text += f", about {left / 60:.0f} min left" if left > 90 else f", {left:.0f} s left"
        return text

    def _seconds_left(self, done: float, calls: int) -> float | None:
        if self._start is None and calls > 1:  # Until then, stored calls are replayed at no cost.
            self._start = time.monotonic(), done
        if self._start is None:
            return None
        elapsed, gained = time.monotonic() - self._start[0], done - self._start[1]
        if (gained < 0.1 and calls < 500) or gained <= 0 or elapsed < 3:  # A guess would be wild.
            return None
        return elapsed * max(0.0, 1 - done) / gained
