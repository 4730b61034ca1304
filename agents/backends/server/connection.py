"""Sending one try to an OpenAI-compatible server. Whoever calls decides what follows from it."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Collection
from typing import Any
from urllib.parse import parse_qsl

import httpx2
import openai

from ....base.errors import SetupError
from ...credentials import Scrubber, filled, keys_in, with_keys_filled
from ...models import Model
from ...requests import FREE, Request
from .adapting import request_body
from .completions import Attempt, ResponseReader
from .failures import Failure

_TO_CONNECT = 30  # Seconds.
# A token's twenty alternatives take about 2 kB.
_LARGEST_RESPONSE, _MORE_FOR_EACH_TOKEN = 8_000_000, 4_000
_NEVER_CONNECTED = ("ClientConnector", "ConnectionTimeoutError", "ClientProxy", "ClientHttpProxy")


class _TooLarge(openai.OpenAIError):
    """A response went past the limit. The SDK lets errors of its own type through."""


class _BoundedClient(openai.DefaultAioHttpClient):
    """Reads a response's body only up to a size, and only for so long."""

    most_bytes: int
    most_seconds: float

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        options["stream"] = True
        response = await super().send(request, **options)
        body = bytearray()
        try:
            async with asyncio.timeout(self.most_seconds):
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > self.most_bytes:
                        raise _TooLarge(f"the response is over {self.most_bytes / 1e6:.0f} MB")
        finally:
            await response.aclose()
        names = ("retry-after", "retry-after-ms")
        waits = {name: response.headers[name] for name in names if name in response.headers}
        return httpx2.Response(
            response.status_code, headers=waits, content=bytes(body), request=request
        )


class Connection:
    """Holds a server's keys and connections. On a cluster, each worker has its own."""

    def __init__(self, model: Model, concurrency: int) -> None:
        self._model = model
        key, headers = _key(model), _headers(model)
        self._extra = with_keys_filled(model.extra)
        from_variables = [headers[name] for name, value in model.headers.items() if "$" in value]
        self._scrub = Scrubber([key, *from_variables, *keys_in([headers, self._extra])])
        self._options: openai.RequestOptions = {"headers": headers} if headers else {}

        http = _BoundedClient(
            follow_redirects=False, limits=httpx2.Limits(max_connections=concurrency)
        )
        longest = model.longest_reply(model.reply_limit(answer_first=True))
        http.most_bytes = _LARGEST_RESPONSE + _MORE_FOR_EACH_TOKEN * longest
        http.most_seconds = model.timeout
        address, _, query = model.url.partition("?")
        self._client = openai.AsyncOpenAI(
            api_key=key or "none",  # Left unset, the client would send OPENAI_API_KEY.
            base_url=address,
            default_query=dict(parse_qsl(query)),
            max_retries=0,
            # The time for a reply starts once the request is sent, not while it waits its turn.
            timeout=httpx2.Timeout(model.timeout, connect=_TO_CONNECT, pool=None),
            http_client=http,
        )
        if not model.at_openai:
            # The client also picks up other credentials from the environment.
            self._client.organization = self._client.project = None
            self._client._custom_headers = {}

    async def send(self, request: Request, adapted: Collection[str]) -> Attempt:
        """Send a request once, with the adaptations in `adapted` made."""
        model = self._model
        path = "/embeddings" if request.purpose == "embed" else "/chat/completions"
        body = request_body(model, request, adapted) | self._extra
        try:
            # The client's own clocks do not run while a server is slow to take a request in.
            async with asyncio.timeout(4 * (model.timeout + _TO_CONNECT)):
                # The raw response skips the client's own parsing, which is slow and checks nothing.
                response = await self._client.post(
                    path, body=body, cast_to=httpx2.Response, options=self._options
                )
        except openai.APIStatusError as error:
            response = error.response
        except _TooLarge as error:
            return Attempt(Failure("too-large", str(error)))
        except Exception as error:  # The transport lets some of aiohttp's own errors through.
            return self._without_response(error)
        reader = ResponseReader(request, model.longest_reply(request.max_tokens), self._scrub)
        return reader.read(response.status_code, response.content, response.headers)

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
        await self._client.close()


def _key(model: Model) -> str:
    variable = model.key_variable
    if variable is None:
        return ""
    key = os.environ.get(variable, "").strip()
    if not re.fullmatch("[!-~]+", key):
        # A key pasted in place of the variable's name must not be echoed.
        name = variable if variable.isupper() else "that key_env names"
        raise SetupError(
            f"{model.name} needs a key: set the variable {name}. "
            "For a server of your own, give --base-url."
        )
    return key


def _headers(model: Model) -> dict[str, str]:
    headers = {name: filled(value, f"The header {name}") for name, value in model.headers.items()}
    for name, value in headers.items():
        if not re.fullmatch("[ -~]*", value):
            raise SetupError(f"The header {name} must be one line of ASCII. Check its value.")
    return headers
