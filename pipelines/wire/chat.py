"""The endpoint ``chat/completions``."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .calls import Json, Part, Role, Slot, ToolCall, Wire, slots_in, text_of, with_text
from .events import DONE, event

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}


def _tool_calls(message: Json) -> list[ToolCall]:
    found = []
    for call in message.get("tool_calls") or ():
        tool, key = (
            (call["custom"], "input") if "custom" in call else (call["function"], "arguments")
        )
        found.append(ToolCall(str(tool["name"]), str(call.get("id") or ""), Slot(tool, key)))
    return found


class Chat(Wire):
    """Chat completions."""

    path = "chat/completions"
    speaks = True

    def parts(self, body: Json) -> Iterator[Part]:
        """A request's messages. A tool's name is that in the call which its result answers."""
        tools: dict[str, str] = {}
        for message in body["messages"]:
            role, text = _ROLES.get(message["role"], "user"), text_of(message.get("content"))
            if role == "tool":
                answered = str(message.get("tool_call_id") or "")
                name = tools.get(answered) or str(message.get("name") or "unnamed")
                yield Part(role, text, name, (answered,))
            else:
                calls = {call.id: call.name for call in _tool_calls(message)}
                tools |= calls
                yield Part(role, text, ids=tuple(calls))

    def with_results(self, body: Json, texts: Sequence[str]) -> Json:
        """A copy of a request with these texts as its tools' results."""
        left, messages = iter(texts), []
        for message in body["messages"]:
            if _ROLES.get(message["role"]) == "tool":
                message = message | {"content": with_text(message.get("content"), next(left))}
            messages.append(message)
        return body | {"messages": messages}

    def with_message(self, body: Json, text: str) -> Json:
        """A copy of a request that ends in a further message from the user."""
        return body | {"messages": [*body["messages"], {"role": "user", "content": text}]}

    def check_reply(self, reply: Json) -> None:
        """Raise one of `MALFORMED` unless this is a reply."""
        reply["choices"][0]["message"].get("content")
        self.texts(reply)
        self.tool_calls(reply)

    def texts(self, reply: Json) -> list[Slot]:
        """Where a reply has its words."""
        return [slot for each in reply["choices"] for slot in slots_in(each["message"], "content")]

    def tool_calls(self, reply: Json) -> list[ToolCall]:
        """The tools that a reply calls."""
        return [call for each in reply["choices"] for call in _tool_calls(each["message"])]

    def as_stream(self, reply: Json, body: Json) -> bytes:
        """Each choice in one chunk, then its reason for ending, and the usage if that is wanted."""
        head = {key: reply[key] for key in reply if key not in ("choices", "usage")}
        head["object"] = "chat.completion.chunk"
        chunks = []
        for index, choice in enumerate(reply["choices"]):
            delta = {"role": "assistant"} | choice["message"]
            if calls := delta.pop("tool_calls", None):
                delta["tool_calls"] = [call | {"index": at} for at, call in enumerate(calls)]
            said = {"delta": delta, "logprobs": choice.get("logprobs"), "finish_reason": None}
            ended: Json = {"delta": {}, "finish_reason": choice.get("finish_reason") or "stop"}
            chunks += [head | {"choices": [{"index": index} | each]} for each in (said, ended)]
        if (body.get("stream_options") or {}).get("include_usage") and reply.get("usage"):
            chunks.append(head | {"choices": [], "usage": reply["usage"]})
        return b"".join(map(event, chunks)) + DONE

    def from_stream(self, events: Sequence[Json]) -> Json:
        """The reply that some chunks add up to, as far as its words and tool calls go."""
        words: dict[int, list[str]] = {}
        calls: dict[int, dict[int, Json]] = {}
        for chunk in events:
            for choice in chunk.get("choices") or ():
                index, delta = choice.get("index", 0), choice.get("delta") or {}
                words.setdefault(index, []).append(text_of(delta.get("content")))
                for piece in delta.get("tool_calls") or ():
                    blank = {"id": piece.get("id"), "function": {"name": "", "arguments": ""}}
                    call = calls.setdefault(index, {}).setdefault(piece.get("index", 0), blank)
                    for key in ("name", "arguments"):
                        call["function"][key] += (piece.get("function") or {}).get(key) or ""
        messages = [
            {"content": "".join(pieces), "tool_calls": list(calls.get(index, {}).values())}
            for index, pieces in words.items()
        ]
        return {"choices": [{"message": message} for message in messages]}
