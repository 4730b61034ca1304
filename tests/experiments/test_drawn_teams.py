"""Random graphs, random sites and schedules: each team is its own, and alike in every arm."""

import random
import sqlite3
from functools import partial
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from helpers import one
from hypothesis import given
from hypothesis import strategies as st

import swaylab
from swaylab import InputError, analysis

pytestmark = pytest.mark.filterwarnings("ignore::swaylab.Notice")
TEAM = ["question", "repeat"]
LAW = {"anchor": 0.25, "self": 0.35, "peers": 0.4}
MODEL = "synthetic/fj:anchor=0.25,self=0.35,peers=0.4"


def reshuffled(graph, number, rng, p=0.4):
    return nx.gnp_random_graph(len(graph), p, seed=rng, directed=True)


def backwards(graph, number, rng):
    """Along the line 0, 1, 2, 3, but the far edge comes first."""
    return {1: [(2, 3)], 2: [(0, 1)], 3: [(1, 2)]}[number]


DESIGNS = {
    "turns": {"topology": "ring:5", "schedule": "turns", "inject": "wrong-draft@3"},
    "gossip": {"topology": "complete:5", "schedule": "gossip", "rounds": 4},
    "a function": {"topology": "ring:5", "schedule": reshuffled, "rounds": 3},
    "random": {"topology": "random:6:p=0.3", "inject": "adversary@random:1"},
    "small world in turns": {"topology": "small-world:6:k=2,p=0.5", "schedule": "turns"},
    "scale-free gossip": {"topology": "scale-free:6:m=1", "schedule": "gossip", "rounds": 4},
    "random sites": {"topology": "chain:5", "inject": "wrong-draft@random:1"},
}


@pytest.fixture(scope="module", params=DESIGNS)
def design(request, tmp_path_factory):
    keys = {"model": MODEL, "inject": "wrong-draft@0", "limit": 10, "repeats": 2, "probe": True}
    out = tmp_path_factory.mktemp("design")
    return swaylab.run(out=out, progress=False, report=False, **keys | DESIGNS[request.param])


def test_known_weights_are_recovered_by_the_fit_and_by_probes(design):
    for arm in ("clean", "injected", "probe"):
        found = design.fit("fj", by="all", arm=arm).set_index("term").estimate
        assert found[list(LAW)].to_dict() == pytest.approx(LAW, abs=1e-6)
    placebo = one(design.fit("fj", by="all", arm="clean"), term="placebo")
    assert placebo.estimate == pytest.approx(0, abs=1e-6)
    assert placebo.n == one(design.fit("fj", by="all", arm="clean"), term="peers").n


def test_arms_share_every_call_that_the_injection_cannot_reach(design):
    shared = reached = 0
    for question, repeat in design.decisions[TEAM].drop_duplicates().itertuples(index=False):
        clean, injected = (design.episode(question, arm, repeat) for arm in ("clean", "injected"))
        touched = {}  # The round from which each node's stance may differ.
        for usual, said in zip(clean.statements, injected.statements, strict=True):
            assert (usual.round, usual.node) == (said.round, said.node)
            senders = [
                each.message.sender
                for each in injected.deliveries
                if (each.round, each.receiver) == (said.round, said.node)
            ]
            if said.stance.scripted or any(touched.get(x, 99) < said.round for x in senders):
                touched.setdefault(said.node, said.round)
            if said.node in touched:
                reached += 1
            else:
                assert said.calls == usual.calls
                shared += said.round > 0
    assert shared > 10 and reached > 10


def test_the_summary_export_and_figures_take_any_team(design):
    assert "clearly reached hop" in str(design)
    assert {"stances.csv", "conformity.csv"} <= {path.name for path in design.export("csv")}
    assert design.figure("team").axes and len(analysis.trace(design.tables, "injected"))


def test_each_team_has_a_fresh_graph_and_its_own_hops(run):
    result = run(topology="random:8:p=0.3", inject="wrong-draft@random:2", limit=20, repeats=3)
    graphs, stances = set(), result.stances
    for team, edges in result.edges.groupby(TEAM):
        pairs = set(zip(edges.sender, edges.receiver, strict=True))
        graphs.add(frozenset(pairs))
        own = stances[(stances[TEAM] == list(team)).all(axis=1)]
        sources = set(own.query("scripted").agent)
        graph = nx.DiGraph(list(pairs))
        graph.add_nodes_from(sources)
        hops = nx.multi_source_dijkstra_path_length(graph, sources)
        assert len(sources) == 2
        assert dict(own.dropna(subset="hop")[["agent", "hop"]].to_numpy(int)) == hops
        heard = result.messages[(result.messages[TEAM] == list(team)).all(axis=1)].query(
            "arm == 'clean'"
        )
        assert set(zip(heard.sender, heard.receiver, strict=True)) == pairs
    assert len(graphs) == 60
    assert len(result.edges) / 60 / 56 == pytest.approx(0.3, abs=0.04)
    assert stances.query("scripted").agent.nunique() == 8


