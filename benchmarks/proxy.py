"""What the proxy adds to a call, how many conversations it holds, and the live guard's memory.

Each call has a tool's result and a prompt of about 2.5 kB, and the guard `unsourced` checks each
reply. The server, the proxy and the client are three processes.
"""

import asyncio
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

import aiohttp
from aiohttp import web

PAGE = "Orders of 3 or more ship free, and returns are taken for 30 days after delivery. " * 28
STUDY = """
questions = "cases.jsonl"
base_url = "{server}"
guard = "unsourced@editor"
[pipeline]
command = {command}
most_calls = 1000
[agents.editor]
match = "You are the editor"
"""
NUMBERS = itertools.count()
CALLS, CONVERSATIONS, TURNS, LATENCY, REQUESTS = 300, 64, 4, 1.0, 50_000


def body(wait=0.0):
    """A request that is like no other, and so begins a conversation."""
    number = next(NUMBERS)
    call = {"id": f"call{number}", "function": {"name": "search", "arguments": "{}"}}
    messages = [
        {"role": "system", "content": "You are the editor."},
        {"role": "user", "content": f"Can order X{number} be returned?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": PAGE},
    ]
    return {"model": "mock", "messages": messages, "wait": wait}


async def mock_server():
    inside = {"now": 0, "most": 0}

    async def chat(request):
        asked = await request.json()
        inside["now"] += 1
        inside["most"] = max(inside.values())
        await asyncio.sleep(asked["wait"])
        inside["now"] -= 1
        text = f"{asked['messages'][1]['content']} Yes, for 30 days after delivery."
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 600, "completion_tokens": 20}
        return web.json_response({"id": f"r{next(NUMBERS)}", "choices": [choice], "usage": usage})

    async def most(request):
        found, inside["most"] = inside["most"], 0
        return web.json_response(found)

    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", chat), web.get("/v1/most", most)])
    await (runner := web.AppRunner(app, access_log=None)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
    print(f"Listening at http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await asyncio.Event().wait()


@contextmanager
def started(*command):
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[2].rstrip(","), process.pid
        finally:
            process.kill()


async def call(session, url, wait=0.0):
    start = time.perf_counter()
    headers = {"Authorization": "Bearer sk-benchmark-0123456789abcdefghij"}
    async with session.post(f"{url}/chat/completions", json=body(wait), headers=headers) as reply:
        assert reply.status == 200, await reply.text()
        await reply.read()
    return time.perf_counter() - start


async def medians(direct, proxied):
    """Milliseconds for a call each way, taken in turn."""
    async with aiohttp.ClientSession() as session:
        pairs = [[await call(session, url) for url in (direct, proxied)] for _ in range(CALLS)]
    return [1000 * statistics.median(each) for each in zip(*pairs, strict=True)]


async def together(url, clients, calls, wait=0.0):
    """Seconds for some clients to make their calls."""
    async with aiohttp.ClientSession() as session:

        async def client():
            for _ in range(calls):
                await call(session, url, wait)

        start = time.perf_counter()
        await asyncio.gather(*(client() for _ in range(clients)))
    return time.perf_counter() - start


async def most_at_once(server):
    async with aiohttp.ClientSession() as session, session.get(f"{server}/most") as reply:
        return await reply.json()


def megabytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


def added(name, direct, proxied):
    ratio = proxied / direct
    print(
        f"  {name}: +{proxied - direct:.2f} ms at the median, {ratio:.1f} x a bare {direct:.2f} ms"
    )


def write_study(folder, server, *arguments):
    command = json.dumps([sys.executable, __file__, *arguments])
    (folder / "study.toml").write_text(STUDY.format(server=server, command=command))
    case = {"question": "Can it be returned?", "answer": "30 days"}
    lines = [json.dumps(case | {"id": number}) for number in range(CONVERSATIONS)]
    (folder / "cases.jsonl").write_text("\n".join(lines))
    return folder / "study.toml"


def live(folder, server):
    study, log = write_study(folder, server), folder / "log.jsonl"
    with started("-m", "swaylab", "serve", study, "--port", "0", "--log", log) as (url, pid):
        added("serve", *asyncio.run(medians(server, url)))
        direct = asyncio.run(together(server, CONVERSATIONS, TURNS, LATENCY))
        asyncio.run(most_at_once(server))
        proxied = asyncio.run(together(url, CONVERSATIONS, TURNS, LATENCY))
        print(
            f"  serve, {CONVERSATIONS} clients at {LATENCY:g} s a call: "
            f"{asyncio.run(most_at_once(server))} calls at once, {proxied / direct:.2f} x the time"
        )
        sizes = []
        for _ in range(10):
            asyncio.run(together(url, 50, REQUESTS // 500))
            sizes.append(megabytes(pid))
        print(
            f"  serve's memory after each {REQUESTS // 10:,} requests: "
            f"{', '.join(f'{size:.0f}' for size in sizes)} MB, {sizes[-1] / sizes[0]:.2f} x the "
            "first"
        )


def trials(folder, server):
    import swaylab

    quiet = {"progress": False, "report": False}
    warnings.simplefilter("ignore", swaylab.Notice)
    study = write_study(folder, server, "--time", server)
    clean, guarded = swaylab.run(study, folder / "timed", limit=1, **quiet).decisions["output"]
    added("a trial, storing each call", *json.loads(clean))
    added("a trial, replaying and guarding", *json.loads(guarded))
    study = write_study(folder, server, "--wait")
    asyncio.run(most_at_once(server))
    # The first case is played alone, to see that the program works.
    run = swaylab.run(study, folder / "many", guard="none", repeats=2, concurrency=64, **quiet)
    crashed = (run.decisions["outcome"] == "crashed").sum()
    print(f"  trials at once: {asyncio.run(most_at_once(server))}, of which {crashed} crashed")


def main():
    with tempfile.TemporaryDirectory() as folder, started(__file__, "--server") as (server, _):
        live(Path(folder), server)
        trials(Path(folder), server)


if __name__ == "__main__":
    if sys.argv[1] == "--server":
        asyncio.run(mock_server())
    elif sys.argv[1] == "--time":
        print(json.dumps(asyncio.run(medians(sys.argv[2], os.environ["OPENAI_BASE_URL"]))))
    else:  # Long enough for every other process to have started.
        asyncio.run(together(os.environ["OPENAI_BASE_URL"], 1, 1, wait=20))
