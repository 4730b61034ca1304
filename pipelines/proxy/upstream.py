"""The proxy's side that faces the server. It talks to one address, and follows no redirect."""

from __future__ import annotations

import json
import re
import urllib.request
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from urllib.parse import urlsplit

import aiohttp

from ...agents import Model
from ..wire.calls import Call, Refusal

LARGEST_RESPONSE = 64_000_000
_TO_CONNECT = 30  # Seconds.
THIS_MACHINE = ("127.0.0.1", "localhost", "::1")
# Headers that are about one hop, or that are addressed to the proxy.
_NOT_PASSED = re.compile(
    r"host|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|proxy-.*"
    r"|content-(length|encoding)|accept-encoding|x-swaylab-.*",
    re.I,
)


def passed_on(headers: Mapping[str, str]) -> dict[str, str]:
    """The headers that go on to the next hop."""
    return {name.lower(): text for name, text in headers.items() if not _NOT_PASSED.fullmatch(name)}


class Upstream:
    """Connections to a study's server."""

    def __init__(self, server: Model) -> None:
        self._address, _, self._query = server.url.partition("?")
        self._timeout = aiohttp.ClientTimeout(sock_connect=_TO_CONNECT, sock_read=server.timeout)
        # aiohttp's own reading of the environment would be repeated for every request.
        url = urlsplit(server.url)
        bypassed = urllib.request.proxy_bypass(url.netloc) or url.hostname in THIS_MACHINE
        self._proxy = None if bypassed else urllib.request.getproxies().get(url.scheme)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar()
        )

    def send(self, call: Call) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        """Send a call once."""
        headers = passed_on(call.headers) | {"content-type": "application/json"}
        return self.request("POST", call.wire.path, headers, json.dumps(call.body).encode())

    def request(
        self, method: str, path: str, headers: Mapping[str, str], body: bytes | None = None
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        """Send anything once, to one of the server's endpoints."""
        return self._session.request(
            method,
            f"{self._address.rstrip('/')}/{path}",
            params=self._query or None,
            headers=headers,
            data=body,
            allow_redirects=False,
            proxy=self._proxy,
            timeout=self._timeout,
        )

    async def close(self) -> None:
        """Close the connections."""
        await self._session.close()


async def body_of(response: aiohttp.ClientResponse) -> bytes:
    """A whole response, up to the limit on its size."""
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > LARGEST_RESPONSE:
            limit = f"{LARGEST_RESPONSE / 1e6:.0f} MB"
            raise Refusal("too_large", f"The server's response is over {limit}.", status=502)
    return bytes(body)
