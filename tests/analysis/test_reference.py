"""Published and independently computed values, on other people's data."""

import json

import pandas as pd
import pytest
from helpers import one, shared

from swaylab import analysis, read_log


@pytest.fixture(scope="module")
def debate():
    return read_log(shared("traces/gpt35-debate.csv"), "complete")


def weights(table, **where):
    return [one(table, term=term, **where).estimate for term in ("anchor", "self", "peers")]


def test_gpt35_accuracy_and_impact(debate):
    team = analysis.accuracy(debate.tables, missing="wrong").query("who == 'team'")
    assert list(team.query("arm == 'injected'").estimate) == pytest.approx([0.556, 0.434, 0.260])
    assert one(team, arm="clean", round=2).estimate == pytest.approx(0.650)
    clean = one(analysis.impact(debate.tables, missing="wrong"), arm="clean")
    assert (clean.n, clean.positive, clean.negative) == (1500, 100, 62)


def test_gpt35_weights(debate):
    table = debate.fit("fj", "all")
    assert weights(table, arm="clean") == pytest.approx([0, 0.121, 0.879], abs=5e-4)
    assert weights(table, arm="injected") == pytest.approx([0.031, 0.157, 0.812], abs=5e-4)
    assert list(table.query("term == 'peers'").n) == [2926, 1973]


def test_gpt35_spread_and_its_warnings(debate):
    lifts = debate.spread.query("hop == '1' and measure == 'lift'").estimate
    assert list(lifts)[1:] == pytest.approx([0.161, 0.413], abs=1e-3)
    assert one(debate.spread, measure="transmission").estimate == pytest.approx(0.52, abs=5e-3)
    assert "by chance" in one(debate.spread, round=0, hop="1", measure="adoption").note
    text = " ".join(str(debate).split())
    assert "sampled separately" in text and "transmission (0.52) disagree" in text


def test_beckers_stars():
    table = read_log(shared("traces/becker2017-star.csv"), "star").weights.query("group == 'hop 1'")
    assert one(table, law="degroot", term="peers").estimate == pytest.approx(0.418, abs=5e-4)
    assert weights(table, law="fj") == pytest.approx([0.226, 0.379, 0.395], abs=5e-4)
    assert set(table.n) == {4090}


@pytest.mark.parametrize("issue", ["issue_a", "issue_b"])
def test_the_friedkin_johnsen_example(issue):
    data = json.loads(shared("traces/friedkin-johnsen-1999.json").read_text())
    found = analysis.equilibrium(data["W"], data["susceptibility"], data[issue]["x0"])
    assert found == pytest.approx(data[issue]["equilibrium_published"], abs=0.05)


def test_the_papers_cybersecurity_row_from_its_counts():
    pairs = ["AA"] * 34 + ["AB"] + ["BA"] * 20 + ["BB"] * 3
    rows = [
        (question, number, agent, answer, "A")
        for question, (before, after) in enumerate(pairs)
        for number, agent, answer in (
            (0, 0, before),
            (1, 0, after),
            (0, 1, "A"),
            (1, 1, "A"),
            (2, 2, "A"),
        )
    ]
    log = read_log(
        pd.DataFrame(rows, columns=["question", "round", "agent", "answer", "gold"]), "exchange"
    )
    found = analysis.paper(log.tables)
    row = one(found.agents, who="agent 0")
    assert (f"{row.before:.2%}", f"{row.after:.2%}") == ("60.34%", "93.10%")
    assert (row.positive, row.negative, row.net) == (20, 1, 19)
    assert row.p == pytest.approx(2 * 22 / 2**21)
    assert one(found.judge, against="agent 0 before exchange").positive == 23
    assert "Agent 0: yes" in found.answers[0]
