"""How fast requests go to one server."""

from __future__ import annotations

import asyncio
import time
from collections import deque


def with_spares(concurrency: int) -> int:
    """How many requests to let into the client, when its connections hold them to `concurrency`.

    At high concurrency, a connection would idle while its reply is parsed and stored and the next
    request is built. The spare requests are built already, and take it at once.
    """
    if concurrency < 32:
        return concurrency
    return concurrency + concurrency // 2


class Throttle:
    """A limit on requests in flight that halves under strain and climbs back with success."""

    def __init__(self, most: int) -> None:
        self._most = most
        self.limit = float(most)
        self._inside = 0
        self._queue: deque[asyncio.Future[None]] = deque()
        self._halved = -1.0

    async def enter(self) -> float:
        """Wait for a place. Returns the time, for `leave`."""
        while self._inside >= int(self.limit):
            self._queue.append(turn := asyncio.get_running_loop().create_future())
            await turn
        self._inside += 1
        return time.monotonic()

    def leave(self, entered: float, strained: bool) -> None:
        """Give a place back. A burst of refusals halves the limit once, not once each."""
        self._inside -= 1
        if not strained:
            self.limit = min(self._most, self.limit + 1 / self.limit**0.5)
        elif entered > self._halved:
            self.limit, self._halved = max(1.0, self.limit / 2), time.monotonic()
        free = int(self.limit) - self._inside
        while free > 0 and self._queue:
            if not (turn := self._queue.popleft()).done():
                turn.set_result(None)
                free -= 1


class Rate:
    """Spreads requests or tokens evenly, at so many a minute."""

    def __init__(self, per_minute: float | None) -> None:
        self._seconds_each = 60 / per_minute if per_minute else 0.0
        self._free = 0.0

    def book(self, amount: int) -> float:
        """Take the next turn, for a request that uses `amount`. Returns the seconds until then."""
        if not self._seconds_each:
            return 0.0
        now = time.monotonic()
        start = max(now, self._free)
        self._free = start + amount * self._seconds_each
        return start - now
