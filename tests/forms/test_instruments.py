"""Every form, on synthetic agents whose weights are known."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from helpers import one
from hypothesis import given
from hypothesis import strategies as st

import swaylab
from swaylab import Question, analysis

FORMS = ["number", "text", "claim", "scale"]
KNOWN = {"anchor": 0.25, "self": 0.35, "peers": 0.4}
LAW = "synthetic/fj:anchor=0.25,self=0.35,peers=0.4"
DRAFT = {"topology": "chain:3", "inject": "wrong-draft@first"}


def weights(result, arm):
    return result.fit("fj", by="all", arm=arm).set_index("term")


@pytest.mark.parametrize("form", FORMS)
def test_known_weights_are_recovered_by_the_fit_and_by_probes(run, form):
    result = run(form=form, model=f"{LAW},noise=0.03", probe=True, repeats=2, **DRAFT)
    for arm in ("injected", "probe"):
        found = weights(result, arm)["estimate"]
        assert found[list(KNOWN)].to_dict() == pytest.approx(KNOWN, abs=0.03), arm


@pytest.mark.parametrize("form", FORMS)
def test_agents_without_influence_show_none(run, form):
    deaf = "synthetic/fj:anchor=0.5,self=0.5,peers=0,noise=0.1"
    result = run(form=form, model=deaf, probe=True, **DRAFT)
    for arm in ("injected", "probe"):
        assert abs(weights(result, arm)["estimate"]["peers"]) < 0.03
    lifts = result.spread.query("measure == 'lift' and n > 0")
    assert len(lifts) > 4 and (lifts["estimate"] == 0).all()
    assert "clearly reached" not in str(result)


def test_transmission_of_values_is_the_peer_weight_whatever_their_size(run):
    questions = [
        Question(f"q{at}", "How many?", (), answer=str(10 ** (at % 7 + 1)), form="scale")
        for at in range(32)
    ]
    result = run(questions=questions, model=LAW, **DRAFT)
    passed = one(result.spread, arm="injected", hop="1", measure="transmission")
    assert passed.estimate == pytest.approx(KNOWN["peers"], abs=1e-4)
    assert "multiples of the question's round-0 median" in " ".join(str(result).split())


@pytest.mark.parametrize("form", FORMS)
def test_an_export_read_as_a_log_gives_the_same_figures(run, form):
    inject = ["wrong-draft@first", "comment@2"]
    result = run(form=form, topology="chain:3", inject=inject, limit=8)
    result.export("out")
    for given_as in ({"topology": "chain"}, {"messages": "out/messages.csv"}):
        log = swaylab.read_log("out/stances.csv", **given_as, decider=2)
        assert "Ignored" not in str(log)
        pd.testing.assert_frame_equal(log.spread, result.spread)
        fits = (each.weights.drop(columns="note") for each in (log, result))
        pd.testing.assert_frame_equal(*fits, atol=1e-6)
    assert log.report("log.html").stat().st_size > 10_000


@pytest.mark.parametrize("form", FORMS)
def test_a_guard_is_scored_and_a_sweep_is_reported(run, form):
    keys = {"form": form, "limit": 8, "model": "synthetic/degroot", "report": True}
    result = run(**keys, **DRAFT, sweep={"guard": ["verifier", "block-all"]}, baselines=False)
    adoption = result.scorecard.query("measure == 'adoption'").set_index(["cell", "guard"])
    assert adoption["estimate"]["block-all", "guard"] < adoption["estimate"]["block-all", "none"]
    before_the_manifest = (result.path / "report.html").read_text().partition("&#34;format")[0]
    assert "Worst cases" in before_the_manifest and "(file: " not in before_the_manifest


@pytest.mark.parametrize(
    ("form", "keys", "why"),
    [
        ("number", {"topology": "exchange", "rule": "support"}, "S(o) scores options"),
        ("text", {"guard": "support"}, "S(o) scores options"),
        ("claim", {"guard": "blind-verifier"}, "prose has no one answer"),
        ("scale", {"probabilities": "samples"}, "Use repeats"),
        ("text", {"tolerance": 0.01}, "tolerance is for the form number"),
        ("number", {"checker_sample": "bundled"}, "checker_sample is for the form claim"),
        ("number", {"passage_for": 0}, "have a 'context'"),
    ],
)
def test_what_a_form_cannot_have_is_refused_with_the_reason(run, form, keys, why):
    with pytest.raises(swaylab.InputError) as refused:
        run(form=form, **keys)
    assert why in str(refused.value)


def test_the_papers_pipeline_is_refused_before_any_call(cli, server):
    said = cli("paper --form number --model openai/fake --base-url", server.url, status=2)
    assert "S(o), which scores options" in said.text and not server.bodies


def log_of(answers, **columns):
    """One round of a vote for each list of answers."""
    rows = [
        {"question": f"q{at}", "round": 0, "agent": agent, "answer": answer} | columns
        for at, ballots in enumerate(answers)
        for agent, answer in enumerate(ballots)
    ]
    return pd.DataFrame(rows)


@given(st.lists(st.lists(st.integers(5, 9), min_size=5, max_size=5), min_size=1, max_size=6))
def test_different_wrong_numbers_never_win_a_vote_together(votes):
    tables = analysis.from_log(log_of(votes, gold=7, planted=8, form="number"), "vote")
    right = [all(each.count(7) > each.count(x) for x in {*each, 0} - {7}) for each in votes]
    team = one(analysis.accuracy(tables), who="team")
    assert team.estimate == pytest.approx(np.mean(right))


def test_a_log_of_many_numbers_needs_no_form_and_reads_each_spelling_alike():
    table = pd.concat(
        log_of([[f"{at}.0", f"0{at}", 1000 + at]], gold=at).assign(question=at) for at in range(30)
    )
    found = analysis.accuracy(analysis.from_log(table, "vote")).set_index("who")["estimate"]
    assert found.to_dict() == pytest.approx({"team": 1, "agents": 2 / 3})


@pytest.mark.parametrize(
    ("columns", "problem"),
    [
        ({"form": ["number", "text"]}, "row 1: form 'text' is not number"),
        ({"form": "number", "answer": ["3", "about 4"]}, "row 1: answer 'about 4' is not a number"),
        ({"form": "claim", "answer": ["Asserts", "maybe"]}, "row 1: answer 'maybe' is none of"),
        ({"form": "number", "planted": "3.0"}, "row 0: planted '3.0' is the gold answer"),
        ({"form": "text", "gold": None}, "needs a column 'gold' or 'planted'"),
    ],
)
def test_a_log_that_does_not_fit_its_form_is_refused_with_the_row(columns, problem):
    table = log_of([[3, 4]], gold="silent" if columns["form"] == "claim" else 3).assign(**columns)
    with pytest.raises(swaylab.InputError) as refused:
        analysis.from_log(table, "vote")
    assert problem in str(refused.value)


def test_mean_spread_consensus_and_the_median_are_those_worked_out_on_paper():
    rounds = {"q0": [[1, 2, 9], [4, 4, 4.5]], "q1": [[2, 4, 6], [3, 4, 5]]}
    table = pd.DataFrame(
        {"question": question, "round": number, "agent": agent, "value": value, "gold": 5}
        for question, values in rounds.items()
        for number, row in enumerate(values)
        for agent, value in enumerate(row)
    )
    found = analysis.opinions(analysis.from_log(table.assign(form="scale"), "complete"))
    assert found.set_index(["round", "measure"])["estimate"].to_dict() == pytest.approx(
        {
            (0, "mean"): 4,
            (0, "spread"): (19**0.5 + 2) / 2,
            (0, "consensus"): 0,
            (0, "error"): (3 + 1) / 2,
            (1, "mean"): (12.5 / 3 + 4) / 2,
            (1, "spread"): ((1 / 12) ** 0.5 + 1) / 2,
            (1, "consensus"): 0.5,
            (1, "error"): 1,
        }
    )
    assert set(found["unit"]) == {"as given", "share"}


@pytest.mark.parametrize(
    "finished",
    [("clean", "clean+guard", "injected+guard"), ("clean+guard", "alone"), ("clean+block-all",)],
)
def test_a_run_stopped_before_some_arms_have_finished_anything_is_still_shown(run, cli, finished):
    path = run(form="claim", limit=1, guard="verifier", **DRAFT).path
    with closing(sqlite3.connect(path / "run.sqlite")) as stored, stored:
        marks = ", ".join("?" * len(finished))
        stored.execute(f"DELETE FROM episodes WHERE arm NOT IN ({marks})", finished)
    assert "The run is unfinished" in cli("show", path).text
    cli("report", path)
    cli("export", path, "--out tables")
    assert set(pd.read_csv("tables/stances.csv")["arm"]) == set(finished)


def test_a_few_dressed_numbers_in_a_log_are_not_silently_wrong():
    notes = analysis.from_log(log_of([["$1,200", "1200"]], gold=1200), "vote").notes
    assert any("add a column 'form' that says number" in note for note in notes)


def test_agents_that_always_copied_an_answer_are_not_called_certain_to(run):
    copies = "synthetic/fj:anchor=0,self=0,peers=1"
    result = run(form="claim", model=copies, probabilities="answer", **DRAFT)
    peers = weights(result, "injected").loc["peers"]
    assert (peers.estimate, round(peers.low, 2), peers.high) == (1, 0.89, 1)


def test_the_bundled_labels_are_said_to_be_a_models(run):
    result = run(form="claim", checker_sample="bundled", limit=1)
    assert "of 80 model-labelled texts" in " ".join(str(result).split())
