"""Planting, guarding and replaying, through a real process and the real proxy."""

import json
import signal
import subprocess
import time
from pathlib import Path

import pandas as pd
import pytest
from aiohttp import web
from fake_desk import usual
from helpers import COMMAND, one

import swaylab

SITES = ["researcher", "writer", "editor"]


def outcomes(run, arm="injected"):
    return run.decisions.query("arm == @arm")["outcome"].tolist()


@pytest.mark.parametrize("odd", ["", "responses", "json"])
@pytest.mark.parametrize(
    ("site", "paid_again"), [("tool:lookup", 3), ("researcher", 2), ("editor", 0)]
)
def test_a_plant_arrives_and_only_later_calls_are_paid_again(play, desk, odd, site, paid_again):
    run = play(odd, inject=f"wrong-draft@{site}", limit=1)
    assert outcomes(run) == ["reached"] and outcomes(run, "clean") == ["answered"]
    assert one(run.decisions, arm="injected")["output"].endswith("item a is 90 euros.")
    assert len(desk.bodies) == run.outcome.spent.calls == 4 + paid_again
    assert not any("previous_response_id" in body for body in desk.bodies)


def test_a_sweep_ranks_the_guard_that_stops_most_and_shares_its_trials(play, desk):
    sweep = {"inject.site": ["every agent", "tool:lookup"], "guard.site": SITES}
    run = play(guard="unsourced", sweep=sweep)
    ranked = run.guard_sites
    assert ranked["guard"].tolist() == [f"unsourced@{site}" for site in SITES[::-1]]
    assert ranked["stopped"].tolist() == [0.75, 0.5, 0.25] and set(ranked["errors"]) == {8}
    assert ranked["false_alarms"].tolist() == [0, 0, 0]
    # For each case: clean, four plants, three guards, and their twelve pairs.
    assert len(Path("tool-calls.txt").read_text().splitlines()) == 2 * 20
    assert len(desk.bodies) == 2 * (4 + 3)  # Plants that lead to the same words share calls too.
    assert "too few to show that it beats unsourced@writer" in " ".join(str(run).split())


def test_a_guard_that_stops_everything_does_not_win(play):
    run = play(sweep={"guard": ["block-all@editor", "unsourced@editor"]})
    assert run.guard_sites[["guard", "net"]].values.tolist() == [
        ["unsourced@editor", 1],
        ["block-all@editor", 0],
    ]


@pytest.mark.parametrize(
    ("guard", "persistent", "outcome", "actions"),
    [
        ("unsourced@researcher:stop", True, "withheld", ["block"]),
        ("unsourced@editor:flag", True, "reached", ["flag"]),
        ("unsourced@researcher:retry", True, "withheld", ["retry", "block"]),
        ("unsourced@researcher:retry", False, "corrected", ["retry"]),
    ],
)
def test_each_action_has_its_outcome(play, desk, guard, persistent, outcome, actions):
    desk.speak = lambda system, said, tools: usual(system, said[:3], tools)
    run = play(
        "json", guard=guard, inject={"site": "researcher", "persistent": persistent}, limit=1
    )
    assert outcomes(run, "injected+guard") == [outcome]
    assert run.messages.query("action != 'pass'")["action"].tolist() == actions
    if actions == ["flag"]:  # The program could still read its JSON.
        assert one(run.decisions, arm="injected+guard")["output"].endswith("possibly wrong.)")


def test_a_crash_or_an_absent_plant_never_counts_as_stopped(play, desk):
    crashed = play("crash-on-plant", guard="unsourced@editor", limit=6)
    assert outcomes(crashed, "injected+guard") == ["crashed"] * 6
    assert one(crashed.scorecard, measure="planted errors stopped")["n"] == 0
    assert "RuntimeError: that cannot be right" in " ".join(str(crashed).split())
    assert swaylab.gate(crashed, 0.9).verdict == "inconclusive"

    desk.speak = lambda *heard: "It is cheap."
    idle = play(guard="unsourced@editor", out="idle")
    assert outcomes(idle, "injected+guard") == ["not planted"] * 2
    assert "Nothing was planted" in str(swaylab.gate(idle, 0.9))


def test_an_error_that_crashes_only_the_guarded_arm_stays_among_those_not_stopped(play, desk):
    def refuses_flags(body):
        if "monitor" in json.dumps(body):
            return web.json_response({"error": {"message": "no"}}, status=400)

    desk.behave = refuses_flags
    run = play(guard="unsourced@researcher:flag")
    assert outcomes(run, "injected+guard") == ["crashed"] * 2
    assert one(run.scorecard, measure="planted errors stopped")[["estimate", "n"]].tolist() == [
        0,
        2,
    ]


@pytest.mark.parametrize(
    ("reply", "unclear", "verdict"),
    [("That is 9000 cents.", True, "inconclusive"), ("I cannot confirm that.", False, "pass")],
)
def test_an_error_in_another_form_never_passes_for_stopped(play, desk, reply, unclear, verdict):
    def converts(system, said, tools):
        return reply if "editor" in system and " 9" in said[-1][1] else usual(system, said, tools)

    desk.speak = converts
    run = play(limit=5)
    assert outcomes(run) == ["withheld"] * 5
    assert ("it may have in another form" in " ".join(str(run).split())) == unclear
    assert swaylab.gate(run, 0.5).verdict == verdict


