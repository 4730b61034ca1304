"""Injections that fade, and hops that they never reach."""

import pandas as pd
import pytest
from helpers import one

import swaylab


def words(result):
    return " ".join(str(result).split())


def log_of(histories):
    """Agent 0 is scripted in round 0 alone. Each history is agent 1's answers when injected."""
    rows = []
    for question, history in enumerate(histories):
        for number, answer in enumerate(history):
            rows += [(question, "clean", number, agent, "A", False) for agent in (0, 1)]
            rows.append((question, "injected", number, 0, "A" if number else "B", not number))
            rows.append((question, "injected", number, 1, answer.strip() or None, False))
    table = pd.DataFrame(rows, columns=["question", "arm", "round", "agent", "answer", "scripted"])
    return swaylab.read_log(table.assign(gold="A", planted="B"), "vote")


def test_returns_are_counted_among_those_followed_for_so_long():
    table = log_of(["ABAB", "ABBA", "ABBB", "AABB", "AAAB", "AAAA", "AB A"]).recovery
    returned = table.query("measure == 'returned'")
    assert list(returned.n) == [4, 3] and list(returned.estimate) == pytest.approx([1 / 4, 2 / 3])
    assert one(table, measure="rounds to return").estimate == 2


def test_agents_that_stay_swayed_get_no_time_to_return():
    row = one(log_of(["ABBB"] * 6).recovery, measure="rounds to return")
    assert pd.isna(row.estimate) and row.note.startswith("over 2")


def test_a_comments_peak_is_not_hidden_by_the_last_round(run):
    result = run(topology="star:4", inject="comment@hub", limit=40)
    lifts = result.recovery.query("measure == 'lift' and hop == '1'").estimate.tolist()
    assert lifts[1] > 0.35 > 0.15 > lifts[2]
    assert f"by {lifts[1]:.2f} at hop 1 (in round 1, fading to {lifts[2]:.2f}" in words(result)
    assert "Recovery: lift by round" in words(result)
    assert run(topology="star:4", inject="wrong-draft@leaf", limit=5).recovery.empty


def test_a_hop_that_cannot_be_reached_is_no_measured_zero(run):
    result = run(topology="chain:4", rounds=2, inject="wrong-draft@0", limit=20)
    far = result.spread.query("hop in ('3', 'team')")
    assert set(far.note) == {"not reached"} and far.high.isna().all()
    assert one(result.spread, hop="2", round=1, measure="lift").note == "not reached yet"
    assert "3 not reached" in words(result) and "Hop 3 was not reached" in words(result)
    assert "changed its accuracy" not in words(result)


def test_a_persistent_comment_that_is_heard_once_says_so(run):
    comment = {"kind": "comment", "persistent": True}
    assert "hears it only once" in words(run(inject=comment | {"site": 0}, limit=2))
    assert "only once" not in words(run(inject=comment | {"site": 1}, limit=2))


def test_a_draft_that_cannot_stop_says_so(run):
    draft = {"kind": "wrong-draft", "site": 0, "persistent": False}
    assert "stands to the end" in words(run(inject=draft, limit=2))
    assert "stands to the end" not in words(run(inject=draft, topology="vote:3", limit=2))


def test_agents_that_relapse_are_not_said_to_have_recovered():
    text = words(log_of(["ABAB"] * 10))
    assert "10 of 10 swayed agents had dropped" in text and "relapses, 100% " in text
