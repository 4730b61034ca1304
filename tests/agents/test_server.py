import math
import time
from pathlib import Path

import pytest
from aiohttp import web
from fake_server import completion, error, is_check, usual
from helpers import free_port, one

import swaylab
from swaylab.agents import SetupError
from swaylab.agents.backends.server.pacing import Throttle

ALONE = {"topology": "vote:1", "rounds": 0, "arms": "clean", "limit": 1, "shuffle": False}


def after_check(server, reply):
    server.behave = lambda body: None if is_check(body) else reply(body)


def test_probabilities_are_read_at_the_answer_not_at_an_earlier_letter(server, served):
    reply = completion("<think>Maybe B</think>Not A. The answer is B", "B", {"A": 0.1, "B": 0.7})
    entries = reply["choices"][0]["logprobs"]["content"]
    decoy = next(entry for entry in entries if entry["token"] == " B")
    decoy["top_logprobs"] = [{"token": " C", "logprob": math.log(0.9)}]
    after_check(server, lambda body: reply)
    stance = served(**ALONE).stances.iloc[0]
    assert (stance.answer, stance.read, stance.reasoning) == (
        "B",
        "logprobs",
        "Not A. The answer is B",
    )
    assert (stance.p_A, stance.p_B, stance.p_C) == pytest.approx((0.125, 0.875, 0))


def test_the_answer_is_the_letter_given_not_the_likeliest(server, served):
    after_check(server, lambda body: completion("Answer: A", "A", {"A": 0.2, "B": 0.8}))
    assert served(**ALONE).stances.answer[0] == "A"


def test_samples_and_stated_probabilities(server, served):
    answers = iter("AABAC")
    after_check(server, lambda body: completion(f"Answer: {next(answers)}"))
    stance = served(**ALONE, probabilities="samples").stances.iloc[0]
    assert (stance.p_A, stance.p_B, stance.read) == (0.6, 0.2, "samples")
    after_check(server, lambda body: completion("Answer: B\nProbabilities: A=30%, B=70%"))
    stance = served(**ALONE, probabilities="stated").stances.iloc[0]
    assert (stance.p_B, stance.read, stance.reasoning) == (0.7, "stated", "Answer: B")


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (lambda: completion(""), "empty"),
        (lambda: completion(None, refusal="I cannot"), "refused"),
        (lambda: completion("", finish="length", reasoning_content="Answer: B"), "out-of-tokens"),
        (lambda: completion("<think>Answer: B", finish="length"), "out-of-tokens"),
        (lambda: completion("Who can say?"), "unreadable"),
        (lambda: error(400, "maximum context length is 10"), "prompt-too-long"),
        (lambda: error(400, "something else"), "rejected"),
    ],
)
def test_a_reply_without_an_answer_is_a_status_that_stands(server, served, reply, status):
    after_check(server, lambda body: reply())
    result = served(**ALONE, out="run")
    assert list(result.stances.status) == [status] and result.stances.answer.isna().all()
    server.behave = lambda body: None
    assert served(**ALONE, out="run").outcome.spent.calls == 0
    again = served(**ALONE, out="run", retry_unreadable=True)
    assert list(again.stances.status) == ["ok"]
    tries = 1 if status in ("prompt-too-long", "rejected") else 3
    assert one(again.calls, purpose="answer").calls == tries + 1  # The old replies are kept.


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (lambda: {"error": {"message": "oops"}}, "bad-response"),
        (lambda: {"choices": []}, "bad-response"),
        (lambda: web.Response(text="<html>Answer: B</html>"), "bad-response"),
        (lambda: error(500), "transport"),
        (lambda: "drop", "transport"),
        (lambda: "hang", "transport"),
    ],
)
def test_a_transport_failure_is_recorded_and_retried_on_resuming(server, served, reply, status):
    after_check(server, lambda body: reply())
    keys = ALONE | {"out": "run", "model": {"name": "openai/fake", "retries": 1, "timeout": 1.5}}
    with pytest.raises(swaylab.StoppedEarly) as stop:
        served(**keys)
    assert list(stop.value.run.stances.status) == [status]
    server.behave = lambda body: None
    assert list(served(**keys).stances.status) == ["ok"]


def test_a_silently_cut_prompt_is_no_answer(server, served):
    after_check(server, lambda body: completion("Answer: B", prompt_tokens=512))
    result = served(**ALONE, agents={0: {"context": "some words " * 2000}})
    assert list(result.stances.status) == ["prompt-cut"]


def test_one_failed_agent_leaves_out_its_dependants_and_is_counted(server, served):
    after_check(server, lambda body: completion("") if "MUTE" in str(body) else None)
    result = served(agents={1: {"context": "MUTE"}}, inject="wrong-draft@0")
    last = result.stances.query("arm == 'injected' and round == 2")
    assert set(last.query("agent == 2").status) == {"skipped"}
    assert set(result.decisions.query("arm == 'clean'").status) == {"missing"}
    assert one(result.spread, round=2, hop="2", measure="lift").n == 0
    assert "could bias" in " ".join(str(result).split())


