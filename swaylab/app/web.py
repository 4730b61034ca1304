"""The web application: Solara's, with routes for files, and closed to other sites."""

from __future__ import annotations

import mimetypes
from typing import Any

from solara.server import starlette as solara_server
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from ..base.files import MAX_FILE_BYTES
from .state.calling import in_words
from .state.inputs import keep_upload
from .view import downloads


class _SameOrigin:
    """Refuses what another site's page sends, since the app reads files and spends money."""

    def __init__(self, app: Any) -> None:
        self._app = app

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        headers = Headers(raw=scope.get("headers", []))
        origin = headers.get("origin")
        if not origin or origin.partition("://")[2] == headers.get("host"):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse("Not from this page.", 403)(scope, receive, send)


async def _upload(request: Request) -> Response:
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > MAX_FILE_BYTES:
            break
    if len(data) > MAX_FILE_BYTES:
        limit = f"The file is over the limit of {MAX_FILE_BYTES >> 20} MB. Split it."
        return PlainTextResponse(limit, 413)
    try:
        path = await run_in_threadpool(
            keep_upload, request.query_params.get("name", ""), bytes(data)
        )
    except Exception as problem:  # Such as a full disk.
        return PlainTextResponse(in_words(problem), 500)
    return PlainTextResponse(str(path))


def _download(request: Request) -> Response:
    found = downloads.find(request.path_params["token"])
    if found is None:
        return PlainTextResponse("This link has expired. Go back, and reload the page.", 404)
    try:
        data = found.make()
    except Exception as problem:  # Such as a run's folder that cannot be written.
        return PlainTextResponse(in_words(problem), 500)
    kind = mimetypes.guess_type(found.name)[0] or "application/octet-stream"
    headers = {"Cache-Control": "private, max-age=3600", "Content-Security-Policy": "sandbox"}
    return Response(data, media_type=kind, headers=headers)


def application() -> Starlette:
    """All that the server answers."""
    return Starlette(
        routes=[
            Route("/swaylab/upload", _upload, methods=["PUT"]),
            Route(f"{downloads.PATH}/{{token}}/{{name}}", _download),
            *solara_server.routes,
        ],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"]),
            Middleware(_SameOrigin),
            *solara_server.middleware,
        ],
        lifespan=solara_server.lifespan,
    )
