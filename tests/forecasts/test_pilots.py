"""What a pilot can and cannot say, and planning one that can."""

import json
import re
import shlex
from pathlib import Path

import pytest
from helpers import one

import swaylab
from swaylab import InputError, analysis


@pytest.mark.parametrize(
    ("graph", "keys", "reason"),
    [
        ("star:4", {"site": "leaf"}, "1 peer, and these hear 1 to 3 peers.* inboxes of 1 and 3"),
        ("vote:3", {"site": [0, 1]}, "at most 1 of the error's sources, and these hear 2"),
        ("handoff:3", {}, "were shown their last answers, and these are not"),
    ],
)
def test_teams_outside_the_pilot_are_marked(chain, graph, keys, reason):
    table = chain.forecast(graph, **keys)
    assert set(table.note) == {"outside what the pilot saw"}
    assert re.search(reason, table.attrs["warnings"][0])


def test_teams_like_the_pilot_are_not(chain):
    table = chain.forecast("chain:5")
    assert set(table.note) == {""} and not table.attrs["warnings"]


def test_the_planned_pilot_costs_what_was_said_and_covers_the_graphs(chain, cli):
    planned = cli("plan", chain.path, "--for star:4 vote:6 --limit 8 --save p/pilot.toml")
    assert "peers are 1, 3, 5" in planned.text
    cost = int(swaylab.dry_run("p/pilot.toml", reuse=chain.path).calls.sum())
    assert f"About {cost} calls" in planned.text
    to_run, to_rank = (shlex.split(line)[1:] for line in planned.out.splitlines()[-2:])
    assert "when they hear 1 to 5 peers" in cli(*to_run).text
    assert 0.8 * cost < swaylab.open_run("runs/pilot").calls.calls.sum() < 1.3 * cost
    rows = json.loads(cli(*to_rank, "--json").out)
    assert [row["outside"] for row in rows] == [False, False]
    assert "exists" in cli("plan", chain.path, "--for star:4 --save p/pilot.toml", status=2).text


def test_a_pilot_planned_from_a_study_file_keeps_its_agents_and_guard():
    Path("study.toml").write_text(
        'model = "synthetic/degroot"\ntemperature = 0.5\ninject = "comment@1:authority"\n'
        'guard = "verifier@1"\n[sweep]\ntopology = ["handoff:3", "star:5"]\n'
    )
    study = swaylab.load_study(swaylab.plan_pilot("study.toml", save="sub/pilot.toml", skip=5))
    assert (study.model[0].name, study.temperature, study.skip) == ("synthetic/degroot", 0.5, 5)
    assert str(study.guard) == "verifier" and study.sweep == {"sees_own": (True, False)}
    assert [each.framing for each in study.inject] == ["authority", "authority"]
    assert {len(each) for each in study.build_topology().senders.values()} == {0, 1, 4}
    assert swaylab.dry_run(study).probe_calls.min() > 0
    Path("mixed.toml").write_text('model = ["synthetic/fj", "synthetic/degroot"]')
    with pytest.raises(InputError, match="differ by seat"):
        swaylab.plan_pilot("mixed.toml")
    assert not Path("pilot.toml").exists()


def test_a_sweep_is_one_pilot_unless_its_models_differ():
    keys = {"inject": "wrong-draft@0", "arms": ["injected"], "limit": 12, "report": False}
    both = swaylab.sweep(axes={"topology": ["chain:3", "vote:4"]}, model="synthetic/fj", **keys)
    table = both.forecast("star:4", "leaf")
    assert not table.attrs["warnings"] and "held-out cells" in " ".join(table.attrs["method"])
    assert both.cell(1).forecast("star:4", "leaf").attrs["warnings"]
    mixed = swaylab.sweep(axes={"model": ["synthetic/fj", "synthetic/degroot"]}, **keys)
    with pytest.raises(InputError, match="varies model"):
        mixed.forecast("star:4")


@pytest.mark.parametrize("law", ["auto", "fj"])
def test_a_handoff_gives_the_range_over_all_splits_of_own(run, chain, law):
    handoff = run(
        topology="handoff:3", inject="wrong-draft@0", arms=["clean", "injected"], limit=40
    )
    truth = one(chain.forecast("chain:2"), node=1).estimate
    row = one(handoff.forecast("chain:2", law=law), node=1)
    assert row.isna().estimate and row.split_low < truth < row.split_high
    assert one(handoff.forecast("handoff:4"), node=3).estimate > 0


def test_what_a_pilot_never_met_is_refused(run, chain):
    with pytest.raises(InputError, match="do not identify"):
        run(topology="vote:3", rounds=0, limit=6).forecast("star:3")
    for keys, words in [
        ({"inject": "comment@1"}, "No agent of the pilot heard a comment"),
        ({"inject": "comment@1:doubt"}, "argues for no option"),
        ({"guard_at": "hub"}, "has no guard"),
        ({"guard_at": "hub", "guard_rates": (90, 10)}, "two numbers from 0 to 1"),
        ({"guard_rates": (0.9, 0.1)}, "needs a site"),
        ({"site": 1, "inject": "wrong-draft@2"}, "not both"),
        ({"site": "0, 1,2"}, "Every agent"),
        ({"guard_at": 0, "guard_rates": (1, 0)}, "no message for an unscripted agent"),
        ({"run_size": 0}, "whole number from 1"),
    ]:
        with pytest.raises(InputError, match=words):
            chain.forecast("star:3", **keys)
    with pytest.raises(InputError, match="limit is 1,200,000"):
        chain.forecast("ring:2000", rounds=900)


def test_the_hub_is_the_worst_place_for_an_error(varied):
    star = swaylab.topology("star:4", decider="plurality")
    for law in ("auto", "fj"):
        ranked = analysis.rank_sites(varied.tables, star, law=law)
        assert ranked.node[0] == 0 and ranked.low[0] > ranked.estimate[1]


def test_candidates_are_ranked_by_harm_with_the_calls_that_a_run_would_make(run, varied):
    table = varied.rank(["chain:3", "vote:3"], site=0, guard_at=["1", "0->2"], guard_rates=(1, 0))
    assert list(table.harm) == sorted(table.harm) and len(table) == 5
    assert "A guard at 0->2 is left out: chain:3 has no edge" in table.attrs["warnings"][-1]
    best, bare = (one(table, graph="chain:3", guard=guard) for guard in ("1", ""))
    assert best.harm < 0 < bare.harm_low and best.worth_running and bare.worth_running
    beaten = one(table, graph="vote:3", guard="0->2")
    assert not beaten.worth_running and beaten.beaten_by == "chain:3 guarded at 1"
    real = run(topology="chain:3", inject="wrong-draft@0", limit=3)
    assert best.calls - 2 == bare.calls == analysis.compare({"": real.tables}).calls[0]


def test_what_a_forecast_takes_no_account_of_is_said(run, chain, varied):
    def warnings(table):
        return " ".join(table.attrs["warnings"])

    mixed = run(model=["synthetic/stubborn", "synthetic/fj"], topology="vote:2", limit=10)
    assert "mixes models" in warnings(mixed.forecast("vote:2"))
    assert "fj predicts better than degroot" in warnings(chain.forecast("chain:3", law="degroot"))
    assert "play no part" in warnings(chain.forecast("chain:3", inject="wrong-draft:authority"))
    said = warnings(analysis.check_forecast(mixed.tables, chain.tables))
    assert "that run of synthetic/fj" in said
    assert "guard is left out" in warnings(analysis.check_forecast(varied.tables, varied.tables))
