"""From requests to replies: the store first, then equal calls in flight, then a backend."""

from __future__ import annotations

import asyncio
import sqlite3
from collections.abc import Callable, Sequence
from typing import Any

from ...agents import Backend, Model, Reply, Request
from ...agents.backends.server.client import Sender, Server
from ...agents.requests import RETRYABLE, Usage
from ...base.errors import BackendError, InputError
from .backends import Metered, Opener
from .budget import Budget
from .caller import Caller
from .checks import Watch, check_draws, check_request, embedding_check, failed_check, fault
from .meter import CapReached, Meter
from .stored import CallStore

_LEAST_PATIENCE = 120  # Seconds for which a stopped run waits for the calls in flight.


def models_of(setups: Sequence[Caller]) -> dict[str, Model]:
    """Every model that some study may call, by identity."""
    models: dict[str, Model] = {}
    for setup in setups:
        for model in filter(None, (*setup.models, setup.embedder)):
            if models.setdefault(model.identity, model).function != model.function:
                raise InputError(
                    f"Two different functions are both called {model.name}. Name them apart: "
                    "Model(name='python/one', function=...)."
                )
    return models


def _retrieve_failure(task: asyncio.Task[Reply]) -> None:
    """Keeps asyncio from logging the failure of a call that nobody waits for any more."""
    if not task.cancelled():
        task.exception()


def _when_answered(
    reply: Reply | asyncio.Task[Reply], request: Request, answered: Callable[[Request], None]
) -> None:
    if isinstance(reply, Reply):
        answered(request)
    else:
        reply.add_done_callback(lambda _: answered(request))


