"""What all the trials of one command share: the proxy, the store and the way to the server."""

from __future__ import annotations

import json
import secrets
import sqlite3
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import Protocol

from aiohttp import web

from ...agents import Request
from ...base.errors import BackendError
from ...sim.calls.dispatch import Dispatcher
from ...sim.calls.stored import CallStore
from ..proxy.listening import listening, read_call, respond
from ..study.setup import PipelineSetup
from ..wire.calls import Call, Json, Refusal
from ..wire.editing import map_values
from .process import sweeping_up
from .relay import Relay


class Answering(Protocol):
    """A trial, as the proxy sees it."""

    async def answer(self, call: Call) -> Json: ...

    def refused(self, refusal: Refusal, method: str) -> None: ...

    def end(self, reason: str) -> None: ...


class Bench:
    """Gives each trial an address of its own, which no other program could guess.

    Attributes:
        offline: Whether only stored calls may be used.
        mark: In the environment of every process that is started.
    """

    def __init__(
        self, setups: Sequence[PipelineSetup], store: CallStore, offline: bool = False
    ) -> None:
        self._store, self.offline = store, offline
        self.dispatcher = Dispatcher(setups, store)
        self._setup = setups[0]
        self._trials: dict[str, Answering] = {}
        self._address = self.mark = ""
        self._relay: Relay

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """Start the proxy. At the end, calls in flight are given up and no process is left."""
        async with AsyncExitStack() as stack:
            self._relay = Relay(self._setup, self.dispatcher, self.offline)
            stack.push_async_callback(self._relay.close)
            stack.push_async_callback(self.dispatcher.close)
            self.mark = stack.enter_context(sweeping_up())
            self._address = await stack.enter_async_context(listening(self._handle))
            yield

    @contextmanager
    def route_to(self, trial: Answering) -> Iterator[str]:
        """The base URL for one trial, for as long as it lasts."""
        token = secrets.token_hex(8)
        self._trials[token] = trial
        try:
            yield f"{self._address}/{token}/v1"
        finally:
            del self._trials[token]

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        token, _, path = request.match_info["path"].partition("/")
        trial = self._trials.get(token)
        if trial is None:
            raise Refusal("no_trial", "This address belongs to no trial of swaylab.", status=404)
        try:
            call = await read_call(request, path.removeprefix("v1/"))
        except Refusal as refusal:
            trial.refused(refusal, request.method)
            raise
        try:
            return respond(call, await trial.answer(call))
        except Refusal:
            raise
        except Exception as error:  # Even a fault of ours must not pass for the program's crash.
            self.stop(error)
            raise Refusal("run_stopped", "swaylab has stopped this run.") from None

    def stop(self, reason: BaseException) -> None:
        """End every trial, and let no further call through."""
        self.dispatcher.meter.stop(reason)
        for trial in self._trials.values():
            trial.end("was ended with the run")

    def raise_if_stopped(self) -> None:
        """Keep a trial that the run's end may have cut short from being taken as a result."""
        if reason := self.dispatcher.meter.stopped:
            raise BackendError(str(reason))

    def request(self, call: Call, seed: int, likeness: str, occurrence: int) -> Request:
        """See `Relay.request`."""
        return self._relay.request(call, seed, likeness, occurrence)

    def clean(self, text: str) -> str:
        """See `Relay.clean`."""
        return self._relay.clean(text)

    def holds(self, request: Request) -> bool:
        """Whether a request's reply is stored."""
        return self._store.get(request) is not None

    def as_stored(self, body: Json) -> Json:
        """A call's body without its keys, so that it can be compared and quoted in part."""
        return dict(
            map_values(body, lambda each: self.clean(each) if isinstance(each, str) else each)
        )

    def bodies(self, keys: Sequence[str]) -> list[Json]:
        """The requests of some stored calls."""
        return [json.loads(call[1]) for key in keys if (call := self._store.prompt(key))]

    def raw_reply(self, key: str) -> str:
        """The server's response to a stored call; empty if it gave no reply."""
        call = self._store.prompt(key)
        return call[2].raw if call and call[2].status == "ok" else ""

    def bodies_of_case(self, seed: int) -> list[Json]:
        """Every stored request of one case, here or in a run that is drawn on."""
        query = "SELECT prompt FROM calls WHERE purpose = 'pipeline' AND seed = ?"
        runs: list[sqlite3.Connection] = self._store.connections
        return [json.loads(body) for run in runs for (body,) in run.execute(query, (seed,))]
