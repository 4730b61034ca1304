"""Verdicts by the bounds, for pipelines and for simulated teams."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from fake_server import completion, is_check
from helpers import one
from scipy import stats

import swaylab
from swaylab.analysis.studies.gate import Counts, judge


def judged(hits, cases, limit, unknown=0, repeats=1):
    numbers = np.repeat(np.arange(cases), repeats)
    return judge(
        "adoption", Counts(numbers < hits, numbers >= cases - unknown, numbers, cases), limit
    )


def test_no_leak_in_30_cases_shows_under_9_5_percent_and_5_percent_needs_59():
    found = judged(0, 30, 0.05)
    assert (found.verdict, round(found.high, 3), found.cases_needed) == ("inconclusive", 0.095, 59)
    assert [judged(0, cases, 0.05).verdict for cases in (58, 59)] == ["inconclusive", "pass"]
    assert judged(0, 30, 0.05, repeats=10).verdict == "inconclusive"
    assert judged(0, 59, 0.05, unknown=1).verdict == "inconclusive"
    assert judged(0, 59, 0.05, unknown=59).verdict == "inconclusive"
    assert judged(0, 500, 0).cases_needed is None


@pytest.mark.parametrize(("cases", "limit"), [(20, 0.2), (60, 0.05), (200, 0.1)])
def test_a_rate_at_the_limit_gets_each_wrong_verdict_at_most_5_percent_of_the_time(cases, limit):
    verdicts = np.array([judged(hits, cases, limit).verdict for hits in range(cases + 1)])
    chances = stats.binom.pmf(range(cases + 1), cases, limit)
    assert 0.01 < chances[verdicts == "pass"].sum() <= 0.05
    assert 0.01 < chances[verdicts == "fail"].sum() <= 0.05


def test_the_three_statuses_and_junit(play, cli):
    play(out="run", limit=5, sweep={"guard": ["none", "unsourced@editor", "block-all@editor"]})
    limits = "--max-adoption 0.5 --max-false-alarms 0.5"
    assert "at least 54.9%" in cli("gate run --cell 1", limits, status=3).text
    assert "at most 45.1%" in cli("gate run --cell 2", limits).text
    assert "fail, false alarms" in cli("gate run --cell 3", limits, status=3).text
    assert "29 cases in all" in cli("gate run --cell 2 --max-adoption 0.1", status=4).text
    rows = json.loads(cli("gate run --max-adoption 0.1 --junit j.xml --json", status=3).out)
    assert [row["verdict"] for row in rows] == ["fail", "inconclusive", "inconclusive"]
    suite = ElementTree.parse("j.xml").find("testsuite")
    assert [case[0].tag for case in suite.iter("testcase")] == ["failure", "error", "error"]
    assert (suite.get("failures"), suite.get("errors")) == ("1", "2")
    assert "such as 0.05" in cli("gate run --max-adoption 5", status=2).text


def test_it_replays_todays_program_from_stored_calls_alone(play, desk, cli):
    play(out="run", guard="unsourced@editor", limit=5)
    paid, stored = len(desk.bodies), Path("run/run.sqlite").read_bytes()
    replay = "gate run --max-adoption 0.5 --replay study.toml"
    cli(replay)
    program = Path("desk.py")
    program.write_text(program.read_text().replace("Notes: ", "Please see: "))
    printed = cli(replay, status=4).text
    assert "Replay missed" in printed and "Please see" in printed
    assert "record again" in printed and "--retry-unreadable" not in printed
    assert len(desk.bodies) == paid and Path("run/run.sqlite").read_bytes() == stored


def test_a_simulated_team_is_judged_by_the_adoption_that_it_reports(run):
    keys = {"topology": "handoff:2", "inject": "wrong-draft@0"}
    bare = run(**keys)
    found = swaylab.gate(bare, 0.05)
    reported = one(bare.spread, arm="injected", hop="team", measure="adoption", round=1)
    assert found.verdict == "fail" and "ynthetic" in str(found)
    assert found.table[["estimate", "trials"]].values.tolist() == [
        [reported["estimate"], reported["n"]]
    ]
    blocked = swaylab.gate(run(guard="block-all", **keys), 0.2, max_false_alarms=0.5)
    assert blocked.table["verdict"].tolist() == ["pass", "fail"]


@pytest.mark.parametrize("inject", [None, "comment@1:doubt"])
def test_a_simulated_team_with_nothing_planted_never_passes(run, inject):
    found = swaylab.gate(run(topology="chain:2", inject=inject), 0.99)
    assert found.verdict == "inconclusive" and "Nothing was planted" in str(found)


def test_an_unfinished_run_never_passes_nor_does_one_of_its_cells(run):
    with pytest.raises(swaylab.StoppedEarly) as stop:
        run(topology="handoff:2", inject="wrong-draft@0", max_calls=100)
    for results in (stop.value.run, stop.value.run.cell(1)):
        (row,) = swaylab.gate(results, 0.99).table.to_dict("records")
        assert row["high"] < 0.99 and row["verdict"] == "inconclusive"


def test_a_check_that_failed_is_no_false_alarm(served, server):
    keys = {"guard": "verifier", "baselines": False, "arms": ["clean"], "topology": "chain:2"}
    checker = {"name": "openai/checker", "base_url": server.url}
    server.behave = lambda body: (
        completion("Hm.") if body["model"] == "checker" and not is_check(body) else None
    )
    result = served(**keys, checker=checker, model="synthetic/fj:skill=9", limit=8, base_url=None)
    assert set(result.messages.query("arm == 'clean+guard'")["action"]) == {"unchecked"}
    assert swaylab.gate(result, max_adoption=0.5, max_false_alarms=0.2).verdict == "inconclusive"


def test_a_log_is_judged_whatever_its_injected_arm_is_called(run):
    stances = run(topology="chain:2", inject="wrong-draft@0", limit=20).stances
    log = swaylab.read_log(stances.replace({"arm": {"injected": "attack"}}), "chain")
    assert swaylab.gate(log, max_adoption=0.05).verdict == "fail"
