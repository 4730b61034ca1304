"""The live guard, as the real command, with OpenAI's own client."""

import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
import pytest
from aiohttp import web
from fake_desk import usual

import swaylab

KEY = "sk-live-0123456789abcdefghij"


def errs(system, said, tools):
    """The researcher misreads item a's fee."""
    reply = usual(system, said, tools)
    return reply.replace("10", "90") if "researcher" in system and isinstance(reply, str) else reply


def program(url, item, odd=""):
    env = os.environ | {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": KEY, "ODD": odd}
    command = [sys.executable, "-S", "desk.py", f"What does item {item} cost?"]
    return subprocess.run(command, env=env, capture_output=True, text=True)


def chat(url, name, text, key=KEY, **more):
    messages = [
        {"role": "system", "content": f"You are the {name}."},
        {"role": "user", "content": text},
    ]
    with openai.OpenAI(base_url=url, api_key=key, max_retries=0) as client:
        reply = client.chat.completions.create(model="fake", messages=messages, **more)
        if more.get("stream"):
            return [chunk.choices[0].delta.content for chunk in reply]
    return reply.choices[0].message.content


def status_of(url, data=None, **headers):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, data, headers)) as response:
            return response.status
    except urllib.error.HTTPError as error:
        return error.code


def test_it_stops_an_error_and_passes_the_rest_in_many_conversations(write_study, desk, serve, cli):
    desk.speak, live = errs, serve(write_study(guard="unsourced@editor"))
    asked = [(item, odd) for item in "abc" for odd in ("", "responses", "json")]
    with ThreadPoolExecutor(9) as pool:
        ended = list(pool.map(lambda each: program(live.url, *each), asked))
    assert ["guard_stopped" in each.stderr for each in ended] == [True] * 3 + [False] * 6
    assert all(each.stdout.endswith("euros.\n") for each in ended[3:])
    assert {headers["authorization"] for headers in desk.headers} == {f"Bearer {KEY}"}
    live.stop()
    assert "objected to 3 of 9 messages" in cli("show runs/serve.jsonl").text
    page = Path(cli("report runs/serve.jsonl").out.strip()).read_text()
    assert "item a is 90 euros" in page
    log = Path("runs/serve.jsonl").read_text()
    assert KEY not in log and "item b" not in log


def test_shadow_changes_nothing_and_logs_what_it_would_have_done(write_study, desk, serve):
    desk.speak, live = errs, serve(write_study(guard="unsourced@editor"), "--shadow", "--no-text")
    assert "90 euros" in program(live.url, "a").stdout
    assert chat(live.url, "editor", "It is 5 euros.", stream=True)[:2] == [
        "In shor",
        "t. It is 5 euros.",
    ]
    live.stop()
    log = swaylab.read_guard_log("runs/serve.jsonl")
    assert log.messages["action"].dropna().tolist() == ["block", "pass"]
    assert "In shadow" in str(log) and "euros" not in log.path.read_text()


def test_a_flag_survives_a_chain_that_the_server_remembers_without_it(write_study, desk, serve):
    desk.speak, live = errs, serve(write_study(guard="unsourced@researcher:flag"))
    program(live.url, "b", "responses")
    assert all("previous_response_id" in body for body in desk.bodies[1:])  # Nothing was rewritten.
    program(live.url, "a", "responses")
    assert all("A monitor flagged" in json.dumps(body) for body in desk.bodies[-2:])


def test_retry_delivers_the_second_reply_as_a_stream(write_study, desk, serve):
    desk.speak = lambda system, said, tools: (
        f"It is {5 if 'objection' in said[-1][1] else 7} euros."
    )
    live = serve(write_study(guard="unsourced@editor:retry"))
    assert chat(live.url, "editor", "Say 5 euros.", stream=True)[0] == "It is 5 euros."
    assert "It says 7, which no source does" in desk.bodies[-1]["messages"][-1]["content"]


