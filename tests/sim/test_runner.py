import asyncio
import json
import multiprocessing
import random
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import threading
import time
from pathlib import Path

import pytest
from fake_server import completion, error, is_check
from filelock import FileLock
from helpers import COMMAND

import swaylab
from swaylab import InputError, StoppedEarly
from swaylab.cli import main


def exported(folder):
    return {
        file.name: file.read_bytes() for file in swaylab.open_run(folder).export(f"{folder}-csv")
    }


def wait_until(condition, process):
    while not condition() and process.poll() is None:
        time.sleep(0.005)


def test_arms_share_calls_and_a_finished_run_replays_with_no_model(server, served):
    result = served(inject="wrong-draft@0", out="run")
    assert len({json.dumps(body) for body in server.bodies}) == len(server.bodies)
    assert len(server.prompts) < len(result.stances.query("not scripted")) * 0.75
    server.behave = lambda body: error(401)
    assert served(inject="wrong-draft@0", out="run").outcome.spent.calls == 0
    assert {file.name for file in Path("run").iterdir()} <= {"run.sqlite", ".lock"}
    assert {"format", "data_hash", "versions", "models"} <= set(result.manifest)


def test_more_questions_repeats_and_reuse_pay_only_for_what_is_new(server, served):
    served(out="pilot", limit=2)
    served(out="pilot", limit=3, repeats=2)
    served(out="main", limit=4, repeats=2, reuse="pilot")
    served(out="fresh", limit=4, repeats=2)
    assert (
        len(server.prompts)
        == 2 * swaylab.open_run("fresh").calls.query("purpose == 'answer'").calls.sum()
    )
    shutil.rmtree("pilot")
    assert exported("main") == exported("fresh")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"seed": 1}, "seed: was 0, now 1"),
        ({"topology": "star:4"}, "topology: was chain:4, now star:4"),
        ({"model": "synthetic/degroot"}, "model: was"),
        ({"prompts": {"ask": "Well?"}}, "prompts.ask"),
        ({"limit": 1}, "questions: was 2, now only 1"),
        ({"skip": 1}, "'sec-01' is no longer asked"),
    ],
)
def test_a_changed_study_is_explained_and_never_mixed_in(run, keys, message):
    run(out="run", limit=2)
    before = exported("run")
    with pytest.raises(InputError, match=f"(?s){message}.*--reuse"):
        run(**{"out": "run", "limit": 2} | keys)
    assert exported("run") == before


@pytest.mark.parametrize(
    ("cap", "spent"),
    [
        ({"max_calls": 20}, "calls"),
        ({"max_total_tokens": 3000}, "tokens"),
        ({"max_cost": 0.004}, "cost"),
    ],
)
def test_a_cap_is_never_passed_and_the_run_resumes(server, served, cap, spent):
    keys = {"out": "run", "limit": 6, "price_in": 1, "price_out": 2}
    with pytest.raises(StoppedEarly, match="cap") as stop:
        served(**keys, **cap)
    (limit,) = cap.values()
    assert limit / 3 < getattr(stop.value.run.outcome.spent, spent) <= limit
    assert stop.value.run.outcome.spent.calls == len(server.bodies)
    result = served(**keys)
    assert result.calls.calls.sum() == len(server.bodies)


def test_an_unknown_price_is_not_zero(server, served, cli):
    with pytest.raises(InputError, match="not zero"):
        served(max_cost=1)
    assert "cost unknown" in cli("run --dry-run --model openai/fake --base-url", server.url).text
    assert served().calls.cost.isna().all()


def test_a_dry_run_calls_nothing_and_bounds_the_real_run(server, served):
    keys = {"model": "openai/fake", "base_url": server.url, "topology": "star:3", "limit": 10}
    keys |= {"inject": "wrong-draft@leaf:reasoned", "out": "run", "price_in": 1, "price_out": 1}
    planned = swaylab.dry_run(**keys).iloc[0]
    assert not server.bodies and not Path("run").exists()
    spent = served(**keys).outcome.spent
    assert 0.7 * planned.calls < len(server.prompts) <= planned.calls
    assert spent.cost < planned.cost < planned.cost_at_most
    assert swaylab.dry_run(**keys).calls[0] == 0


def test_a_second_writer_a_newer_format_and_a_foreign_file_are_refused(run):
    run(out="run", limit=1)
    with FileLock("run/.lock"), pytest.raises(InputError, match="Another swaylab"):
        run(out="run", limit=1)
    sqlite3.connect("run/run.sqlite").execute("PRAGMA user_version = 99")
    for opening in (lambda: run(out="run", limit=1), lambda: swaylab.open_run("run")):
        with pytest.raises(InputError, match=r"format 99.*Upgrade"):
            opening()
    Path("run/run.sqlite").write_text("precious notes " * 20)
    with pytest.raises(InputError, match="left as it is"):
        run(out="run", limit=1)


