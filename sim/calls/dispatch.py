"""From requests to replies: the store first, then equal calls in flight, then a backend."""

from __future__ import annotations

import asyncio
import sqlite3
from collections.abc import Callable, Sequence
from typing import Any

from ...agents import Backend, Model, Question, Reply, Request, Turn
from ...agents.backends import open_backend
from ...agents.backends.server.pacing import with_spares
from ...agents.requests import RETRYABLE
from ...base.errors import BackendError, InputError
from ..study.keys import Study
from ..study.setup import Setup
from .budget import Budget, CapReached, Spend
from .stored import CallStore

Opener = Callable[..., Backend]
_CHECK = Question("check", "Which of these is a number?", ("blue", "seven"))


def models_of(setups: Sequence[Setup]) -> dict[str, Model]:
    """Every model that some study may call, by identity."""
    models: dict[str, Model] = {}
    for setup in setups:
        for model in (*setup.models, setup.embedder):
            if models.setdefault(model.identity, model).function != model.function:
                raise InputError(
                    f"Two different functions are both called {model.name}. Name them apart: "
                    "Model(name='python/one', function=...)."
                )
    return models


def _check_request(model: Model, study: Study) -> Request:
    prompt = study.prompts.turn(_CHECK, context="", own=None, inbox=[])
    return Request(
        model=model.identity,
        purpose="check",
        system=study.prompts.answer_first,
        prompt=prompt,
        seed=0,
        temperature=study.temperature,
        max_tokens=model.reply_limit(answer_first=True),
        logprobs=study.probabilities == "logprobs",
        turn=Turn(_CHECK, prompt, seed=0),
    )


def _spend(request: Request, model: Model, prompt_tokens: int, reply_tokens: int) -> Spend:
    return Spend(
        calls=0 if request.purpose == "embed" else 1,
        tokens=prompt_tokens + reply_tokens,
        cost=model.cost(prompt_tokens, reply_tokens) or 0,
    )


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
        stopped: Why no new call will be made, once that is so.
        adapted: For each model, the settings that its server refuses or ignores.
        reused: Requests that the store or an equal request answered.
    """

    def __init__(
        self, setups: Sequence[Setup], store: CallStore, opener: Opener = open_backend
    ) -> None:
        self._setups, self._store, self._opener = setups, store, opener
        self._models = models_of(setups)
        self._concurrency = setups[0].study.concurrency
        kinds = [m.kind for m in self._models.values() if m.kind in ("openai", "python")]
        # Only a single server's own pool of connections can hold the limit for the whole run.
        pooled = opener is open_backend and kinds == ["openai"]
        self._slots = asyncio.Semaphore(
            with_spares(self._concurrency) if pooled else self._concurrency
        )
        self._backends: dict[str, Backend] = {}
        self._flying: dict[str, asyncio.Task[Reply]] = {}
        self._failed: dict[str, Reply] = {}
        self._landed = asyncio.Event()
        self._checks: asyncio.Future[None] | None = None
        self.budget = Budget(setups[0].study, self._models.values())
        self.stopped: BaseException | None = None
        self.adapted: dict[str, list[str]] = {}
        self.reused = 0

    @property
    def checking(self) -> bool:
        """Whether models are being loaded or tried."""
        return self._checks is not None and not self._checks.done()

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
            self.stopped = self.stopped or error
            raise
        finally:
            del self._flying[request.key]
        if reply.status in RETRYABLE:
            self._failed[request.key] = reply  # Every arm must see the same failure.
        return reply

    async def _check_all(self) -> None:
        """Load or try each model once, before anything else is paid for."""
        checks = {}
        for setup in self._setups:
            for model in setup.models:
                if not model.structured and model is not setup.embedder:
                    check = _check_request(model, setup.study)
                    checks[check.key] = check
        for check in checks.values():
            if self._models[check.model].kind == "local":
                await self._backend(check).answer(check)
            elif stored := self._store.get(check):
                self._note(check.model, stored)
            else:
                await self._send(check)

    def _backend(self, request: Request) -> Backend:
        if (name := request.model) not in self._backends:
            self._backends[name] = self._opener(
                self._models[name],
                embeds=request.purpose == "embed",
                concurrency=self._concurrency,
                adapted=self.adapted.get(name, ()),
            )
        return self._backends[name]

    def _note(self, model: str, reply: Reply) -> None:
        for note in reply.adapted:
            if note not in self.adapted.setdefault(model, []):
                self.adapted[model].append(note)

    async def _send(self, request: Request) -> Reply:
        model = self._models[request.model]
        if model.kind == "local":  # It batches whatever is waiting, so it wants all of it.
            return await self._pay(request, model)
        async with self._slots:
            return await self._pay(request, model)

    async def _pay(self, request: Request, model: Model) -> Reply:
        budget = self.budget
        worst = _spend(request, model, *request.most_tokens())
        while not self.stopped and (cap := budget.obstacle(worst)):
            if not budget.held.tokens:
                raise CapReached(f"Stopped at the cap ({cap}).")
            self._landed.clear()
            await self._landed.wait()
        if self.stopped:
            raise BackendError(str(self.stopped))
        budget.held = budget.held.plus(worst)
        try:
            reply = await self._backend(request).answer(request)
        finally:
            budget.held = budget.held.plus(worst, times=-1)
            self._landed.set()
        budget.doubtful = budget.doubtful.plus(worst._replace(calls=0), reply.timeouts)
        spent = _spend(request, model, reply.prompt_tokens, reply.reply_tokens)
        budget.spent = budget.spent.plus(spent)
        self._store.put(request, reply, durable=model.kind != "synthetic")
        self._note(request.model, reply)
        return reply

    def reset(self) -> None:
        """Forget failures, so that a step can be tried again."""
        self._failed.clear()
        if self.stopped and not self._flying:
            self.stopped = self._checks = None

    async def close(self, patience: float | None = 0) -> None:
        """Give calls in flight `patience` seconds (None: all they need) to land, then let go."""
        try:
            if self._flying and patience != 0:
                await asyncio.wait(list(self._flying.values()), timeout=patience)
        finally:
            waiting: list[asyncio.Future[Any]] = list(self._flying.values())
            if self._checks:
                waiting.append(self._checks)
            for task in waiting:
                task.cancel()
            await asyncio.gather(*waiting, return_exceptions=True)
            for backend in self._backends.values():
                await backend.close()
            self._backends.clear()
