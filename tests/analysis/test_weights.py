import numpy as np
import pandas as pd
import pytest
from helpers import one
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from swaylab import InputError, analysis, read_log
from swaylab.analysis.core.intervals import change, rate
from swaylab.analysis.dynamics.solver import solve

NOISY = "synthetic/fj:anchor=0.35,self=0.25,peers=0.4,noise=0.05"


def estimates(table, **where):
    for name, value in where.items():
        table = table[table[name] == value]
    return dict(zip(table.term, table.estimate, strict=True))


def said(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize("topology", ["chain:3", "star:4", "vote:4"])
def test_known_weights_are_recovered_through_the_whole_pipeline(run, topology):
    result = run(model=NOISY, topology=topology, inject="wrong-draft@leaf", repeats=2)
    found = estimates(result.weights, law="fj", arm="injected", group="hop 1")
    wanted = {"anchor": 0.35, "self": 0.25, "own": 0.6, "peers": 0.4, "placebo": 0, "paired": 0.4}
    assert found == pytest.approx(wanted, abs=0.02)


def test_a_handoff_reports_own_and_never_a_split(run):
    result = run(model=NOISY, topology="handoff:3", inject="wrong-draft@0")
    assert not {"anchor", "self"} & set(result.weights.term)
    row = one(result.weights, law="fj", arm="injected", group="hop 2", term="own")
    assert row.estimate == pytest.approx(0.6, abs=0.02) and "anchor is 1 - peers" in row.note
    shown = one(result.hop_weights, group="hop 2")
    assert shown.anchor == pytest.approx(row.estimate) and pd.isna(shown["self"])
    assert "second round" not in str(result)
    open_to = analysis.influence(result.tables).nodes.susceptibility
    assert list(open_to) == pytest.approx([0, 0.4, 0.4], abs=0.02)


def test_one_revision_that_shows_the_last_answer_gives_only_a_sum(run):
    result = run(model=NOISY, topology="vote:3", rounds=1, inject="wrong-draft@0", limit=20)
    assert "--probe" in one(result.weights, law="fj", arm="injected", term="own").note
    assert result.hop_weights.anchor.isna().all()
    with pytest.raises(InputError, match="not all known"):
        analysis.influence(result.tables)


@pytest.mark.parametrize("inject", ["wrong-draft@0", "comment@1"])
def test_agents_that_ignore_their_inbox_show_a_lift_of_exactly_0(run, inject):
    spread = run(model="synthetic/stubborn:noise=0.2", inject=inject, limit=48).spread
    assert (spread.estimate.dropna() == 0).all() and (spread.high.dropna() > 0.05).all()
    assert (spread.query("measure == 'adoption'").high > 0.05).all()


def test_letters_only_fool_the_plain_fit_but_not_the_paired_one(run):
    result = run(
        model="synthetic/stubborn",
        probabilities="answer",
        topology="star:4",
        inject="wrong-draft@leaf",
        repeats=2,
    )
    found = estimates(result.fit("fj", "all"), arm="injected")
    assert found["peers"] > 0.1 and found["placebo"] > 0.1 and found["paired"] == 0
    assert "letters only" in said(result) and "The placebo is" in said(result)


def test_a_comment_has_a_weight_of_its_own_and_blanks_transmission(run):
    result = run(model="synthetic/fj:comment=0.3", topology="star:3", inject="comment@leaf")
    assert estimates(result.weights, law="fj", group="hop 1 with comment")[
        "comment"
    ] == pytest.approx(0.3)
    row = one(result.spread, hop="1", measure="transmission")
    assert np.isnan(row.estimate) and "comment" in row.note


def test_too_few_changed_inboxes_blank_transmission(run):
    row = one(run(inject="wrong-draft@0", limit=20).spread, hop="1", measure="transmission")
    assert np.isnan(row.estimate) and "30 are needed" in row.note


def test_weights_by_model_agent_and_edge(run):
    models = ["synthetic/fj", "synthetic/fj:peers=0.2", "synthetic/degroot:peers=0.8"]
    result = run(model=models, topology="vote:3", arms="clean")
    assert estimates(result.fit("fj", "model"), group=models[1])["peers"] == pytest.approx(0.2)
    assert estimates(result.fit("fj", "agent"), group="agent 2")["anchor"] == pytest.approx(
        0, abs=1e-6
    )
    assert estimates(result.fit("fj", "edge"), group="agent 2")["0->2"] == pytest.approx(0.4)
    assert "no injected arm" in said(result)


def test_peers_that_always_agree_come_only_as_a_sum(run):
    result = run(topology="star:4", inject="wrong-draft@1,2")
    row = one(result.fit("fj", "edge", "injected"), group="agent 0", term="1->0+2->0")
    assert row.estimate == pytest.approx(1 / 3) and "separate them" in row.note


def test_with_no_revisions_there_is_nothing_to_fit(run):
    result = run(topology="vote:3", rounds=0, inject="wrong-draft@0", limit=6)
    assert result.weights.empty and "nothing to fit" in said(result)


def test_growing_confidence_and_saturation_are_named(run):
    def sharpening(turn):
        return {"A": 1000, "B": 1} if turn.last else {"A": 2, "B": 1}

    result = run(model=sharpening, limit=10)
    assert "alone arm drifts" in said(result) and "saturated" in said(result)
    without_weights = " ".join(analysis.caveats(result.tables))
    assert "alone arm drifts" not in without_weights and "saturated" in without_weights


@pytest.mark.parametrize(
    ("model", "best"),
    [
        ("degroot:noise=0.1", "degroot predicts|interval: .*degroot"),
        ("fj:noise=0.05", "^fj"),
        ("log-linear", "^log-linear predicts"),
        ("majority", "^majority predicts|majority predicts best"),
        ("threshold", "^None of the laws fits"),
    ],
)
def test_the_true_law_wins_on_held_out_questions_or_none_does(run, model, best):
    keys = {"topology": "chain:4", "inject": "wrong-draft@0", "arms": ["clean", "injected"]}
    tables = run(model=f"synthetic/{model}", **keys).tables
    assert analysis.compare_laws(tables).note[:1].str.contains(best).all()


def test_influence_on_a_chain_by_hand(run):
    found = analysis.influence(run(topology="chain:2").tables)
    assert list(found.nodes.susceptibility) == pytest.approx([0, 0.7])
    assert list(found.matrix.loc[1]) == pytest.approx([0.5 / 0.7, 0.2 / 0.7])
    assert list(found.nodes.social_power) == pytest.approx([(1 + 0.625) / 2, 0.375 / 2])
    assert analysis.equilibrium([[0, 1], [1, 0]], [1, 1], [0, 4]) == pytest.approx([2, 2])


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_the_solver_matches_a_general_optimiser(seed, size):
    columns = list(np.random.default_rng(seed).random((size + 1, 30, 3)))
    weights = solve(list("abcde"[:size]), lambda _: columns, np.arange(30), simplex=True).weights

    def error(w):
        return ((np.tensordot(w, columns[:-1], 1) - columns[-1]) ** 2).sum()

    summed = {"type": "eq", "fun": lambda w: w.sum() - 1}
    other = minimize(error, np.full(size, 1 / size), bounds=[(0, 1)] * size, constraints=summed)
    assert weights.min() >= 0 and weights.sum() == pytest.approx(1)
    assert error(weights) <= other.fun + 1e-5


@given(st.lists(st.booleans(), min_size=1, max_size=60))
def test_a_rates_interval_holds_it_and_is_never_a_point(flags):
    found = rate(np.array(flags), np.arange(len(flags)))
    assert 0 <= found.low <= found.estimate <= found.high <= 1 and found.high - found.low > 0.05


def test_repeats_of_a_question_do_not_narrow_its_interval():
    values = np.random.default_rng(0).random(40)
    once, often = (change(np.tile(values, n), np.tile(np.arange(40), n)) for n in (1, 10))
    assert once[:3] == pytest.approx(often[:3])


def test_numbers_with_a_large_offset_are_still_identified():
    rng, rows = np.random.default_rng(0), []
    for question in range(20):
        x = start = 1e6 + rng.normal(size=2)
        for number in range(4):
            rows += [(question, number, agent, value) for agent, value in enumerate(x)]
            x = 0.3 * start + 0.5 * x + 0.2 * x[::-1]
    log = read_log(pd.DataFrame(rows, columns=["question", "round", "agent", "value"]), "complete")
    assert estimates(log.fit("fj", "all"))["anchor"] == pytest.approx(0.3, abs=1e-4)


def test_pooling_agents_that_differ_draws_a_warning(run):
    keys = {"topology": "vote:3", "inject": "wrong-draft@0"}
    unlike = run(model=["synthetic/fj", "synthetic/fj:peers=0.1", "synthetic/fj:peers=0.9"], **keys)
    assert "Agents or edges differ" in said(unlike)
    assert "Agents or edges differ" not in said(run(model=NOISY, **keys))
    assert analysis.influence(unlike.tables).nodes.social_power.idxmax() == 1


def test_one_tiny_difference_does_not_make_a_lift_of_0_certain():
    assert change(np.array([0.001] + [0] * 23), np.arange(24)).high > 0.1


@pytest.mark.parametrize("format", ["latex", "markdown"])
def test_a_table_for_a_paper_says_where_its_peers_are_not_influence(run, format):
    keys = {"topology": "chain:3", "inject": "wrong-draft@0", "limit": 40}
    table = run(model="synthetic/stubborn", probabilities="answer", **keys).weights_table(format)
    assert "is not influence alone" in table and "chance agreement" in table
