"""The team's answer, and the harm that an injection does to it."""

import random

import pandas as pd
import pytest
from helpers import one

from swaylab import analysis, read_log
from swaylab.base.arms import CLEAN
from swaylab.topologies.rules import MISSING, TIE

A, B = 0, 1


def ballots_log(*groups):
    """One question for each group of ballots: "?" is unreadable, and "." is not in the group."""
    rows = [
        (question, 0, agent, ballot, "A")
        for question, group in enumerate(groups)
        for agent, ballot in enumerate(group)
        if ballot != "."
    ]
    table = pd.DataFrame(rows, columns=["question", "round", "agent", "answer", "gold"])
    return read_log(table, "complete").tables


@pytest.mark.parametrize(
    ("group", "answer"),
    [
        ("AAAB?", A),
        ("BBB??", B),
        ("AAB??", MISSING),
        ("AABC?", MISSING),
        ("AABB?", MISSING),
        ("?????", MISSING),
        ("AAB..", A),
        ("AABB.", TIE),
    ],
)
def test_a_leader_stands_only_if_missing_ballots_could_not_change_it(group, answer):
    assert ballots_log(group, "AAABC").panel.team(CLEAN)[0, 0] == answer


def test_counting_missing_answers_as_wrong_changes_only_the_denominator():
    tables = ballots_log("AAAB?", "AAB??")
    left_out, wrong = (
        one(analysis.accuracy(tables, missing), who="team") for missing in ("leave-out", "wrong")
    )
    assert (left_out.estimate, left_out.n, left_out.missing) == (1, 1, 1)
    assert (wrong.estimate, wrong.n, wrong.missing) == (0.5, 2, 1)


def test_a_run_and_its_exported_stances_give_the_same_team_answers(run):
    def sometimes_unreadable(turn):
        return random.Random(turn.seed).choice(["Answer: A"] * 3 + ["Answer: B", "No idea."])

    result = run(model=sometimes_unreadable, topology="vote:5", arms="clean", limit=40)
    result.export("csv")
    log = read_log("csv/stances.csv", "vote")

    panel = result.tables.panel
    team = panel.team(CLEAN)
    ballots = panel.answer[panel.latest(CLEAN)]
    incomplete = (ballots == MISSING).any(axis=2)
    for number in (0, panel.last):
        outcomes = team[incomplete[:, number], number]
        assert (outcomes >= 0).any() and (outcomes == MISSING).any()
    assert (log.tables.panel.team(CLEAN) == team).all()
    pd.testing.assert_frame_equal(log.accuracy, result.accuracy)
