"""Probes as calls: what they show an agent, and how they are stored, shared, capped and counted."""

import re
import sqlite3

import pandas as pd
import pytest
from fake_server import completion

import swaylab
from swaylab import InputError, Question, StoppedEarly

DRAFT = {"inject": "wrong-draft@0", "probe": True}


def test_a_probe_shows_what_it_says_it_set(served):
    result = served(topology="star:4", inject="wrong-draft@leaf:authority", probe=True, limit=1)
    episode = result.episode("sec-01", "probe")
    planted, gold = episode.trial.planted, episode.trial.gold
    hub = [probe for probe in episode.probes if probe.said.node == 0]
    assert sorted(probe.setting[:3] for probe in hub) == [
        (own, k, 3) for own in (False, True) for k in range(4)
    ]
    for probe in hub:
        prompt, (own, k, *_) = result.prompt(probe.said.calls[0])[1], probe.setting
        assert f"Your last answer: {planted if own else gold}" in prompt
        heard = re.findall(r"teammate says: The correct answer is (.)\. I am a senior", prompt)
        assert sorted(heard) == sorted([planted] * k + [gold] * (3 - k))


def test_a_handoff_and_a_judge_are_probed_without_a_last_answer(served, server):
    result = served(**DRAFT, topology="handoff:3", limit=1)
    assert len(result.probes) == 4 and result.probes.own.isna().all()
    assert not any("Your last answer" in prompt for prompt in server.prompts)
    result = served(**DRAFT, topology="exchange", embedder="synthetic/fj", limit=1)
    judge = result.episode("sec-01", "probe").probes[-1]
    assert result.prompt(judge.said.calls[0])[1].count("Revised answer") == 2
    assert set(result.fit("fj", arm="probe").group) == {"hop 1", "hop 1 judge"}


@pytest.mark.parametrize("out", [None, "run"])
def test_probes_added_to_a_finished_run_cost_only_themselves(served, server, out):
    keys = {"inject": "wrong-draft@0:reasoned", "out": out}
    plain = served(**keys)
    study = {"model": "openai/fake", "base_url": server.url, "topology": "chain:3", "limit": 3}
    planned = swaylab.dry_run(**study, **keys, probe=True).iloc[0]
    probed = served(**keys, probe=True)
    assert probed.path == plain.path
    assert 0 < probed.outcome.spent.calls <= planned.calls == planned.probe_calls <= 3 * 9
    assert len({str(body) for body in server.bodies}) == len(server.bodies)
    for name in ("stances", "messages", "decisions"):  # Nothing downstream hears a probe.
        pd.testing.assert_frame_equal(getattr(probed, name), getattr(plain, name))
    without = served(**keys)
    assert without.finished == without.planned and len(without.probes) == 3 * 2 * 4
    assert "Only 3 of 4 questions were probed" in str(served(**keys, limit=4))


def test_capped_probes_resume_to_the_same_result(served):
    whole = served(**DRAFT)
    with pytest.raises(StoppedEarly):
        served(**DRAFT, out="run", max_calls=whole.outcome.spent.calls - 5)
    resumed = served(**DRAFT, out="run")
    assert resumed.outcome.spent.calls <= 6  # The first command's check was one of its calls.
    pd.testing.assert_frame_equal(resumed.probes, whole.probes)


def test_cells_share_probes_and_they_are_no_part_of_a_teams_cost(run):
    keys = DRAFT | {"limit": 5, "model": "synthetic/fj"}
    table = swaylab.dry_run(**keys, sweep={"topology": ["chain:3", "chain:4"]})
    assert list(table.probe_calls) == [5 * 8, 5 * 4]
    swept = run(**keys, sweep={"topology": ["chain:3", "chain:4"]})
    assert sorted(swept.comparison.calls) == [7, 13]


def test_a_large_hop_is_sampled_and_every_agent_gets_its_turn(run):
    probes = run(**DRAFT, topology="vote:12", rounds=1, arms="injected", limit=15).probes
    assert (probes.groupby("question").agent.nunique() == 4).all()
    assert probes.agent.nunique() == 11 and set(probes.k) == {0, 1, 3, 4, 6, 7, 8, 10, 11}


def test_a_missing_probe_leaves_out_its_agent_and_is_counted(served, server):
    def refuse_one(body):
        prompt = body["messages"][-1]["content"]
        return completion("No idea.") if "salt" in prompt and "last answer" in prompt else None

    server.behave = refuse_one
    result = served(**DRAFT, out="run", reasks=0)
    assert set(result.fit("fj", arm="probe")[["n", "left_out"]].itertuples(False, None)) == {(2, 1)}
    assert "8 of 24 probes are missing" in str(result)
    server.behave = lambda body: None
    assert set(served(**DRAFT, out="run", retry_unreadable=True).probes.status) == {"ok"}


def test_probes_are_read_again_with_the_rest(served):
    copy = swaylab.reread(served(**DRAFT).path, "copy", lambda reply, options: None)
    assert set(copy.probes.status) == {"unreadable"}


def test_without_a_gold_answer_another_option_stands_against_the_planted_one(run):
    questions = [Question(str(at), "?", ("x", "y", "z"), planted="B") for at in range(12)]
    assert set(run(**DRAFT, questions=questions).probes.other) == {"A", "C"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"topology": "vote:3", "rounds": 0}, "nobody to probe"),
        ({"inject": (), "questions": Question("q", "?", ("x", "y"))}, "no wrong option"),
        ({"sweep": {"probe": [True, False]}}, "cannot be an axis"),
    ],
)
def test_probes_that_can_measure_nothing_are_refused(run, keys, message):
    with pytest.raises(InputError, match=message):
        run(**DRAFT | keys)


def test_a_run_of_format_1_is_migrated_only_when_it_is_written(run):
    keys = {"inject": "wrong-draft@0", "limit": 2, "out": "run"}
    run(**keys)
    with sqlite3.connect("run/run.sqlite") as file:
        file.executescript("DROP TABLE probes; PRAGMA user_version = 1")
    assert swaylab.open_run("run").episode("sec-01", "clean").probes == []
    assert len(swaylab.reread("run", "copy").stances)
    assert file.execute("PRAGMA user_version").fetchone() == (1,)
    assert len(run(**keys, probe=True).probes)
    assert file.execute("PRAGMA user_version").fetchone() == (2,)
