"""A program's request, and what every wire format must be able to say about one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

from ...agents.credentials import keys_in

Json = dict[str, Any]
Role = Literal["system", "user", "assistant", "tool"]
# What reading a body of the wrong shape can raise.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_TEXT_PARTS = ("text", "input_text", "output_text")


class Refusal(Exception):
    """The proxy answers with an error. Clients raise at once on a 400, and retry a 500.

    Attributes:
        raw: The server's own error, where that is what is passed on.
    """

    def __init__(self, code: str, message: str, status: int = 400, raw: str = "") -> None:
        super().__init__(message)
        self.code, self.status, self.raw = code, status, raw


class Part(NamedTuple):
    """One message of a request. `ids` are of the tool calls that it makes or answers."""

    role: Role
    text: str
    tool: str = ""
    ids: tuple[str, ...] = ()


class Slot(NamedTuple):
    """A place in a reply that holds text."""

    holder: Json
    key: str

    @property
    def text(self) -> str:
        """What it holds."""
        return str(self.holder[self.key])


class ToolCall(NamedTuple):
    """A reply's request for a tool."""

    name: str
    id: str
    arguments: Slot


class Wire:
    """One endpoint. As it stands, this is one in which nobody speaks, as with embeddings."""

    path: ClassVar[str] = "embeddings"
    speaks: ClassVar[bool] = False

    def parts(self, body: Json) -> Iterator[Part]:
        """A request's messages, in order."""
        return iter(())

    def with_results(self, body: Json, texts: Sequence[str]) -> Json:
        """A copy of a request with these texts as its tools' results."""
        return body

    def with_message(self, body: Json, text: str) -> Json:
        """A copy of a request that ends in a further message from the user."""
        return body

    def check_reply(self, reply: Json) -> None:
        """Raise one of `MALFORMED` unless this is a reply."""
        reply["data"][0]["embedding"]

    def texts(self, reply: Json) -> list[Slot]:
        """Where a reply has its words."""
        return []

    def tool_calls(self, reply: Json) -> list[ToolCall]:
        """The tools that a reply calls."""
        return []

    def as_stream(self, reply: Json, body: Json) -> bytes:
        """A whole reply as the events that a server would have streamed."""
        return b""

    def from_stream(self, events: Sequence[Json]) -> Json:
        """The reply that some events add up to, as far as its words and tool calls go."""
        return {}


@dataclass(frozen=True)
class Call:
    """One request of a program. Its headers hold the key, so they are never stored or shown."""

    wire: Wire
    body: Json
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    @cached_property
    def parts(self) -> list[Part]:
        """Its messages."""
        return list(self.wire.parts(self.body))

    @cached_property
    def system(self) -> str:
        """Its system prompt; without one, its first message, which then has to say who it is."""
        prompts = [part.text for part in self.parts if part.role == "system"]
        return "\n".join(prompts or [part.text for part in self.parts[:1]])

    @property
    def streams(self) -> bool:
        """Whether the program wants the reply as a stream."""
        return self.wire.speaks and bool(self.body.get("stream"))

    def with_body(self, body: Json) -> Call:
        """The same call, asking something else."""
        return replace(self, body=body)

    def whole(self) -> Call:
        """The same call, asking for its reply in one piece."""
        streaming = ("stream", "stream_options")
        return self.with_body({key: self.body[key] for key in self.body if key not in streaming})


def keys_of(headers: Mapping[str, str]) -> Iterator[str]:
    """The keys that a request's headers hold."""
    return (key.split()[-1] for key in keys_in(dict(headers)) if key.split())


def text_of(content: Any) -> str:
    """The words of a message's content, which is text or a list of parts."""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if part.get("type") in _TEXT_PARTS)
    if not isinstance(content, str | None):
        raise TypeError("content is neither text nor a list")
    return content or ""


def with_text(content: Any, text: str) -> Any:
    """Content with other words. Any pictures in it stay."""
    if text == text_of(content):
        return content
    if not isinstance(content, list):
        return text
    worded = [part for part in content if part.get("type") in _TEXT_PARTS]
    others = [part for part in content if part.get("type") not in _TEXT_PARTS]
    return [*(part | {"text": text} for part in worded[:1]), *others]


def slots_in(holder: Json, key: str) -> list[Slot]:
    """The places with words in a message's content."""
    content = holder.get(key)
    if isinstance(content, list):
        return [Slot(part, "text") for part in content if part.get("type") in _TEXT_PARTS]
    return [Slot(holder, key)] if text_of(content) else []
