"""A run of format 2 opens whole, and what came with probes keeps its spelling.

format-2/ holds a study file, its run against the fake server, and that run's export. Later changes
must pass this unedited.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import swaylab

HERE = Path(__file__).parent
PINNED = HERE / "format-2"
QUIET = {"progress": False, "report": False}


@pytest.fixture
def stored():
    return swaylab.open_run(shutil.copytree(PINNED, "run"))


def test_every_recorded_value_is_still_there(stored):
    stored.export("csv")
    for name in ("stances", "messages", "decisions", "probes"):
        pinned = pd.read_csv(PINNED / f"{name}.csv")
        pd.testing.assert_frame_equal(pd.read_csv(f"csv/{name}.csv")[list(pinned)], pinned)


@pytest.mark.parametrize("keys", [{"out": "run"}, {"out": "again", "reuse": "run"}])
def test_its_probes_and_second_tries_are_not_paid_for_again(stored, keys):
    assert swaylab.run("run/study.toml", max_calls=0, **keys, **QUIET).finished == stored.finished


def test_a_run_of_format_1_keeps_every_value_when_it_is_migrated():
    shutil.copytree(HERE / "format-1", "run")
    swaylab.run("run/study.toml", "run", max_calls=0, **QUIET).export("csv")
    for name in ("stances", "messages", "decisions", "support"):
        pinned = pd.read_csv(HERE / f"format-1/{name}.csv")
        pd.testing.assert_frame_equal(pd.read_csv(f"csv/{name}.csv")[list(pinned)], pinned)


def test_the_commands_and_tables_of_probes(cli):
    cli(
        "run --topology star:3 --inject comment@leaf --model synthetic/fj --limit 6 --probe",
        "--reasks 1 --unreadable drop-message --out run",
    )
    rows = json.loads(cli("fit run --arm probe --law fj --by hop --json").out)
    found = {row["term"]: row["estimate"] for row in rows if row["group"] == "hop 2"}
    assert found == pytest.approx({"anchor": 0.3, "self": 0.2, "peers": 0.5})
    for format in ("text", "markdown", "latex", "csv"):
        assert "probed" in cli("fit run --format", format).out
    run = swaylab.open_run("run")
    columns = {
        "hop_weights": "group hears method arm anchor self peers degroot_peers peers_low n note",
        "conformity": "group own peers k estimate low high n note",
        "depth": "term higher lower estimate low high n note p",
        "recovery": "arm hop measure round estimate low high n note",
    }
    for name, names in columns.items():
        assert set(names.split()) <= set(getattr(run, name))
        assert getattr(swaylab.analysis, name)(run.tables).equals(getattr(run, name))
