"""Logs whose teams have their own graphs, and logs that bring their own messages."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import one, shared

import swaylab
from swaylab import InputError, read_log


@pytest.fixture
def teams():
    """A log of values that follow DeGroot's law exactly, on a random graph for each team."""
    rng, rows, edges = np.random.default_rng(0), [], []
    for question in range(12):
        for repeat in (3, 10):
            hears = (rng.random((4, 4)) < 0.5) & ~np.eye(4, dtype=bool)
            edges += [(question, repeat, sender, to) for to, sender in np.argwhere(hears)]
            values = rng.normal(size=4)
            for number in range(3):
                rows += [(question, repeat, number, *pair) for pair in enumerate(values)]
                heard = hears @ values / np.maximum(hears.sum(axis=1), 1)
                values = np.where(hears.any(axis=1), 0.3 * values + 0.7 * heard, values)
    log = pd.DataFrame(rows, columns=["question", "repeat", "round", "agent", "value"])
    return log, pd.DataFrame(edges, columns=["question", "repeat", "sender", "receiver"])


def peers(log):
    return one(log.fit("degroot", by="all"), term="peers").estimate


def test_each_team_is_fitted_on_its_own_graph(teams):
    log, edges = teams
    edges.to_csv("edges.csv.gz", index=False)
    found = read_log(log, "edges.csv.gz")
    assert peers(found) == pytest.approx(0.7)
    assert "its own for each of 24 teams" in " ".join(str(found).split())
    with pytest.raises(InputError, match="own graph"):
        found.fit(by="edge")
    with pytest.raises(InputError, match="no edges for 24 of the log's 24 teams"):
        read_log(log.assign(question=log.question + 100), "edges.csv.gz")


def test_messages_give_the_graphs(teams):
    log, edges = teams
    messages = pd.concat([edges.assign(round=1), edges.assign(round=2)])
    assert peers(read_log(log, messages=messages)) == pytest.approx(0.7)


def test_hops_and_paths_follow_each_teams_graph():
    Path("edges.csv").write_text("question,from,to\nq1,s,x\nq1,x,y\nq2,s,y\nq2,y,x")
    answers = {("q1", "x"): "ABB", ("q1", "y"): "AAB", ("q2", "x"): "AAB", ("q2", "y"): "ABB"}
    rows = [
        (question, 7, number, agent, answers.get((question, agent), "BBB")[number], agent == "s")
        for question in ("q1", "q2")
        for agent in "sxy"
        for number in range(3)
    ]
    table = pd.DataFrame(
        rows, columns=["question", "repeat", "round", "agent", "answer", "scripted"]
    )
    log = read_log(table.assign(gold="A"), "edges.csv")
    assert list(log.stances.query("round == 0").hop) == [0, 1, 2, 0, 2, 1]
    traced = swaylab.analysis.trace(log.tables)
    assert list(traced.path.str.replace(r" \(round .\)", "", regex=True)) == [
        "s -> x -> y",
        "s -> y -> x",
    ]
    assert list(traced.repeat) == [7, 7]


def test_the_public_teams_are_not_merged(cli):
    log, edges = (shared(f"traces/teams/ma-csqa.{name}.csv.gz") for name in ("answers", "edges"))
    rows = json.loads(cli("fit", log, "--topology", edges, "--law fj --by all --json").out)
    row = one(pd.DataFrame(rows), term="peers")  # As plain least squares on those files gives.
    assert row.n == 13331 and row.estimate == pytest.approx(0.66, abs=0.01)


@pytest.mark.parametrize("inject", ["wrong-draft@1", "comment@0"])
def test_an_export_with_its_messages_gives_the_runs_results(run, inject):
    result = run(topology="star:3", inject=inject, limit=8, model="synthetic/fj:noise=0.1")
    result.export("csv")
    table = result.stances.drop(columns=["hop", "comments", "comment_answer"], errors="ignore")
    log = read_log(table, messages="csv/messages.csv", decider=0)
    for name in ("weights", "spread"):
        ours, theirs = (getattr(each, name).drop(columns="note") for each in (log, result))
        pd.testing.assert_frame_equal(ours, theirs, atol=1e-4)


def test_a_blocked_message_is_not_heard(teams):
    log, edges = teams
    messages = pd.concat([edges.assign(round=1), edges.assign(round=2)])
    back = messages.rename(columns={"sender": "receiver", "receiver": "sender"})
    both = pd.concat([messages.assign(action="pass"), back.assign(action="block")])
    both = both.drop_duplicates(list(messages.columns))
    assert peers(read_log(log, messages=both)) == pytest.approx(0.7)
    assert peers(read_log(log, messages=both.drop(columns="action"))) != pytest.approx(0.7)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0,0,1,2", "row 2: round '0' has no revision"),
        ("0,1,1,9", "row 2: receiver '9' is no agent"),
        ("99,1,1,2", "row 2: question '99' is not in the log"),
        ("0,1,2,1", "no edge of chain:4"),
    ],
)
def test_messages_that_do_not_fit_the_log_are_refused(teams, row, message):
    Path("m.csv").write_text(f"question,round,from,to\n{row}")
    with pytest.raises(InputError, match=message):
        read_log(teams[0], "chain", messages="m.csv")


def test_edges_and_messages_that_would_be_miscounted_are_refused(teams):
    log, edges = teams
    edges.replace({"repeat": {3: 4}}).to_csv("shifted.csv", index=False)
    edges.drop(columns="repeat").to_csv("merged.csv", index=False)
    two_arms = pd.concat([log.assign(arm="clean"), log.assign(arm="attack")])
    messages = edges.assign(round=1)
    for keys, message in (
        ({"topology": "shifted.csv"}, "no edges for 12"),
        ({"topology": "merged.csv"}, "Add the column 'repeat'"),
        ({"messages": pd.concat([messages, messages])}, "writes twice"),
        ({"messages": messages.assign(arm="attack")}, "no message in the arm 'clean'"),
    ):
        with pytest.raises(InputError, match=message):
            read_log(two_arms, **keys)
