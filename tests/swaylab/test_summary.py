"""The summary, and the one table and figure of weights."""

import io
import json
import random
import re
from pathlib import Path

import pandas as pd
import pytest

import swaylab

TOPOLOGIES = ["handoff:3", "chain:3", "star:3", "vote:3"]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    return swaylab.sweep(
        axes={"topology": TOPOLOGIES},
        inject="wrong-draft@leaf",
        model="synthetic/fj:noise=0.1",
        probe=True,
        limit=12,
        out=tmp_path_factory.mktemp("sweep"),
    )


def test_a_sweeps_summary_and_report_hold_the_table(swept):
    first_row = swept.weights_table().splitlines()[4]
    assert first_row.split()[:2] == ["1", "probed"] and first_row in str(swept)
    page = (swept.path / "report.html").read_text("utf-8")
    assert "DeGroot peers" in page and "Weights by hop in each cell" in page


@pytest.mark.parametrize("flag", ["", "--format markdown", "--format latex"])
def test_fit_prints_one_table_for_all_cells(cli, swept, flag):
    printed = cli("fit", swept.path, flag).out
    assert printed.count("DeGroot peers") == 1 and "Synthetic agents" in printed
    assert all(name in printed for name in TOPOLOGIES)
    for row in swept.hop_weights.itertuples():
        assert f"{row.peers:.2f} [{row.peers_low:.2f}, {row.peers_high:.2f}]" in printed


def test_csv_and_json_hold_the_same_numbers(cli, swept):
    table = pd.read_csv(io.StringIO(cli("fit", swept.path, "--format csv").out))
    assert len(table) == 14 and table.models.str.startswith("synthetic/").all()
    rows = pd.DataFrame(json.loads(cli("fit", swept.path, "--arm probe --law fj --json").out))
    probed = table.query("method == 'probed'")
    assert list(rows.query("term == 'anchor'").estimate) == pytest.approx(list(probed.anchor))
    in_full = cli("fit", swept.path, "--by agent --arm clean --law fj --format markdown").out
    assert in_full.count("| group |") == 1 and "vote:3, fj, clean arm | agent 2" in in_full


@pytest.mark.parametrize(
    ("figure", "wanted", "unwanted"),
    [
        ("weights", ["vote:3", "probed", "fitted, injected arm", "DeGroot"], []),
        ("heat-map", ["points", "95% intervals"], ["%)"]),
        ("cost", ["calls per question", "95% intervals"], []),
    ],
)
def test_a_sweeps_figures_name_the_model_and_the_injection(cli, swept, figure, wanted, unwanted):
    cli("plot", swept.path, figure, "--out f.svg")
    text = " ".join(re.findall(r"<!-- (.*?) -->", Path("f.svg").read_text()))
    assert all(part in text for part in [*wanted, "synthetic/fj:noise=0.1", "wrong-draft@leaf"])
    assert not any(part in text for part in unwanted)


def test_figures_plot_the_tables_numbers_where_they_are(swept):
    anchors, *_ = swept.figure("weights").axes
    probed = anchors.containers[0].lines[0].get_xdata()
    assert list(probed) == list(swept.hop_weights.query("method == 'probed'").anchor)
    bars = swept.figure("cost").axes[1].patches
    assert [bar.get_width() for bar in bars] == sorted(swept.comparison.calls)
    assert (
        len(swept.cell(2).figure("trajectories").axes[0].collections) == 3
    )  # A band for each hop.


def test_names_stay_text_in_every_format(run):
    name = r"=a|b_c <i>[x](y) \input{z} $&%#"
    seats = {"agents.1.context": [name, "plain"]}
    result = run(topology="chain:2", inject="wrong-draft@0", scenario=name, limit=6, sweep=seats)
    markdown, latex = result.weights_table("markdown"), result.weights_table("latex")
    rows = [line for line in markdown.splitlines() if line.startswith("|")]
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in rows} == {9}
    assert "<i>" not in markdown and "](" not in markdown
    assert r"b\_c \textless{}i\textgreater{}[x](y) \textbackslash{}input\{z\} \$\&\%\#" in latex
    assert set(pd.read_csv(io.StringIO(result.weights_table("csv"))).injection) == {f"'{name}"}


def test_counts_and_their_difference_come_from_the_same_pairs(run):
    def agent(turn):
        rng = random.Random(f"{turn.seed} {turn.prompt}")
        return rng.choice(["No idea.", *(f"Answer: {letter}" for letter in "AABBCD")])

    result = run(model=agent, topology="chain:2", inject="wrong-draft@0", reasks=0)
    assert result.accuracy.query("who == 'team' and round == 2 and domain == 'all'").n.nunique() > 1
    text = " ".join(str(result).split())
    found = re.search(r"right in (\d+) of (\d+) .*? in (\d+) of the same .*? by ([\d.]+)", text)
    clean, count, injected, points = map(float, found.groups())
    assert points == pytest.approx(100 * abs(clean - injected) / count, abs=0.051)


def test_sentences_come_before_tables_and_a_run_with_no_injection_has_no_hops(run):
    text = str(run(topology="star:3", limit=12, probe=True))
    assert not re.search(r"\bhop", text, re.I)
    assert text.index("The anchor") < text.index("How agents update") < text.index("! Synthetic")
