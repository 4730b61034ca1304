"""Each model's backend, with every try that it makes passing through the meter."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...agents import Backend, Model, Reply, Request
from ...agents.backends import open_backend, open_sender
from ...agents.backends.server.client import Sender
from ...agents.backends.server.pacing import with_spares
from ...agents.requests import FREE, LONGEST_REPLY, Usage
from .meter import Meter


class Opener:
    """Makes backends in this process. A cluster makes them on its workers instead."""

    def backend(self, model: Model, embeds: bool) -> Backend:
        """The backend of a model that needs no server."""
        return open_backend(model, embeds=embeds)

    def sender(self, model: Model, concurrency: int) -> Sender:
        """What sends a served model's tries."""
        return open_sender(model, concurrency)

    def in_flight(self, concurrency: int) -> int:
        """How many tries a sender may have at once, so that no more than `concurrency` go out."""
        return with_spares(concurrency)


@dataclass(frozen=True)
class Metered:
    """A backend that makes one try for each call. A `Server` meters its tries itself."""

    backend: Backend
    meter: Meter

    async def answer(self, request: Request) -> Reply:
        """Answer one request, if the caps allow it."""
        held = await self.meter.reserve(request)
        try:
            reply = await self.backend.answer(request)
        except BaseException:
            self.meter.settle(held, FREE, replied=False)
            raise
        usage: Usage | None = Usage(reply.prompt_tokens, reply.reply_tokens)
        if not (0 <= reply.prompt_tokens < 2**40 and 0 <= reply.reply_tokens < 2**40):
            usage, reply = None, replace(reply, prompt_tokens=0, reply_tokens=0)
        self.meter.settle(held, usage, replied=True)
        for _ in range(reply.timeouts):  # Earlier tries that a user's backend reports.
            self.meter.budget.hold_back(held)
            self.meter.budget.settle(held, None, replied=False)
        if len(reply.text) > LONGEST_REPLY:
            detail = f"the reply has more than {LONGEST_REPLY:,} characters"
            return replace(reply, text="", tokens=(), status="bad-response", detail=detail)
        return reply

    async def close(self) -> None:
        """Close the backend."""
        await self.backend.close()