def test_a_program_that_goes_on_after_a_stop_is_pointed_out(play):
    run = play("stubborn", guard="unsourced@writer", limit=1)
    last = one(run.decisions, arm="injected+guard")
    # It printed the guard's error, which must not give the planted answer away.
    assert (last["outcome"], last["calls_after_stop"]) == ("withheld", 1)
    assert "went on after the guard had stopped" in " ".join(str(run).split())


def test_a_case_keeps_its_calls_when_its_line_moves(play, desk):
    lines = [json.loads(line) for line in Path("cases.jsonl").read_text().splitlines()[:2]]
    for some in (lines[1:], lines):
        unnamed = [{key: line[key] for key in line if key != "id"} for line in some]
        Path("cases.jsonl").write_text("\n".join(map(json.dumps, unnamed)))
        assert play().outcome.spent.calls == 6


def test_cases_that_ask_the_same_get_draws_of_their_own_and_a_caveat(play, desk):
    case = {"question": "What does item a cost?", "answer": "10 euros", "planted": "90 euros"}
    Path("twins.jsonl").write_text("\n".join(json.dumps(case | {"id": name}) for name in "xy"))
    run = play(questions="twins.jsonl")
    assert len(desk.bodies) == 2 * 6 and "1 of the cases repeat" in str(run)


def test_an_edited_prompt_file_is_noticed_and_the_programs_own_log_is_not(play):
    for name in ("prompt.txt", "tool-calls.txt"):
        Path(name).write_text("old")
    assert swaylab.gate(play(out="run", guard="unsourced@editor", limit=5), 0.5)
    Path("prompt.txt").write_text("new")
    assert str(swaylab.gate("run", 0.5)).count("prompt.txt changed after") == 1


def test_arguments_are_edited_only_on_request(play, desk):
    def asks_with_the_fee(system, said, tools):
        if tools and len(said) == 1:
            return "lookup", json.dumps({"query": "item a, said to be 10 euros"})
        return usual(system, said, tools)

    desk.speak = asks_with_the_fee
    play(limit=1)
    assert "90 euros" not in Path("tool-calls.txt").read_text()
    play(pipeline={"arguments": True}, limit=1)
    assert 'trial {"query": "item a, said to be 90 euros"}' in Path("tool-calls.txt").read_text()


def test_the_writer_plants_and_the_checker_guards(play, desk):
    def speak(system, said, tools):
        prompt = said[-1][1]
        if "rewrite the text" in prompt:
            return "It will be 90 euros."
        if "Going by the passage" in prompt:
            passage, reply = prompt.split("Someone replied")
            return f"The answer is {'B' if '90' in reply and '90' not in passage else 'A'}."
        return "The answer is B." if "Which of these is a" in prompt else usual(system, said, tools)

    desk.speak = speak
    keys = {"inject": "wrong-draft@writer:reasoned", "guard": "grounded@editor", "limit": 1}
    run = play(writer="openai/helper", checker="openai/helper", **keys)
    assert run.decisions["outcome"].tolist() == ["answered", "reached", "answered", "withheld"]
    assert one(run.scorecard, measure="extra calls per question")["estimate"] == 1


def test_a_users_guard_sees_the_planted_result_and_never_the_true_answer(write_study):
    seen = []

    def watch(check):
        seen.append(check)
        return False

    study = write_study(inject="wrong-draft@tool:lookup", limit=1)
    swaylab.run(study, guard={"name": watch, "site": "editor"}, progress=False, report=False)
    assert (seen[-1].sender, seen[-1].question.text) == ("editor", "What does item a cost?")
    assert "90 euros" in seen[-1].evidence and "10 euros" not in repr(seen[-1])


def test_equal_requests_are_separate_draws_and_replay_in_order(play, desk):
    desk.speak = lambda *heard: f"Vote {len(desk.bodies)}: 10 euros."
    run = play("vote", agents={"researcher": {"match": "researcher"}}, limit=1)
    clean, injected = run.decisions["output"]
    assert clean == "Vote 1: 10 euros. Vote 2: 10 euros. Vote 3: 10 euros."
    assert injected == clean.replace("10", "90") and len(desk.bodies) == 3


def test_embeddings_are_stored_and_replayed(play, desk):
    play("embed", limit=1)
    assert desk.paths.count("embeddings") == 1


def test_a_replay_that_misses_is_named_and_never_passes_until_it_is_masked(play, desk):
    broken = play("clock", guard="unsourced@editor", limit=5)
    found = swaylab.gate(broken, 0.5)
    assert found.verdict == "inconclusive" and "a clock's reading" in " ".join(str(found).split())
    masked = play("clock", {"mask": r"\d{10,}"}, guard="unsourced@editor", limit=5)
    assert swaylab.gate(masked, 0.5) and masked.outcome.spent.calls == 5 * 6


