"""Who heard whom in a log: one graph for all of its teams, or one for each."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import networkx as nx
import pandas as pd

from ...base.errors import InputError
from ...base.files import unzipped_name
from ...topologies import Topology
from ...topologies.files import account, is_a_file, read_graph
from ...topologies.formats.drawn import GraphFile
from .seats import fit_topology

if TYPE_CHECKING:
    from .seats import Graph

_TEAM = ["question", "repeat"]
_ENDS = ["sender", "receiver"]


def find_graphs(
    graph: Graph | None,
    stances: pd.DataFrame,
    messages: pd.DataFrame | None,
    settings: dict[str, Any],
    notes: list[str],
) -> tuple[Topology, pd.DataFrame | None]:
    """The topology; and each team's edges by name, if those are not simply the topology's."""
    edges = None
    if graph is None:
        assert messages is not None
        edges = _edges_of(messages)
        built = fit_topology(
            _joined("the log's messages", edges, stances), stances, settings, notes
        )
    elif is_a_file(graph):
        path = Path(str(graph))
        found = read_graph(path)
        found.graph.name = unzipped_name(path).stem
        if (key := found.missing_key) and stances[key].nunique() > 1:
            (other,) = set(_TEAM) - {key}
            raise InputError(
                f"{path} lists an edge twice for one {other}, as if {key}s had their own graphs. "
                f"Add the column '{key}'."
            )
        if found.teams:
            edges = _edges_in(found, stances, path, notes)
            found = replace(found, graph=_joined(found.graph.name, edges, stances))
        built = fit_topology(found.graph, stances, settings, notes)
        built = replace(built, reading=account(path, found, built.graph))
    else:
        built = fit_topology(graph, stances, settings, notes)
    if built.varies:
        raise InputError(
            f"Edges that are drawn at random, as in {built.name}, cannot say who heard whom in a "
            "log. Give its messages, or a file with each team's edges."
        )
    if built.reading:
        notes.append(built.reading)
    if edges is None:
        return built, None
    if settings.get("two_way"):
        back = edges.rename(columns={"sender": "receiver", "receiver": "sender"})
        edges = pd.concat([edges, back]).drop_duplicates()
    teams = len(stances[_TEAM].drop_duplicates())
    alike = len(edges) == teams * built.graph.number_of_edges()
    return built, None if alike else edges


def _edges_of(messages: pd.DataFrame) -> pd.DataFrame:
    return messages[[*_TEAM, *_ENDS]].dropna().drop_duplicates()


def _joined(name: str, edges: pd.DataFrame, stances: pd.DataFrame) -> nx.Graph[Any]:
    """Every agent, with every edge that any team has."""
    graph: nx.Graph[Any] = nx.DiGraph(name=name)
    graph.add_nodes_from(stances["agent"].unique())
    graph.add_edges_from(edges[_ENDS].drop_duplicates().itertuples(index=False, name=None))
    return graph


def _edges_in(
    found: GraphFile, stances: pd.DataFrame, path: Path, notes: list[str]
) -> pd.DataFrame:
    """The edges of the log's own teams. A file without one of the two keys holds for all values."""
    assert found.teams
    rows = [(*team, *edge) for team, edges in found.teams.items() for edge in sorted(edges)]
    written = pd.DataFrame(rows, columns=[*_TEAM, *_ENDS], dtype=object)
    keys = [name for name in _TEAM if written[name].fillna("").ne("").any()]
    teams = stances[_TEAM].drop_duplicates().astype(object)
    edges = teams.merge(written[[*keys, *_ENDS]], on=keys)
    without = len(teams) - len(edges[_TEAM].drop_duplicates())
    unmatched = sorted(_values(written, keys) - _values(edges, keys), key=str)
    if 2 * without > len(teams) or (without and unmatched):
        raise InputError(
            f"{path} has no edges for {without:,} of the log's {len(teams):,} teams. "
            f"Write {' and '.join(keys)} alike in both."
        )
    if without:
        notes.append(f"{path} has no edges for {without:,} teams, whose agents hear nobody.")
    if unmatched:
        first = ", ".join(
            f"{key} '{value!s:.40}'" for key, value in zip(keys, unmatched[0], strict=True)
        )
        more = f" and {len(unmatched) - 1:,} more" if len(unmatched) > 1 else ""
        notes.append(f"{path} has edges for {first}{more}, not in the log. They are not used.")
    strangers = set(edges[_ENDS].to_numpy().ravel()) - set(stances["agent"].unique())
    if strangers:
        raise InputError(f"{path}: '{min(strangers)}' is no agent of the log. Spell them alike.")
    return edges


def _values(table: pd.DataFrame, keys: list[str]) -> set[tuple[Any, ...]]:
    return set(table[keys].drop_duplicates().itertuples(index=False, name=None))
