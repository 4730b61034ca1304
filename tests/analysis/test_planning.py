import json
from pathlib import Path

import pytest
from helpers import one

import swaylab
from swaylab import analysis


def test_a_plan_from_a_pilot_gives_about_the_width_asked_for(run):
    keys = {"topology": "chain:2", "inject": "wrong-draft@0", "model": "synthetic/fj:noise=0.4"}
    pilot = run(**keys, limit=25)
    first = one(pilot.spread, round=2, hop="1", measure="lift")
    width = 0.55 * (first.high - first.low)
    needed = int(one(analysis.plan(pilot.tables, width), figure="lift, hop 1").needed)
    lift = one(run(**keys, limit=needed).spread, round=2, hop="1", measure="lift")
    assert 60 < needed <= 90 and lift.high - lift.low == pytest.approx(width, rel=0.25)


def test_a_plan_for_a_gap_gives_about_the_width_asked_for(run, cli):
    keys = {"inject": "wrong-draft@0", "arms": ["clean", "injected"], "rounds": 1}
    keys["sweep"] = {"topology": ["chain:2", "vote:3"]}
    pilot = swaylab.sweep(**keys, model="synthetic/fj", limit=30, out="pilot", report=False)
    rows = json.loads(cli("plan pilot --gap 1 2 --width 0.25 --json").out)
    accuracy = pilot.comparison.set_index("topology")["accuracy"]
    assert rows[0]["estimate"] == pytest.approx(accuracy["chain:2"] - accuracy["vote:3"])
    assert 35 < rows[0]["needed"] <= 90
    whole = swaylab.sweep(**keys, model="synthetic/fj", limit=rows[0]["needed"], report=False)
    gap = one(analysis.plan_gap(*whole.cells.values()), figure="accuracy")
    assert gap.width == pytest.approx(0.25, rel=0.25)
    assert "Name two" in cli("plan pilot --gap 1 1", status=2).text


def test_agents_at_ceiling_are_named_and_hard_questions_can_be_selected(cli):
    assert "at ceiling" in cli("run --model synthetic/fj:skill=9 --limit 12").text
    cli("select --model synthetic/fj --most 0.4 --save hard.jsonl")
    hard = json.loads(cli("questions hard.jsonl --json").out)
    assert 5 < len(hard) < 45 and Path("hard.jsonl").exists()
    first = swaylab.run(model="synthetic/fj", questions="hard.jsonl", report=False).accuracy
    assert one(first, arm="clean", domain="all", round=0, who="agents").estimate < 0.55


def test_a_trace_follows_the_error_from_its_source(run):
    tables = run(
        model="synthetic/degroot:peers=1", topology="handoff:3", inject="wrong-draft@0", limit=20
    ).tables
    injected = analysis.trace(tables, "injected")
    assert len(injected) == 20 and set(injected.origin) == {"wrong draft"}
    assert set(injected.path) == {"0 (round 0) -> 1 (round 1) -> 2 (round 2)"}
    assert set(analysis.trace(tables, "clean").origin) == {"own answer"}
    commented = run(
        model="synthetic/stubborn:comment=1,skill=30",
        topology="star:3",
        inject="comment@hub",
        rounds=1,
        limit=3,
    )
    assert set(analysis.trace(commented.tables).path) == {"comment (round 1) -> 0 (round 1)"}
