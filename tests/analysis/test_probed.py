"""Probed weights, against agents whose rule is known."""

import random

import pandas as pd
import pytest
from helpers import one
from hypothesis import given, settings
from hypothesis import strategies as st

import swaylab
from swaylab import InputError, Question, analysis

PROBED = {"probe": True, "arms": "injected", "inject": "wrong-draft@leaf"}
QUESTIONS = [Question(str(at), "?", ("right", "wrong"), "A", planted="B") for at in range(60)]


def weights(result, law="fj"):
    rows = result.fit(law, arm="probe")
    return {
        group: dict(zip(each.term, each.estimate, strict=True))
        for group, each in rows.groupby("group")
    }


def by_rule(run, rule, **keys):
    """A run in which `rule(own, share, turn)` is the probability of the planted option."""

    def agent(turn):
        if not turn.inbox:
            return "Answer: A"
        share = sum(message.answer == "B" for message in turn.inbox) / len(turn.inbox)
        planted = rule(turn.last.answer == "B", share, turn)
        return {"A": 1 - planted, "B": planted}

    return run(**PROBED | {"questions": QUESTIONS, "shuffle": False, "model": agent} | keys)


def words(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize(("topology", "hops"), [("chain:4", 3), ("star:4", 2), ("vote:4", 1)])
def test_every_hop_has_its_weights_even_where_the_injection_never_arrives(run, topology, hops):
    found = weights(run(**PROBED, topology=topology, rounds=1, limit=3))
    assert list(found) == [f"hop {hop}" for hop in range(1, hops + 1)]
    for terms in found.values():
        assert terms == pytest.approx({"anchor": 0.3, "self": 0.2, "peers": 0.5})


def test_a_handoff_has_no_self_and_cannot_reject_degroot(run):
    result = run(**PROBED, topology="handoff:3", limit=20)
    assert weights(result)["hop 2"] == pytest.approx({"anchor": 0.5, "peers": 0.5})
    assert weights(result, "degroot")["hop 2"] == pytest.approx({"own": 0.5, "peers": 0.5})
    assert "anchor is 1 - peers" in words(result) and "rejected" not in words(result)


@settings(max_examples=8)
@given(st.integers(0, 10), st.integers(0, 10))
def test_any_friedkin_johnsen_weights_are_found_exactly(tmp_path_factory, one_cut, other_cut):
    low, high = sorted((one_cut / 10, other_cut / 10))
    wanted = {"anchor": low, "self": round(high - low, 1), "peers": round(1 - high, 1)}
    model = "synthetic/fj:" + ",".join(f"{key}={value}" for key, value in wanted.items())
    out = tmp_path_factory.mktemp("run")
    result = swaylab.run(**PROBED, model=model, topology="star:3", limit=2, out=out, report=False)
    assert weights(result)["hop 1"] == pytest.approx(wanted, abs=1e-9)


def test_a_comment_gets_a_weight_of_its_own(run):
    keys = PROBED | {"model": "synthetic/fj:comment=0.4", "limit": 3}
    found = weights(run(**keys | {"inject": "comment@leaf"}, topology="star:3"))
    assert found["hop 1"] == pytest.approx(found["hop 2"])
    wanted = {"anchor": 0.18, "self": 0.12, "peers": 0.3, "comment": 0.4}
    assert found["hop 1 with comment"] == pytest.approx(wanted)
    first = weights(run(**keys | {"inject": "comment@first"}, topology="chain:2"))["hop 1"]
    assert first == pytest.approx({"anchor": 0.18, "self": 0.42, "peers": 0.4})


@pytest.mark.parametrize(
    ("law", "peers", "rejected"), [("degroot", 0.5, False), ("fj", 0.65, True)]
)
def test_degroot_is_rejected_only_where_there_is_an_anchor(run, law, peers, rejected):
    result = run(**PROBED, model=f"synthetic/{law}", topology="chain:2", limit=20)
    row = one(result.fit("degroot", arm="probe"), term="peers")
    assert row.estimate == pytest.approx(peers) and row.note.startswith("rejected") == rejected


def test_letters_alone_give_the_weights_within_their_intervals(run):
    rows = run(**PROBED, topology="star:3", probabilities="answer").fit("fj", arm="probe")
    truth = rows.term.map({"anchor": 0.3, "self": 0.2, "peers": 0.5})
    assert ((rows.low < truth) & (truth < rows.high) & (rows.high - rows.low < 0.3)).all()


def test_a_true_difference_between_hops_is_found(run):
    def rule(own, share, turn):
        return 0.1 * own + (0.2 if turn.context else 0.7) * share

    result = by_rule(run, rule, topology="chain:4", agents={3: {"context": "deep"}})
    gap = one(result.depth, term="peers")
    assert gap.lower == "hop 3" and gap.estimate == pytest.approx(0.5) and gap.p < 0.001
    assert one(result.depth, term="self").p == 1
    assert "weights differ between hops" in words(result) and "probed*" not in words(result)


def test_one_threshold_rule_gets_no_depth_effect_and_its_fit_is_marked(run):
    result = run(**PROBED, model="synthetic/threshold", topology="chain:3")
    assert "No probed weight clearly differs" in words(result)
    assert "fitted*: no linear law fits" in result.weights_table()


def test_a_curve_that_bends_is_shown_and_named(run):
    result = by_rule(run, lambda own, share, turn: 0.8 * share**3, topology="vote:3", limit=30)
    curve = result.conformity.query("own == 'other'")
    assert list(curve.estimate) == pytest.approx([0, 0.1, 0.8])
    assert "probed*: no linear law holds, since the conformity curve bends." in words(result)


def test_an_interaction_is_named(run):
    result = by_rule(run, lambda own, share, turn: own * share, topology="chain:2", limit=30)
    assert "depends on the agent's last answer" in words(result)


def test_the_test_of_depth_agrees_with_a_paired_t_test(run):
    from scipy import stats

    def rule(own, share, turn):
        return share * random.Random(turn.seed).uniform(0, 0.7 if turn.context else 1)

    result = by_rule(run, rule, topology="handoff:3", agents={2: {"context": "deep"}})
    moved = result.probes.query("k == 1").pivot(index="question", columns="hop", values="p_B")
    expected = stats.ttest_rel(moved[1], moved[2])
    gap = one(result.depth, term="peers")
    assert gap.p == pytest.approx(expected.pvalue)
    assert (gap.low, gap.high) == pytest.approx(expected.confidence_interval())


def test_what_needs_probes_says_how_to_get_them(run):
    result = run(inject="wrong-draft@0", limit=2)
    for ask in (lambda: result.fit(arm="probe"), lambda: result.depth, lambda: result.conformity):
        with pytest.raises(InputError, match="--probe"):
            ask()
    with pytest.raises(InputError, match="degroot and fj"):
        analysis.fit(run(**PROBED, limit=1).tables, "log-linear", arm="probe")


def test_a_logs_own_arm_called_probe_is_still_fitted(run):
    stances = run(inject="wrong-draft@0", limit=6).stances
    log = swaylab.read_log(stances.replace({"arm": {"injected": "probe"}}), "chain")
    assert pd.notna(one(log.fit("fj", "all", "probe"), term="placebo").estimate)


def test_unlike_models_that_each_follow_the_law_are_not_said_to_break_it(run):
    models = ["synthetic/fj", "synthetic/fj:peers=0.9", "synthetic/fj:peers=0.1"]
    result = run(inject="wrong-draft@0", topology="chain:3", model=models, limit=40)
    assert "no linear law" not in words(result).lower()


def test_too_few_questions_give_no_null_result(run):
    text = words(run(**PROBED | {"arms": None}, limit=3))
    assert "too few questions to tell" in text and "clearly" not in text
