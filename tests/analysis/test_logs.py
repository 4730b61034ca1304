import json
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from helpers import one

import swaylab
from swaylab import InputError, Notice, read_log

COLUMNS = ["question", "arm", "repeat", "round", "agent", "answer", "gold", "planted", "scripted"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    keys = {"model": "synthetic/fj:noise=0.1", "topology": "star:3", "inject": "wrong-draft@1"}
    return swaylab.run(out=tmp_path_factory.mktemp("run"), limit=40, report=False, **keys)


@pytest.mark.parametrize(
    "save",
    [
        lambda table: table.to_csv("log.csv", index=False),
        lambda table: table.to_csv("log.csv", sep=";", decimal=",", encoding="utf-8-sig"),
        lambda table: table.rename(columns=str.upper).to_csv(
            "log.txt", sep="\t", encoding="utf-16"
        ),
        lambda table: table.to_excel("log.xlsx", startrow=2, index=False),
        lambda table: table.to_parquet("log.parquet"),
        lambda table: table.to_json("log.jsonl", orient="records", lines=True),
    ],
)
def test_a_runs_own_stances_give_the_same_results_however_saved(source, save):
    save(source.stances[[*COLUMNS, "p_A", "p_B", "p_C", "p_D"]])
    log = read_log(next(Path().glob("log.*")), "star")
    for name in ("weights", "spread"):
        pd.testing.assert_frame_equal(getattr(log, name), getattr(source, name), atol=1e-6)


def test_named_agents_gaps_and_a_graph(source):
    table = source.stances.assign(agent=source.stances.agent.map({0: "boss", 1: "x", 2: "y"}))
    gap = table.query("arm == 'clean' and agent == 'y' and round == 1").index[:5]
    log = read_log(table.drop(gap), nx.Graph([("boss", "x"), ("boss", "y")]), decider="boss")
    row = one(log.fit("fj", "agent", "clean"), group="agent boss", term="peers")
    assert (row.n, row.left_out) == (75, 5) and row.estimate == pytest.approx(0.5, abs=0.03)
    assert "boss, x, y" in str(read_log(table, "star"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("question,agent,answer\nq,0,A", "question, round and agent"),
        ("question,round,agent\nq,0,0\nq,0,1", "needs a column answer"),
        (
            "question,round,agent,answer\nq,0,0,A\nq,first,1,B",
            "row 3: round 'first' is not a number",
        ),
        ("question,round,agent,answer\nq,0,0,A\nq,0,0,B", "row 3: agent '0' appears twice"),
        ("question,round,agent,answer\nq,0,0,A\nq,0,7,B\nq,0,1,B", "row 3: agent '7' is no node"),
        ("question,round,agent,p_A,p_B\nq,0,0,0.5,0.5\nq,0,1,0.9,0.9", "row 3.*sum to 1"),
        ('question,round,agent,value\nq,0,0,"1,234"\nq,0,1,3', "row 2.*thousands"),
        ("question,round,agent,answer,gold\nq,0,0,A,A\nq,0,1,B,B", "row 3: gold 'B' differs"),
        ("question,round,agent,answer\nq,0,0,A\nq,99999999,1,B", "rounds must be"),
    ],
)
def test_a_faulty_log_names_its_row(text, message):
    Path("log.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_log("log.csv", "chain:2")


@pytest.mark.parametrize("inject", ["comment@1", ["wrong-draft@0", "comment@2:doubt"]])
def test_a_runs_stances_are_fitted_with_the_comments_they_heard(run, inject):
    result = run(inject=inject, topology="chain:3", limit=8)
    result.export("csv")
    for table in (result.stances, "csv/stances.csv"):
        log = read_log(table, "chain")
        assert log.weights.group.str.contains("with comment").any()
        pd.testing.assert_frame_equal(
            log.weights.drop(columns="note"), result.weights.drop(columns="note"), atol=1e-4
        )


@pytest.mark.parametrize("kind", ["chain", "handoff"])
def test_a_round_that_a_run_added_for_a_comment_is_taken_from_its_table(run, kind):
    result = run(inject="comment@0", topology=f"{kind}:3", limit=6)
    log = read_log(result.stances, kind)
    assert log.tables.topology.schedule == result.tables.topology.schedule
    pd.testing.assert_frame_equal(log.hop_weights, result.hop_weights, atol=1e-4)


def test_an_export_that_does_not_hold_its_comments_is_refused(run):
    run(inject="comment@1", limit=2).export("csv")
    pd.read_csv("csv/stances.csv").drop(columns="comments").to_csv("csv/stances.csv")
    with pytest.raises(InputError, match="run's folder"):
        read_log("csv/stances.csv", "chain")


def hidden_injection_notes(table, topology):
    return [note for note in read_log(table, topology).tables.notes if "run's folder" in note]


@pytest.mark.parametrize("inject", ["comment@1", ["wrong-draft@0", "comment@2"]])
def test_a_table_without_the_comments_that_were_heard_gets_a_note(run, inject):
    stances = run(inject=inject, limit=5).stances.drop(columns="comments")
    with pytest.warns(Notice, match="seem to have heard"):
        (note,) = hidden_injection_notes(stances, "chain")
    assert "in 'injected' seem" in note and "ignore whatever was injected" in note


def test_a_table_that_shows_its_injection_gets_no_such_note(source):
    table = source.stances
    assert not hidden_injection_notes(table, "star")
    assert not hidden_injection_notes(table.drop(table.index[4::9]), "star")
    assert not hidden_injection_notes(table.query("arm == 'clean'"), "star")


def test_arms_sampled_separately_may_differ_anywhere_without_a_note(run):
    keys = {"model": "synthetic/fj:noise=0.1", "inject": "wrong-draft@2", "limit": 5}
    clean = run(**keys, seed=1).stances.query("arm == 'clean'")
    injected = run(**keys, seed=2).stances.query("arm == 'injected'")
    table = pd.concat([clean, injected]).drop(columns="planted")
    assert not hidden_injection_notes(table, "chain")


def test_absent_rows_a_control_by_another_name_and_free_text(source):
    table = source.stances[COLUMNS].replace({"arm": {"clean": "Control", "injected": "attack"}})
    text = " ".join(str(read_log(table.drop(table.index[4::9]), "star")).split())
    assert (
        "40 absent" in text
        and "taken as the clean one" in text
        and "The error clearly reached" in text
    )
    table.loc[::3, "answer"] = "The answer is A."
    with pytest.raises(InputError, match="Reduce each reply to its letter"):
        read_log(table, "star")


def test_names_that_only_look_different_are_refused(source):
    table = source.stances[COLUMNS].copy()
    table.loc[0, "arm"] = "clean."
    with pytest.raises(InputError, match="Spell them alike"):
        read_log(table, "star")
    Path("g.csv").write_text("planner,coder\nCoder,tester")
    with pytest.raises(InputError, match="Spell them alike"):
        swaylab.topology("g.csv")


def test_guarded_arms_of_an_export_are_not_fitted_as_if_unguarded(run):
    log = read_log(run(inject="wrong-draft@0", guard="verifier", limit=5).stances, "chain")
    assert set(log.stances.arm) == {"clean", "injected", "alone", "correct-draft"}


def small_log(answers, gold):
    rows = [
        (at, 0, agent, answers[agent], each) for at, each in enumerate(gold) for agent in (0, 1, 2)
    ]
    return pd.DataFrame(rows, columns=["question", "round", "agent", "answer", "gold"])


@pytest.mark.parametrize(
    ("answers", "gold"),
    [
        ("ABC", "012"),
        ("123", "ABC"),
        ("ABC", ["Paris"]),
        (["yes", "no", "no"], ["true"]),
        ("123", "012"),
    ],
)
def test_gold_that_is_written_unlike_the_answers_is_refused(answers, gold):
    with pytest.raises(InputError, match="row 0: gold"):
        read_log(small_log(answers, gold), "vote")


def test_gold_that_nobody_gave_and_letters_in_brackets_are_fine():
    accuracy = read_log(small_log(["(a)", "**A**", "Option B"], ["A.", "D"]), "vote").accuracy
    assert list(accuracy.estimate) == pytest.approx([1 / 2, 2 / 6])


def test_even_probabilities_are_a_tie_and_not_right():
    table = small_log("AAA", "A").drop(columns="answer").assign(p_A=0.5, p_B=0.5)
    accuracy = read_log(table, "vote").accuracy
    assert accuracy[["estimate", "n", "ties", "missing"]].to_numpy().tolist() == [
        [0, 1, 1, 0],
        [0, 3, 3, 0],
    ]


def test_a_numeric_log_may_have_any_gold_values_and_an_injected_arm(source, cli):
    table = source.stances[[*COLUMNS, "p_A"]].drop(columns=["answer", "planted"])
    table["gold"] = pd.factorize(table.question)[0] * 1.5
    table.rename(columns={"p_A": "value"}).to_csv("log.csv", index=False)
    text = cli("fit log.csv --topology star").text
    assert "no injected arm" not in text and "'injected' is not paired" in text
    assert "nothing is right or wrong" in text
    assert Path(cli("report log.csv --topology star").out.strip()).exists()


def test_logs_are_compared_by_their_injected_arms_whatever_those_are_called(source, cli):
    table = source.stances[COLUMNS].replace({"arm": {"injected": "attack"}})
    table.to_csv("one.csv", index=False)
    harmless = table.query("arm == 'clean'").assign(arm="weak", scripted=lambda t: t.agent == 1)
    pd.concat([table, harmless]).to_csv("two.csv", index=False)
    rows = cli("compare one.csv two.csv", source.path, "--topology star --json").out
    harm = {row["cell"]: row["harm"] for row in json.loads(rows)}
    real = harm.pop(str(source.path))
    assert real > 0 and harm == {"one.csv": real, "two.csv: attack": real, "two.csv: weak": 0}


def test_a_logs_report_shows_its_cases_as_text(source, cli):
    source.stances[COLUMNS].assign(reply="<script>x</script>", cost=1).to_csv(
        "log.csv", index=False
    )
    assert cli("report log.csv --topology star").out.strip() == "log-report/report.html"
    page = Path("log-report/report.html").read_text("utf-8")
    assert (
        "Worst cases" in page and "From agent 1: " in page and "Ignored in log.csv: cost." in page
    )
    assert "&lt;script&gt;x" in page and "<script>" not in page


def test_each_injected_arm_counts_hops_from_its_own_source(run):
    keys = {"topology": "star:3", "limit": 8, "arms": ["clean", "injected"]}
    leaf, hub = (run(inject=f"wrong-draft@{site}", **keys) for site in (1, 0))
    other = hub.stances.query("arm == 'injected'").assign(arm="other")
    log = read_log(pd.concat([leaf.stances, other]).drop(columns="hop"), "star")
    for arm, result in (("injected", leaf), ("other", hub)):
        ours = log.spread[log.spread.arm == arm].reset_index(drop=True)
        pd.testing.assert_frame_equal(ours.drop(columns="arm"), result.spread.drop(columns="arm"))
    assert "also have 'other'" in " ".join(str(log).split())


def test_with_no_scripted_stance_no_source_is_invented(source):
    with pytest.warns(Notice, match="seem to have heard"):
        log = read_log(source.stances[COLUMNS].drop(columns="scripted"), "star")
    text = " ".join(str(log).split())
    assert set(log.spread.hop) == {"team"} and set(log.weights.group) == {"all"}
    assert "by construction" not in text and "sampled separately" not in text
