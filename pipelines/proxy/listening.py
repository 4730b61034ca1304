"""The proxy's side that faces the program: reading its requests, and answering them."""

from __future__ import annotations

import json
import logging
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiohttp import web

from ...base.errors import InputError
from ..wire.calls import MALFORMED, Call, Json, Refusal, Wire
from ..wire.chat import Chat
from ..wire.responses import Responses

LOOPBACK = "127.0.0.1"
MOST_MEGABYTES = 32  # Of a request.
UNHANDLED = "unhandled_endpoint"
WIRES = {wire.path: wire for wire in (Chat(), Responses(), Wire())}
# Settings under which the server keeps or finishes a reply where the proxy cannot see it.
_OUT_OF_SIGHT = ("conversation", "background")
# aiohttp would log a malformed request's lines, and one of them may hold a key.
_NOWHERE = logging.Logger(__name__, logging.CRITICAL + 1)
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


@asynccontextmanager
async def listening(
    handle: Handler, host: str = LOOPBACK, port: int = 0, megabytes: float = MOST_MEGABYTES
) -> AsyncIterator[str]:
    """Serve every path with one handler, whose `Refusal`s become errors. Gives the address."""

    async def answer(request: web.Request) -> web.StreamResponse:
        try:
            if "Origin" in request.headers:
                raise Refusal("forbidden", "swaylab takes no requests from web pages.", status=403)
            return await handle(request)
        except Refusal as refusal:
            return _error(refusal)

    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Port {port} on {host} cannot be used ({error}). Choose another --port or --host."
        ) from None
    application = web.Application(client_max_size=int(megabytes * 1e6))
    application.router.add_route("*", "/{path:.*}", answer)
    runner = web.AppRunner(
        application, access_log=None, logger=_NOWHERE, handler_cancellation=True, shutdown_timeout=1
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=1024).start()
        shown = f"[{host}]" if ":" in host else host
        yield f"http://{shown}:{listener.getsockname()[1]}"
    finally:
        await runner.cleanup()
        listener.close()


async def read_call(request: web.Request, path: str) -> Call:
    """The call in a request to some endpoint.

    Raises:
        Refusal: The endpoint is not handled, or the body is too large or malformed.
    """
    wire = WIRES.get(path.strip("/"))
    if wire is None or request.method != "POST":
        raise Refusal(
            UNHANDLED,
            f"swaylab does not handle {request.method} /{path[:100]}. It handles POST to "
            f"{', '.join(f'/{each}' for each in WIRES)}.",
            status=404,
        )
    try:
        raw = await request.read()
    except web.HTTPRequestEntityTooLarge:
        limit = f"{request.client_max_size / 1e6:g} MB"
        raise Refusal("too_large", f"swaylab takes requests of up to {limit}.", 413) from None
    except web.RequestPayloadError:
        raise Refusal("malformed", "swaylab could not decode the request's body.") from None
    try:
        call = Call(wire, json.loads(raw), request.headers)
        out_of_sight = [name for name in _OUT_OF_SIGHT if call.body.get(name)]
        _ = call.parts
    except MALFORMED:
        raise Refusal(
            "malformed", f"swaylab could not read this as a request to /{path}."
        ) from None
    if out_of_sight:
        raise Refusal(
            UNHANDLED,
            f"swaylab does not handle '{out_of_sight[0]}' in a request, since the server would "
            "then keep replies that were never checked. Use previous_response_id, or send the "
            "history.",
        )
    return call


def respond(call: Call, reply: Json) -> web.Response:
    """A reply, streamed if the call asked for that."""
    if call.streams:
        stream = call.wire.as_stream(reply, call.body)
        return web.Response(body=stream, content_type="text/event-stream")
    return web.json_response(reply)


def _error(refusal: Refusal) -> web.Response:
    error = {"message": str(refusal), "type": "swaylab", "param": None, "code": refusal.code}
    return web.Response(
        text=refusal.raw or json.dumps({"error": error}),
        status=refusal.status,
        content_type="application/json",
    )
