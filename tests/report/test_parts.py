"""The picture of the team, the table of costs, and questions that must be fetched."""

import re
from pathlib import Path

import pandas as pd
import pytest
from fake_server import usual
from helpers import ROOT, one
from matplotlib.patches import FancyArrowPatch
from matplotlib.text import Text

import swaylab


def words(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


def drawn(axes):
    """Each agent's marker by its name, and each arrow's width by its two ends."""
    names = {text.get_position(): text.get_text() for text in axes.texts}
    nodes = {names[(*x.get_xydata()[0],)]: x for x in axes.lines if len(x.get_xdata())}
    arrows = [each for each in axes.get_children() if isinstance(each, FancyArrowPatch)]
    return nodes, {"".join(map(names.get, x._posA_posB)): x.get_linewidth() for x in arrows}


def test_the_team_shows_the_injection_the_decider_and_the_guarded_edge(run, cli):
    result = run(topology="chain:4", inject="wrong-draft@1", guard="block-all@2->3", limit=1)
    nodes, arrows = drawn(result.figure("team").axes[0])
    assert [name for name, node in nodes.items() if node.get_marker() == "s"] == ["1"]
    assert max(nodes, key=lambda name: nodes[name].get_markeredgewidth()) == "3"
    assert sorted(arrows) == ["01", "12", "23"] and arrows["23"] > arrows["12"] == arrows["01"]
    cli("plot", result.path, "team --out team.svg")
    assert "chain:4: agent 3 decides" in Path("team.svg").read_text()


def test_a_sweep_draws_each_team_once_and_a_large_team_is_drawn_in_part(run):
    axes = {"topology": ["chain:2", "handoff:60"], "seed": [0, 1]}
    small, large = run(inject="wrong-draft@0", limit=1, sweep=axes).figure("team").axes
    assert list(drawn(small)[0]) == ["0", "1"]
    assert list(drawn(large)[0]) == [*map(str, range(47)), "59"]
    assert "Only 48 of 60 agents" in words(large)


def test_a_long_pipelines_trajectories_end_where_the_drawn_hops_settle(run):
    figure = run(topology="handoff:30", inject="wrong-draft@0", limit=2).figure("trajectories")
    assert list(figure.axes[0].lines[0].get_xdata()) == list(range(7))
    assert "from round 6 to round 29" in words(figure)


def test_no_figure_says_planted_when_nothing_was(run):
    result = run(topology="chain:2", limit=2, probe=True)
    for name in ("team", "trajectories", "conformity"):
        assert "planted" not in words(result.figure(name))


def test_a_transcript_that_is_too_large_by_itself_is_shortened_but_keeps_its_decider(run):
    table = run(topology="handoff:20", arms=["clean"], limit=1).stances
    path = swaylab.read_log(table.assign(reasoning="word " * 30_000), "handoff").report("log.html")
    page = path.read_text("utf-8")
    assert len(page) < 1_000_000 and page.count('class="turn"') == 31
    assert "agent 19, who decides" in page and "shows 42 of its 58 stances and messages" in page


def test_tiny_costs_are_written_out_and_estimated_ones_are_marked(server, served):
    def behave(body):
        reply = usual(body)
        return reply if body["model"] == "counts" else reply | {"usage": None}

    server.behave = behave
    models = ["openai/counts", "openai/silent"]
    result = served(topology="chain:2", model=models, limit=1, price_in=0.01, price_out=0.01)
    section = result.report().read_text("utf-8").partition("<h2>Cost</h2>")[2].partition("</table>")
    rows = [re.findall(r"<t[dh][ >].*?</t[dh]>", row, re.S) for row in section[0].split("<tr>")[1:]]
    header, *cells = [[re.sub("<.*?>", "", cell).strip() for cell in row] for row in rows]
    table = pd.DataFrame(cells, columns=header)
    for shown, call in zip(table.itertuples(), result.calls.itertuples(), strict=True):
        assert re.fullmatch(r"~?0\.0000\d+", shown.cost)
        assert float(shown.cost.lstrip("~")) == pytest.approx(call.cost, rel=0.01)
        silent = "silent" in call.model
        assert (shown.cost[0] == "~", shown.estimated.startswith("tokens")) == (silent, silent)


def test_an_example_whose_questions_are_missing_says_how_to_get_them(cli):
    study = Path("a/b/study.toml")
    study.parent.mkdir(parents=True)
    study.write_text((ROOT / "examples/studies/public-questions.toml").read_text())
    error = cli("run", study, "--model synthetic/fj", status=2).text
    assert "browser_security.json does not exist" in error and "git clone https://" in error


def test_a_note_on_a_source_changes_neither_its_design_nor_its_folder(run):
    Path("quiz.csv").write_text("question,A,B,answer\nWhich?,x,y,A\n")
    plain, noted = (
        run(questions=[{"path": "quiz.csv", **note}], topology="chain:2", out=None)
        for note in ({}, {"if_missing": "Fetch it first."})
    )
    assert noted.path == plain.path and noted.outcome.spent.calls == 0
    with pytest.raises(swaylab.InputError, match=r"gone\.csv does not exist\. Fetch it first\.$"):
        swaylab.load_questions({"path": "gone.csv", "if_missing": "Fetch it first."})


def test_a_cell_that_is_named_for_its_harm_says_how_many_share_that():
    axes = {"guard": ["none", "block-all"], "topology": ["chain:2", "chain:3"]}
    keys = {"inject": "wrong-draft@0", "model": "synthetic/fj", "limit": 20, "baselines": False}
    swept = swaylab.sweep(axes=axes, out="swept", progress=False, report=False, **keys)
    harm = swept.comparison.set_index("cell").harm
    text = " ".join(str(swept).split())
    said = re.search(r"least accuracy for (.+?) \(tied with (\d) more\) and", text)
    assert harm[said[1]] == harm.min() and int(said[2]) == (harm == harm.min()).sum() - 1


def test_of_cells_that_tie_the_gaps_are_from_the_one_that_is_listed_first():
    axes = {"topology": ["chain:3", "star:4"], "guard": ["none", "verifier", "block-all"]}
    keys = {"inject": "wrong-draft@leaf", "model": "synthetic/fj", "limit": 20, "baselines": False}
    table = swaylab.sweep(axes=axes, out="swept", progress=False, report=False, **keys).comparison
    assert list(table.accuracy_rank[:2]) == [1, 1]
    assert list(table.behind_low.isna()) == [True, *[False] * 5]
    assert table.extra_harm_low.isna().idxmax() == table.harm.idxmin()


def test_a_clear_rise_behind_a_guard_shows_its_margin_and_names_its_other_cause(run):
    result = run(
        topology="chain:4", inject="wrong-draft@0", guard="verifier", baselines=False, limit=30
    )
    lift = one(result.spread, arm="injected+guard", measure="lift", hop="2", round=3)
    text = " ".join(str(result).split())
    assert 0 < lift.low < 0.005 and f"0.03 [{lift.low:.1g}, 0.07]" in text
    assert text.count("Even a blocked draft") == 1
