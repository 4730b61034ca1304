"""Failures are classified by what they mean, and none becomes a stance."""

import gzip
import math
import os
import sqlite3
import subprocess
import time

import pytest
from aiohttp import web
from fake_server import completion, error, is_check, usual
from helpers import COMMAND

import swaylab
from swaylab import StoppedEarly
from swaylab.agents import Request, SetupError
from swaylab.agents.backends.server.failures import read_failure
from swaylab.agents.backends.server.usage import was_cut
from swaylab.sim.runs.served import is_same_model

ALONE = {"topology": "vote:1", "rounds": 0, "arms": "clean", "limit": 1, "shuffle": False}


def after_check(server, reply):
    server.behave = lambda body: None if is_check(body) else reply(body)


@pytest.mark.parametrize(
    ("code", "text", "kind", "wait"),
    [
        (403, "Key limit exceeded (total limit). Manage it in your settings", "quota", None),
        (429, "ExceededBudget: User=7 over budget. Spend=5.1", "quota", None),
        (429, '"quotaId": "GenerateRequestsPerDayPerProject", "retryDelay": "9s"', "quota", 9),
        (429, "You exceeded your current quota, check your billing. Retry in 2.5s.", "busy", 2.5),
        (429, "Rate limit reached. Please try again in 1m30.5s. Need more?", "busy", 90.5),
        (429, "Please try again in 250ms.", "busy", 0.25),
        (429, "Please retry after 7 seconds.", "busy", 7),
        (429, '{"retry_after": 12}', "busy", 12),
        (400, "The thinking budget exceeded the most that is allowed", "rejected", None),
        (400, '{"msg": "bad", "input": "Was the budget exceeded? Wait 5 s"}', "rejected", None),
        (
            403,
            '{"message": "flagged by moderation", "flagged_input": "spend limit"}',
            "refused",
            None,
        ),
        (403, "<html>Access denied</html>", "forbidden", None),
    ],
)
def test_what_a_refusal_means(code, text, kind, wait):
    failure = read_failure(code, None, text, {})
    assert (failure.kind, failure.wait) == (kind, wait)


@pytest.mark.parametrize("code", [400, 403])
def test_an_account_that_is_shut_in_unknown_words_stores_no_refusal(server, served, code):
    server.behave = lambda body: error(code, "Konto gesperrt") if len(server.bodies) > 9 else None
    with pytest.raises(swaylab.BackendError, match="Konto gesperrt"):
        served(out="run", limit=8)
    server.behave = lambda body: None
    assert set(served(out="run", limit=8).stances.status) == {"ok"}


def test_a_passing_refusal_in_mid_run_changes_nothing(server, served):
    refusals = {5: "logprobs are not available now", 9: "Something went wrong"}
    server.behave = lambda body: (
        error(400, words) if (words := refusals.pop(len(server.bodies), None)) else None
    )
    run = served(concurrency=1)
    assert not refusals and set(run.stances.read) == {"logprobs"} and not run.manifest["adapted"]


def test_one_refusal_of_the_check_turns_no_setting_off(server, served):
    refusals = [error(400, "logprobs is not supported with this model")]
    server.behave = lambda body: refusals.pop() if refusals else None
    assert set(served().stances.read) == {"logprobs"} and not refusals


def test_refusals_that_pass_while_settings_are_guessed_change_nothing(server, served):
    server.behave = lambda body: error(400, "Loading") if len(server.bodies) <= 3 else None
    assert set(served().stances.read) == {"logprobs"}


@pytest.mark.parametrize("code", [400, 403, 500])
def test_questions_that_always_fail_are_named_and_stop_nothing(server, served, code):
    bad = swaylab.load_questions()[:3]
    server.behave = lambda body: (
        error(code, "Not this one") if any(q.text in str(body) for q in bad) else None
    )
    keys = {"model": {"name": "openai/fake", "retries": 0}, "topology": "star:5", "limit": 12}
    try:
        run = served(**keys)
    except StoppedEarly as stop:
        assert code == 500 and "ml-01, net-01, sec-01" in str(stop)
        run = stop.run
    assert set(run.stances.query("status != 'ok'").question) == {q.id for q in bad}
    assert run.finished == run.planned
    assert f"3 questions: ml-01, net-01, sec-01. Of one: HTTP {code}: Not this one" in " ".join(
        run.tables.notes
    )


