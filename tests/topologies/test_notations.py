import gzip
import json
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swaylab import InputError, topology


def lines(template, graph, header="", footer=""):
    return "\n".join([header, *(template.format(*edge) for edge in graph.edges), footer])


def edge_table(graph):
    return pd.DataFrame(list(graph.edges), columns=["from_agent", "to_agent"])


# Each gives a file's text, or writes the file itself.
WRITERS = {
    "g.mmd": lambda graph, path: lines("  {} --> {};", graph, "flowchart LR"),
    "g.md": lambda graph, path: lines("{} -. asks .-> {}", graph, "```mermaid\ngraph TD", "```"),
    "g.dot": lambda graph, path: lines('"{}" -> "{}" [color=red]', graph, "digraph {", "}"),
    "arrows.txt": lambda graph, path: lines("{1} <- {0}", graph),
    "g.tsv": lambda graph, path: lines("{1}\t{0}", graph, "Target\tSource"),
    "matrix.csv": lambda graph, path: nx.to_pandas_adjacency(graph, dtype=int).to_csv(),
    "g.json": lambda graph, path: json.dumps(nx.node_link_data(graph, edges="edges")),
    "g.jsonl": lambda graph, path: edge_table(graph).to_json(orient="records", lines=True),
    "g.csv.gz": lambda graph, path: edge_table(graph).to_csv(path, index=False),
    "g.xlsx": lambda graph, path: edge_table(graph).to_excel(path),
    "g.parquet": lambda graph, path: edge_table(graph).to_parquet(path),
    "g.graphml": nx.write_graphml,
    "g.gexf": nx.write_gexf,
    "g.gml": nx.write_gml,
}
NAMES = st.sampled_from([list("01234"), ["lead", "code_2", "qa-bot", "Zoë", "x"]])
ENDS = st.permutations(range(5)).map(lambda order: order[:2])


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=20)
@given(NAMES, st.lists(ENDS, min_size=1, max_size=12))
def test_a_graph_reads_back_equal(tmp_path_factory, name, names, ends):
    graph = nx.DiGraph((names[sender], names[receiver]) for sender, receiver in ends)
    path = tmp_path_factory.mktemp("g") / name
    if isinstance(text := WRITERS[name](graph, path), str):
        path.write_text(text, "utf-8")
    read = nx.relabel_nodes(topology(path).graph, str)
    assert (set(read), set(read.edges)) == (set(graph), set(graph.edges))


@given(st.integers(3, 6), st.lists(ENDS, max_size=12), st.sampled_from(" ,\t"))
def test_a_bare_matrix_reads_back_equal(tmp_path_factory, size, ends, separator):
    graph = nx.empty_graph(size, nx.DiGraph)
    graph.add_edges_from(pair for pair in ends if max(pair) < size)
    path = tmp_path_factory.mktemp("g") / "g.txt"
    nx.to_pandas_adjacency(graph).to_csv(path, sep=separator, header=False, index=False)
    assert nx.utils.graphs_equal(topology(path).graph, graph)


