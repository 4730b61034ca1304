"""Dask workers as a backend. They only make single tries; store, caps and retries stay here."""

from __future__ import annotations

import asyncio
import logging
import os
import uuid
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...agents import Backend, Model, Reply, Request
from ...agents.backends import open_backend, open_sender
from ...agents.backends.server.client import Sender
from ...agents.backends.server.completions import Attempt
from ...agents.backends.server.failures import Failure
from ...base.errors import BackendError, InputError, SetupError
from .backends import Opener

_PATIENCE = 120  # Seconds without any worker before a run stops.
_OPEN: dict[tuple[str, str], Any] = {}  # On a worker: its backends and senders, by run and model.


@dataclass(frozen=True)
class _Job:
    """One request for a worker. `adapted` is given for a served model, and only for one."""

    name: str
    run: str
    model: Model
    request: Request
    concurrency: int
    adapted: Collection[str] | None


class _Sealed:
    """Keeps Dask from looking inside a job for tasks of its own."""

    def __init__(self, job: _Job) -> None:
        self.job = job


async def _work(sealed: _Sealed) -> Any:
    job = sealed.job
    try:
        return await (_answer(job) if job.adapted is None else _send_once(job, job.adapted))
    except BackendError as error:
        return error  # Raised here, Dask would log the whole request.


async def _answer(job: _Job) -> Any:
    key = job.run, job.request.model
    if key not in _OPEN:
        _OPEN[key] = open_backend(job.model, embeds=job.request.purpose == "embed")
    return await _OPEN[key].answer(job.request)


async def _send_once(job: _Job, adapted: Collection[str]) -> Any:
    """Dask runs a job again if its worker dies. That would be a try which no cap has allowed."""
    from distributed import Event

    begun = Event(job.name)
    if await begun.is_set():
        return Attempt(Failure("transport", "a worker died before it passed the reply on"))
    await begun.set()
    key = job.run, job.request.model
    if key not in _OPEN:
        _OPEN[key] = open_sender(job.model, job.concurrency)
    return await _OPEN[key].send(job.request, adapted)


async def _release(run: str) -> None:
    for key in [key for key in _OPEN if key[0] == run]:
        await _OPEN.pop(key).close()


class Cluster(Opener):
    """A local cluster of so many workers, or the one at an address, joined on first use."""

    def __init__(self, where: int | str, concurrency: int) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("Workers need Dask. Install swaylab with its [dask] extra.") from None
        where = where if isinstance(where, str) else int(where)
        if isinstance(where, int) and not 1 <= where <= 256:
            raise InputError(f"--workers must be from 1 to 256, not {where}.")
        self._dask, self._where, self._concurrency = distributed, where, concurrency
        self._run = uuid.uuid4().hex
        self._joining: asyncio.Future[Any] | None = None
        self._local: Any = None
        self._watch: asyncio.Task[None] | None = None

    async def _join(self) -> Any:
        address = self._where
        if isinstance(address, int):
            address = self._local = await self._dask.LocalCluster(
                n_workers=address,
                threads_per_worker=max(self._concurrency, 32),  # Dask's limit on tasks in flight.
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
                asynchronous=True,
            )
        try:
            client = await self._dask.Client(
                address, timeout=10, set_as_default=False, asynchronous=True
            )
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise SetupError(
                f"No Dask scheduler answers at {address} ({error}). Check the address and Dask's "
                "own security settings."
            ) from error
        self._watch = asyncio.create_task(self._until_deserted(client))
        return client

    async def _until_deserted(self, client: Any) -> None:
        idle = 0
        while idle < _PATIENCE:
            await asyncio.sleep(2)
            try:
                idle = 0 if await client.nthreads() else idle + 2
            except (OSError, AttributeError):
                return

    def backend(self, model: Model, embeds: bool) -> Backend:
        """The backend through which a model's requests reach the workers."""
        if isinstance(self._where, int) and model.kind == "local" and not model.threads:
            threads = max(1, (os.cpu_count() or 1) // self._where)
            model = model.model_copy(update={"threads": threads})
        return _Remote(self, model)

    def sender(self, model: Model, concurrency: int) -> Sender:
        """The same for a served model's tries."""
        # A worker's own OPENAI_BASE_URL must not redirect the study.
        return _Remote(self, model.model_copy(update={"base_url": model.url}))

    def in_flight(self, concurrency: int) -> int:
        """No spare tries, since each worker has connections of its own."""
        return concurrency

    async def submit(self, model: Model, request: Request, adapted: Collection[str] | None) -> Any:
        """Have some worker answer. Dask gives the request to another if that one dies."""
        self._joining = self._joining or asyncio.ensure_future(self._join())
        client = await asyncio.shield(self._joining)
        assert self._watch
        name = f"swaylab-{uuid.uuid4().hex}"
        job = _Job(name, self._run, model, request, self._concurrency, adapted)
        try:
            future = client.submit(_work, _Sealed(job), key=name, pure=False)
            result = asyncio.ensure_future(future.result())
            try:
                await asyncio.wait([result, self._watch], return_when=asyncio.FIRST_COMPLETED)
                if not result.done():
                    raise BackendError("The cluster has no workers left. Start some.")
            finally:
                result.cancel()
            outcome = result.result()
        except BackendError:
            raise
        except Exception as error:  # Dask reports lost workers and schedulers in many ways.
            raise BackendError(f"The cluster failed: {type(error).__name__}: {error}") from error
        if isinstance(outcome, BackendError):
            raise outcome
        if adapted is not None:
            future.release()
            with suppress(OSError):  # The reply is here, whatever has become of the scheduler.
                await self._dask.Event(name, client).clear()
        return outcome

    async def close(self) -> None:
        """Free the workers' models, and stop a local cluster."""
        if self._watch and self._joining:
            self._watch.cancel()
            client = self._joining.result()
            releasing = client.run(_release, self._run, on_error="ignore")
            await asyncio.gather(asyncio.wait_for(releasing, 10), return_exceptions=True)
            await client.close()
        if self._local:
            await self._local.close()


@dataclass(frozen=True)
class _Remote:
    cluster: Cluster
    model: Model

    async def answer(self, request: Request) -> Reply:
        reply: Reply = await self.cluster.submit(self.model, request, adapted=None)
        return reply

    async def send(self, request: Request, adapted: Collection[str]) -> Attempt:
        attempt: Attempt = await self.cluster.submit(self.model, request, adapted)
        return attempt

    async def close(self) -> None:
        """The cluster closes the workers' backends."""