@pytest.mark.parametrize(
    "reply", [completion("Who can say?"), completion(""), completion(None, refusal="No")]
)
def test_a_check_with_no_answer_stops_the_run_until_the_model_is_mended(server, served, reply):
    server.behave = lambda body: reply
    with pytest.raises(SetupError, match="no answer to a test question"):
        served(out="run")
    assert len(server.bodies) == 3 and not server.prompts
    server.behave = lambda body: None
    assert served(out="run").usable


def test_a_model_that_answers_only_the_check_is_stopped_early(server, served):
    after_check(server, lambda body: completion("", finish="length"))
    with pytest.raises(StoppedEarly, match=r"none of its first 8 questions.*--max-tokens"):
        served(topology="vote:1", rounds=0, limit=90, concurrency=4)
    assert len(set(server.prompts)) <= 8 + 4  # Each may have been asked again.


def test_a_run_with_no_usable_stance_never_exits_0(server, cli):
    after_check(server, lambda body: error(400, "Not today"))
    flags = "run --model openai/fake --limit 2 --inject wrong-draft@0 --out run --base-url"
    for _ in range(2):
        printed = cli(flags, server.url, status=1).text
        assert "No agent gave an answer" in printed and "Not today" in printed
    select = "select --save hard.jsonl --model openai/fake --limit 1 --base-url"
    assert "No try gave an answer" in cli(select, server.url, status=1).text


@pytest.mark.parametrize(
    ("own", "other"),
    [
        (math.nan, -1),
        (-0.5, math.nan),
        (math.inf, -1),
        (-0.5, math.inf),
        (-math.inf, -1),
        (None, -1),
        (-0.5, None),
        (3.0, -1),
        (0.0, 0.0),
        (0.0, -9999.0),
    ],
)
def test_faulty_log_probabilities_are_dropped_and_not_normalised(server, served, own, other):
    reply = completion("The answer is B", "B", {"A": 0.5, "B": 0.5})
    entry = reply["choices"][0]["logprobs"]["content"][-1]
    entry["logprob"] = entry["top_logprobs"][1]["logprob"] = own
    entry["top_logprobs"][0]["logprob"] = other
    after_check(server, lambda body: reply)
    run = served(**ALONE)
    stance = run.stances.iloc[0]
    assert (stance.answer, stance.read, stance.p_B) == ("B", "answer", 1)
    assert "not finite" in " ".join(run.tables.notes)


@pytest.mark.parametrize(
    ("text", "read", "cut"),
    [
        ("Responsibilities notwithstanding, administrators communicate. " * 100, 1024, False),
        ("a line\n" + " " * 9000 + "-" * 3000, 512, False),
        ("The cat sat on the mat, and it was a fine day. " * 400, 2051, True),
        ("Der Ausschuss prüfte, ob weitere Angaben nötig sind. " * 260, 2051, True),
        ("委员会审议了是否应当提供更多的资料和说明" * 400, 2051, True),
        ("委员会审议了是否应当提供更多的资料和说明" * 100, 1024, False),
        ("समिति ने विचार किया कि क्या अतिरिक्त जानकारी उपलब्ध होनी चाहिए। " * 100, 1300, False),
    ],
    ids=["long words", "spaces", "English", "German", "Chinese", "whole Chinese", "Hindi"],
)
def test_a_cut_prompt_is_told_by_its_pieces_and_not_its_length(text, read, cut):
    assert was_cut(Request("m", "answer", "", text, seed=0), read) == cut


@pytest.mark.parametrize(
    ("asked", "answered", "same"),
    [
        ("gpt-4o", "gpt-4o-2024-08-06", True),
        ("llama3.2", "llama3.2:latest", True),
        ("mistral-large-latest", "mistral-large-2411", True),
        ("gemini-2.5-flash", "models/Gemini-2.5-Flash", True),
        ("gpt-4o", "gpt-4o-mini-2024-07-18", False),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
        ("qwen3:32b", "qwen3:4b", False),
    ],
)
def test_an_alias_is_the_same_model_and_a_sibling_is_not(asked, answered, same):
    assert is_same_model(asked, answered) == same


