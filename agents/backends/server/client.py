"""Any OpenAI-compatible server: keys, retries, and adapting to what it refuses."""

from __future__ import annotations

import asyncio
import os
import random
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from ....base.errors import BackendError, SetupError
from ...models import Model
from ...requests import Reply, Request
from .outcomes import Failure, read_response
from .pacing import Gate, Rate, with_spares

_TIMED_OUT = "no reply within"
_LONGEST_WAIT = 300
_FAILURES_IN_A_ROW = 8

_NEW_LIMIT = "refuses max_tokens, so max_completion_tokens is sent"
_FIVE = "allows only 5 top_logprobs; other options count as probability 0"
_NO_LOGPROBS = "refuses logprobs, so they are not asked for"
_NO_SEED = "refuses seed, so it is not sent"
_NO_TEMPERATURE = "refuses temperature, so its own default applies"
_NO_SYSTEM = "refuses a system message, so that text starts the prompt"
# Each adaptation, with the words in a refusal that call for it.
_ADAPTATIONS = {
    _NEW_LIMIT: r"max_completion_tokens|(unsupported|unknown|unrecognized).{0,40}max_tokens",
    _FIVE: r"top_?logprobs.{0,80}\b5\b",
    _NO_LOGPROBS: r"log.?prob",
    _NO_SEED: r"\bseed\b",
    _NO_TEMPERATURE: r"temperature",
    _NO_SYSTEM: r"\bsystem\b|developer instruction",
}


