"""Letting tries through as the caps allow, and none once the run has stopped."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

from ...agents import Model, Reply, Request
from ...agents.requests import Usage
from ...base.errors import BackendError
from .budget import Budget, Hold


class CapReached(BackendError):
    """The next call could take the command past a cap."""


class Meter:
    """Every try of every model passes through here.

    Attributes:
        stopped: Why no new try will be made, once that is so.
        flying: Tries in flight, by model.
        failures: How many tries have failed, and `last_failure` why the latest did.
        unlisted: For each served model, the most prompt and reply tokens that it may have billed
            beyond those of its stored calls.
    """

    def __init__(self, budget: Budget, models: Mapping[str, Model]) -> None:
        self.budget, self._models = budget, models
        self.stopped: BaseException | None = None
        self.flying: Counter[str] = Counter()
        self.unlisted: dict[str, list[int]] = {}
        self._ended: Counter[str] = Counter()
        self._changed, self._halted = asyncio.Event(), asyncio.Event()
        self._trouble, self._trouble_ends = "", 0.0
        self.failures, self.last_failure = 0, ""
        self._quiet_since = 0.0

    @property
    def quiet_for(self) -> float:
        """The seconds for which tries have been in flight with none of them ending."""
        return time.monotonic() - self._quiet_since if self.flying.total() else 0.0

    def failed(self, why: str) -> None:
        """Note a try that got no reply."""
        self.failures += 1
        self.last_failure = why

    @property
    def trouble(self) -> str:
        """The failure after which a call is waiting to be tried again, if one is."""
        return self._trouble if time.monotonic() < self._trouble_ends else ""

    def stop(self, reason: BaseException) -> None:
        """Let no more tries through. The first reason stands."""
        self.stopped = self.stopped or reason
        self._changed.set()
        self._halted.set()

    def restart(self) -> None:
        """Undo `stop`."""
        self.stopped = None
        self._halted.clear()

    async def reserve(self, request: Request) -> Hold:
        """Hold back the worst case of one try, waiting for room if need be."""
        while not self.stopped:
            hold = self.budget.worst_case(request)
            obstacle = self.budget.obstacle(hold)
            if not obstacle and not self._too_soon(request.model):
                self.budget.hold_back(hold)
                if not self.flying.total():
                    self._quiet_since = time.monotonic()
                self.flying[request.model] += 1
                return hold
            if self.flying.total():
                self._changed.clear()
                await self._changed.wait()
            else:
                self.stop(CapReached(obstacle))
        raise BackendError(str(self.stopped))

    def _too_soon(self, model: str) -> bool:
        """Under a cap, tries in flight double from one, in case a model bills past its limit."""
        bills = self._models[model].kind in ("openai", "python")
        return (
            self.budget.caps_tokens and bills and self.flying[model] >= max(1, self._ended[model])
        )

    def widen(self, held: Hold, reply_tokens: int) -> Hold:
        """Hold back more for a try, whose reply has turned out to pass its limit."""
        return self.budget.widen(held, reply_tokens)

    def settle(self, held: Hold, usage: Usage | None, replied: bool) -> None:
        """Replace what was held back by what was billed, or keep it if that is not known."""
        model = held.request.model
        self.budget.settle(held, usage, replied)
        self.flying[model] -= 1
        self._ended[model] += 1
        self._quiet_since = time.monotonic()
        self._add_unlisted(model, *(usage or held.usage))
        self._changed.set()

    def stored(self, request: Request, reply: Reply) -> None:
        """Note that a call's tokens are now listed in the store."""
        self._add_unlisted(request.model, -reply.prompt_tokens, -reply.reply_tokens)

    def _add_unlisted(self, model: str, prompt: int, reply: int) -> None:
        if self._models[model].kind == "openai":
            before = self.unlisted.get(model, (0, 0))
            self.unlisted[model] = [before[0] + prompt, before[1] + reply]

    async def pause(self, seconds: float, why: str = "") -> None:
        """Wait, but not beyond the run's stop."""
        if why:
            self._trouble = why
            self._trouble_ends = max(self._trouble_ends, time.monotonic() + seconds + 1)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._halted.wait()
        if self.stopped:
            raise BackendError(str(self.stopped))
