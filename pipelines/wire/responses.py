"""The endpoint ``responses``."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .calls import Json, Part, Role, Slot, ToolCall, Wire, slots_in, text_of, with_text
from .events import event

_ROLES: dict[str, Role] = {"system": "system", "developer": "system", "assistant": "assistant"}
# Each kind of tool call, with the key that holds its arguments.
_CALLS = {"function_call": "arguments", "custom_tool_call": "input"}
_RESULTS = ("function_call_output", "custom_tool_call_output")
_LAST_EVENTS = ("response.completed", "response.incomplete")


def items_of(body: Json) -> list[Json]:
    """A request's input as a list, which bare text is short for."""
    given = body.get("input") or []
    return [{"role": "user", "content": given}] if isinstance(given, str) else list(given)


class Responses(Wire):
    """The Responses API."""

    path = "responses"
    speaks = True

    def parts(self, body: Json) -> Iterator[Part]:
        """A request's instructions, messages, tool calls and results."""
        if body.get("instructions"):
            yield Part("system", text_of(body["instructions"]))
        tools: dict[str, str] = {}
        for item in items_of(body):
            kind, call = item.get("type"), str(item.get("call_id") or "")
            if kind in _CALLS:
                tools[call] = str(item["name"])
                yield Part("assistant", "", ids=(call,))
            elif kind in _RESULTS:
                yield Part("tool", text_of(item.get("output")), tools.get(call, "unnamed"), (call,))
            elif "role" in item:
                yield Part(_ROLES.get(item["role"], "user"), text_of(item.get("content")))

    def with_results(self, body: Json, texts: Sequence[str]) -> Json:
        """A copy of a request with these texts as its tools' results."""
        left, items = iter(texts), []
        for item in items_of(body):
            if item.get("type") in _RESULTS:
                item = item | {"output": with_text(item.get("output"), next(left))}
            items.append(item)
        return body | {"input": items}

    def with_message(self, body: Json, text: str) -> Json:
        """A copy of a request that ends in a further message from the user."""
        return body | {"input": [*items_of(body), {"role": "user", "content": text}]}

    def check_reply(self, reply: Json) -> None:
        """Raise one of `MALFORMED` unless this is a reply."""
        if reply.get("status") in ("failed", "cancelled", "queued", "in_progress"):
            raise ValueError("the response is not finished")
        self.texts(reply)
        self.tool_calls(reply)

    def texts(self, reply: Json) -> list[Slot]:
        """Where a reply has its words."""
        messages = (item for item in reply["output"] if item.get("type") == "message")
        return [slot for message in messages for slot in slots_in(message, "content")]

    def tool_calls(self, reply: Json) -> list[ToolCall]:
        """The tools that a reply calls."""
        return [
            ToolCall(str(item["name"]), str(item["call_id"]), Slot(item, _CALLS[item["type"]]))
            for item in reply["output"]
            if item.get("type") in _CALLS
        ]

    def as_stream(self, reply: Json, body: Json) -> bytes:
        """The events of a response whose every text comes in one piece."""
        begun: Json = reply | {"status": "in_progress", "output": [], "usage": None}
        events = [("created", {"response": begun}), ("in_progress", {"response": begun})]
        for index, item in enumerate(reply["output"]):
            events += _item_events(item, index)
        last = "incomplete" if reply.get("status") == "incomplete" else "completed"
        events.append((last, {"response": reply}))
        return b"".join(
            event({"type": f"response.{name}", "sequence_number": at} | data, f"response.{name}")
            for at, (name, data) in enumerate(events)
        )

    def from_stream(self, events: Sequence[Json]) -> Json:
        """The response in the last event."""
        finished = [each["response"] for each in events if each.get("type") in _LAST_EVENTS]
        return dict(finished[-1])


def _item_events(item: Json, index: int) -> Iterator[tuple[str, Json]]:
    place, kind = {"output_index": index, "item_id": item.get("id")}, item.get("type")
    empty: Json = {"message": {"content": []}, "function_call": {"arguments": ""}}
    yield "output_item.added", {"output_index": index, "item": item | empty.get(str(kind), {})}
    if kind == "function_call":
        yield "function_call_arguments.delta", place | {"delta": item["arguments"]}
        done = {"name": item["name"], "arguments": item["arguments"]}
        yield "function_call_arguments.done", place | done
    for at, part in enumerate(item["content"] if kind == "message" else ()):
        here = place | {"content_index": at}
        name, key = ("refusal", "refusal") if "refusal" in part else ("output_text", "text")
        yield "content_part.added", here | {"part": part | {key: ""}}
        yield f"{name}.delta", here | {"delta": part.get(key, ""), "logprobs": []}
        yield f"{name}.done", here | {key: part.get(key, ""), "logprobs": []}
        yield "content_part.done", here | {"part": part}
    yield "output_item.done", {"output_index": index, "item": item}
