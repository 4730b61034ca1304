"""Runs of numbers, short answers, claims and scales open whole, and are not paid for again.

Each folder of forms/ holds a study file, its run against the fake server, and that run's export.
Later changes must pass this unedited.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import swaylab

PINNED = Path(__file__).parent / "forms"


@pytest.fixture(params=["number", "text", "claim", "scale"])
def stored(request):
    return swaylab.open_run(shutil.copytree(PINNED / request.param, "run"))


def test_every_recorded_value_is_still_there(stored):
    written = {file.name: file for file in stored.export("csv")}
    tables = [file for file in stored.path.glob("*.csv") if file.name != "labels.csv"]
    assert len(tables) >= 4
    for file in tables:
        pinned = pd.read_csv(file)
        pd.testing.assert_frame_equal(pd.read_csv(written[file.name])[list(pinned)], pinned)


@pytest.mark.parametrize("keys", [{"out": "run"}, {"out": "again", "reuse": "run"}])
def test_no_draft_reading_check_or_probe_is_paid_for_again(stored, keys):
    again = swaylab.run("run/study.toml", max_calls=0, progress=False, report=False, **keys)
    assert again.finished == stored.finished == stored.planned