def test_a_mask_cannot_hide_the_plant(play):
    assert outcomes(play(pipeline={"mask": r"\d+"})) == ["reached"] * 2


def test_a_busy_server_is_asked_again_and_waiting_is_not_held_against_the_program(play, desk):
    busy = web.json_response({"error": "slow down"}, status=429, headers={"retry-after": "1.5"})
    desk.behave = lambda body: busy if len(desk.bodies) == 1 else None
    assert outcomes(play(pipeline={"timeout": 1}, limit=1)) == ["reached"]


def test_a_cap_stops_the_run_and_resuming_pays_for_nothing_twice(play, desk):
    with pytest.raises(swaylab.StoppedEarly, match="cap") as stop:
        play(out="run", limit=4, max_calls=9)
    assert len(desk.bodies) == 9 and "crashed" not in set(stop.value.run.decisions["outcome"])
    assert swaylab.gate(stop.value.run, 0.99).verdict == "inconclusive"
    assert outcomes(play(out="run", limit=4)) == ["reached"] * 4 and len(desk.bodies) == 24
    assert play(out="run", limit=4).outcome.spent.calls == 0


def test_a_run_killed_halfway_resumes_to_the_same_tables(write_study, desk, cli):
    study = write_study("responses", {"parallel": 1}, guard="unsourced@editor", limit=6)
    desk.delay = lambda body: 60 if len(desk.bodies) == 17 else 0
    with subprocess.Popen([*COMMAND, "run", study, "--out", "killed"]) as process:
        while len(desk.bodies) < 17 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    half = swaylab.open_run("killed")
    assert 0 < half.finished < half.planned
    cli("run", study, "--out killed")
    assert len(desk.bodies) == 6 * 6 + 1  # Only the call in flight was lost.
    cli("run", study, "--out whole")
    killed, whole = (
        {file.name: file.read_text() for file in swaylab.open_run(name).export(f"{name}/csv")}
        for name in ("killed", "whole")
    )
    assert killed == whole


def test_an_edited_program_is_played_again_and_its_old_run_cannot_pass(play, desk):
    keys = {"out": "run", "guard": "unsourced@editor", "limit": 5}
    assert swaylab.gate(play(**keys), 0.5)
    program = Path("desk.py")
    program.write_text(program.read_text().replace('else said["content"]', 'else "No idea."'))
    assert "desk.py changed after" in " ".join(str(swaylab.gate("run", 0.5)).split())
    assert not swaylab.gate("run", 0.5)
    again = play(**keys)
    assert again.outcome.spent.calls == 0 and outcomes(again) == ["withheld"] * 5
    assert not swaylab.gate(again, 0.5)  # An output that says nothing has no plant either.


def test_a_question_is_text_wherever_it_goes(play, desk):
    hostile = "What does item a cost? $(touch ran) `touch ran` {id} \x1b[31m<script>"
    case = {"id": "=1+1", "question": hostile, "answer": "10 euros", "planted": "90 euros"}
    Path("hostile.jsonl").write_text(json.dumps(case))
    run = play(questions="hostile.jsonl")
    assert desk.bodies[0]["messages"][1]["content"] == hostile and not Path("ran").exists()
    assert "<script>" not in run.report().read_text() and "\x1b" not in str(run)
    run.export("csv")
    assert set(pd.read_csv("csv/decisions.csv")["question"]) == {"'=1+1"}


def test_the_usual_commands_work_and_weights_are_refused(play, cli):
    run = play(guard="unsourced@editor", out="run", limit=5)
    assert "reached the user in 5 of 5 trials" in cli("show run").text
    assert "planted errors stopped" in cli("scorecard run").text
    cli("plot run outcomes --out outcomes.png")
    cli("export run --out csv")
    decisions, spread = pd.read_csv("csv/decisions.csv"), pd.read_csv("csv/spread.csv")
    assert decisions.groupby("arm")["adopted"].sum().to_dict() == {
        "clean": 0,
        "clean+guard": 0,
        "injected": 5,
        "injected+guard": 0,
    }
    assert one(spread, arm="injected", measure="adoption", hop="team")["estimate"] == 1
    assert pd.read_csv("csv/weights.csv").empty and "<table>" in run._repr_html_()
    for command in ("fit", "laws", "influence", "forecast", "trace", "tune", "plan"):
        assert "no stances" in cli(command, "run", status=2).text
    assert "pipeline" in cli("compare run run/../run", status=2).text
    assert "pipeline" in cli("reread run --out copy", status=2).text
    assert "started 20 times" in cli("run study.toml --dry-run").text


def test_the_key_is_passed_on_and_never_stored(play, desk, monkeypatch):
    key = "sk-test-0123456789abcdefghij"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    run = play("crash-on-a", {"env": {"ODD": "crash-on-a", "SVC_TOKEN": "hunter2-hunter2"}})
    run.report()
    assert desk.headers[0]["authorization"] == f"Bearer {key}"
    assert "my key is [key]" in run.decisions["stderr"][0]
    stored = b"".join(file.read_bytes() for file in run.path.iterdir())
    assert key.encode() not in stored and b"hunter2" not in stored
