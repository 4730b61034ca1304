from pathlib import Path

import networkx as nx
import pytest
from helpers import shared

from swaylab import InputError, topology


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("a b\nb c\n", "utf-8"),
        ("# a pipeline\na -> b -> c", "utf-8"),
        ("Source;Target;Note\r\na;b;x\r\n;;\r\nb;c;y\r\n", "utf-8-sig"),
        ("My graph\nto,from\nb,a\nc,b", "utf-16"),
        ("a b {'weight': 1}\nb c {}", "utf-8"),
    ],
)
def test_edge_lists_as_people_write_them(text, encoding):
    Path("g.txt").write_bytes(text.encode(encoding))
    assert set(topology("g.txt").graph.edges) == {("a", "b"), ("b", "c")}


@pytest.mark.parametrize(
    ("suffix", "write"),
    [("graphml", nx.write_graphml), ("gml", nx.write_gml), ("gexf", nx.write_gexf)],
)
def test_networkx_formats_keep_direction(suffix, write):
    write(nx.DiGraph([("a", "b")]), f"g.{suffix}")
    assert list(topology(f"g.{suffix}").graph.edges) == [("a", "b")]


def test_the_public_graph_is_the_same_in_both_formats():
    one, other = (topology(shared(f"graphs/scale_free_0.{kind}")) for kind in ("graphml", "json"))
    assert len(one.nodes) == 25
    assert set(one.graph.edges) == set(other.graph.edges)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.txt", "a b\nc\n", "line 2"),
        ("g.json", '{"nodes": [\n{', "line 2"),
        ("g.json", "[" * 5000, "nests deeper"),
        ("g.graphml", "<graphml><oops", "not a readable graph"),
    ],
)
def test_a_broken_graph_is_named(name, text, message):
    Path(name).write_text(text)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        topology(name)