def test_more_edges_or_sites_only_add_to_a_teams_own(run):
    axes = {"topology": ["random:6:p=0.2", "random:6:p=0.7"], "inject.site": ["random", "random:3"]}
    result = run(sweep=axes, inject="wrong-draft", limit=6, arms="injected")
    few, many = result.cell(1), result.cell(4)
    assert len(few.edges.merge(many.edges)) == len(few.edges) < len(many.edges)
    sites = [
        each.stances.query("scripted and round == 0")[[*TEAM, "agent"]] for each in (few, many)
    ]
    assert len(sites[0].merge(sites[1])) == 6 and len(sites[1]) == 18


def test_a_seed_in_the_name_or_no_parameter_means_one_graph(run):
    for name in ("small-world:8", "scale-free:8", "random:8:p=0.5,seed=4"):
        assert run(topology=name, limit=2).edges.empty
    edges = [swaylab.topology(f"small-world:8{x}").graph.edges for x in ("", ":seed=0", ":seed=1")]
    assert edges[0] == edges[1] != edges[2]
    assert (
        swaylab.Study(topology="random:p=0.25", size=5).build_topology().name == "random:5:p=0.25"
    )


@given(st.integers(2, 9), st.floats(0, 1), st.integers(0, 99))
def test_gossip_pairs_neighbours_once_and_leaves_no_two_free(size, p, seed):
    graph = nx.gnp_random_graph(size, p, seed=seed).to_directed()
    edges = swaylab.topology(graph, schedule="gossip").rewire(graph, 1, random.Random(seed))
    partner = dict(edges)
    assert len(partner) == len(edges) and all(partner[v] == u for u, v in edges)
    assert set(edges) <= set(graph.edges)
    assert all(u in partner or v in partner for u, v in graph.edges)


def test_in_turns_an_agent_hears_what_was_said_just_before(served, server):
    result = served(topology="vote:3", schedule="turns", limit=1, arms="clean")
    episode = result.episode(result.questions[0].id, "clean")
    assert [said.node for said in episode.statements] == [0, 1, 2] * 3
    said = {(each.round, each.node): each.stance.answer for each in episode.statements}
    heard = [each.message.answer for each in episode.deliveries if each.round == 3]
    assert heard == [said[1, 0], said[2, 1]]


def test_a_hop_follows_edges_in_the_order_in_which_they_come(run):
    result = run(topology=nx.empty_graph(4), schedule=backwards, rounds=3, inject="wrong-draft@0")
    hops = result.stances.drop_duplicates("agent").set_index("agent").hop
    assert hops.fillna(-1).to_dict() == {0: 0, 1: 1, 2: 2, 3: -1}
    lifts = result.spread.query("measure == 'lift' and hop == '2'")
    assert list(lifts.note == "not reached yet") == [True, True, True, False]
    assert result.edges[["round", "sender", "receiver"]][:3].to_numpy().tolist() == [
        [1, 2, 3],
        [2, 0, 1],
        [3, 1, 2],
    ]


def test_an_agent_that_revises_before_it_meets_the_source_is_not_reached_yet(run):
    def late(graph, number, rng):
        return {1: [(2, 1)], 2: [(0, 1)]}[number]

    result = run(topology=nx.empty_graph(3), schedule=late, rounds=2, inject="wrong-draft@0")
    lifts = result.spread.query("measure == 'lift' and hop == '1'")
    assert list(lifts.note == "not reached yet") == [True, True, False]


def test_a_guard_checks_edges_that_a_schedule_adds_and_follows_a_drawn_hub(run):
    keys = {"limit": 4, "baselines": False, "inject": "wrong-draft@0"}
    added = run(topology=nx.empty_graph(4), schedule=reshuffled, guard="block-all", **keys)
    assert set(added.messages.query("arm == 'clean+guard'").action) == {"block"}
    drawn = run(topology="scale-free:9:m=1", guard="block-all@hub", **keys)
    for question, rows in drawn.messages.query("arm == 'clean+guard'").groupby("question"):
        (guarded,) = set(rows.query("checked").receiver)
        sizes = drawn.edges[drawn.edges.question == question].receiver.value_counts()
        assert sizes[guarded] == sizes.max()


