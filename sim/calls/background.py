"""An event loop on a thread of its own, so that scripts, Jupyter and the app all call alike."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, wait
from typing import Any, TypeVar

T = TypeVar("T")
_LOOPS: dict[int, asyncio.AbstractEventLoop] = {}


def background_loop() -> asyncio.AbstractEventLoop:
    """The process's one loop for model calls. A forked child gets its own."""
    # Finalizers call this, and may interrupt it on its own thread, so it must hold no lock.
    process = os.getpid()
    if process not in _LOOPS:
        loop = asyncio.new_event_loop()
        if _LOOPS.setdefault(process, loop) is loop:
            threading.Thread(target=loop.run_forever, name="swaylab", daemon=True).start()
        else:
            loop.close()
    return _LOOPS[process]


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """Wait for a coroutine. Ctrl-C cancels it and lets it clean up before being raised."""
    finished: Future[None] = Future()

    async def watched() -> T:
        try:
            return await coroutine
        finally:
            finished.set_result(None)

    result = asyncio.run_coroutine_threadsafe(watched(), background_loop())
    try:
        while not wait([result], 0.2).done:  # Short waits let Ctrl-C through on every system.
            continue
    except KeyboardInterrupt:
        result.cancel()
        wait([finished], 60)
        raise
    return result.result()
