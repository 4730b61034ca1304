"""A run stored by the first release opens whole. Later changes must pass this unedited.

format-1/ holds a study file, its run against the fake server, and that run's export.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import swaylab

PINNED = Path(__file__).with_name("format-1")


@pytest.fixture
def stored():
    return swaylab.open_run(shutil.copytree(PINNED, "run"))


@pytest.mark.parametrize("name", ["stances", "messages", "decisions", "support"])
def test_every_recorded_value_is_still_there(stored, name):
    stored.export("csv")
    pinned = pd.read_csv(PINNED / f"{name}.csv")
    pd.testing.assert_frame_equal(pd.read_csv(f"csv/{name}.csv")[list(pinned)], pinned)


def test_its_manifest_prompts_and_raw_replies_are_still_there(stored):
    assert stored.manifest["cells"][0]["study"]["agents"]["0"]["model"] == "openai/fake"
    said = stored.episode("sec-01", "injected", cell=1).statements[-1]
    _, prompt, reply = stored.prompt(said.calls[0])
    assert "What does a salt add" in prompt and reply.text == said.stance.reasoning and reply.tokens
    assert "Worst cases" in stored.report().read_text("utf-8")


def test_it_resumes_and_its_calls_are_not_paid_for_again(stored):
    keys = {"max_calls": 0, "progress": False, "report": False}
    assert swaylab.run("run/study.toml", "run", **keys).finished == stored.finished
    assert swaylab.run("run/study.toml", "again", reuse="run", **keys).finished == stored.finished
