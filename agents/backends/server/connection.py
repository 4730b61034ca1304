"""Sending one try to an OpenAI-compatible server. Whoever calls decides what follows from it."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Collection

import httpx2
import openai

from ...credentials import Scrubber, keys_in, keys_in_headers, with_keys_filled
from ...models import Model
from ...requests import FREE, Request
from .adapting import request_body
from .completions import Attempt, ResponseReader
from .failures import Failure
from .signing import headers_of, key_of

_TO_CONNECT = 30  # Seconds.
# A token's twenty alternatives take about 2 kB.
_LARGEST_RESPONSE, _MORE_FOR_EACH_TOKEN = 8_000_000, 4_000
_PLAIN_HEADERS = ("Accept", "Content-Type", "User-Agent")
_COMPRESSED = {"Accept-Encoding": "gzip, deflate"}
_NEVER_CONNECTED = ("ClientConnector", "ConnectionTimeoutError", "ClientProxy", "ClientHttpProxy")


class _TooLarge(Exception):
    """A response went past the limit."""


class Connection:
    """Holds a server's keys and connections. On a cluster, each worker has its own.

    `openai` gives the address, headers and transport. Its `post` is not used: that doubles the CPU
    of a call, reads a response of any size, and adds only retries and parsing that are done here.
    """

    def __init__(self, model: Model, concurrency: int) -> None:
        self._model = model
        key, own_headers = key_of(model), headers_of(model)
        self._extra = with_keys_filled(model.extra)
        self._scrub = Scrubber([key, *keys_in(self._extra), *keys_in_headers(model.headers)])

        self._http = openai.DefaultAioHttpClient(
            follow_redirects=False, limits=httpx2.Limits(max_connections=concurrency)
        )
        address, _, query = model.url.partition("?")
        # Left without a key, the client would take OPENAI_API_KEY.
        client = openai.AsyncOpenAI(api_key=key or "none", base_url=address, http_client=self._http)
        self._chat, self._embeddings = (
            client.base_url.join(path).copy_with(query=query.encode() or None)
            for path in ("chat/completions", "embeddings")
        )
        self._headers = httpx2.Headers(
            {
                name: value
                for name, value in client.default_headers.items()
                # The client picks up further credentials from the environment, for OpenAI.
                if isinstance(value, str) and (model.at_openai or name in _PLAIN_HEADERS)
            }
        )
        self._headers.update({"Authorization": f"Bearer {key or 'none'}", **_COMPRESSED})
        self._headers.update(own_headers)
        # The time for a reply starts once the request is sent, not while it waits its turn.
        self._timeout = httpx2.Timeout(model.timeout, connect=_TO_CONNECT, pool=None).as_dict()
        self._turn = asyncio.Lock()

    async def send(self, request: Request, adapted: Collection[str]) -> Attempt:
        """Send a request once, with the adaptations in `adapted` made."""
        model = self._model
        limit = model.longest_reply(request.max_tokens)
        post = httpx2.Request(
            "POST",
            self._embeddings if request.purpose == "embed" else self._chat,
            headers=self._headers,
            content=json.dumps(request_body(model, request, adapted) | self._extra, default=str),
            extensions={"timeout": self._timeout},
        )
        try:
            # The transport's own clocks do not run while a server is slow to take a request in.
            async with asyncio.timeout(4 * (model.timeout + _TO_CONNECT)):
                response = await self._http.send(post, stream=True)
            body = await self._read(response, _LARGEST_RESPONSE + _MORE_FOR_EACH_TOKEN * limit)
        except _TooLarge as error:
            return Attempt(Failure("too-large", str(error)))
        except Exception as error:  # The transport lets some of aiohttp's own errors through.
            return self._without_response(error)
        # Replies come in bursts. Taking one in each turn of the event loop lets the requests that
        # are waiting go out first, on the connections that the burst has freed.
        async with self._turn:
            await asyncio.sleep(0)
        reader = ResponseReader(request, limit, self._scrub)
        return reader.read(response.status_code, body, response.headers)

    async def _read(self, response: httpx2.Response, most_bytes: int) -> bytes:
        body = bytearray()
        try:
            async with asyncio.timeout(self._model.timeout):
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > most_bytes:
                        raise _TooLarge(f"the response is over {most_bytes / 1e6:.0f} MB")
        finally:
            await response.aclose()
        return bytes(body)

    def _without_response(self, error: BaseException) -> Attempt:
        causes = [error]
        while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
            causes.append(cause)
        if any(type(each).__name__.startswith(_NEVER_CONNECTED) for each in causes):
            return Attempt(Failure("unreachable", "no connection"), FREE)
        if any(isinstance(each, TimeoutError) for each in causes):
            return Attempt(Failure("timeout", f"no reply within {self._model.timeout:g} s"))
        return Attempt(Failure("transport", f"the connection dropped: {type(causes[-1]).__name__}"))

    async def close(self) -> None:
        """Close the connections."""
        await self._http.aclose()
