import json
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, one

import swaylab
from swaylab import InputError

FOUR = ["handoff:4", "chain:4", "star:4", "vote:4"]


def test_a_cell_gives_what_its_study_gives_alone_for_under_half_the_calls(served):
    axes = {"topology": FOUR, "inject.site": "every node"}
    swept = served(sweep=axes, inject="wrong-draft")
    separate = {
        name: served(topology=cell["topology"], inject=f"wrong-draft@{cell['inject.site']}")
        for name, cell in swept.axes.items()
    }
    assert len(separate) == 16
    assert swept.outcome.spent.calls <= sum(r.outcome.spent.calls for r in separate.values()) / 2
    name = "star:4, inject.site=2"
    pd.testing.assert_frame_equal(swept.cell(name).stances, separate[name].stances)
    assert {"cell", "topology", "inject.site"} <= set(swept.spread)


def test_senseless_and_repeated_cells_are_listed_and_skipped(run):
    axes = {"topology": ["star", "vote"], "size": [3], "inject.site": ["hub", 0]}
    result = run(sweep=axes, inject="wrong-draft", limit=2)
    assert len(result.cells) == 2
    assert "no hub" in result.manifest["skipped"]["vote, size=3, inject.site=hub"]
    assert "same study" in result.manifest["skipped"]["star, size=3, inject.site=0"]


def test_guard_sites_are_ranked_by_errors_prevented_per_call(run):
    keys = {
        "topology": "star:3",
        "inject": "wrong-draft@1",
        "guard": "verifier",
        "baselines": False,
        "arms": ["clean", "injected"],
    }
    result = run(
        **keys, checker="synthetic/fj:skill=9", sweep={"guard.site": "every edge"}, limit=60
    )
    assert len(result.guard_sites) == 4 and result.guard_sites.guard[0] == "guard.site=1->0"
    axes = {"guard.site": ["1->0", "2->0"], "inject.site": [1, 2]}
    averaged = run(**keys, sweep=axes, limit=10).guard_sites
    assert list(averaged.cells) == [2, 2] and (averaged.worst <= averaged.prevented).all()
    assert "most for each extra call is guard.site=1->0" in " ".join(str(result).split())


def test_the_comparison_finds_a_real_gap_and_claims_no_other(run):
    models = ["synthetic/stubborn", "synthetic/fj:peers=0.9", "synthetic/fj:peers=0.02"]
    table = run(topology="chain:2", inject="wrong-draft@0", sweep={"model": models}).comparison
    gullible, close = (one(table, model=name) for name in models[1:])
    assert gullible.behind_low > 0 and gullible.extra_harm_low > 0 and gullible.accuracy_rank == 3
    assert not close.behind_low > 0
    assert set(table.calls) == {4} and set(table.exposures) == {2}


def test_the_command_plans_runs_exports_and_compares(cli):
    Path("s.toml").write_text(
        'model = "synthetic/fj"\nlimit = 6\ninject = "wrong-draft@leaf"\n'
        '[sweep]\ntopology = ["chain:3", "star:3"]\ninject.kind = ["wrong-draft", "comment"]\n'
    )
    assert "star:3, comment" in cli("sweep s.toml --dry-run").out
    assert "4 cells" in cli("sweep s.toml --out swept").out
    cli("export swept --out csv")
    assert set(pd.read_csv("csv/weights.csv")["inject.kind"]) == {"wrong-draft", "comment"}
    assert "--cell" in cli("laws swept", status=2).err
    cli("run s.toml --topology vote:3 --inject wrong-draft@0 --out single")
    assert len(json.loads(cli("compare swept single --json").out)) == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('limit = 3\ntopolgy = "star"', "line 2: unknown key 'topolgy'. Did you mean 'topology'"),
        (
            '[[inject]]\nfarming = "bare"',
            "line 2: inject: unknown key 'farming'. Did you mean 'framing'",
        ),
        ("limit = -1", "line 1: limit"),
        ("limit = true", "line 1: limit"),
        ("topology = chain", "not valid TOML.*line 1"),
        ('[sweep]\nmodle = ["a"]', "Did you mean 'model'"),
        ('model = "gpt-4"', "openai/<name>"),
        ("repeats = 1000000000", "limit is 100,000,000"),
        ("x = " + "[" * 500, "nests deeper"),
        ('extends = "s.toml"', "extends itself"),
    ],
)
def test_a_faulty_study_file_names_the_place_and_the_fix(text, message):
    Path("s.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        swaylab.dry_run("s.toml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_study_file_saved_on_windows(encoding):
    Path("s.toml").write_bytes('scenario = "café"\r\nlimit = 3\r\n'.encode(encoding))
    assert swaylab.load_study("s.toml") == swaylab.Study(scenario="café", limit=3)


@pytest.mark.parametrize(
    "file", sorted((ROOT / "examples/studies").glob("*.toml")), ids=lambda file: file.name
)
def test_the_example_studies_can_be_planned(file):
    keys = {} if "bundled:" in file.read_text() else {"questions": "bundled"}
    if "halueval" in file.read_text():  # Its guards need a passage.
        row = {"knowledge": "It is red.", "right_answer": "red", "hallucinated_answer": "blue"}
        Path("qa.jsonl").write_text(json.dumps(row | {"question": "Which colour is it?"}))
        keys = {"questions": "qa.jsonl"}
    assert (swaylab.dry_run(file, skip=0, limit=2, **keys).calls_separately > 0).all()


def test_an_injection_that_cannot_arrive_wins_no_verdict(run):
    result = run(
        inject="wrong-draft@leaf", rounds=2, sweep={"topology": ["chain:4", "star:4"]}, limit=40
    )
    text = " ".join(str(result).split())
    assert "unharmed by construction" in text and "The gap" not in text
    assert "differ in hops from the injection" in text
