"""An event loop on a thread of its own, so that scripts, Jupyter and the app all call alike."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, wait
from typing import Any, TypeVar

T = TypeVar("T")
_STARTING = threading.Lock()
_LOOPS: dict[int, asyncio.AbstractEventLoop] = {}


def background_loop() -> asyncio.AbstractEventLoop:
    """The process's one loop for model calls. A forked child gets its own."""
    with _STARTING:
        if os.getpid() not in _LOOPS:
            loop = _LOOPS[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="swaylab", daemon=True).start()
        return _LOOPS[os.getpid()]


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
