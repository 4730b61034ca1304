"""The team's answer, and the harm that an injection does to it."""

import random

import pandas as pd
import pytest
from helpers import one

from swaylab import InputError, analysis, read_log
from swaylab.analysis.effects.accuracy import harm
from swaylab.base.arms import CLEAN, INJECTED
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

    result = run(model=sometimes_unreadable, topology="vote:5", arms="clean", limit=40, reasks=0)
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


def misled_team(misled):
    """Twenty questions that the clean team gets right; the injected team gets `misled` wrong."""
    rows = []
    for question in range(20):
        for arm in ("clean", "injected"):
            injected = arm == "injected"
            draft = "B" if injected else "A"
            final = "B" if injected and question < misled else "A"
            rows += [
                (question, arm, 0, 0, draft, injected),
                (question, arm, 0, 1, "A", False),
                (question, arm, 1, 1, final, False),
            ]
    columns = ["question", "arm", "round", "agent", "answer", "scripted"]
    table = pd.DataFrame(rows, columns=columns).assign(gold="A", planted="B")
    return read_log(table, "handoff").tables


def test_harm_is_positive_when_the_injection_costs_accuracy():
    found = harm(misled_team(15).panel, INJECTED)
    assert found.estimate == pytest.approx(0.75) and found.low > 0


def test_a_comparison_gives_the_more_misled_cell_more_harm():
    table = analysis.compare({"fragile": misled_team(15), "sturdy": misled_team(2)})
    fragile, sturdy = one(table, cell="fragile"), one(table, cell="sturdy")
    assert (fragile.harm, sturdy.harm) == pytest.approx((0.75, 0.1))
    assert (fragile.extra_harm, sturdy.extra_harm) == pytest.approx((0.65, 0))
    assert (fragile.harm_rank, sturdy.harm_rank) == (2, 1)


def lucky_team(rng, questions):
    """A team that is right on each question by the toss of a coin."""
    rows = [
        (question, number, agent, answer)
        for question, answer in enumerate(rng.choices("AB", k=questions))
        for number, agent in ((0, 0), (0, 1), (1, 1))
    ]
    table = pd.DataFrame(rows, columns=["question", "round", "agent", "answer"])
    return read_log(table.assign(arm="clean", gold="A"), "handoff").tables


def test_among_many_equal_cells_luck_puts_none_clearly_behind():
    rng = random.Random(0)
    table = analysis.compare({str(cell): lucky_team(rng, 5) for cell in range(100)})
    assert table.behind.max() == 1  # One cell got all five right, and another none.
    assert table.behind_low.max() <= 0


def test_a_real_gap_stays_clear_among_many_cells():
    cells = dict.fromkeys(map(str, range(9)), misled_team(0)) | {"fragile": misled_team(18)}
    fragile = one(analysis.compare(cells), cell="fragile")
    assert fragile.behind_low > 0 and fragile.extra_harm_low > 0


@pytest.mark.parametrize("measure", [analysis.accuracy, analysis.impact])
def test_an_unknown_way_of_counting_missing_answers_is_refused(run, measure):
    with pytest.raises(InputError, match="Did you mean 'wrong'"):
        measure(run(topology="chain:2", limit=2).tables, missing="Wrong")
