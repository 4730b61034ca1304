import networkx as nx
import pytest

from swaylab import InputError, topology
from swaylab.topologies import correction_scores, plurality


def test_a_handoff_passes_once_down_the_line_and_hides_own_answers():
    line = topology("handoff:4")
    assert line.schedule == ((1,), (2,), (3,))
    assert (line.decider, line.sees_own) == (3, False)


@pytest.mark.parametrize(
    ("name", "rounds"), [("chain:2", 2), ("chain:5", 4), ("star:5", 2), ("vote:3", 2)]
)
def test_default_rounds(name, rounds):
    assert topology(name).rounds == rounds


def test_a_star_has_no_leaf_to_leaf_edges():
    assert set(topology("star:3").graph.edges) == {(0, 1), (1, 0), (0, 2), (2, 0)}


def test_an_exchange_revises_and_then_judges():
    panel = topology("exchange:3")
    assert panel.schedule == ((0, 1, 2), (3,))
    assert panel.senders[3] == (0, 1, 2) and not panel.graph.out_degree(3)


@pytest.mark.parametrize("kind", ["complete", "ring", "tree", "small-world", "scale-free"])
def test_other_families_have_their_size_and_decide_by_plurality(kind):
    built = topology(f"{kind}:9")
    assert len(built.nodes) == 9 and built.decider is None
    assert built.to_dict() == topology(f"{kind}:9").to_dict()


def test_a_pipeline_runs_in_one_pass_after_all_predecessors():
    graph = nx.DiGraph([("plan", "code"), ("plan", "ship"), ("code", "test"), ("test", "ship")])
    built = topology(graph, one_pass=True)
    assert built.schedule == (("code",), ("test",), ("ship",))
    assert (built.find("first"), built.find("decider")) == ("plan", "ship")


def test_hops_count_from_the_nearest_source_and_skip_the_unreachable():
    assert topology("chain:5").hops([1], [4]) == {1: 0, 2: 1, 3: 2, 4: 1}


@pytest.mark.parametrize(
    ("spec", "keys", "message"),
    [
        ("chian:3", {}, "Did you mean 'chain'"),
        ("chain:1", {}, "from 2 to"),
        ("vote:99999999", {}, "to 1,000"),
        ("star:3", {"one_pass": True}, "cycle"),
        ("handoff:3", {"rounds": 5}, "one pass"),
        ("vote:3", {"decider": "hub"}, "no hub"),
        (nx.DiGraph([(0, 0)]), {}, "edge to itself"),
    ],
)
def test_impossible_topologies_are_refused(spec, keys, message):
    with pytest.raises(InputError, match=message):
        topology(spec, **keys)


def test_a_tie_has_no_winner():
    assert (plurality("AAB"), plurality("AABB"), plurality("")) == ("A", None, None)


def test_the_correction_score_by_hand():
    scores = correction_scores([[0.8, 0.2], [0.4, 0.6]], [1, 2, 0.5])
    assert scores == pytest.approx([0.8 + 0.8 - 0.2, 0.2 + 1.2 - 0.2])