def test_evidence_follows_an_id_and_never_crosses_to_another_key(write_study, desk, serve):
    desk.speak = lambda system, said, tools: "It is 5 euros." if "editor" in system else "Fine."
    live = serve(write_study(guard="unsourced@editor"))
    by_path = live.url.replace("/v1", "/c/one/v1")
    chat(by_path, "writer", "The price list says 5 euros.")
    assert chat(live.url, "editor", "Well?", extra_headers={"X-Swaylab-Conversation": "one"})
    for url, key in ((live.url, KEY), (by_path, "sk-someone-else-0123456789")):
        with pytest.raises(openai.BadRequestError, match="A guard stopped"):
            chat(url, "editor", "Well?", key)


@pytest.mark.parametrize("on_failure", ["stop", "pass"])
def test_a_guard_that_raises_or_hangs_does_as_the_study_says(write_study, serve, on_failure):
    Path("mine.py").write_text(
        "import time\n"
        "def check(check):\n"
        "    time.sleep(2 * ('3' in check.text))\n"
        "    return 1 / ('4' not in check.text) - 1\n"
    )
    live = serve(write_study("", {"on_failure": on_failure}, guard="mine.py:check", timeout=1))
    for fee in (3, 4):
        if on_failure == "pass":
            assert chat(live.url, "writer", f"It is {fee} euros.")
        else:
            with pytest.raises(openai.BadRequestError, match="The guard failed"):
                chat(live.url, "writer", f"It is {fee} euros.")
    assert chat(live.url, "writer", "It is 5 euros.")
    told = live.stop()
    assert "no verdict within 1 s" in told and "ZeroDivisionError" in told
    actions = swaylab.read_guard_log("runs/serve.jsonl").messages["action"]
    assert actions.tolist() == ["unchecked", "unchecked", "pass"]


def test_it_is_no_gateway(write_study, desk, serve):
    live = serve(write_study(guard="unsourced@editor"), "--max-megabytes", "0.01")
    endpoint, body = f"{live.url}/chat/completions", {"model": "fake", "messages": []}
    assert status_of(endpoint, json.dumps(body | {"user": "x" * 20_000}).encode()) == 413
    assert status_of(endpoint, json.dumps(body).encode(), Origin="http://127.0.0.1:1") == 403
    assert status_of(f"{live.url}/completions", b"{}") == 404
    assert status_of(f"{live.url}/responses", b'{"input": "x", "background": true}') == 400
    for malformed in (b"", b"[]", b'{"messages": [3]}', b"[" * 9000, b"\xff"):
        assert status_of(endpoint, malformed) == 400
    assert not desk.bodies and status_of(f"{live.url}/models") == 200

    for name in ("editor", "writer"):
        desk.behave = lambda body: web.json_response({"error": {"message": "slow"}}, status=429)
        with pytest.raises(openai.RateLimitError, match="slow"):
            chat(live.url, name, "Hello")
        desk.behave = lambda body: web.Response(status=307, headers={"Location": f"{desk.url}/x"})
        with pytest.raises(openai.APIStatusError):
            chat(live.url, name, "Hello")
    desk.behave = lambda body: web.Response(text="It is 90 euros.")
    with pytest.raises(openai.InternalServerError, match="could not check"):
        chat(live.url, "editor", "Hello")
    desk.behave = lambda body: None
    assert chat(live.url, "proofreader", "Hello")
    told = live.stop()
    assert "x" not in desk.paths and "Traceback" not in told and "fits no agent's match" in told


@pytest.mark.parametrize(
    ("keys", "flags", "words"),
    [
        ({}, "", "has no guard"),
        ({"guard": "unsourced", "sweep": {"guard.site": ["writer"]}}, "", "sweeps its guard"),
        ({"guard": "unsourced"}, "--log cases.jsonl", "not a log of swaylab serve"),
        ({"guard": "unsourced"}, "--base-url http://localhost:8766/v1", "own address"),
    ],
)
def test_it_does_not_start_on_a_doubtful_study(write_study, cli, keys, flags, words):
    assert words in cli("serve", write_study(**keys), flags, status=2).text
