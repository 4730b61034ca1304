"""Dask workers as a backend. They only answer requests; models, store and caps stay here."""

from __future__ import annotations

import asyncio
import logging
import os
import uuid
from dataclasses import dataclass
from typing import Any

from ...agents import Backend, Model, Reply, Request
from ...agents.backends import open_backend
from ...base.errors import BackendError, InputError, SetupError

_PATIENCE = 120  # Seconds without any worker before a run stops.
_OPEN: dict[tuple[str, str], Backend] = {}  # On a worker: its backends, by run and model.


class _Call:
    """Keeps Dask from looking inside a request for tasks of its own."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments


async def _answer(call: _Call) -> Any:
    run, model, settings, request = call.arguments
    try:
        if (run, request.model) not in _OPEN:
            _OPEN[run, request.model] = open_backend(model, **settings)
        return await _OPEN[run, request.model].answer(request)
    except BackendError as error:
        return error  # Raised here, Dask would log the whole request.


async def _release(run: str) -> None:
    for key in [key for key in _OPEN if key[0] == run]:
        await _OPEN.pop(key).close()


class Cluster:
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

    def open(self, model: Model, **settings: Any) -> Backend:
        """The backend through which a model's requests reach the workers."""
        if isinstance(self._where, int) and model.kind == "local" and not model.threads:
            threads = max(1, (os.cpu_count() or 1) // self._where)
            model = model.model_copy(update={"threads": threads})
        if model.kind == "openai":  # A worker's own OPENAI_BASE_URL must not redirect the study.
            model = model.model_copy(update={"base_url": model.url})
        return _Remote(self, model, settings)

    async def submit(self, model: Model, settings: dict[str, Any], request: Request) -> Reply:
        """Have some worker answer. Dask gives the request to another if that one dies."""
        self._joining = self._joining or asyncio.ensure_future(self._join())
        client = await asyncio.shield(self._joining)
        assert self._watch
        try:
            task = _Call(self._run, model, settings, request)
            future = client.submit(_answer, task, key=f"swaylab-{uuid.uuid4().hex}", pure=False)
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
        reply: Reply = outcome
        return reply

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
    settings: dict[str, Any]

    async def answer(self, request: Request) -> Reply:
        return await self.cluster.submit(self.model, self.settings, request)

    async def close(self) -> None:
        """The cluster closes the workers' backends."""