class Server:
    """Sends requests through `openai`, and never turns a failure into an answer."""

    def __init__(self, model: Model, concurrency: int, adapted: Sequence[str] = ()) -> None:
        self._model = model
        self._adapted = {note for note in adapted if note in _ADAPTATIONS}
        self._gate = Gate(with_spares(concurrency))
        self._requests, self._tokens = (
            Rate(model.requests_per_minute),
            Rate(model.tokens_per_minute),
        )
        self._failures = 0
        official = urlsplit(model.url)[:2] == ("https", "api.openai.com")
        self._variable = model.key_env or ("OPENAI_API_KEY" if official else None)
        self._key = os.environ.get(self._variable, "").strip() if self._variable else ""
        if self._variable and not re.fullmatch("[!-~]+", self._key):
            # A key pasted in place of the variable's name must not be echoed.
            name = self._variable if self._variable.isupper() else "that key_env names"
            raise SetupError(
                f"{model.name} needs a key: set the variable {name}. "
                "For a server of your own, give --base-url."
            )
        self._client = openai.AsyncOpenAI(
            api_key=self._key or "none",  # Left unset, the client would send OPENAI_API_KEY.
            base_url=model.url,
            max_retries=0,
            timeout=model.timeout,
            http_client=openai.DefaultAioHttpClient(
                follow_redirects=False, limits=httpx2.Limits(max_connections=concurrency)
            ),
        )
        if not official:
            # The client also picks up other credentials from the environment.
            self._client.organization = self._client.project = None
            self._client._custom_headers = {}

    async def answer(self, request: Request) -> Reply:
        """Send one request, retrying what is worth retrying."""
        checking, tries = request.purpose == "check", 0
        # A server may refuse a setting without naming it. A check then tries doing without.
        guesses = [{_NO_LOGPROBS}, {_NO_SEED}, {_NO_TEMPERATURE}, {_NO_LOGPROBS, _NO_SEED}]
        guesses.append({_NO_LOGPROBS, _NO_SEED, _NO_TEMPERATURE, _NEW_LIMIT})
        guess: set[str] = set()
        named: set[str] = (
            set()
        )  # Kept only if they help: a refusal may mention a setting by chance.
        timeouts = 0
        while True:
            adapted = self._adapted | named | guess
            outcome = await self._send(request, adapted)
            if isinstance(outcome, Reply):
                self._adapted |= adapted
                self._failures = 0
                notes = (*sorted(adapted), *outcome.adapted)
                return replace(outcome, adapted=notes, timeouts=timeouts)
            timeouts += outcome.detail.startswith(_TIMED_OUT)
            if outcome.kind == "rejected":
                needed = (note for note in _ADAPTATIONS if note not in adapted)
                found = (n for n in needed if re.search(_ADAPTATIONS[n], outcome.detail, re.I))
                if note := next(found, None):
                    named.add(note)
                    continue
                if checking and guesses:
                    guess = guesses.pop(0)
                    continue
            retries = self._retries(outcome.kind, checking)
            if tries >= retries or outcome.wait > _LONGEST_WAIT:
                return replace(self._give_up(outcome, checking), timeouts=timeouts)
            tries += 1
            await asyncio.sleep(
                max(outcome.wait, min(30, 0.125 * 2**tries) * random.uniform(0.5, 1))
            )

    def _retries(self, kind: str, checking: bool) -> int:
        if kind == "bad-response" or (kind == "unreachable" and checking):
            return min(self._model.retries, 3)
        return self._model.retries if kind in ("busy", "transport", "unreachable") else 0

    def _give_up(self, failure: Failure, checking: bool) -> Reply:
        model, kind = self._model, failure.kind
        said = f"{model.name} at {model.url}"
        detail = failure.detail[:400]
        if kind == "key":
            fix = f"Check {self._variable}." if self._variable else "Name its variable: --key-env."
            raise SetupError(f"{said} wants a valid key ({detail}). {fix}")
        if kind == "model":
            raise SetupError(f"{said}: no such model ({detail}). Check the name, or pull it first.")
        if kind == "quota":
            raise BackendError(f"{said}: the quota is spent ({detail}). Add credit.")
        if failure.wait > _LONGEST_WAIT:
            raise BackendError(f"{said} asks for a wait of {failure.wait:.0f} s. Come back then.")
        if kind == "path" or (checking and kind in ("unreachable", "bad-response", "rejected")):
            raise SetupError(
                f"{said} gave no reply ({detail}). Check that the server is running, the model's "
                "name, and --base-url, which usually ends in /v1."
            )
        if kind in ("prompt-too-long", "refused"):
            return Reply(status=kind, detail=detail)
        self._failures += 1
        if checking or self._failures >= _FAILURES_IN_A_ROW:
            raise BackendError(f"{said} keeps failing ({detail}). Check the server.")
        status = kind if kind in ("bad-response", "rejected") else "transport"
        return Reply(status=status, detail=detail)

    def _body(self, request: Request, adapted: set[str]) -> dict[str, Any]:
        if request.purpose == "embed":
            return {"model": self._model.path, "input": request.prompt, **self._model.extra}
        chat = [("system", request.system), ("user", request.prompt)]
        if _NO_SYSTEM in adapted:
            chat = [("user", f"{request.system}\n\n{request.prompt}")]
        body: dict[str, Any] = {
            "model": self._model.path,
            "messages": [{"role": role, "content": text} for role, text in chat],
            "max_completion_tokens" if _NEW_LIMIT in adapted else "max_tokens": request.max_tokens,
        }
        if _NO_TEMPERATURE not in adapted:
            body["temperature"] = request.temperature
        if _NO_SEED not in adapted:
            body["seed"] = request.seed % 2**31
        if request.logprobs and _NO_LOGPROBS not in adapted:
            body |= {"logprobs": True, "top_logprobs": 5 if _FIVE in adapted else 20}
        return body | self._model.extra

    async def _send(self, request: Request, adapted: set[str]) -> Reply | Failure:
        await self._requests.take(1)
        await self._tokens.take(sum(request.most_tokens()))
        entered, strained = await self._gate.enter(), True
        path = "/embeddings" if request.purpose == "embed" else "/chat/completions"
        try:
            try:
                # The raw response skips the client's own parsing, which is slow and checks nothing.
                async with asyncio.timeout(self._model.timeout):
                    response = await self._client.post(
                        path, body=self._body(request, adapted), cast_to=httpx2.Response
                    )
            except openai.APIStatusError as error:
                response = error.response
            body = response.content
            if len(self._key) >= 8:
                body = body.replace(self._key.encode(), b"[key]")
            wait = response.headers.get("retry-after")
            outcome = read_response(response.status_code, body, wait, request)
            strained = isinstance(outcome, Failure) and outcome.kind == "busy"
            return outcome
        except (TimeoutError, openai.APITimeoutError) as error:
            if _never_connected(error):
                return Failure("unreachable", "no connection")
            return Failure("transport", f"{_TIMED_OUT} {self._model.timeout:g} s")
        except Exception as error:  # The transport lets some of aiohttp's own errors through.
            strained = False
            if _never_connected(error):
                return Failure("unreachable", "no connection")
            return Failure("transport", f"the connection dropped: {type(error).__name__}")
        finally:
            self._gate.leave(entered, strained)

    async def close(self) -> None:
        """Close the connections."""
        await self._client.close()


def _never_connected(error: BaseException | None) -> bool:
    while error is not None and not type(error).__name__.startswith("ClientConnector"):
        error = error.__cause__ or error.__context__
    return error is not None
