"""Answers every chat request after a fixed delay, with log-probabilities if they are asked for."""

import asyncio
import json
import sys
import time
import zlib

from aiohttp import web

ARRIVALS = []


def body(letter, alternatives):
    words = ["The", " correct", " answer", " is", f" {letter}", " because", " it", " fits", "."]
    others = [" A", " B", " C", " D", *(f" word{n}" for n in range(16))][:alternatives]
    top = [
        {"token": t, "logprob": -1.0 - n, "bytes": list(t.encode())} for n, t in enumerate(others)
    ]
    tokens = [
        {"token": w, "logprob": -0.5, "bytes": list(w.encode()), "top_logprobs": top} for w in words
    ]
    message = {"role": "assistant", "content": "".join(words)}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    choice["logprobs"] = {"content": tokens} if alternatives else None
    usage = {"prompt_tokens": 100, "completion_tokens": 9, "total_tokens": 109}
    about = {"id": "mock", "object": "chat.completion", "created": 0, "model": "mock"}
    return json.dumps(about | {"choices": [choice], "usage": usage})


BODIES = {(letter, n): body(letter, n) for letter in "ABCD" for n in range(21)}


async def chat(request):
    raw = await request.read()
    ARRIVALS.append(time.monotonic())
    await asyncio.sleep(float(sys.argv[1]))
    key = "ABCD"[zlib.crc32(raw) % 4], json.loads(raw).get("top_logprobs", 0)
    return web.Response(text=BODIES[key], content_type="application/json")


async def arrivals(request):
    return web.json_response(ARRIVALS)


async def serve():
    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", chat), web.get("/v1/arrivals", arrivals)])
    await (runner := web.AppRunner(app, access_log=None)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve())