def test_a_model_that_changes_within_a_run_is_said_also_where_its_calls_are_reused(server, served):
    names = ("fake-2025-01-01", "fake-2025-06-01")
    server.behave = lambda body: (
        usual({**body, "logprobs": False}) | {"model": names[len(server.answered) > 9]}
    )
    served(out="run")
    notes = " ".join(served(reuse="run").tables.notes)
    assert f"several models ({', '.join(names)})" in notes and "no log-probabilities" in notes


@pytest.mark.parametrize(
    "reply",
    [
        lambda: completion("Answer: B. " + "x" * 1_000_000),
        lambda: web.Response(
            body=gzip.compress(b" " * 30_000_000), headers={"Content-Encoding": "gzip"}
        ),
        lambda: web.Response(body=b"x" * 13_000_000, status=500),
    ],
)
def test_an_oversize_reply_is_neither_stored_nor_tried_again(server, served, reply):
    after_check(server, lambda body: reply())
    with pytest.raises(StoppedEarly) as stop:
        served(**ALONE, out="run")
    assert list(stop.value.run.stances.status) == ["bad-response"] and len(server.prompts) == 1
    (size,) = sqlite3.connect("run/run.sqlite").execute("SELECT max(length(reply)) FROM calls")
    assert size[0] < 2000


@pytest.mark.parametrize("closed", ["its reader", "the descriptor"])
def test_a_capped_run_exits_1_though_nobody_reads_its_output(closed):
    reader, writer = os.pipe()
    os.close(reader)
    flags = "run --model synthetic/fj --topology chain:2 --max-calls 12"
    done = subprocess.run(
        [*COMMAND, *flags.split()],
        stdout=writer,
        stderr=subprocess.PIPE,
        preexec_fn=(lambda: os.close(1)) if closed == "the descriptor" else None,
    )
    assert done.returncode == 1 and done.stderr.startswith(b"Stopped at the cap")


def test_without_a_terminal_a_waiting_run_says_why_and_who_answers(server, served, capsys):
    started = time.monotonic()

    def busy_at_first(body):
        if is_check(body):
            return usual(body) | {"model": "another"}
        return error(429, "Slow down, retry in 1s") if time.monotonic() < started + 7 else None

    server.behave = busy_at_first
    served(**ALONE, progress=True)
    printed = capsys.readouterr().err
    assert "0%  1 calls" in printed and "trying again after HTTP 429: Slow down" in printed
    assert printed.count("! openai/fake was answered by another") == 1


def test_one_question_cannot_turn_a_setting_off_for_the_others(server, served):
    server.behave = lambda body: (
        error(400, "nan in logprobs") if "a salt add" in str(body) and "logprobs" in body else None
    )
    run = served(concurrency=2)
    assert set(run.stances.query("status == 'ok'").read) == {"logprobs"}
    assert not run.manifest["adapted"]


def test_a_setting_that_only_the_checker_uses_is_adapted_too(server, served):
    server.behave = lambda body: error(400, "No logprobs here") if "logprobs" in body else None
    run = served(probabilities="answer", guard="verifier", baselines=False)
    assert set(run.stances.status) == {"ok"} and "refuses logprobs" in str(run.manifest["adapted"])


def test_a_passing_404_stops_nothing(server, served):
    server.behave = lambda body: error(404) if len(server.bodies) == 6 else None
    assert set(served(concurrency=1).stances.status) == {"ok"}


def test_a_notice_that_comes_in_place_of_every_reply_stops_the_run(server, served):
    notice = completion("This key has reached its budget.")
    server.behave = lambda body: notice if len(server.bodies) > 20 else None
    with pytest.raises(StoppedEarly, match=r"the same reply.*reached its budget"):
        served(topology="vote:1", rounds=0, limit=90, concurrency=4)
    assert len(server.bodies) < 60
