"""One progress bar for a whole run, on stderr."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from ..calls.dispatch import Dispatcher


async def show_progress(dispatcher: Dispatcher, share: Callable[[], float]) -> None:
    """Draw until cancelled. Without a terminal, write a line now and then.

    Args:
        dispatcher: Knows the calls, reuse and tokens.
        share: How much of the work is done, from 0 to 1.
    """
    await asyncio.sleep(0.5)
    while dispatcher.checking:  # Downloading and converting draw bars of their own.
        await asyncio.sleep(0.1)
    console, started = Console(stderr=True), time.monotonic()
    live = console.is_terminal or console.is_jupyter
    columns = BarColumn(20), TextColumn("{task.description}")
    with Progress(*columns, console=console, transient=True, disable=not live) as bar:
        task = bar.add_task("", total=1)
        while True:
            spent = dispatcher.budget.spent
            done, elapsed = share(), time.monotonic() - started
            left = None
            if done and elapsed > 3 and spent.calls > 9:  # Before that, a guess would be wild.
                left = elapsed * (1 - done) / done
            text = (
                f"{done:.0%}  {spent.calls:,} calls, {dispatcher.reused:,} reused, "
                f"{spent.tokens:,} tokens"
            )
            if left is not None:
                text += f", about {left / 60:.0f} min left" if left > 90 else f", {left:.0f} s left"
            bar.update(task, completed=done, description=text)
            if not live and left is not None:
                console.print(text, highlight=False, soft_wrap=True)
            if live:
                await asyncio.sleep(0.25)
            else:
                await asyncio.sleep(2 if left is None else 30)