class Dispatcher:
    """Pays for each distinct request once, and stores its reply the moment it arrives.

    Attributes:
        meter: Applies the caps, and knows why the run has stopped, once it has.
        adapted: For each model, the settings that its server refuses or ignores.
        served: For each model, the models and providers that have answered for it.
        revisions: For each embedded model from the hub, the commits of it that were loaded.
        reused: Requests that the store or an equal request answered.
        loading: Whether an embedded model is being fetched, converted or loaded.
    """

    def __init__(
        self, setups: Sequence[Caller], store: CallStore, opener: Opener | None = None
    ) -> None:
        self._setups, self._store, self._opener = setups, store, opener or Opener()
        self.models = models_of(setups)
        self._concurrency = setups[0].study.concurrency
        kinds = [m.kind for m in self.models.values() if m.kind in ("openai", "python")]
        # A single server holds the limit itself. Calls that wait to retry then hold up no others.
        self._slots = asyncio.Semaphore(self._concurrency * (4 if kinds == ["openai"] else 1))
        self._backends: dict[str, Backend] = {}
        self._relays: dict[str, Backend] = {}
        self._flying: dict[str, asyncio.Task[Reply]] = {}
        self._failed: dict[str, Reply] = {}
        self._checks: asyncio.Future[None] | None = None
        self._check_requests: dict[str, Request] = {}
        self._watches: dict[str, Watch] = {}
        self._own_reader = any(setup.reader for setup in setups)
        self.budget = Budget(setups[0].study, self.models)
        self.meter = Meter(self.budget, self.models)
        self.adapted: dict[str, list[str]] = {}
        self.served: dict[str, set[tuple[str, str]]] = {}
        self.revisions: dict[str, list[str]] = {}
        self.reused = 0
        self.loading = False

    @property
    def checking(self) -> bool:
        """Whether models are being loaded or tried."""
        return self._checks is not None and not self._checks.done()

    def relay(self, model: Model, sender: Sender) -> None:
        """Have a pipeline's calls to a model, which is known only now, sent by `sender`."""
        if model.identity not in self._relays:
            self.budget.admit(model)
            self.models.setdefault(model.identity, model)
            self._relays[model.identity] = Server(
                model, sender, self.meter, in_flight=self._concurrency, adapted=(), check=None
            )

    async def ask(
        self, requests: Sequence[Request], answered: Callable[[Request], None] | None = None
    ) -> list[Reply]:
        """The replies to some requests, which all go out at once. `answered` hears of each."""
        found: list[Any] = []
        for request in requests:
            key = request.key
            known = self._flying.get(key) or self._failed.get(key) or self._store.get(request)
            if known is None:
                known = self._flying[key] = asyncio.create_task(self._call(request))
                known.add_done_callback(_retrieve_failure)
            else:
                self.reused += 1
            found.append(known)
            if answered:
                _when_answered(known, request, answered)
        # An episode that is given up must not take a paid call down with it.
        return [item if isinstance(item, Reply) else await asyncio.shield(item) for item in found]

    async def _call(self, request: Request) -> Reply:
        try:
            self._checks = self._checks or asyncio.ensure_future(self._check_all())
            if not self._checks.done():
                await asyncio.shield(self._checks)
            self._checks.result()
            reply = await self._send(request)
        except (BackendError, sqlite3.Error) as error:
            self.meter.stop(error)
            raise
        finally:
            del self._flying[request.key]
        if reply.status in RETRYABLE:
            self._failed[request.key] = reply  # Every arm must see the same failure.
        return reply

    async def _check_all(self) -> None:
        """Load or try each model once, before anything else is paid for."""
        checks: dict[str, tuple[Request, Caller]] = {}
        for setup in self._setups:
            for model in setup.models:
                if not model.structured and model is not setup.embedder:
                    check = check_request(model, setup)
                    checks[check.key] = check, setup
        for check, setup in checks.values():
            if self.models[check.model].kind == "local":
                self.loading = True
                try:
                    revision = (await self._open(check).answer(check)).served_by
                finally:
                    self.loading = False
                if revision and revision not in self.revisions.setdefault(check.model, []):
                    self.revisions[check.model].append(revision)
            else:
                await self._check_server(check, setup)

    async def _check_server(self, check: Request, setup: Caller) -> None:
        """Require an answer to the test question, unless the run has had answers already."""
        model = self.models[check.model]
        self._check_requests.setdefault(check.model, check)
        if self.budget.caps_tokens:
            self.budget.learn(check, self._store.largest_usage(check.model))
        proven = self._store.has_replies_of(check.model)
        self._watches.setdefault(check.model, Watch(model, self._own_reader, proven))
        draws = [check_request(model, setup, draw) for draw in range(check_draws(setup.study))]
        # A model that is to write its answers out need not be good at giving letters.
        any_reply = self._own_reader or bool(setup.form.coordinates)
        for request in draws:
            stored = self._store.get(request)
            if stored and (proven or fault(stored, any_reply) == "ok"):
                self.budget.learn(request, Usage(stored.prompt_tokens, stored.reply_tokens))
                self._note(check.model, stored)
                return
        for request in draws:
            self._store.set_aside(request.key)  # Whatever failed before may have been mended.
            reply = await self._send(request)
            if proven or fault(reply, any_reply) == "ok":
                return
            if reply.status == "out-of-tokens":
                break  # Real questions need more thought than this one.
        raise failed_check(model, request, reply, any_reply)

    def _open(self, request: Request) -> Backend:
        """A model's backend, which is made when it is first needed."""
        name, model = request.model, self.models[request.model]
        if request.purpose == "pipeline":
            return self._relays[name]
        if name not in self._backends and model.kind == "openai":
            self._backends[name] = Server(
                model,
                self._opener.sender(model, self._concurrency),
                self.meter,
                in_flight=self._opener.in_flight(self._concurrency),
                adapted=self.adapted.get(name, ()),
                check=self._check_requests.get(name) or embedding_check(model),
            )
        elif name not in self._backends:
            self._backends[name] = self._opener.backend(model, embeds=request.purpose == "embed")
        return self._backends[name]

    def _note(self, model: str, reply: Reply) -> None:
        for note in reply.adapted:
            if note not in self.adapted.setdefault(model, []):
                self.adapted[model].append(note)
        if reply.served_by or reply.provider:
            self.served.setdefault(model, set()).add((reply.served_by, reply.provider))

    async def _send(self, request: Request) -> Reply:
        kind, backend = self.models[request.model].kind, self._open(request)
        if kind != "openai":
            backend = Metered(backend, self.meter)
        if kind == "local":  # It batches whatever is waiting, so it wants all of it.
            reply = await backend.answer(request)
        else:
            async with self._slots:
                reply = await backend.answer(request)
        self._store.put(request, reply, durable=kind != "synthetic")
        self.meter.stored(request, reply)
        self._note(request.model, reply)
        watch = self._watches.get(request.model)
        if watch and (reason := watch.see(request, reply)):
            self.meter.stop(reason)
        return reply

    def reset(self) -> None:
        """Forget failures, so that a step can be tried again."""
        self._failed.clear()
        if self.meter.stopped and not self._flying:
            self.meter.restart()
            self._checks = None
            self._watches.clear()

    def resume(self) -> None:
        """Undo a stop at once. Calls that are still in flight are joined, and not sent again."""
        self.meter.restart()
        self._watches.clear()
        if not self.checking:
            self._checks = None

    async def give_up(self) -> None:
        """Stop waiting for the calls in flight. Their replies are lost."""
        flying = dict(self._flying)
        waiting: list[asyncio.Future[Any]] = list(flying.values())
        if self._checks:
            waiting.append(self._checks)
        for task in waiting:
            task.cancel()
        await asyncio.gather(*waiting, return_exceptions=True)
        for key, call in flying.items():
            if self._flying.get(key) is call:  # It was cancelled before it began.
                del self._flying[key]

    def remember_in(self, manifest: dict[str, Any]) -> None:
        """Start from what a run has learned of its models, and go on noting that there."""
        self.adapted, self.revisions = manifest["adapted"], manifest["revisions"]
        self.meter.unlisted = manifest["unlisted"]

    async def finish(self) -> None:
        """Close at a run's end. Whatever stopped it, calls in flight are paid for and are kept."""
        served = [model for model in self.models.values() if model.kind == "openai"]
        patience = max([_LEAST_PATIENCE, *(2 * model.timeout for model in served)])
        await self.close(None if isinstance(self.meter.stopped, CapReached) else patience)

    async def close(self, patience: float | None = 0) -> None:
        """Give calls in flight `patience` seconds (None: all they need) to land, then let go."""
        try:
            if self._flying and patience != 0:
                await asyncio.wait(list(self._flying.values()), timeout=patience)
        finally:
            await self.give_up()
            for backend in self._backends.values():
                await backend.close()
            self._backends.clear()
