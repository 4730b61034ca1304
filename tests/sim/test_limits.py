"""Oversize input is refused with its place and a fix. benchmarks/limits.py measures how soon."""

import gzip
from pathlib import Path

import networkx as nx
import pytest

import swaylab
from swaylab.sim.study.conflicts import set_up
from swaylab.sim.study.extents import named_extent, team_calls
from swaylab.topologies import Topology, limits
from swaylab.topologies.families import FAMILIES
from swaylab.topologies.formats import counting

DEEP = "nests deeper than the limit of 64 levels. Flatten it."
CELLS = "The sweep has more than 5,000 cells. Shorten its axes"
CALLS = "The sweep plans more than 100,000,000 calls. Shorten its axes"
GUARDED = 'limit = 1\nguard = "verifier"\nsweep.guard.site = ["every edge"]\n'
STUDIES = {
    "a dotted key": ("seed = 1\n" + "a." * 2000 + "a = 1", f"study.toml, line 2: the key {DEEP}"),
    "a table's name": ("[sweep" + '."a"' * 2000 + "]", f"study.toml, line 1: the key {DEEP}"),
    "both together": ("[sweep" + ".a" * 40 + "]\n" + "a." * 40 + "a = 1", f"study.toml {DEEP}"),
    "dots in an axis": ('[sweep]\n"guard' + ".a" * 2000 + '" = [1]', DEEP),
    "every edge": (GUARDED + 'topology = "complete:500"', CELLS),
    "every edge of many": (GUARDED + 'topology = "ring:1500"\nsweep.seed = [1, 2]', CELLS),
    "seeds": (f'topology = "complete:1000"\nsweep.seed = {list(range(1000))}', CALLS),
    "one pass": ('sweep.topology = ["handoff:1002"]', "1,001 rounds for its one pass"),
}


@pytest.mark.parametrize(("text", "message"), STUDIES.values(), ids=STUDIES)
def test_an_oversize_study_file_is_refused(cli, text, message):
    Path("study.toml").write_text(text)
    assert message in cli("sweep study.toml --model synthetic/fj", status=2).text


def test_dots_and_brackets_in_a_studys_text_are_no_nesting():
    words = "a." * 100 + "[" * 100
    Path("study.toml").write_text(f"# {words}\nprompts.system = '''\n{words}'''")
    assert swaylab.load_study("study.toml").prompts.system == words


def test_a_long_chain_of_extends_is_refused():
    for number in range(70):
        Path(f"{number}.toml").write_text(f'extends = "{number + 1}.toml"')
    with pytest.raises(swaylab.InputError, match=r"chain of 'extends' from .*0\.toml nests"):
        swaylab.load_study("0.toml")


def test_oversize_python_values_are_refused():
    endless = {}
    endless["a"] = endless
    with pytest.raises(swaylab.InputError, match=f"sweep: .*{DEEP}"):
        swaylab.Study(sweep=endless)
    with pytest.raises(swaylab.InputError, match=CELLS):
        swaylab.Study(sweep={"seed": range(10**30)})
    with pytest.raises(swaylab.InputError, match="mine has over the limit of 10,000 nodes"):
        swaylab.topology(Topology("mine", nx.empty_graph(10_001, nx.DiGraph), ()))


def test_a_file_that_unzips_past_the_limit_is_refused(cli, monkeypatch):
    monkeypatch.setattr("swaylab.base.files.MAX_FILE_BYTES", 2**20)
    Path("g.csv.gz").write_bytes(gzip.compress(b"0,1\n" * 2**18 + b"\n"))
    refusal = cli("run --model synthetic/fj --topology g.csv.gz", status=2)
    assert "g.csv.gz unpacks to over the limit of 1 MB. Split it." in refusal.text


def lines(line, opening="", closing=""):
    return lambda edges: opening + "".join(line.format(*e) for e in edges).rstrip(",") + closing


GRAPH_FILES = {
    "g.txt": lines("{} {}\n", "# 7 8\n"),
    "g.csv": lines("{1},x,{0}\n", "target,note,source\n"),
    "arrows.txt": lines("{} -> {}\n"),
    "g.mmd": lines("a{} --> a{}\n", "graph TD\n"),
    "g.json": lines("[{}, {}],", "[", "]"),
    "g.jsonl": lines('{{"source": {}, "target": {}}}\n'),
}


@pytest.mark.parametrize("name", GRAPH_FILES)
def test_a_graph_file_may_reach_the_limit_of_edges_and_not_pass_it(name, monkeypatch):
    for module in (limits, counting):
        monkeypatch.setattr(module, "MAX_EDGES", 1500)
    edges = list(nx.complete_graph(40, nx.DiGraph).edges)
    Path(name).write_text(GRAPH_FILES[name](edges[:1500] + edges[:10]))
    assert swaylab.topology(name).graph.number_of_edges() == 1500
    Path(name).write_text(GRAPH_FILES[name](edges[:1501]))
    with pytest.raises(swaylab.InputError, match=f"{name} has over the limit of 1,500 edges"):
        swaylab.topology(name)


@pytest.mark.parametrize(
    ("name", "form", "between"),
    [
        ("g.txt", "{} -> {}", ", "),
        ("g.mmd", "graph TD\n{} --> {}", " & "),
        ("g.dot", "digraph {{ {{{}}} -> {{{}}} }}", " "),
    ],
)
def test_one_line_that_joins_thousands_to_thousands_is_refused(name, form, between):
    groups = (between.join(f"{side}{at}" for at in range(2000)) for side in "ab")
    Path(name).write_text(form.format(*groups))
    with pytest.raises(swaylab.InputError, match=f"{name} has over the limit of 1,000,000 edges"):
        swaylab.topology(name)


@pytest.mark.parametrize("kind", FAMILIES)
@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"two_way": True, "one_pass": False, "rounds": 3, "probabilities": "samples"},
        {"inject": "wrong-draft@0", "guard": "verifier", "repeats": 2},
        {"arms": ["clean"], "guard": "block-all"},
    ],
)
def test_the_calls_counted_beforehand_are_those_of_the_built_study(kind, keys):
    study = swaylab.Study(topology=kind, size=6, model="synthetic/fj", limit=2, **keys)
    built, extent = set_up(study), named_extent(study)
    assert team_calls(study, extent, built.questions) == built.most_calls
    assert tuple(extent.nodes) == built.topology.nodes
    assert extent.fewest_edges <= built.topology.graph.number_of_edges()


def test_a_study_too_large_to_analyse_is_refused_before_it_is_paid_for(cli):
    flags = "run --model synthetic/fj --topology handoff:1000 --repeats 3"
    assert "x rounds x agents is over the limit" in cli(flags, status=2).err
