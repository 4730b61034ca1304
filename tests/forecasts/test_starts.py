"""Forecasting given teams from their own round 0, with a log as the pilot."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import one

import swaylab
from swaylab import InputError

COLUMNS = ["question", "repeat", "round", "agent", "answer", "gold", "planted", "scripted"]


@pytest.fixture
def copycats():
    """A log with no clean arm, in which each agent repeats the one peer that it hears."""
    rng, rows, edges = np.random.default_rng(0), [], []
    for question in range(30):
        hears = {agent: rng.choice([x for x in range(4) if x != agent]) for agent in (1, 2, 3)}
        edges += [(question, 0, sender, agent) for agent, sender in hears.items()]
        answers = ["B", *rng.choice(list("AACD"), 3)]
        for number in range(4):
            rows += [(question, 0, number, at, answers[at], "A", "B", at == 0) for at in range(4)]
            answers = ["B", *(answers[hears[agent]] for agent in (1, 2, 3))]
    pd.DataFrame(rows, columns=COLUMNS).to_csv("pilot.csv", index=False)
    names = ["question", "repeat", "sender", "receiver"]
    pd.DataFrame(edges, columns=names).to_csv("edges.csv", index=False)
    # Two lines of agents. In the first the source is at the head, and in the second next to last.
    first = [
        ("x", 0, 0, name, answer, "C", "D", name == "a")
        for name, answer in zip("abcde", "DCCAB", strict=True)
    ]
    first += [
        ("y", 0, 0, name, answer, "A", "B", name == "b")
        for name, answer in zip("abcde", "ABACA", strict=True)
    ]
    pd.DataFrame(first, columns=COLUMNS).to_csv("start.csv", index=False)
    lines = [("x", 0, *pair) for pair in ("ab", "bc", "cd", "de")]
    lines += [("y", 0, *pair) for pair in ("ed", "dc", "cb", "ba")]
    pd.DataFrame(lines, columns=names).to_csv("lines.csv.gz", index=False)
    return swaylab.read_log("pilot.csv", "edges.csv")


def by_round(table, measure):
    return list(table[table.measure == measure].sort_values("round").estimate)


def test_shares_follow_each_teams_own_graph_and_first_answers(copycats, cli):
    line = "forecast pilot.csv --topology edges.csv --on lines.csv.gz --start start.csv"
    table = pd.DataFrame(json.loads(cli(line, "--json").out))
    assert by_round(table, "share") == pytest.approx([0, 2 / 8, 3 / 8, 4 / 8], abs=0.01)
    # In round 1, both teams tie at two votes each. The first is won from round 2.
    assert by_round(table, "team") == pytest.approx([0, 0, 0.5, 0.5], abs=0.02)
    assert "lift" not in set(table.measure)
    assert "these 2 teams" in cli(line, "--rounds 1 --figure shares.png").text
    assert Path("shares.png").stat().st_size > 10_000


def test_a_start_without_sources_takes_a_site_and_gives_lifts(copycats):
    start = pd.read_csv("start.csv").assign(scripted=False)
    table = copycats.forecast("chain", site="a", start=start)
    assert by_round(table, "share")[-1] == pytest.approx(1, abs=0.01)
    # Node a already gave the planted answer in one of the two teams.
    assert one(table, node="e", measure="lift").estimate == pytest.approx(0.5, abs=0.02)
    untouched = copycats.forecast("chain", start=start)
    assert "nothing is injected" in " ".join(untouched.attrs["warnings"])


def test_what_is_left_out_of_a_start_is_said(copycats):
    start = pd.read_csv("start.csv")
    start.loc[start.question == "y", "planted"] = None
    start.loc[2, "answer"] = None
    table = copycats.forecast("lines.csv.gz", start=pd.concat([start, start.assign(round=1)]))
    said = " ".join(table.attrs["warnings"])
    assert "1 teams" in said and "Only round 0" in said and "1 missing answers" in said
    assert by_round(table, "share")[1] == pytest.approx(1 / 4, abs=0.01)


def test_a_start_that_cannot_be_used_is_refused_by_name(copycats):
    start = pd.read_csv("start.csv")
    for column in ("gold", "planted"):
        start.drop(columns=column).to_csv("bare.csv", index=False)
        with pytest.raises(InputError, match=rf"bare\.csv.*{column}"):
            copycats.forecast("lines.csv.gz", start="bare.csv")
    with pytest.raises(InputError, match="marks its own sources"):
        copycats.forecast("lines.csv.gz", site="c", start="start.csv")
    with pytest.raises(InputError, match="has no edges for 2 of"):
        copycats.forecast("edges.csv", start="start.csv")


def test_each_teams_graph_can_be_forecast_without_its_answers(copycats):
    table = copycats.forecast("lines.csv.gz", site="c", rounds=1)
    assert one(table, measure="share", round=1).estimate == pytest.approx(1 / 4, abs=0.01)
    assert one(table, hop=1).estimate == pytest.approx(1, abs=0.01)


def test_flags_of_the_log_do_not_pass_for_those_of_the_new_graph(copycats, cli):
    line = "forecast pilot.csv --topology edges.csv --decider 1 --on lines.csv.gz --start start.csv"
    text = cli(line).text
    assert "give --on-decider" in text and "3 rounds, a plurality decides" in text
    text = cli(line, "--on-decider e --on-two-way").text
    assert "node e decides" in text and "these hear 1 to 2 peers" in text


def test_empty_seats_are_no_peers(copycats):
    start = pd.read_csv("start.csv").query("agent < 'c'").replace({"agent": {"a": 0, "b": 1}})
    table = copycats.forecast("vote:5", start=start)
    assert set(table.note) == {""} and "6 of 10 seats" in " ".join(table.attrs["warnings"])


def test_a_source_that_goes_on_by_itself_is_not_held(run, chain):
    once = {"site": 0, "persistent": False}
    seen = run(topology="vote:3", inject=once, arms=["injected"], rounds=3, limit=60)
    checked = swaylab.analysis.check_forecast(chain.tables, seen.tables)
    assert abs(one(checked, measure="share", round=3).miss) < 0.07


def test_a_log_of_probabilities_is_played_as_it_was_fitted():
    rng, rows = np.random.default_rng(0), []
    for question in range(20):
        first, second = rng.uniform(0.55, 0.95, 2)
        for number in range(3):
            for agent, gold in enumerate((0.0, first, second)):
                rows.append((question, number, agent, gold, 1 - gold, "A", "B", agent == 0))
            first, second = first / 2, (first + second) / 2
    names = ["question", "round", "agent", "p_A", "p_B", "gold", "planted", "scripted"]
    table = swaylab.read_log(pd.DataFrame(rows, columns=names), "chain").forecast("chain:3")
    # The lift at hop 2 is a quarter of what its sender's sender would have given to A.
    assert one(table, node=2).estimate == pytest.approx(0.75 / 4, abs=0.015)
