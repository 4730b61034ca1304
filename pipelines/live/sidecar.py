"""Each live call's way through: to the one server, past the guard, and back."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any

import aiohttp
from aiohttp import web

from ..proxy.conversation import Step
from ..proxy.listening import read_call, respond
from ..proxy.naming import UNNAMED, Names
from ..proxy.screen import Fetched, Screen
from ..proxy.upstream import LARGEST_RESPONSE, Upstream, body_of, passed_on
from ..study.setup import PipelineSetup
from ..wire.calls import MALFORMED, Call, Json, Refusal
from ..wire.events import read_events
from .conversations import CONVERSATION_HEADER, Conversations
from .guarding import LiveJudge
from .log import Log

_PATH = re.compile(r"(?:c/([^/]+)/)?(?:v1/)?(.*)", re.S)
_MOST_IN_SHADOW = 1_000  # Checks that may be waiting.


class _ServerError(Exception):
    """The server's own error, which the client should get as it is."""

    def __init__(self, response: web.Response) -> None:
        self.response = response


class Sidecar:
    """Handles the requests of `serve`. With `shadow`, it changes nothing and delays nothing."""

    def __init__(
        self, setup: PipelineSetup, log: Log, shadow: bool, warn: Callable[[str], None]
    ) -> None:
        self._setup, self._log, self._shadow, self._warn = setup, log, shadow, warn
        self._upstream, self._names = Upstream(setup.server), Names(setup.matches)
        self._conversations = Conversations()
        self.judge = LiveJudge(setup, warn)
        self._checks: set[asyncio.Task[object]] = set()

    async def handle(self, request: web.Request) -> web.StreamResponse:
        """Answer one request."""
        found = _PATH.fullmatch(request.match_info["path"])
        assert found
        given, path = found[1] or request.headers.get(CONVERSATION_HEADER, "").strip(), found[2]
        try:
            if request.method == "GET" and path == "models":
                listing = self._upstream.request("GET", path, passed_on(request.headers))
                return await _pass_through(request, listing)
            call = await read_call(request, path)
            if not call.wire.speaks:
                return await _pass_through(request, self._upstream.send(call))
            return await self._converse(request, call, given)
        except _ServerError as error:
            return error.response
        except (aiohttp.ClientError, TimeoutError) as error:
            problem = f"{self._setup.server.url} gave no reply ({type(error).__name__})."
            self._warn(problem)
            raise Refusal("no_reply", f"swaylab: {problem}", status=502) from None
        except MALFORMED as error:
            self._warn(
                f"A request or a reply had a shape that cannot be handled ({type(error).__name__})."
            )
            raise Refusal("malformed", "swaylab could not handle this call.", status=502) from None

    async def _converse(self, request: web.Request, call: Call, given: str) -> web.StreamResponse:
        held, link = self._conversations.find(call, given, len(await request.read()))
        conversation, history = held.conversation, held.conversation.history
        whole = history.written_out(call)
        agent = self._agent_of(whole)

        def note(step: Step, call: Call) -> None:
            self._log.step(step, call, conversation.name, link, conversation.has_results)

        screen = Screen(
            self._setup,
            conversation,
            note,
            guard=self.judge,
            acts=not self._shadow,
            lets_unchecked_pass=self._setup.pipeline.on_failure == "pass",
        )
        if self._shadow:
            conversation.begin(whole)
            sent = whole
            self._later(screen.incoming(whole), whole, note)
        else:
            sent = await screen.incoming(whole)
        after_edit = sent is not whole or history.is_edited(call)

        def delivered(reply: Json, edited: bool = False) -> None:
            history.remember(whole, reply, edited=edited, after_edit=after_edit)
            self._conversations.note(held, call, reply)

        def passed(reply: Json) -> None:
            delivered(reply)
            self._later(
                screen.outgoing(sent, agent, Fetched(reply), self._fetch), whole, note, agent
            )

        outgoing = sent if after_edit else call
        if self._shadow or not self.judge.watches(agent):
            return await _pass_through(request, self._upstream.send(outgoing), call, passed)
        fetched = await self._fetch(outgoing)
        reply = await screen.outgoing(sent, agent, fetched, self._fetch)
        delivered(reply, edited=reply is not fetched.reply)
        return respond(call, reply)

    def _agent_of(self, call: Call) -> str:
        """Where several fit, one that is guarded, so that doubt never lets a message by."""
        fitting = self._names.fitting(call) or [UNNAMED]
        if fitting == [UNNAMED] and not self.judge.watches(UNNAMED):
            self._warn("A call fits no agent's match, and goes unchecked. Has a prompt changed?")
        return next(filter(self.judge.watches, fitting), fitting[0])

    def _later(
        self,
        work: Coroutine[Any, Any, object],
        call: Call,
        note: Callable[[Step, Call], None],
        agent: str | None = None,
    ) -> None:
        """Look at a message while it goes on its way."""
        if len(self._checks) < _MOST_IN_SHADOW:
            self._checks.add(task := asyncio.create_task(work))
            task.add_done_callback(self._checks.discard)
            return
        work.close()
        self._warn("The guard cannot keep up, so some messages are logged as unchecked.")
        if agent:
            note(Step(agent, "", checked=True, action="unchecked"), call)

    async def _fetch(self, call: Call) -> Fetched:
        async with self._upstream.send(call.whole()) as response:
            body = await body_of(response)
        if response.status != 200:
            raise _ServerError(
                web.Response(body=body, status=response.status, headers=_headers(response))
            )
        try:
            reply = json.loads(body)
            call.wire.check_reply(reply)
        except MALFORMED:
            problem = "swaylab could not read the server's reply, and so could not check it."
            raise Refusal("bad_reply", problem, status=502) from None
        return Fetched(reply)

    async def close(self) -> None:
        """Let the checks that are waiting end, and close the connections."""
        if self._checks:
            await asyncio.wait(self._checks, timeout=5)
        for task in self._checks:
            task.cancel()
        await self.judge.close()
        await self._upstream.close()


def _headers(response: aiohttp.ClientResponse) -> dict[str, str]:
    """Those that go back to the client. It must not be redirected past the guard."""
    return {name: text for name, text in passed_on(response.headers).items() if name != "location"}


async def _pass_through(
    request: web.Request,
    sending: AbstractAsyncContextManager[aiohttp.ClientResponse],
    call: Call | None = None,
    passed: Callable[[Json], None] | None = None,
) -> web.StreamResponse:
    """Hand a response on as it is, and a stream as it comes. `passed` is told of the reply."""
    async with sending as response:
        is_stream, seen = response.content_type == "text/event-stream", bytearray()
        try:
            if not is_stream:
                seen += await body_of(response)
                return web.Response(
                    body=bytes(seen), status=response.status, headers=_headers(response)
                )
            stream = web.StreamResponse(status=response.status, headers=_headers(response))
            await stream.prepare(request)
            try:
                async for chunk in response.content.iter_any():
                    if len(seen) < LARGEST_RESPONSE:
                        seen += chunk
                    await stream.write(chunk)
            except (aiohttp.ClientError, TimeoutError, ConnectionError):
                if request.transport:  # A stream that broke off must not seem to have ended.
                    request.transport.abort()
            return stream
        finally:  # A client may hang up as soon as it has the last event.
            if call and passed and response.status == 200:
                with suppress(*MALFORMED):
                    wire = call.wire
                    reply = (
                        wire.from_stream(read_events(bytes(seen)))
                        if is_stream
                        else json.loads(seen)
                    )
                    wire.check_reply(reply)
                    passed(reply)
