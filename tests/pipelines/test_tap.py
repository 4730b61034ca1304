"""From a program to a study that runs."""

import json
import sys
from pathlib import Path

import pytest

import swaylab

PROGRAM = [sys.executable, "-S", "desk.py", "What does item c cost?"]


@pytest.fixture
def tap(write_study, desk, monkeypatch):
    Path("cases.jsonl").unlink()

    def go(odd="", command=PROGRAM, **keys):
        monkeypatch.setenv("ODD", odd)
        return swaylab.tap(command, base_url=desk.url, **keys)

    return go


def test_it_finds_the_team_and_its_study_ranks_guards(tap, desk):
    found = tap()
    assert found.agents == {
        name: f"You are the {name}." for name in ("researcher", "writer", "editor")
    }
    assert found.tools == ["lookup"] and found.replays and len(desk.bodies) == 4
    assert set(found.edges) == {
        ("researcher", "tool:lookup"),
        ("tool:lookup", "researcher"),
        ("researcher", "writer"),
        ("writer", "editor"),
    }
    case = json.loads(Path("cases.jsonl").read_text())
    assert case == {"question": PROGRAM[-1], "answer": "12 euros", "planted": "36 euros"}
    run = swaylab.sweep(found.study, progress=False, report=False)
    assert run.guard_sites["guard"][0] == "unsourced@editor"
    assert run.outcome.spent.calls == 3  # The clean trial's were paid for by tap.


@pytest.mark.parametrize(("odd", "named"), [("clock", "a clock's reading"), ("random", "ref=")])
def test_it_names_what_breaks_replay_and_its_masks_mend_that(tap, desk, odd, named):
    found = tap(odd)
    assert not found.replays and named in found.breaks[0] and len(desk.bodies) == 4
    assert len(found.agents) == 3
    run = swaylab.run(found.study, sweep={}, progress=False, report=False)
    assert set(run.decisions["missed"]) == {""} and run.outcome.spent.calls == 2


def test_it_overwrites_nothing_and_pays_once(tap, desk):
    tap()
    Path("cases.jsonl").write_text("mine")
    assert tap().study == Path("pipeline-2.toml") and len(desk.bodies) == 4
    assert Path("cases.jsonl").read_text() == "mine"
    with pytest.raises(swaylab.InputError, match="would be overwritten"):
        tap(out="pipeline.toml")


def test_a_question_can_come_on_stdin(tap):
    found = tap(command=PROGRAM[:-1], question="What does item d cost?")
    run = swaylab.run(found.study, sweep={}, progress=False, report=False)
    assert run.decisions["outcome"][1] == "reached"


def test_a_key_is_not_sent_past_a_server_that_only_a_dotenv_file_names(write_study, cli):
    Path(".env").write_text("export OPENAI_BASE_URL=http://127.0.0.1:9/v1\n")
    assert "--base-url" in cli("tap --", sys.executable, "desk.py", status=2).text


def test_the_command_shows_a_failing_programs_stderr(write_study, desk, cli, monkeypatch):
    monkeypatch.setenv("ODD", "crash")
    printed = cli("tap --base-url", desk.url, "--", sys.executable, "desk.py a", status=2).text
    assert "KeyError" in printed and not Path("pipeline.toml").exists()
    assert "Name the program" in cli("tap", status=2).text
