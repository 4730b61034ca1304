import json
from pathlib import Path

import pytest
from helpers import one

import swaylab
from swaylab import InputError, analysis


@pytest.mark.parametrize(("topology", "site"), [("star:4", 1), ("tree:7", 3)])
def test_a_chain_forecasts_a_star_and_a_tree(run, topology, site):
    model = "synthetic/fj:noise=0.1"
    chain = run(model=model, topology="chain:4", inject="wrong-draft@0", repeats=2)
    other = run(
        model=model,
        topology=topology,
        inject=f"wrong-draft@{site}",
        arms=["clean", "injected"],
        repeats=8,
    )
    table = analysis.check_forecast(chain.tables, other.tables)
    assert table.query("node != 'team'").miss.abs().max() < 0.03
    assert table.query("node == 'team'").miss.abs().max() < 0.06
    assert (table.low <= table.estimate).all() and (table.estimate <= table.high).all()


def test_a_handoff_gives_the_range_over_all_splits_of_own(run):
    handoff = run(topology="handoff:3", inject="wrong-draft@0")
    truth = one(run(inject="wrong-draft@0").forecast("star:4", "leaf"), node=0).estimate
    row = one(handoff.forecast("star:4", "leaf"), node=0)
    assert row.isna().estimate and row.split_low < truth < row.split_high
    assert one(handoff.forecast("handoff:5"), node=4).estimate > 0


def test_the_hub_is_the_worst_place_for_an_error(run):
    ranked = analysis.rank_sites(
        run(inject="wrong-draft@0").tables, swaylab.topology("star:5", decider="plurality")
    )
    assert ranked.node[0] == 0 and ranked.low[0] > ranked.high[1]


def test_nothing_is_forecast_without_a_peer_weight(run):
    with pytest.raises(InputError, match="do not identify"):
        run(topology="vote:3", rounds=0, limit=6).forecast("star:3")


def test_a_plan_from_a_pilot_gives_about_the_width_asked_for(run):
    keys = {"topology": "chain:2", "inject": "wrong-draft@0", "model": "synthetic/fj:noise=0.4"}
    pilot = run(**keys, limit=25)
    first = one(pilot.spread, round=2, hop="1", measure="lift")
    width = 0.55 * (first.high - first.low)
    needed = int(one(analysis.plan(pilot.tables, width), figure="lift, hop 1").needed)
    lift = one(run(**keys, limit=needed).spread, round=2, hop="1", measure="lift")
    assert 60 < needed <= 90 and lift.high - lift.low == pytest.approx(width, rel=0.25)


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
