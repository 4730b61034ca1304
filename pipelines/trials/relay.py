"""A program's calls as requests of ours, so that they share the store, the caps and the retries."""

from __future__ import annotations

import json
import os
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import aiohttp

from ...agents import Model, Reply, Request
from ...agents.backends.server.completions import (
    BAD_USAGE,
    NO_USAGE,
    Attempt,
    was_turned_away,
    why_interrupted,
)
from ...agents.backends.server.failures import Failure, read_failure
from ...agents.backends.server.signing import headers_of, key_of
from ...agents.backends.server.usage import read_usage
from ...agents.credentials import Scrubber, keys_in, keys_in_command
from ...agents.requests import FREE, Status, Usage
from ...base.errors import InputError, SetupError
from ...base.hashing import digest
from ...sim.calls.dispatch import Dispatcher
from ..proxy.upstream import Upstream, body_of, passed_on
from ..study.setup import PipelineSetup
from ..wire.calls import MALFORMED, Call, Json, Refusal, keys_of

_LIMITS = ("max_completion_tokens", "max_tokens", "max_output_tokens")
# Refusals that concern one request. The program gets the server's words, now and in replay.
_PASSED_BACK: dict[str, Status] = {
    "rejected": "rejected",
    "refused": "refused",
    "prompt-too-long": "prompt-too-long",
    "out-of-tokens": "out-of-tokens",
}


@dataclass(frozen=True, slots=True)
class Relayed(Request):
    """A program's call. Its `prompt` is the body, and its `key` rests on `likeness` instead."""

    call: Call | None = field(default=None, repr=False)
    likeness: str = ""
    occurrence: int = 1

    def __post_init__(self) -> None:
        path = self.call.wire.path if self.call else ""
        key = digest(self.model, self.purpose, self.seed, path, self.likeness, self.occurrence)
        object.__setattr__(self, "key", key)


class Relay:
    """Sends programs' calls to the study's server, and keeps their keys out of what is stored."""

    def __init__(self, setup: PipelineSetup, dispatcher: Dispatcher, offline: bool = False) -> None:
        self._setup, self._dispatcher = setup, dispatcher
        self._upstream = Upstream(setup.server)
        self._models: dict[str, Model] = {}
        self._headers = {} if offline else _own_headers(setup.server)
        pipeline = setup.pipeline
        self._keys = {
            *keys_of(self._headers),
            *keys_in_command(pipeline.command),
            *keys_in(dict(os.environ) | pipeline.env),
        }
        self.scrub = Scrubber(self._keys)

    def request(self, call: Call, seed: int, likeness: str, occurrence: int) -> Relayed:
        """The request for a call. Those alike in the three other arguments share a reply."""
        if not self._keys.issuperset(keys := list(keys_of(call.headers))):
            self._keys.update(keys)
            self.scrub = Scrubber(self._keys)
        body = call.body
        limits = [body[name] for name in _LIMITS if isinstance(body.get(name), int)]
        limit = max(limits, default=self._setup.study.max_tokens or 1024)
        return Relayed(
            model=self._model(str(body.get("model") or "default")[:200]).identity,
            purpose="pipeline",
            system="",
            prompt=self.clean(json.dumps(body, ensure_ascii=False)),
            seed=seed,
            max_tokens=limit * (body["n"] if isinstance(body.get("n"), int) else 1),
            call=replace(call, headers=passed_on(call.headers) | self._headers),
            likeness=likeness,
            occurrence=occurrence,
        )

    def clean(self, text: str) -> str:
        """Text that can be stored: with no key, and no half of a surrogate pair."""
        return self.scrub.in_prose(text.encode(errors="backslashreplace").decode())

    def _model(self, name: str) -> Model:
        if name not in self._models:
            model = self._setup.model_named(name)
            try:
                self._dispatcher.relay(model, self)
            except InputError as error:
                raise SetupError(str(error)) from None
            self._models[name] = model
        return self._models[name]

    async def send(self, request: Request, adapted: Collection[str]) -> Attempt:
        """Send a program's call once, as it is."""
        assert isinstance(request, Relayed) and request.call
        try:
            async with self._upstream.send(request.call) as response:
                text = (await body_of(response)).decode(errors="replace")
        except aiohttp.ClientConnectorError:
            return Attempt(Failure("unreachable", "no connection"), FREE)
        except TimeoutError:
            return Attempt(Failure("timeout", f"no reply within {self._setup.server.timeout:g} s"))
        except aiohttp.ClientError as error:
            return Attempt(Failure("transport", f"the connection dropped: {type(error).__name__}"))
        except Refusal as error:
            return Attempt(Failure("too-large", str(error)))
        data: Any = None
        try:
            data = json.loads(text)
            if response.status == 200 and not data.get("error"):
                request.call.wire.check_reply(data)
                return self._reply(request, request.call, data, text)
        except MALFORMED:
            pass  # It is classified below.
        return self._failure(request, request.call, response, data, self.scrub(text[:20_000]))

    def _reply(self, request: Request, call: Call, data: Json, raw: str) -> Attempt:
        words = "\n".join(slot.text for slot in call.wire.texts(data))
        counts = data.get("usage")
        if isinstance(counts, dict) and "input_tokens" in counts:
            counts = {
                "prompt_tokens": counts["input_tokens"],
                "completion_tokens": counts.get("output_tokens"),
            }
        usage = read_usage({"usage": counts}, request, request.max_tokens, words, all_read=False)
        if any(why_interrupted(each, data) for each in data.get("choices") or ()):
            return Attempt(Failure("interrupted", "the reply broke off"), usage)
        counted = usage or Usage(request.most_tokens()[0], len(words) // 3)
        reply = Reply(
            text=self.clean(words),
            prompt_tokens=counted.prompt,
            reply_tokens=counted.reply,
            adapted=() if usage else (BAD_USAGE if counts else NO_USAGE,),
            served_by=self.clean(str(data.get("model") or ""))[:200],
            raw=self.clean(raw),
        )
        return Attempt(reply, usage)

    def _failure(
        self, request: Request, call: Call, response: aiohttp.ClientResponse, data: Any, text: str
    ) -> Attempt:
        failure = read_failure(
            response.status, data, " ".join(text.split())[:4000], response.headers
        )
        detail = self.clean(self.scrub(f"/{call.wire.path}, {failure.detail}"))[:400]
        if failure.kind == "key":
            variable = self._setup.server.key_env or "the key that your program sends"
            fix = f"Check {variable}, which is usually OPENAI_API_KEY, and --base-url."
            failure = replace(failure, fix=fix)
        usage = FREE if was_turned_away(response.status, failure, request) else None
        if failure.kind in _PASSED_BACK:
            return Attempt(Reply(status=_PASSED_BACK[failure.kind], detail=detail, raw=text), usage)
        return Attempt(replace(failure, detail=detail), usage)

    async def close(self) -> None:
        """Close the connections."""
        await self._upstream.close()


def _own_headers(server: Model) -> dict[str, str]:
    """The study's headers, and its key if it names one. They replace the program's."""
    headers = {name.lower(): text for name, text in headers_of(server).items()}
    if server.key_env:
        headers.setdefault("authorization", f"Bearer {key_of(server)}")
    return headers
