"""An OpenAI-compatible server on loopback, whose replies depend only on the request."""

import asyncio
import hashlib
import json
import math
import re
import threading

from aiohttp import web


def completion(text, letter=None, shares=None, finish="stop", prompt_tokens=100, **message):
    """A chat completion. With `shares`, the token of `letter` carries them as log-probabilities."""
    logprobs = None
    if shares:
        top = [{"token": f" {key}", "logprob": math.log(value)} for key, value in shares.items()]
        logprobs = {"content": []}
        for token in re.findall(r"\s*\w+|\s*\W", text):
            chosen = token == f" {letter}"
            entry = {"token": token, "logprob": math.log(shares[letter]) if chosen else -0.1}
            logprobs["content"].append(entry | {"top_logprobs": top if chosen else [entry]})
    choice = {"message": {"role": "assistant", "content": text, **message}, "index": 0}
    return {
        "id": "fake",
        "object": "chat.completion",
        "created": 0,
        "choices": [choice | {"finish_reason": finish, "logprobs": logprobs}],
        "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 10},
    }


def usual(body, reason="of a reason"):
    """A reply that leans toward whatever the prompt says that others answered."""
    prompt = body["messages"][-1]["content"]
    letters = re.findall(r"^([A-Z])\. ", prompt, re.M) or ["A", "B"]
    noise = hashlib.sha256(json.dumps([prompt, body.get("seed")]).encode()).digest()
    weights = {
        letter: 1 + noise[at] / 64 + 6 * prompt.count(f"answer is {letter}")
        for at, letter in enumerate(letters)
    }
    shares = {letter: weight / sum(weights.values()) for letter, weight in weights.items()}
    asked = re.search(r"argue that option ([A-Z])", prompt)
    letter = asked[1] if asked else max(shares, key=shares.get)
    text = f"The correct answer is {letter} because {reason}."
    return completion(
        text, letter, shares if body.get("logprobs") else None, "stop", len(prompt) // 4
    )


def error(status, message="no", headers=None, **fields):
    return web.json_response(
        {"error": {"message": message, **fields}}, status=status, headers=headers
    )


def is_check(body):
    return "Which of these is a number?" in json.dumps(body)


class FakeServer:
    """`behave(body)` may return a dict, a response, "drop", "hang", or None for the usual reply."""

    def __init__(self):
        self.behave = lambda body: None
        self.delay = lambda body: 0
        self.bodies, self.headers, self.paths, self.answered = [], [], [], []
        self.inside = self.most_inside = 0
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/{path:.*(chat/completions|embeddings)}", self._handle)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _handle(self, request):
        body = await request.json()
        self.bodies.append(body)
        self.headers.append(dict(request.headers))
        self.paths.append(request.path_qs)
        self.inside += 1
        self.most_inside = max(self.most_inside, self.inside)
        try:
            wait = self.delay(body)
            await (
                asyncio.to_thread(wait.wait, 60) if hasattr(wait, "wait") else asyncio.sleep(wait)
            )
            outcome = self.behave(body)
            if isinstance(outcome, str):
                await asyncio.sleep(30 * (outcome == "hang"))
                request.transport.close()
                return web.Response()
        finally:
            self.inside -= 1
        if isinstance(outcome, web.StreamResponse):
            return outcome
        self.answered.append(body)
        if "input" in body:
            return web.json_response({"data": [{"embedding": [1, body["input"].count("B")]}]})
        reply = usual(body) if outcome is None else outcome
        return web.json_response({"model": body["model"]} | reply)

    @property
    def prompts(self):
        return [body["messages"][-1]["content"] for body in self.bodies if not is_check(body)]

    def stop(self):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