def edges_of(text, name="g.txt"):
    Path(name).write_text(text, "utf-8")
    return {
        f"{sender}>{receiver}".replace(" ", "_") for sender, receiver in topology(name).graph.edges
    }


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("graph LR; a-->b & c; c<-->d", "a>b a>c c>d d>c"),
        (
            "graph TD\n a[One; two] -->|yes; no| b{Ok?} -- so --> c --- d\n a ~~~ d",
            "a>b b>c c>d d>c",
        ),
        ("flowchart\n %% note\n subgraph s [Team]\n a ==> b\n end\n style a fill:#f9f", "a>b"),
        ('graph TD\n A[Plan] --> B("Code")', "Plan>Code"),
        (
            "graph TD;\n__start__([<p>__start__</p>]):::first\nagent(agent)\n__start__ --> agent;\n"
            "agent -. &nbsp;go on&nbsp; .-> tools;\n"
            "agent -.-> __end__;\nclassDef first fill-opacity:0",
            "agent>tools",
        ),
        (
            "graph TD\na --> t\\3a__start__ --> t\\3ab --> t\\3a__end__ --> c\\20d -.-> c\\20d",
            "a>t:b t:b>c_d",
        ),
        ("digraph { a -> b [dir=both, arrowhead=none] }", "b>a"),
        ("# target source\nb a\nc b", "a>b b>c"),
        ("graph g { a -- b }", "a>b b>a"),
        (
            "digraph { node [shape=box]; a:n -> {b c}; subgraph cluster_x { c -> d } }",
            "a>b a>c c>d",
        ),
        (
            "digraph { a -> b [dir=back]; a -> c [style=invis]; edge [dir=both]; b -> c }",
            "b>a b>c c>b",
        ),
        ("a → b ↔ c\n- c, d => e", "a>b b>c c>b c>e d>e"),
        ("Speaker,Listener\na,b\nb,c", "a>b b>c"),
        ("speaker,listener\nlistener,judge", "speaker>listener listener>judge"),
        ("source,target,directed\na,b,TRUE\nb,c,FALSE", "a>b b>c c>b"),
        ('source,target,note\na,b,"x -> y\nand z"', "a>b"),
        ("question,source,target\nq1,a,b\nq2,a,b", "a>b"),
        ("0 1 5\n1 2 3\n2 0 1", "0>1 1>2 2>0"),
        (",a,b,\nb,0,0,\na,0,1,", "a>b"),
        ("source,target\na,b,0.5", "a>b"),
        ("0.000e+00 1.000e+00\n1.0 ２", "0>1 1>2"),
        (",A,B\na,0,1\nb,0,0", "a>b"),
        ("a,b,c\n0,1,0\n0,0,1\n0,0,0", "a>b b>c"),
        (
            'Creator "x"\ngraph [ node [ id 1 ] node [ id 2 ] '
            + "edge [ source 1 target 2 ] " * 2
            + "]",
            "1>2 2>1",
        ),
    ],
)
def test_notations_as_people_write_them(text, edges):
    assert edges_of(text) == set(edges.split())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("graph TD\n a --> b\n b -> c", "line 3.*Mermaid"),
        ("graph TD\n subgraph s\n a\n end\n s --> b", "subgraph 's'"),
        ("sequenceDiagram\n a->>b: hi", "no flowchart"),
        ("digraph { a -> b }\nc -> d", "line 2.*as DOT"),
        ("digraph " + "{" * 30, "nests deeper"),
        ("@startuml\na -> b\n@enduml", "PlantUML"),
        ("*Vertices 2\n*Arcs\n1 2", "Pajek"),
        ("planner: coder\ncoder: reviewer", "line 1"),
        ("a -> b: review", "line 1"),
        ("a -> b, c -> d", "line 1"),
        ("0 1 2\n1 2\n2 3", "adjacency list"),
        ("a b c\nb c", "adjacency list"),
        ("wer,wem\na,b\nb,c", "may be a header"),
        ("wer,wem\n0,1", "may be a header"),
        ("source,target,weight\na,b,0", "weight 0"),
        ("source,target,direction\na,b,reverse", "directed or undirected"),
        ("source,target,type\na,b,Undirected\nb,c,Undirekted", "line 3.*directed or undirected"),
        ("source,target\na,b\n#REF!,c", "line 3"),
        (",a,b\na,0,1\nc,1,0", "same names"),
        ("receiver,a,b\na,0,0\nb,1,0", "Transpose"),
        ("0,1\na,b\nc,d", "may be a header"),
        ("Id,Label\n1,lead\n2,coder", "does not name both"),
        ('source,target\na,"b;c"\nb,c', "looks like a list"),
        ("a -> b and c", "line 1"),
        (",a,b\na,0,0.3\nb,1,0", "matrix of weights"),
        ("question,source,target\nq1,a,b\nq2,b,a", "each of 2 teams"),
        ("graph,source,target\ng1,a,b\ng2,b,a", "for each 'graph'"),
        ('{"a": ["b"]}', "not a node-link graph"),
    ],
)
def test_anything_else_is_refused_by_name(text, message):
    with pytest.raises(InputError, match=f"g.txt.*{message}"):
        edges_of(text)


def test_a_run_prints_what_it_read_before_it_starts_and_in_its_summary(cli):
    Path("g.csv.gz").write_bytes(gzip.compress(b"My team\nfrom,to,weight\na,b,1\nb,a,1\nb,c,2"))
    read = "3 nodes (a, b, c) and 2 edges (a <-> b, b -> c). Ignored: the title 'My team', weight."
    printed = cli("run --topology g.csv.gz --model synthetic/fj --limit 2 --out run")
    assert printed.text.count(read) == 2 and "3 nodes" in printed.err
    assert read in cli("show run").text
    assert read in cli("run --topology g.csv.gz --dry-run").text
    assert json.loads(cli("graph g.csv.gz --json").out)["edges"] == [
        ["a", "b"],
        ["b", "a"],
        ["b", "c"],
    ]
