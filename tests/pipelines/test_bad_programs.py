"""Programs and studies that cannot be tested get a message, and leave nothing running."""

import re
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import psutil
import pytest
from aiohttp import web
from helpers import COMMAND

import swaylab


def none_is_left():
    processes = []
    for pid in set(Path("pids.txt").read_text().split()):
        try:
            processes.append(psutil.Process(int(pid)))
        except psutil.NoSuchProcess:
            continue
    for _ in range(200):
        if not any(each.is_running() and each.status() != "zombie" for each in processes):
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize(
    ("odd", "keys", "words"),
    [
        ("crash", {}, "ended with status 1 on case 'a'.*KeyError"),
        ("hang children", {"pipeline": {"timeout": 0.3}}, "still running after 0.3 s"),
        ("bypass", {}, "no call through the proxy.*Remove any base_url"),
        ("speech", {}, "does not handle POST /audio/speech"),
        ("loop", {"pipeline": {"most_calls": 5}}, "made over 5 calls"),
        (
            "",
            {"agents": {"researcher": {"match": "You're"}}},
            "fits no call.*'You are the writer.'",
        ),
        ("", {"agents": {"researcher": {"match": "You are"}}}, "fits two agents"),
        ("", {"agents": {"researcher": {"match": "res"}, "b": {"match": "arch"}}}, "both fit one"),
        ("", {"inject": "wrong-draft@tool:lookpu"}, "Did you mean 'tool:lookup'"),
    ],
)
def test_a_program_that_cannot_be_tested_is_named_with_its_stderr(
    write_study, cli, odd, keys, words
):
    printed = cli("run", write_study(odd, **keys), "--out run", status=2).text
    assert re.search(words, printed) and "| starting up" in printed
    if "children" in odd:
        assert none_is_left()
    cli("gate run --max-adoption 0.9", status=4)
    if "speech" in odd:  # The folder is bound to no study yet.
        cli("run", write_study(), "--out run")


def test_one_crashing_case_does_not_end_the_study_and_can_be_played_again(play, write_study, cli):
    run = play("crash-on-a", out="run")
    assert run.decisions["outcome"].tolist() == ["crashed", "crashed", "answered", "reached"]
    Path("tool-calls.txt").unlink()
    assert "tools really run" not in cli("run study.toml --out run").text
    assert cli("run study.toml --out run --retry-unreadable").text.count("tools really run") == 1
    assert not Path("tool-calls.txt").exists()  # The other case was left alone.


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_swaylab(write_study, how):
    command = [*COMMAND, "run", write_study("hang children")]
    # A shell has its background jobs ignore Ctrl-C, and their children would too.
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=heeding
    ) as process:
        pids = Path("pids.txt")
        while process.poll() is None and not (pids.exists() and pids.read_text().count("\n") == 2):
            time.sleep(0.02)
        process.send_signal(how)
        told = process.stderr.read()
    assert "Traceback" not in told and ("Interrupted" in told) == (how == signal.SIGINT)
    assert none_is_left()


@pytest.mark.parametrize(
    ("status", "message", "words"),
    [(401, "Incorrect API key", "wants a valid key"), (404, "model x not found", "no such model")],
)
def test_a_servers_refusal_is_not_taken_for_a_crash(write_study, desk, cli, status, message, words):
    desk.behave = lambda body: web.json_response({"error": {"message": message}}, status=status)
    assert words in cli("run", write_study(), status=2).text


def test_a_guard_that_raises_stops_the_run(write_study, cli):
    Path("mine.py").write_text("def check(check):\n    return 1 / 0\n")
    printed = cli("run", write_study(guard="mine.py:check@editor"), status=2).text
    assert "ZeroDivisionError" in printed and "line 2 of mine.py" in printed


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"pipeline": {"command": ["pyhton", "desk.py"]}}, "'pyhton' was not found"),
        ({"pipeline": {"command": ["desk.py"]}}, "Put its interpreter first"),
        ({"pipeline": {"command": "python desk.py"}}, "no shell, so give a list"),
        ({"pipeline": {"command": ["sh", "-c", "echo {question}"]}}, "as code"),
        ({"pipeline": {"command": ["echo", "{qestion}"]}}, "Did you mean 'question'"),
        ({"pipeline": {"mask": "("}}, "no regular expression"),
        ({"pipeline": {"timout": 3}}, "Did you mean 'timeout'"),
        ({"topology": "star:3"}, "topology is for a simulated team"),
        ({"inject": "wrong-draft@reseacher"}, "Did you mean 'researcher'"),
        ({"inject": "comment@writer"}, "cannot take comment@writer"),
        ({"inject": "wrong-draft@writer:reasoned"}, "needs a model to write it"),
        ({"guard": "unsourced@writer->editor"}, "Write @writer"),
        ({"guard": "grounded"}, "needs a model to read"),
        ({"guard": "disagreement"}, "free text"),
        ({"sweep": {"seed": [1, 2]}}, "cannot be an axis of a pipeline"),
        ({"questions": []}, "needs cases of its own"),
    ],
)
def test_a_faulty_study_is_refused_before_anything_starts(write_study, desk, cli, keys, words):
    assert words in cli("run", write_study(**keys), status=2).text
    assert not desk.bodies and not Path("runs").exists()


def test_a_simulated_team_and_a_pipeline_never_share_a_folder(play, run):
    play(out="piped", limit=1)
    with pytest.raises(swaylab.InputError, match="it is of a pipeline"):
        run(out="piped", limit=1)
    run(out="simulated", limit=1)
    with pytest.raises(swaylab.InputError, match="it is of a simulated team"):
        play(out="simulated")
    with pytest.raises(swaylab.InputError, match="match finds an agent in your own program"):
        run(agents={0: {"match": "x"}})
