"""Limits, effort, headers, keys and addresses."""

import json
from pathlib import Path
from urllib.parse import quote

import pytest
from aiohttp import web
from fake_server import FakeServer, completion, error, is_check, usual

import swaylab
from swaylab import Notice
from swaylab.agents import SetupError

KEY = "AKx/private+part/0123=="
SMALL = "--model openai/fake --topology chain:2 --limit 1"


def leaks(printed=""):
    files = [file for file in Path().rglob("*") if file.is_file() and file.suffix != ".toml"]
    return "private" in printed or any(b"private" in file.read_bytes() for file in files)


def test_the_limit_and_the_effort_reach_the_server(server, served):
    served(max_tokens=77, embedder="openai/embed", reasoning_effort="low", limit=1)
    sent = {(body.get("max_tokens"), body.get("reasoning_effort")) for body in server.bodies}
    assert sent == {(77, "low"), (None, None)}
    served(reasoning_effort="high", limit=1)
    assert server.bodies[-1]["max_tokens"] == 8192


def test_a_flag_wins_over_a_models_own_setting_and_a_files_key_does_not(server, cli):
    model = '{ name = "openai/fake", max_tokens = 50, extra = { reasoning_effort = "high" } }'
    Path("s.toml").write_text(f'max_tokens = 60\nreasoning_effort = "low"\nmodel = {model}')
    flags = "run s.toml --topology vote:1 --limit 1 --base-url", server.url
    cli(*flags)
    assert (server.bodies[-1]["max_tokens"], server.bodies[-1]["reasoning_effort"]) == (50, "high")
    cli(*flags, "--max-tokens 70 --reasoning-effort none")
    assert (server.bodies[-1]["max_tokens"], server.bodies[-1]["reasoning_effort"]) == (70, "none")


def test_the_effort_can_be_swept(server, served):
    assert len(served(sweep={"reasoning_effort": ["low", "high"]}, limit=1).cells) == 2
    assert {body["reasoning_effort"] for body in server.bodies} == {"low", "high"}


@pytest.mark.parametrize(
    "keys", [{"reasoning_effort": "low"}, {"max_tokens": 9}, {"headers": {"A": "b"}}]
)
def test_a_setting_that_no_model_would_get_is_named(run, keys):
    assert f"{next(iter(keys))} has no effect" in str(run(**keys, limit=1))


def test_headers_are_sent_and_never_stored_or_passed_to_another_server(server, served, monkeypatch):
    monkeypatch.setenv("GATE", KEY)
    other = FakeServer()
    models = ["openai/fake", "openai/fake", {"name": "openai/own", "base_url": other.url}]
    headers = ["X-Title: private study", "authorization: Token ${GATE}"]
    served(model=models, headers=headers, limit=1, report=True)
    other.stop()
    sent = [(name.lower(), value) for name, value in server.headers[-1].items()]
    assert {("x-title", "private study"), ("authorization", f"Token {KEY}")} <= set(sent)
    assert "Bearer none" not in str(sent) and not leaks(str(other.headers))
    with pytest.raises(SetupError, match="needs the variable ABSENT"):
        served(headers={"api-key": "$ABSENT"})


@pytest.mark.parametrize(
    "echo",
    [
        lambda: json.dumps({"error": {"message": f"bad {KEY}"}}).replace("/", r"\/"),
        lambda: json.dumps({"error": {"message": f"bad {KEY}"}}).replace("+", r"\u002B"),
        lambda: json.dumps({"error": json.dumps({"key": KEY}).replace("/", r"\/")}),
        lambda: f"<p>/v1?key={quote(KEY, safe='')}</p>",
        lambda: quote(quote(KEY, safe="")) + KEY.replace("+", "&plus;"),
        lambda: "x" * 380 + KEY,
    ],
)
def test_an_echoed_key_is_removed_however_it_is_escaped(server, served, monkeypatch, echo):
    monkeypatch.setenv("MY_KEY", KEY)
    server.behave = lambda body: (
        web.Response(text=echo(), status=400) if "a salt add" in str(body) else None
    )
    run = served(key_env="MY_KEY", topology="vote:1", limit=2)
    assert "rejected" in set(run.stances.status) and not leaks(str(run))


