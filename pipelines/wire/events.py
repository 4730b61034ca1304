"""Server-sent events, as both endpoints use them."""

from __future__ import annotations

import json

from .calls import Json

DONE = b"data: [DONE]\n\n"


def event(data: Json, name: str = "") -> bytes:
    """One event."""
    heading = f"event: {name}\n" if name else ""
    return f"{heading}data: {json.dumps(data)}\n\n".encode()


def read_events(stream: bytes) -> list[Json]:
    """The data of each event in a whole stream."""
    lines = (line[5:].strip() for line in stream.splitlines() if line.startswith(b"data:"))
    return [json.loads(line) for line in lines if line and line != b"[DONE]"]