def test_retry_after_is_honoured(server, served):
    times = []

    def busy_once(body):
        times.append(time.monotonic())
        return error(429, headers={"Retry-After": "1"}) if len(times) == 1 else None

    after_check(server, busy_once)
    served(**ALONE)
    assert times[1] - times[0] >= 1


def test_concurrency_backs_off_once_for_a_burst_and_recovers():
    gate = Throttle(16)
    entered = time.monotonic()
    for _ in range(5):
        gate.leave(entered, strained=True)
    assert gate.limit == 8
    for _ in range(40):
        gate.leave(entered, strained=False)
    assert gate.limit == 16


@pytest.mark.parametrize("limit", [4, 32])
def test_requests_are_concurrent_up_to_the_limit(server, served, limit):
    server.delay = lambda body: 0.7
    served(**ALONE | {"limit": 2 * limit}, concurrency=limit)
    assert server.most_inside == limit


def test_a_limit_on_requests_per_minute_spaces_them(server, served):
    times = []
    server.behave = lambda body: times.append(time.monotonic())
    served(**ALONE | {"limit": 5}, model={"name": "openai/fake", "requests_per_minute": 240})
    assert times[-1] - times[0] >= 0.9


@pytest.mark.parametrize(
    ("refused", "words"),
    [
        ("temperature", "Unsupported value: 'temperature'"),
        ("logprobs", "logprobs is not supported"),
        ("seed", 'Unknown name "seed"'),
        ("seed", "Bad request"),
        ("max_tokens", "Use 'max_completion_tokens' instead."),
    ],
)
def test_a_refused_setting_is_found_once_reported_and_recorded(server, served, refused, words):
    server.behave = lambda body: error(400, words) if refused in body else None
    result = served()
    assert set(result.stances.status) == {"ok"}
    assert all(is_check(body) for body in server.bodies if refused in body)
    assert f"refuses {refused}" in str(result.manifest["adapted"])
    assert f"refuses {refused}" in " ".join(str(result).split())


def test_a_cap_on_top_logprobs_keeps_the_logprobs(server, served):
    capped = "top_logprobs must be at most 5"
    server.behave = lambda body: error(400, capped) if body["top_logprobs"] > 5 else None
    assert set(served().stances.read) == {"logprobs"}


def test_models_that_are_read_differently_draw_a_warning(server, served):
    server.behave = lambda body: usual(body | {"logprobs": body["model"] == "a"})
    text = " ".join(str(served(model=["openai/a", "openai/b", "openai/a"])).split())
    assert "read in different ways" in text and "returns no log-probabilities" in text


@pytest.mark.parametrize(
    ("reply", "status", "fix"),
    [
        (lambda: error(401, "bad key"), 2, "--key-env"),
        (lambda: error(404, "model 'fake' not found"), 2, "Check the name"),
        (lambda: error(429, "spent", type="insufficient_quota"), 1, "Add credit"),
        (lambda: error(402, "pay up"), 1, "Add credit"),
    ],
)
def test_hopeless_failures_stop_at_once_with_the_fix(server, cli, reply, status, fix):
    server.behave = lambda body: reply()
    assert fix in cli("run --model openai/fake --base-url", server.url, status=status).text
    assert len(server.bodies) == 1


def test_an_absent_server_is_named_and_does_not_bind_the_folder(served):
    with pytest.raises(SetupError, match="server is running"):
        served(base_url=f"http://127.0.0.1:{free_port()}/v1", out="run")
    assert served(out="run").finished


def test_an_openai_key_goes_to_another_host_only_when_asked(server, served, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-private-123")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-private")
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "sk-private-admin")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Secret: private")
    served()
    assert "private" not in str(server.headers)
    served(key_env="OPENAI_API_KEY")
    assert server.headers[-1]["Authorization"] == "Bearer sk-private-123"


def test_a_key_that_the_server_echoes_never_reaches_disk(server, served, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-private-123")
    after_check(server, lambda body: error(400, "context length; you sent sk-private-123"))
    served(**ALONE, key_env="MY_KEY", out="run", report=True)
    assert not [file for file in Path("run").iterdir() if b"sk-private" in file.read_bytes()]


def test_a_servers_embeddings_give_each_message_a_distance(served):
    messages = served(embedder="openai/embed").messages
    assert messages.signal_distance.between(0, 1).all() and messages.signal_distance.max() > 0.1


def test_a_refusal_that_mentions_a_setting_by_chance_changes_nothing(server, served):
    flagged = "flagged by our safety system"
    after_check(server, lambda body: error(400, flagged) if "a salt add" in str(body) else None)
    result = served(concurrency=1)
    assert not result.manifest["adapted"] and len(server.bodies[-1]["messages"]) == 2
