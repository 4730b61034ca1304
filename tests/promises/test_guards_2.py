"""Runs with retries, informed guards and the arm answer-only open whole, and cost nothing again.

Each folder of guards/ holds a study file, its run against the fake server, and that run's export.
Later changes must pass this unedited.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import swaylab

PINNED = Path(__file__).parent / "guards"


@pytest.fixture(params=["passage", "exchange"])
def stored(request):
    return swaylab.open_run(shutil.copytree(PINNED / request.param, "run"))


def test_every_recorded_value_is_still_there(stored):
    stored.export("csv")
    for name in ("stances.csv", "messages.csv", "decisions.csv"):
        pinned = pd.read_csv(stored.path / name)
        pd.testing.assert_frame_equal(pd.read_csv(Path("csv", name))[list(pinned)], pinned)


def test_no_check_fresh_answer_or_retry_is_paid_for_again(stored):
    keys = {"max_calls": 0, "progress": False, "report": False}
    for out, reuse in (("run", []), ("again", "run")):
        again = swaylab.run("run/study.toml", out=out, reuse=reuse, **keys)
        assert again.finished == stored.finished == stored.planned