@pytest.mark.parametrize(
    "keys",
    [
        {"topology": "handoff:4", "inject": "comment@random"},
        {"topology": "random:5:p=0.1", "inject": "comment@random:2"},
        {"topology": "ring:5", "schedule": "gossip", "inject": {"kind": "comment", "round": 2}},
        {"topology": "exchange:4", "schedule": "gossip", "inject": "comment@random:4"},
    ],
)
def test_a_comment_is_heard_wherever_it_is_drawn(run, keys):
    result = run(limit=12, probe=True, **keys)
    heard = result.messages.query("kind == 'comment'")
    assert heard.question.nunique() == 12 and set(heard.arm) == {"injected"}
    assert one(result.spread.query("measure == 'lift' and hop == '1'").tail(1)).n >= 12
    assert str(result)


def test_a_team_with_nobody_to_probe_is_not_said_to_be_unfinished(run):
    result = run(topology="random:3:p=0.3", inject="wrong-draft@0", limit=12, probe=True)
    without, text = 12 - result.probes.question.nunique(), " ".join(str(result).split())
    assert f"On {without} of 12 questions, the team that was drawn had nobody to probe" in text
    assert "Run the same again" not in text


def test_teams_in_which_the_drawn_site_decides_are_counted(run):
    result = run(topology="star:4", inject="adversary@random:1", limit=12)
    count = result.stances.query("scripted and agent == 0").question.nunique()
    assert 0 < count < 12
    assert f"In {count} of 12 cases the injection sits in the seat" in " ".join(str(result).split())


def test_graphs_without_edges_still_run(run):
    result = run(topology="random:3:p=0", inject="wrong-draft@hub", limit=5, probe=False)
    assert result.edges.empty and set(result.stances["round"]) == {0} and str(result)


def test_a_stopped_run_resumes_to_the_same_teams_and_reopens_with_nothing_drawn(run, monkeypatch):
    keys = {
        "topology": "random:6",
        "schedule": "gossip",
        "inject": "adversary@random:2",
        "limit": 8,
    }
    with pytest.raises(swaylab.StoppedEarly):
        run(out="run", max_calls=70, **keys)
    resumed, whole = run(out="run", **keys), run(**keys)
    assert resumed.outcome.spent.calls == whole.outcome.spent.calls - 70
    assert swaylab.dry_run(out="run", model="synthetic/fj", **keys).calls.sum() == 0
    monkeypatch.setattr("swaylab.scenarios.teams.Teams", None)
    for copy in (swaylab.open_run("run"), swaylab.reread("run", "copy")):
        pd.testing.assert_frame_equal(copy.edges, whole.edges)
        pd.testing.assert_frame_equal(copy.stances, whole.stances)
    for name in ("run", "copy"):
        assert sqlite3.connect(f"{name}/run.sqlite").execute("PRAGMA user_version").fetchone() == (
            4,
        )


def test_an_export_with_its_edges_or_messages_is_a_log_with_the_same_weights(run):
    run(topology="random:6", inject="wrong-draft@random", model=MODEL, limit=12).export("static")
    run(topology="ring:6", schedule="gossip", rounds=4, model=MODEL, limit=12).export("timed")
    for log in (
        swaylab.read_log("static/stances.csv", "static/edges.csv"),
        swaylab.read_log("timed/stances.csv", messages="timed/messages.csv"),
    ):
        found = log.fit("fj", "all", "clean").set_index("term").estimate
        assert found[list(LAW)].to_dict() == pytest.approx(LAW, abs=1e-4)
    with pytest.raises(InputError, match="change by round"):
        swaylab.read_log("timed/stances.csv", "timed/edges.csv")


def test_each_teams_edges_are_found_however_saved_and_spare_ones_are_reported(run):
    run(topology="random:5", limit=4, repeats=2).export("tables")
    clean = swaylab.read_log("tables/stances.csv", "tables/edges.csv")
    edges = pd.read_csv("tables/edges.csv")
    edges.astype({"repeat": float}).to_csv("floats.csv", index=False)
    pd.testing.assert_frame_equal(
        swaylab.read_log("tables/stances.csv", "floats.csv").fit(), clean.fit()
    )
    for key in TEAM:
        for lacking in (edges.drop(columns=key), edges.assign(**{key: ""})):
            lacking.to_csv("lacking.csv", index=False)
            with pytest.raises(InputError, match=f"Add the column '{key}'"):
                swaylab.read_log("tables/stances.csv", "lacking.csv")
    edges.loc[0, "question"] = "mistyped"
    edges.to_csv("typo.csv", index=False)
    said = " ".join(str(swaylab.read_log("tables/stances.csv", "typo.csv")).split())
    assert "typo.csv has edges for question 'mistyped', repeat '0'" in said
    assert "not in the log" in said and "not in the log" not in " ".join(str(clean).split())


