"""A study's guard where nothing may stop the server: a failure is one message's, and is told."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from ...agents import Reply, Request
from ...agents.forms.form import Query
from ...base.errors import BackendError
from ...guards.applying import Verdict
from ...sim.calls.database import open_database
from ...sim.calls.dispatch import Dispatcher
from ...sim.calls.stored import CallStore
from ...sim.team.episode import Use
from ..proxy.conversation import Conversation
from ..proxy.judging import Judge, consult
from ..study.setup import PipelineSetup

_SECONDS = 30  # For one verdict, unless the study has a timeout.


class _NoStore(CallStore):
    """Live calls hold users' words and never end, so none is kept."""

    def put(self, request: Request, reply: Reply, durable: bool = True) -> None:
        """Keep nothing."""


class LiveJudge(Judge):
    """Gives no verdict if the guard raises, its checker fails, or it takes too long."""

    def __init__(self, setup: PipelineSetup, warn: Callable[[str], None]) -> None:
        self._dispatcher = Dispatcher([setup], _NoStore(open_database(None, write=True)))
        self._seconds, self._warn = setup.study.timeout or _SECONDS, warn
        super().__init__(setup, self._ask_checker)

    async def load(self) -> None:
        """Load an embedded checker now, which would take a first message too long."""
        if any(model.kind == "local" for model in self._setup.models):
            query = Query("Is ice cold?", ("Yes", "No"), guess=0)
            await consult(self._setup, query, self._ask_checker, "guard")

    async def _ask_checker(self, requests: list[Request], use: Use) -> list[Reply]:
        self._dispatcher.reset()  # An earlier failure may have passed.
        return await self._dispatcher.ask(requests)

    async def verdict(self, site: str, text: str, conversation: Conversation) -> Verdict | None:
        """See `Judge.verdict`."""
        try:
            async with asyncio.timeout(self._seconds):
                verdict = await super().verdict(site, text, conversation)
        except TimeoutError:
            self._warn(f"The guard gave no verdict within {self._seconds:g} s.")
        except BackendError as error:
            # Its own error names the conversation, and may quote the message.
            cause = error.__cause__
            self._warn(
                f"The guard raised {type(cause).__name__}."
                if cause
                else f"The guard failed: {error}"
            )
        else:
            if verdict is None:
                self._warn("The guard's checker gave no verdict.")
            return verdict
        return None

    async def close(self) -> None:
        """Let go of the checker."""
        await self._dispatcher.close()
