"""What is quicker to show without a browser."""

import json
import shlex
import threading
import time
from pathlib import Path

import pytest
from fake_server import is_check

from swaylab.app.state import measuring
from swaylab.app.state.opening import desk_opener


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYLAB_CACHE", str(tmp_path / "cache"))


def until(condition):
    for _ in range(600):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("It never happened.")


def test_a_measurement_that_no_page_shows_is_stopped(server, monkeypatch):
    monkeypatch.setattr(measuring, "_UNATTENDED", 0)
    release = threading.Event()
    server.delay = lambda body: 0 if is_check(body) else release
    desk = desk_opener({"model": ["openai/fake"], "base_url": server.url})({})
    desk.act("measure")
    until(lambda: desk.measurement.stopping)
    release.set()
    assert desk.measurement.wait(60)
    assert "no page was open" in desk.measurement.ending and len(server.bodies) < 40


def test_a_file_that_changed_since_it_was_loaded_is_not_measured_under_the_old_one():
    file = Path("quiz.csv")
    file.write_text("question,A,B,answer\nOld?,x,y,A\n")
    desk = desk_opener({"questions": "quiz.csv"})({})
    file.write_text("question,A,B,answer\nNew?,x,y,A\n")
    desk.act("measure")
    assert desk.measurement.wait(60)
    assert "Load it again" in desk.measurement.problem and desk.run is None
    desk.act("load_questions", {"questions": "quiz.csv"})
    assert desk.measurement is None and desk.watching.trial.shown.text == "New?"


def measured(desk, **choices):
    desk.act("choose", choices)
    desk.act("measure")
    assert desk.measurement.wait(60) and desk.run


def test_the_app_and_the_commands_that_it_shows_never_repeat_each_others_calls(server, cli):
    opener = desk_opener({"model": ["openai/fake"], "base_url": server.url})
    desk = opener({"size": "2", "limit": "5", "probe": ""})
    cli(*shlex.split(desk.recipe.commands[0])[1:])
    paid = len(server.bodies)
    desk.act("step")
    until(lambda: desk.watching.round == 0)
    assert len(server.bodies) == paid and desk.stored

    measured(desk, framing="authority")
    Path("study.toml").write_text(desk.recipe.study.replace("limit = 5", "limit = 6"))
    cli(*shlex.split(desk.recipe.study_command)[1:])
    sent = [json.dumps(body) for body in server.bodies]
    assert len(set(sent)) == len(sent) > paid


def test_a_small_trial_can_be_left_out_of_the_comparison():
    desk = desk_opener({})({"size": "2", "probe": ""})
    for framing, limit in (("bare", "12"), ("authority", "12"), ("reasoned", "5")):
        measured(desk, framing=framing, limit=limit)
    assert list(desk.compared.comparison.n) == [5, 5, 5]
    assert [option.value for option in desk.least_counts] == ["", "12"]
    desk.act("choose", {"least": "12"})
    assert list(desk.compared.comparison.n) == [12, 12]
    assert desk.compare_command.count("runs/app/") == 2
