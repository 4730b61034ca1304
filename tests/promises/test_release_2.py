"""The second release: its names, arguments, flags and columns, a pilot, and a live guard's log.

interface-2.json was written from that release's own parser and signatures, and columns-2.json
from its exports of the runs that are pinned here. pilot/ holds what `swaylab plan` wrote, and its
run against the fake server. More may be added to the product. Later changes must pass this
unedited.
"""

import importlib
import importlib.util
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import swaylab

HERE = Path(__file__).parent
PINNED = json.loads((HERE / "interface-2.json").read_text())
COLUMNS = json.loads((HERE / "columns-2.json").read_text())


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        ("calls", "test_a_function_takes_the_same_arguments"),
        ("keys", "test_a_record_takes_the_same_keys"),
        ("properties", "test_a_class_has_the_same_properties"),
        ("commands", "test_a_command_takes_the_same_flags"),
    ],
)
def test_the_first_releases_rules_hold_for_this_interface(kind, rule):
    spec = importlib.util.spec_from_file_location("rules", HERE / "test_arguments_1.py")
    spec.loader.exec_module(rules := importlib.util.module_from_spec(spec))
    rules.PINNED = PINNED
    for name in PINNED[kind]:
        try:
            getattr(rules, rule)(name)
        except AssertionError as error:
            error.add_note(f"It is {name} that has changed.")
            raise


def test_every_public_name_is_still_public():
    for package, names in PINNED["names"].items():
        assert set(names.split()) <= set(importlib.import_module(package).__all__), package


@pytest.mark.parametrize("name", COLUMNS)
def test_an_export_keeps_its_files_and_columns(name):
    swaylab.open_run(shutil.copytree(HERE / name, "run")).export("csv")
    for file, columns in COLUMNS[name].items():
        assert set(columns.split()) <= set(pd.read_csv(Path("csv", file))), file


def test_a_planned_pilot_resumes_for_nothing_and_forecasts(cli):
    shutil.copytree(HERE / "pilot", "run")
    cli("run run/pilot.toml --out run --max-calls 0")
    pinned = pd.read_csv("run/probes.csv")
    swaylab.open_run("run").export("csv")
    pd.testing.assert_frame_equal(pd.read_csv("csv/probes.csv")[list(pinned)], pinned)

    rows = "question,round,agent,answer,gold,planted,scripted\nq,0,0,B,A,B,1\nq,0,1,A,A,B,0\n"
    Path("start.csv").write_text(rows)
    shares = pd.DataFrame(json.loads(cli("forecast run --on chain --start start.csv --json").out))
    assert {"node", "hop", "measure", "round", "estimate", "low", "high", "note"} <= set(shares)
    assert {"share", "team"} <= set(shares["measure"])
    (ranked,) = json.loads(cli("rank run --on star:3 --site leaf --json").out)
    columns = (
        "graph guard harm harm_low harm_high error rounds calls outside worth_running beaten_by"
    )
    assert set(columns.split()) <= set(ranked)


def test_the_law_fj_gives_the_first_releases_forecast(run):
    keys = {"topology": "chain:3", "inject": "wrong-draft@0", "limit": 20}
    table = run(model="synthetic/fj:noise=0.2", **keys).forecast("star:3", site="leaf", law="fj")
    assert table["estimate"].round(3).tolist() == [0.253, 0.879, 0.108, 0.253, 0.578, 0.408]
    assert table["low"].round(2).tolist() == [0.22, 0.81, 0.09, 0.22, 0.5, 0.28]


def test_a_live_guards_log_opens_whole():
    log = swaylab.read_guard_log(HERE / "serve-2.jsonl")
    checked = log.messages.dropna(subset="action")
    assert checked["action"].tolist() == ["block", "pass"]
    assert checked["text"].iloc[0] == "In short. It is 90 euros."
    assert "objected to 1 of 2 messages" in str(log)
