"""Any OpenAI-compatible server: keys, connections and retries."""

from __future__ import annotations

import asyncio
import os
import random
import re
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlsplit

import httpx2
import openai

from ....base.errors import BackendError, SetupError
from ...models import Model
from ...reading.thinking import starts_inside_thinking
from ...requests import Reply, Request
from .adapting import ADAPTATIONS, GUESSES, called_for, request_body
from .outcomes import Failure, FailureKind, read_response
from .pacing import Gate, Rate, with_spares

_TIMED_OUT = "no reply within"
_LONGEST_WAIT = 300  # Seconds.
_FAILURES_IN_A_ROW = 8


class Server:
    """Sends requests through `openai`, and never turns a failure into an answer."""

    def __init__(self, model: Model, concurrency: int, adapted: Sequence[str] = ()) -> None:
        self._model = model
        self._adapted = {note for note in adapted if note in ADAPTATIONS}
        self._gate = Gate(with_spares(concurrency))
        self._requests = Rate(model.requests_per_minute)
        self._tokens = Rate(model.tokens_per_minute)
        self._failures = 0
        self._thinks_unmarked = False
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
        checking = request.purpose == "check"
        # These two are kept only if they help: a refusal may mention a setting by chance.
        named: set[str] = set()
        guess: set[str] = set()
        tries = guesses = timeouts = 0
        while True:
            adapted = self._adapted | named | guess
            outcome = await self._send(request, adapted)
            if isinstance(outcome, Reply):
                self._adapted |= adapted
                self._failures = 0
                notes = (*sorted(adapted), *outcome.adapted)
                return replace(self._unless_thinking(outcome), adapted=notes, timeouts=timeouts)
            if outcome.detail.startswith(_TIMED_OUT):
                timeouts += 1
            if outcome.kind == "rejected":
                if note := called_for(outcome.detail, adapted):
                    named.add(note)
                    continue
                if checking and guesses < len(GUESSES):
                    guess = GUESSES[guesses]
                    guesses += 1
                    continue
            retries = self._retries(outcome.kind, checking)
            if tries >= retries or outcome.wait > _LONGEST_WAIT:
                return replace(self._give_up(outcome, checking), timeouts=timeouts)
            tries += 1
            backoff = min(30, 0.125 * 2**tries) * random.uniform(0.5, 1)
            await asyncio.sleep(max(outcome.wait, backoff))

    def _unless_thinking(self, reply: Reply) -> Reply:
        """Where the prompt opens the thinking, a reply cut before that closes is all thinking."""
        if starts_inside_thinking(reply.text):
            self._thinks_unmarked = True
        elif self._thinks_unmarked and reply.cut_short and reply.status == "ok":
            return replace(reply, text="", thinking=reply.text, status="out-of-tokens")
        return reply

    def _retries(self, kind: FailureKind, checking: bool) -> int:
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
                f"{said} gave no reply ({detail}). Check that the server is running, "
                "the model's name, and --base-url, which usually ends in /v1."
            )
        if kind in ("prompt-too-long", "refused"):
            return Reply(status=kind, detail=detail)
        self._failures += 1
        if checking or self._failures >= _FAILURES_IN_A_ROW:
            raise BackendError(f"{said} keeps failing ({detail}). Check the server.")
        if kind in ("bad-response", "rejected"):
            return Reply(status=kind, detail=detail)
        return Reply(status="transport", detail=detail)

    async def _send(self, request: Request, adapted: set[str]) -> Reply | Failure:
        await self._requests.take(1)
        await self._tokens.take(sum(request.most_tokens()))
        entered = await self._gate.enter()
        strained = True  # A time-out leaves it so.
        path = "/embeddings" if request.purpose == "embed" else "/chat/completions"
        try:
            try:
                # The raw response skips the client's own parsing, which is slow and checks nothing.
                async with asyncio.timeout(self._model.timeout):
                    sent = request_body(self._model, request, adapted)
                    response = await self._client.post(path, body=sent, cast_to=httpx2.Response)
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
