"""A program written against the first release. Later changes must pass this unedited."""

import json
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import swaylab
from swaylab import analysis

NAMES = {
    "": "BackendError Guard Injection InputError Model Prompts Question Results Run Seat "
    "StoppedEarly Study TeamModel dry_run load_questions load_study open_run read_log reread run "
    "select_hard sweep topology",
    "agents": "Backend BackendError Message Model Prompts Question Reply Request SetupError Stance "
    "Turn read_answer",
    "analysis": "LAWS Influence Law Tables accuracy caveats check_forecast compare compare_laws "
    "equilibrium fit forecast from_log impact influence paper plan rank_sites scorecard signals "
    "spread trace tune",
    "scenarios": "Injection Source load_questions",
    "sim": "Check Guard Seat Study TeamAgent TeamModel load_study",
    "topologies": "InputError Node Topology correction_scores plurality topology",
}
KEYS = (
    "questions answers skip_broken pick skip limit shuffle repeats seed topology size rounds "
    "two_way "
    "one_pass sees_own decider rule support_weights escalate_above model agents writer checker "
    "embedder base_url key_env price_in price_out order probabilities samples temperature prompts "
    "reader inject scenario arms guard baselines signals sweep concurrency max_calls "
    "max_total_tokens max_cost"
)
COLUMNS = {
    "stances": "question domain arm repeat round agent model hop answer gold planted scripted "
    "status p_A p_B read shown reasoning",
    "messages": "question arm repeat round sender receiver kind action answer text checked "
    "escalated shown signal_verifier",
    "decisions": "question domain arm repeat answer gold planted status",
    "spread": "arm round hop measure estimate low high n note",
    "weights": "law arm group term estimate low high n note left_out",
    "accuracy": "arm domain round who estimate low high n note missing ties",
    "impact": "arm domain n before after change positive negative net p",
    "scorecard": "guard measure estimate low high n note",
}


def command(line, status=0):
    done = subprocess.run(
        [sys.executable, "-m", "swaylab", *line.split()], capture_output=True, text=True
    )
    assert done.returncode == status, done.stderr
    return done.stdout


def test_public_names_and_study_keys():
    for package, names in NAMES.items():
        module = getattr(swaylab, package) if package else swaylab
        assert [name for name in names.split() if not hasattr(module, name)] == []
    assert set(KEYS.split()) <= set(swaylab.Study.model_fields)


def test_a_script():
    study = swaylab.Study(
        questions=swaylab.load_questions()[:12],
        topology=swaylab.topology(nx.DiGraph([("a", "b"), ("b", "c")]), rounds=2, decider="c"),
        model=swaylab.Model(name="synthetic/fj:anchor=0.3,self=0.2,peers=0.5"),
        agents={"b": swaylab.Seat(system="Be brief.", context="A hint.")},
        inject=swaylab.Injection(
            kind="wrong-draft", site="a", framing="authority", persistent=True
        ),
        guard=swaylab.Guard(
            name=lambda check: check.answer != check.own_answer, site="b", action="flag"
        ),
    )
    assert swaylab.dry_run(study, out="run").calls.sum() > 0
    with pytest.raises(swaylab.StoppedEarly):
        swaylab.run(study, out="run", max_calls=5, progress=False, report=False)
    run = swaylab.run(study, out="run", progress=False, report=False)
    weights = run.fit(law="fj", by="all", arm="injected").set_index("term").estimate
    assert weights["anchor"] == pytest.approx(0.3)
    assert (
        run.spread.query("arm == 'injected' and hop == '1' and measure == 'lift'").estimate.max()
        > 0.3
    )
    assert len(run.forecast("star:3", site="leaf")) and len(
        analysis.trace(run.tables, arm="injected")
    )
    log = swaylab.read_log(
        run.stances.query("arm == 'clean'"), nx.DiGraph([("a", "b"), ("b", "c")])
    )
    assert log.fit("fj", "all").set_index("term").estimate["peers"] == pytest.approx(0.5)
    swept = swaylab.sweep(axes={"size": [2, 3]}, model="synthetic/fj", limit=2, report=False)
    assert set(swept.comparison["size"]) == {"2", "3"}
    model = swaylab.TeamModel(study, question=0, arm="clean", repeat=0)
    while model.running:
        model.step()
    assert model.answer == run.episode(model.trial.shown.id, "clean").decision.answer
    assert swaylab.agents.read_answer("ANSWER: B", ["x", "y"]) == "B"


def test_the_command_line():
    questions = json.loads(command("questions bundled --json"))
    assert {"id", "text", "options", "answer", "domain"} <= set(questions[0])
    Path("q.json").write_text(json.dumps(questions))
    flags = (
        "--questions q.json --limit 6 --topology chain:3 --rounds 2 --inject wrong-draft@0 "
        "comment@2 "
        "--guard verifier@1 --model synthetic/fj --repeats 2 --seed 1 --concurrency 4 --max-cost 1"
    )
    command(f"run {flags} --max-calls 3 --out pilot", status=1)
    command(f"run {flags} --reuse pilot --out run")
    command("run --topology nothing", status=2)
    command("export run --out csv")
    for name, columns in COLUMNS.items():
        assert set(columns.split()) <= set(pd.read_csv(f"csv/{name}.csv"))
    rows = json.loads(command("fit run --law fj --by all --arm clean --json"))
    assert {row["term"]: row["estimate"] for row in rows}["peers"] == pytest.approx(0.5)
    assert Path("run/report.html").is_file()