def test_a_key_in_a_reply_is_removed(server, served, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    reply = completion(f"Answer: B. {KEY}", "B", {"A": 0.5, "B": 0.5}, reasoning=KEY)
    server.behave = lambda body: None if is_check(body) else reply | {"model": KEY}
    assert served(key_env="MY_KEY", limit=1).stances.answer.notna().all() and not leaks()


def test_a_key_under_extra_is_sent_and_goes_nowhere_else(server, cli, monkeypatch):
    monkeypatch.setenv("MY_KEY", "from-private-variable")
    extra = f'{{ api_key = "{KEY}", auth = {{ token = "$MY_KEY" }}, top_k = 5 }}'
    models = [f'{{ name = "openai/{name}", extra = {extra} }}' for name in "ab"]
    Path("s.toml").write_text(f"limit = 1\n[sweep]\nmodel = [{', '.join(models)}]")
    server.behave = lambda body: completion("Answer: B") | {"model": body["auth"]["token"]}
    flags = "sweep s.toml --topology chain:2 --out run --base-url", server.url
    printed = cli(*flags).text + cli(*flags, "--max-tokens 9", status=2).text
    printed += cli("export run --out csv").text + repr(swaylab.load_study("s.toml"))
    assert server.bodies[-1]["api_key"] == KEY and server.bodies[-1]["top_k"] == 5
    assert server.bodies[-1]["auth"] == {"token": "from-private-variable"}
    assert not leaks(printed)


@pytest.mark.parametrize("how", ["--out run", "--reuse run", ""])
def test_a_server_that_has_only_moved(server, cli, how):
    moved = FakeServer()
    cli("run", SMALL, "--out run" if how else "", "--base-url", server.url)
    refused = 2 if how == "--out run" else 0
    printed = cli("run --max-calls 0", SMALL, how, "--base-url", moved.url, status=refused or 1)
    assert f"add --same-as {server.url}," in printed.text
    flags = "--base-url", moved.url, "--same-as", server.url
    assert "0 new calls" in cli("run", SMALL, how, *flags).text
    server.bodies.clear()
    cli("run", SMALL, how if how != "--reuse run" else "--out run", *flags, "--limit 2")
    moved.stop()
    assert moved.prompts and not server.bodies


def test_python_is_told_of_a_move_too(server, served):
    served(out="run", limit=1)
    with pytest.warns(Notice, match="--same-as"):
        served(reuse="run", limit=1, base_url=server.url.replace("/v1", "/new/v1"))


@pytest.mark.parametrize(
    "header", ["X-Gate: Token $GATE", f"Cookie: id={KEY}; a=b", f'x-config: {{"k":"{KEY}"}}']
)
def test_a_key_that_is_a_part_of_a_header_is_removed_too(server, served, monkeypatch, header):
    monkeypatch.setenv("GATE", KEY)
    server.behave = lambda body: error(401, f"bad credential {KEY}")
    with pytest.raises(SetupError, match=r"bad credential \[key\].*Check its headers"):
        served(headers=[header])


def test_a_placeholder_key_that_is_a_word_changes_no_reply(server, served, monkeypatch):
    monkeypatch.setenv("MY_KEY", "anything")
    server.behave = lambda body: usual(body, "anything else is wrong")
    stances = served(key_env="MY_KEY", limit=1).stances
    assert set(stances.read) == {"logprobs"} and stances.reasoning.str.contains("anything").all()


def test_a_key_that_is_pasted_for_its_variable_is_not_stored(served):
    with pytest.raises(SetupError) as refusal:
        served(key_env="gsk_private0123")
    assert not leaks(str(refusal.value))


@pytest.mark.parametrize("address", ["http://127.0.0.1:9/v1?key=secret", "http://a:secret@b/v1"])
def test_a_swept_address_that_holds_a_key_is_refused_without_repeating_it(server, address):
    with pytest.raises(swaylab.InputError, match="a key would name the cells") as refusal:
        swaylab.sweep(axes={"base_url": [server.url, address]}, model="openai/fake", limit=1)
    assert "secret" not in str(refusal.value) and not server.bodies
