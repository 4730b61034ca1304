"""What is quicker to show without a browser."""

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