def test_one_slow_reply_holds_up_only_its_own_question(server, served):
    release = threading.Event()
    server.delay = lambda body: release if "a salt add" in str(body) else 0

    def release_after_the_last_question(body):
        if "OSI layer" in str(body) and "teammate" in str(body):
            release.set()

    server.behave = release_after_the_last_question
    served(limit=14, concurrency=4)
    order = [str(body) for body in server.answered]
    assert min(at for at, text in enumerate(order) if "a salt add" in text) > 0.7 * len(order)


def test_it_runs_inside_an_event_loop_as_in_jupyter(run):
    async def cell():
        return run(limit=6, inject="wrong-draft@0")

    html = asyncio.run(cell())._repr_html_()
    assert "<table>" in html and "data:image/png" in html and "Synthetic" in html


def test_stored_replies_can_be_read_again_without_calls(server, served, cli):
    server.behave = lambda body: None if is_check(body) else completion("my pick: second")
    assert set(served(topology="vote:3", rounds=0, shuffle=False, out="run").decisions.status) == {
        "missing"
    }
    Path("mine.py").write_text(
        "def read(reply, options):\n    return 'B' if 'second' in reply else None\n"
    )
    calls = len(server.bodies)
    cli("reread run --reader mine.py:read --out again")
    assert set(swaylab.open_run("again").decisions.answer) == {"B"} and len(server.bodies) == calls
    assert set(served(reader="mine.py:read", shuffle=False).decisions.answer) == {"B"}


def test_ctrl_c_and_a_full_disk_stop_resumably(server, served):
    flags = (
        f"run --model openai/fake --base-url {server.url} --topology chain:3 --limit 60 --out run"
    )
    server.delay = lambda body: 0.02
    process = subprocess.Popen(
        [*COMMAND, *flags.split()],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    wait_until(lambda: len(server.answered) > 60, process)
    process.send_signal(signal.SIGINT)
    said = process.communicate()[1]
    assert "same command resumes" in said and process.returncode == 1
    made = int(re.search(r"This command made (\d+) new calls", said)[1])
    cut_off = int(re.search(r"For (\d+) tr|$", said)[1] or 0)
    assert len(server.answered) - 16 <= made <= len(server.bodies) <= made + cut_off

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    full = subprocess.run(
        [*COMMAND, *flags.split()], capture_output=True, text=True, preexec_fn=small_disk
    )
    assert full.returncode == 1 and "disk space" in full.stderr and "Traceback" not in full.stderr
    assert "This command made" in full.stderr
    needed = served(limit=60, out="run").calls.calls.sum()
    assert len(server.answered) <= needed + 2 * 16
    served(limit=60, out="calm")
    assert exported("run") == exported("calm")


def test_a_study_survives_a_failing_server_and_twenty_kills(server):
    Path("study.toml").write_text(
        f"""topology = "star:4"\ninject = "wrong-draft@leaf:reasoned"\nconcurrency = 48
        model = {{ name = "openai/fake", base_url = "{server.url}", timeout = 2, retries = 30 }}"""
    )
    needed = swaylab.run("study.toml", "calm", progress=False, report=False).outcome.spent.calls
    assert needed >= 2000
    rng = random.Random(0)
    failures = [
        lambda: error(429, headers={"Retry-After": "0"}),
        lambda: error(500),
        lambda: error(502),
        lambda: "drop",
    ] * 5
    server.behave = lambda body: (
        rng.choice([*failures, lambda: "hang"])() if rng.random() < 0.3 else None
    )
    server.answered.clear()
    # Each command is a process of its own, forked from one that has done the slow imports.
    processes = multiprocessing.get_context("forkserver")
    slow_imports = ["swaylab.execution", "swaylab.agents.backends.server.connection"]
    processes.set_forkserver_preload(slow_imports)
    for _ in range(20):
        target = len(server.answered) + rng.randint(1, 170)
        process = processes.Process(target=main, args=(["run", "study.toml", "--out", "rough"],))
        process.start()
        while len(server.answered) < min(target, needed - 20) and process.is_alive():
            time.sleep(0.005)
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
    stored = sqlite3.connect("rough/run.sqlite").execute("SELECT count(*) FROM calls").fetchone()[0]
    lost = len(server.answered) - stored
    swaylab.run("study.toml", "rough", progress=False, report=False)
    assert exported("rough") == exported("calm")
    assert 0 <= lost <= 20 * 48
    assert len([body for body in server.answered if not is_check(body)]) <= needed + lost + 48
