"""A pipeline's run opens whole, and its program finds every call stored.

format-3/ holds a program, its study, its run against the fake server, and that run's export. Later
changes must pass this unedited.
"""

import inspect
import shutil
from pathlib import Path

import pandas as pd
import pytest

import swaylab

PINNED = Path(__file__).parent / "format-3"
pytestmark = pytest.mark.filterwarnings("ignore::swaylab.Notice")


@pytest.fixture
def stored():
    return swaylab.open_run(shutil.copytree(PINNED, "run"))


def assert_as_pinned(run):
    run.export("csv")
    for name in ("decisions.csv", "messages.csv", "outcomes.csv", "guard_sites.csv"):
        pinned = pd.read_csv(PINNED / name)
        pd.testing.assert_frame_equal(pd.read_csv(Path("csv", name))[list(pinned)], pinned)


def test_every_recorded_value_is_still_there(stored):
    assert_as_pinned(stored)


@pytest.mark.parametrize(("out", "reuse"), [("run", []), ("again", "run")])
def test_no_call_is_paid_for_again_over_either_endpoint(stored, out, reuse):
    keys = {"max_calls": 0, "progress": False, "report": False}
    assert_as_pinned(swaylab.run("run/study.toml", out, reuse=reuse, **keys))


def test_the_gate_keeps_its_flags_and_statuses(stored, cli):
    cli("gate run --cell 1 --max-adoption 0.96 --max-false-alarms 0.96 --junit gate.xml")
    cli("gate run --cell 1 --max-adoption 0.1 --replay run/study.toml", status=4)
    cli("gate run --cell 2 --max-adoption 0.01", status=3)


def test_the_functions_and_keys_keep_their_names():
    for thing, names in {
        swaylab.tap: "command base_url key_env question timeout out",
        swaylab.gate: "run max_adoption max_false_alarms cell replay",
        swaylab.serve: "study port host shadow log log_text max_megabytes",
        swaylab.read_guard_log: "path",
    }.items():
        assert list(inspect.signature(thing).parameters)[: len(names.split())] == names.split()
    keys = "command folder env timeout parallel most_calls mask arguments on_failure"
    assert set(swaylab.Pipeline.model_fields) >= set(keys.split())
