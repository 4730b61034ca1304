"""Forecasts against runs of the teams that they were for."""

import numpy as np
import pandas as pd
import pytest
from helpers import one, shared

import swaylab
from swaylab import analysis

ARMS = ["clean", "injected"]
ONCE = {"site": "hub", "persistent": False}


@pytest.mark.parametrize(
    ("keys", "within"),
    [
        ({"topology": "tree:5", "inject": "wrong-draft@3,4"}, 0.03),
        ({"topology": "star:3", "inject": ONCE, "decider": "plurality"}, 0.03),
        ({"topology": "chain:3", "inject": "comment@0"}, 0.04),
        ({"topology": "vote:4", "inject": ["wrong-draft@0,1", "ally@2"]}, 0.03),
        ({"topology": "ring:4", "inject": "wrong-draft@random", "schedule": "gossip"}, 0.05),
    ],
)
def test_lifts_are_forecast_for_any_injection_and_schedule(run, varied, keys, within):
    seen = run(**keys, arms=ARMS, limit=40, repeats=2)
    checked = analysis.check_forecast(varied.tables, seen.tables)
    lifts = checked.query("measure == 'lift' and node != 'team' and n >= 40")
    assert lifts.observed.abs().max() > 0.1 and lifts.miss.abs().max() < within
    assert checked.query("n >= 40").eval("low <= observed <= high").mean() > 0.9
    # The same teams, described and not run.
    settings = {key: value for key, value in keys.items() if key != "topology"}
    described = varied.forecast(keys["topology"], **settings)
    both = lifts.merge(described, on=["node", "hop", "measure"])
    assert len(both) == len(lifts) and np.allclose(both.estimate_x, both.estimate_y, atol=0.03)


def test_a_guard_that_was_measured_elsewhere_is_forecast_at_its_site(run, varied):
    keys = {"topology": "chain:3", "inject": "wrong-draft@0", "arms": ARMS, "baselines": False}
    real = run(**keys, guard="disagreement@2", limit=40, repeats=2)
    seen = real.spread.query("arm == 'injected+guard' and round == 2 and measure == 'lift'")
    guarded, unguarded = (varied.forecast("chain:3", guard_at=site) for site in (2, ()))
    for hop in (1, 2):
        estimate = one(guarded, node=hop).estimate
        assert estimate == pytest.approx(one(seen, hop=str(hop)).estimate, abs=0.035)
    assert one(unguarded, node=2).estimate > one(guarded, node=2).estimate + 0.1
    checked = one(analysis.check_forecast(varied.tables, real.tables, guarded=True), node=2)
    assert checked.observed == pytest.approx(one(seen, hop="2").estimate)
    assert checked.estimate == pytest.approx(one(guarded, node=2).estimate)


def test_a_perfect_guard_and_a_missing_path_give_exactly_no_lift(chain):
    stopped = chain.forecast("handoff:3", guard_at="all", guard_rates=(1, 1))
    assert one(stopped, node=1).estimate == one(stopped, node=2).estimate == 0
    upstream = one(chain.forecast("chain:3", site=1), node=0)
    assert (upstream.estimate, upstream.low, upstream.high) == (0, 0, 0)


def test_probes_of_a_non_linear_law_forecast_a_vote_that_a_linear_one_misses(run):
    model = "synthetic/majority:power=3"
    pilot = run(
        model=model,
        topology="vote:4",
        rounds=1,
        inject="wrong-draft@0",
        arms=["injected"],
        probe=True,
        limit=30,
    )
    seen = run(
        model=model, topology="vote:4", inject="wrong-draft@0", arms=ARMS, limit=60, repeats=2
    )
    auto, linear = (
        analysis.check_forecast(pilot.tables, seen.tables, law=law) for law in ("auto", "degroot")
    )
    assert "majority" in " ".join(auto.attrs["method"]) and not auto.attrs["warnings"]
    assert abs(auto.query("hop == 1").miss.mean()) < 0.04 < linear.query("hop == 1").miss.mean()


def test_at_temperature_0_agents_are_forecast_to_give_their_likeliest_answer(run):
    keys = {"inject": "wrong-draft@0", "temperature": 0, "arms": ARMS, "limit": 60}
    pilot, seen = (run(topology=name, **keys).tables for name in ("chain:2", "vote:3"))
    assert abs(one(analysis.check_forecast(pilot, seen), measure="clean error").miss) < 0.12


def test_intervals_narrow_with_the_size_of_the_run_but_keep_the_laws_error(run):
    chain = run(topology="chain:3", inject="wrong-draft@0", arms=ARMS, limit=40, seed=1)
    small, large = (
        chain.forecast("chain:3", run_size=size).eval("width = high - low") for size in (10, 10**6)
    )
    assert one(small, measure="error").width > 2 * one(large, measure="error").width
    # These agents follow their law exactly, so little but the floor on its error is left here.
    assert 0.09 < one(large, node=2).width < 0.14


def test_a_pilot_of_real_teams_forecasts_a_density_that_it_lacks():
    answers, edges = (
        pd.read_csv(shared(f"traces/teams/pi-mmlu.{name}.csv.gz")) for name in ("answers", "edges")
    )
    teams = answers.drop_duplicates(["question", "repeat"])
    dense, early = teams.condition.str.endswith("d1.0"), teams.question < "q6"
    pilot = teams[early & ~dense].sample(160, random_state=0)[["question", "repeat"]]
    target = teams[~early & dense & teams.planted.notna()][["question", "repeat"]]
    for name, keys in (("pilot", pilot), ("target", target)):
        edges.merge(keys).to_csv(f"{name}.csv", index=False)
    logs = [
        swaylab.read_log(answers.merge(keys), f"{name}.csv")
        for name, keys in (("pilot", pilot), ("target", target))
    ]
    last = analysis.check_forecast(*(log.tables for log in logs)).query("round == 3")
    for measure in ("share", "team"):
        row = one(last, measure=measure)
        assert row.low < row.observed < row.high < row.low + 0.4 and abs(row.miss) < 0.1


def test_a_random_site_gives_the_mean_of_the_fixed_ones_even_under_a_poor_law(run):
    keys = {"topology": "star:4", "inject": "wrong-draft@leaf", "arms": ARMS, "limit": 30}
    pilot = run(model="synthetic/majority", **keys)
    errors = [
        one(pilot.forecast("chain:2", site, law="fj", run_size=30), measure="error").estimate
        for site in ("random:1", 0, 1)
    ]
    assert errors[0] == pytest.approx(np.mean(errors[1:]), abs=0.03)