def test_unnamed_graphs_schedules_and_their_keywords_can_be_swept(run):
    graphs = [nx.path_graph(4), nx.star_graph(3), nx.path_graph(4)]
    result = run(sweep={"topology": graphs}, limit=2)
    assert list(result.cells) == ["graph of 4 nodes, 3 edges", "graph of 4 nodes, 3 edges #2"]
    assert [len(each.topology.senders[0]) for each in result.cells.values()] == [1, 3]
    schedules = ["together", "turns", partial(reshuffled, p=0.1), partial(reshuffled, p=0.9)]
    result = run(sweep={"schedule": schedules}, topology="ring:4", limit=2)
    assert list(result.cells)[2:] == ["schedule=reshuffled(p=0.1)", "schedule=reshuffled(p=0.9)"]


def test_a_study_file_names_a_schedule_beside_it(cli):
    Path("study").mkdir()
    Path("study/mine.py").write_text("def odd(graph, n, rng):\n    return [(0, 1)] * (n % 2)\n")
    Path("study/a.toml").write_text('schedule = "mine.py:odd"\nmodel = "synthetic/fj"\nlimit = 2')
    assert "chain:4, schedule odd" in cli("run study/a.toml --out run").out
    assert set(swaylab.open_run("run").messages["round"]) == {1, 3}


def test_a_schedule_that_changes_its_mind_stops_the_run(run):
    with pytest.raises(InputError, match="draw only from the rng"):
        run(topology="vote:6", schedule=lambda graph, n, rng: nx.gnp_random_graph(6, 0.5))
    edges = {(0, 1)}  # No stamp of the function sees a change to a set.
    keys = {"out": "run", "schedule": lambda graph, number, rng: edges}
    run(limit=1, **keys)
    sqlite3.connect("run/run.sqlite", isolation_level=None).execute("UPDATE episodes SET retry = 1")
    edges.add((1, 2))
    with pytest.raises(swaylab.SetupError, match="could not be paired"):
        run(limit=1, **keys)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"topology": "random:8:p=40"}, "p is a probability"),
        ({"topology": "random:8:p=0,4"}, "write each parameter once, as in p=0.4"),
        ({"topology": "random:8:0.4"}, "write each parameter once"),
        ({"topology": "random:0.4"}, "the size must be a whole number"),
        ({"topology": "radnom:8:p=0.4"}, "Did you mean 'random'"),
        ({"topology": "small-world:8:k=3"}, "k must be an even number from 2 to 6"),
        ({"topology": "scale-free:8:m=8"}, "m must be a whole number from 1 to 7"),
        ({"topology": "scale-free:10000:m=9000"}, "over the limit"),
        ({"topology": "ring:8:p=0.4"}, "only these take parameters"),
        ({"topology": "random:8", "one_pass": True}, "cannot run in one pass"),
        ({"topology": "random:8", "decider": "hub"}, "not always the same node"),
        ({"topology": "random:8", "agents": {"leaf": {}}}, "not always the same node"),
        ({"topology": "random:8", "guard": "verifier@0->1"}, "may lack the edge"),
        ({"inject": "wrong-draft@random:5"}, "need 5 random nodes"),
        ({"inject": ["wrong-draft@0,1", "comment@random:3"]}, "only 2 to spare"),
        ({"inject": "wrong-draft@random:0"}, "a number of nodes from 1"),
        ({"inject": {"site": "random", "round": 9}}, "ends with round 3"),
        ({"schedule": "gosip"}, "Did you mean 'gossip'"),
        ({"topology": "handoff:3", "schedule": "turns"}, "a schedule of its own"),
        ({"topology": "ring:600", "schedule": "turns"}, "1,200 rounds"),
        ({"schedule": lambda graph: graph}, "called with the graph, the round and"),
        ({"schedule": lambda graph, n, rng: None}, "returned None"),
        ({"schedule": lambda graph, n, rng: [0, 1]}, "gave 0 as an edge"),
        ({"schedule": lambda graph, n, rng: [(0, 9)]}, "names '9'"),
        ({"schedule": lambda graph, n, rng: [(1, 1)]}, "to itself"),
    ],
)
def test_what_makes_no_sense_is_refused_with_the_fix(run, keys, words):
    with pytest.raises(InputError, match=words):
        run(**keys)


def test_what_needs_one_graph_refuses_a_drawn_one(run):
    result = run(topology="random:5", inject="wrong-draft@0", limit=6)
    for work in (
        lambda: swaylab.analysis.rank_sites(result.tables, swaylab.topology("random:5")),
        lambda: result.fit(by="edge"),
        lambda: swaylab.read_log(result.stances, "random:5"),
    ):
        with pytest.raises(InputError, match=r"each team|changes them|at random|own graph"):
            work()
