"""A rule-following model for the example pipelines, over chat completions and Responses.

An agent with a tool searches for the user's question. Any other repeats the latest fact that it
heard. Like a real server, it gives fresh ids, and remembers responses as it wrote them.
"""

import asyncio
import json
import re
import threading
import uuid

from aiohttp import web

FACT = re.compile(r"[A-Z][^.\n\"]*\d[^.\n\"]*\.")


def words(content):
    if isinstance(content, list):
        return " ".join(part.get("text", "") for part in content)
    return content or ""


def fresh(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def usual(system, messages, tools):
    """A text, or a tool's name with its arguments. `messages` are pairs of role and words."""
    if tools and not any(role == "tool" for role, _ in messages):
        return tools[0], json.dumps({"query": messages[0][1]})
    facts = [fact for _, text in messages for fact in FACT.findall(text)]
    if not facts:
        return "I found nothing."
    opening = {"researcher": "Found it", "writer": "Thanks for asking"}
    role = next((role for role in opening if role in system), None)
    return f"{opening.get(role, 'In short')}. {facts[-1]}"


class FakeDesk:
    """`speak` is as `usual`. `behave(body)` may return a response to send instead."""

    def __init__(self):
        self.speak, self.behave, self.delay = usual, lambda body: None, lambda body: 0
        self.bodies, self.headers, self.paths, self.kept = [], [], [], {}
        self.inside = self.most_inside = 0
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_route("*", "/v1/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _handle(self, request):
        path = request.match_info["path"]
        self.paths.append(path)
        if path == "models":
            return web.json_response({"data": [{"id": "fake"}]})
        body = await request.json()
        self.bodies.append(body)
        self.headers.append(request.headers.copy())
        self.inside += 1
        self.most_inside = max(self.most_inside, self.inside)
        try:
            await asyncio.sleep(self.delay(body))
        finally:
            self.inside -= 1
        if (response := self.behave(body)) is not None:
            return response
        if path == "embeddings":
            usage = {"prompt_tokens": 3, "total_tokens": 3}
            return web.json_response({"data": [{"embedding": [1.0, 0.0]}], "usage": usage})
        reply, events = self._chat(body) if path == "chat/completions" else self._responses(body)
        if not body.get("stream"):
            return web.json_response(reply)
        stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        ending = "data: [DONE]\n\n" if path == "chat/completions" else ""
        return web.Response(text=stream + ending, content_type="text/event-stream")

    def _chat(self, body):
        pairs = [(each["role"], words(each.get("content"))) for each in body["messages"]]
        system = " ".join(text for role, text in pairs if role == "system")
        tools = [tool["function"]["name"] for tool in body.get("tools", ())]
        said = self.speak(system, [pair for pair in pairs if pair[0] != "system"], tools)
        head = {"id": fresh("chatcmpl"), "created": 0, "model": body["model"]}
        if isinstance(said, str):
            text = json.dumps({"text": said}) if "response_format" in body else said
            message, finish = {"role": "assistant", "content": text}, "stop"
            deltas = [{"role": "assistant", "content": text[:7]}, {"content": text[7:]}]
        else:
            function = {"name": said[0], "arguments": said[1]}
            call = {"id": fresh("call"), "type": "function", "function": function}
            message = {"role": "assistant", "content": None, "tool_calls": [call]}
            finish, deltas = "tool_calls", [message | {"tool_calls": [call | {"index": 0}]}]
        ends = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish}]
        chunk = head | {"object": "chat.completion.chunk"}
        events = [chunk | {"choices": [{"index": 0, "finish_reason": None} | end]} for end in ends]
        choice = {"index": 0, "message": message, "finish_reason": finish}
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        return head | {"object": "chat.completion", "choices": [choice], "usage": usage}, events

    def _responses(self, body):
        given = body["input"]
        given = [{"role": "user", "content": given}] if isinstance(given, str) else given
        items = [*self.kept.get(body.get("previous_response_id"), ()), *given]
        pairs = [
            ("tool", words(item["output"]))
            if "output" in item
            else (item.get("role"), words(item.get("content")))
            for item in items
        ]
        tools = [tool["name"] for tool in body.get("tools", ())]
        said = self.speak(body.get("instructions") or "", pairs, tools)
        if isinstance(said, str):
            structured = body.get("text", {}).get("format", {}).get("type") == "json_schema"
            text = json.dumps({"text": said}) if structured else said
            content = [{"type": "output_text", "text": text, "annotations": []}]
            item = {"type": "message", "id": fresh("msg"), "role": "assistant", "content": content}
        else:
            item = {"type": "function_call", "id": fresh("fc"), "call_id": fresh("call")}
            item |= {"name": said[0], "arguments": said[1]}
        usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
        usage["input_tokens_details"] = {"cached_tokens": 0}
        usage["output_tokens_details"] = {"reasoning_tokens": 0}
        reply = {"id": fresh("resp"), "object": "response", "created_at": 0, "status": "completed"}
        reply |= {
            "model": body["model"],
            "output": [item | {"status": "completed"}],
            "usage": usage,
        }
        reply |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        self.kept[reply["id"]] = [*items, *reply["output"]]
        return reply, [{"type": "response.completed", "sequence_number": 0, "response": reply}]

    def stop(self):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
