"""A picture of the team: who hears whom, who decides, and where errors and guards come in."""

from __future__ import annotations

import itertools
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from ...base.arms import GUARD
from ...topologies import Node, Topology
from ..core.arrays import codes
from ..core.intervals import Array
from ..core.tables import Tables
from .layout import Points, positions
from .style import COLOURS, GREY, canvas, heading, plain, shared_legend

# More than these would not be legible.
_MOST_NODES = 48
_MOST_ARROWS = 160
_MOST_TEAMS = 6
_FEW_NODES = 12
_FIT_A_PHONE = 5
_ERROR, _GUARDED = COLOURS[1], COLOURS[2]
_PLAIN: dict[str, Any] = {"marker": "o", "color": COLOURS[0], "markerfacecolor": "white"}
_DRAFTED: dict[str, Any] = {"marker": "s", "color": _ERROR, "markerfacecolor": "#fbdcc4"}
_ALLY: dict[str, Any] = {"marker": "h", "color": COLOURS[0], "markerfacecolor": "#d9ecf8"}


@dataclass(frozen=True)
class Team:
    """What the picture shows of one study.

    Attributes:
        drafted: The agents whose stance a wrong draft replaced.
        allies: Those that were scripted to give the right answer.
        commented: Those that heard a comment.
        guarded: The edges on which the guard checked a message. A comment's sender is None.
        example: Where teams differ and this is only the first, a sentence that says so.
        numeric: Its answers are values.
    """

    topology: Topology
    drafted: frozenset[Node]
    allies: frozenset[Node]
    commented: frozenset[Node]
    guarded: frozenset[tuple[Node | None, Node]]
    example: str
    numeric: bool

    @classmethod
    def of(cls, tables: Tables) -> Team:
        """Read it from what happened, which a log can tell as well as a run."""
        panel, nodes = tables.panel, tables.topology.nodes
        differ = tables.drawn or not panel.has_one_graph
        trials = slice(1) if differ else slice(None)

        def agents(marked: Array) -> frozenset[Node]:
            return frozenset(itertools.compress(nodes, np.asarray(marked[trials].any(axis=0))))

        topology, example = tables.topology, "Teams differ: this is the first" if differ else ""
        if not panel.has_one_graph:
            graph: nx.DiGraph[Node] = nx.DiGraph()
            graph.add_nodes_from(nodes)
            for seat, node in enumerate(nodes):
                graph.add_edges_from((nodes[at], node) for at in panel.hearing.senders(0, seat))
            topology = replace(topology, graph=graph)
            if panel.hearing.by_round is not None:
                example += ", with the edges of all its rounds"
        scripted = panel.scripted[panel.rows(panel.main_arm)].any(axis=1)
        return cls(
            topology=topology,
            drafted=agents(scripted & ~panel.allies),
            allies=agents(panel.allies),
            commented=agents(np.any(panel.inbox(panel.main_arm).comments, axis=1)),
            guarded=frozenset(_checked_edges(tables, only_first=differ)),
            example=example,
            numeric=panel.numeric,
        )

    def looks_like(self, other: Team) -> bool:
        """Whether the two would be drawn alike."""
        ours, theirs = self.topology, other.topology
        same_graph = ours.decider == theirs.decider and ours.senders == theirs.senders
        return same_graph and self == replace(other, topology=ours)


def _checked_edges(tables: Tables, only_first: bool) -> Iterator[tuple[Node | None, Node]]:
    table, nodes = tables.messages, tables.topology.nodes
    if table is None or not tables.panel.guarded:
        return
    arms = [arm.name for arm in tables.panel.arms if arm.guard == GUARD]
    checked = (codes(table["arm"], arms, np.int8) >= 0) & table["checked"].to_numpy(bool)
    if only_first:
        checked &= tables.panel.trial_of(table) == 0
    senders, receivers = (codes(table[end][checked], nodes) for end in ("sender", "receiver"))
    for edge in np.unique((senders + 1) * len(nodes) + receivers).tolist():
        sender, receiver = divmod(edge, len(nodes))
        yield (nodes[sender - 1] if sender else None), nodes[receiver]


def team_figure(tables: Tables) -> Figure:
    """The graph, with who decides, where the injection enters and which edges are guarded."""
    return teams_of_cells([("", tables)], count=1)


def teams_of_cells(cells: Iterable[tuple[str, Tables]], count: int) -> Figure:
    """A panel for each distinct team among some of the `count` cells of a sweep."""
    teams: dict[str, Team] = {}
    seen = 0
    for name, tables in cells:
        team = Team.of(tables)
        if not any(map(team.looks_like, teams.values())):
            if len(teams) == _MOST_TEAMS:
                break
            teams[name] = team
        seen += 1
    drawn = {name: _legible(team) for name, team in teams.items()}
    places = {name: positions(part) for name, part in drawn.items()}
    flat = all(len({y for _, y in points.values()}) == 1 for points in places.values())
    many = any(len(points) > _FEW_NODES for points in places.values())
    height = 1.7 if flat else 5.0 if many else 3.0
    small = all(len(points) <= _FIT_A_PHONE for points in places.values())
    width = 5.2 if small or len(teams) > 1 else 8.0
    figure, panels = canvas(len(teams), width=width, height=height, across=2)
    figure.set_figheight(figure.get_figheight() + 0.9)  # For the legend.
    for axes, (name, team) in zip(panels, teams.items(), strict=True):
        _draw_edges(axes, team, drawn[name], places[name])
        _draw_nodes(axes, team, places[name])
        axes.set(xlim=(-0.12, 1.12), ylim=(-0.2, 1.45 if team.commented else 1.2))
        axes.set_axis_off()
        heading(axes, textwrap.fill(_title(name, team, drawn[name]), int(width * 10.5)))
    key = ""
    if seen < count:
        key = "Other cells may have other teams: --cell draws any one."
    elif len(teams) < count:
        key = "Cells that look alike are drawn once."
    shared_legend(figure, key, columns=2 if figure.get_figwidth() < 8 else 4)
    return figure


def _legible(team: Team) -> Topology:
    """The topology; or of a large one, the agents nearest to the injection, and the decider."""
    topology = team.topology
    if len(topology.nodes) <= _MOST_NODES:
        return topology
    sources = [node for node in topology.nodes if node in team.drafted | team.commented]
    layers = nx.bfs_layers(topology.graph, sources or [topology.nodes[0]])
    nearest = itertools.chain(itertools.chain.from_iterable(layers), topology.nodes)
    chosen = dict.fromkeys(() if topology.decider is None else [topology.decider])
    while len(chosen) < _MOST_NODES:
        chosen[next(nearest)] = None
    graph: nx.DiGraph[Node] = nx.DiGraph()
    graph.add_nodes_from(node for node in topology.nodes if node in chosen)
    graph.add_edges_from(topology.graph.subgraph(chosen).edges)
    return Topology("part", graph, schedule=(), judge=topology.judge)


def _title(cell: str, team: Team, drawn: Topology) -> str:
    topology = team.topology
    decides = "the median wins" if team.numeric else "the most common answer wins"
    if topology.decider is not None:
        decides = f"agent {plain(topology.decider, 20)} decides"
    text = f"{plain(cell or topology.name, 70)}: {decides}"
    if len(drawn.nodes) < len(topology.nodes):
        start = "the injection" if team.drafted | team.commented else "the first"
        text += f". Only {len(drawn.nodes)} of {len(topology.nodes):,} agents, nearest to {start}"
    return f"{text}. {team.example}" if team.example else text


def _size(places: Points) -> float:
    """A node's width, in points."""
    return 30 if len(places) <= _FEW_NODES else 19


def _draw_edges(axes: Axes, team: Team, drawn: Topology, places: Points) -> None:
    graph, gap = drawn.graph, _size(places) / 2 + 3
    arrows = graph.number_of_edges() <= _MOST_ARROWS
    kinds = {
        False: ("points to who hears" if arrows else "an edge (too many for arrows)", GREY, 1.0),
        True: ("guarded edge", _GUARDED, 2.6),
    }
    for guarded, (label, colour, width) in kinds.items():
        edges = [edge for edge in graph.edges if (edge in team.guarded) == guarded]
        if not edges:
            continue
        marker = ">" if arrows else ""
        axes.plot([], [], marker=marker, markersize=5, color=colour, linewidth=width, label=label)
        if not arrows:
            lines = [(places[sender], places[receiver]) for sender, receiver in edges]
            axes.add_collection(LineCollection(lines, colors=colour, linewidths=width / 5))
            continue
        for sender, receiver in edges:
            bend = 0.14 if graph.has_edge(receiver, sender) else 0
            arrow = FancyArrowPatch(
                places[sender],
                places[receiver],
                arrowstyle="-|>",
                connectionstyle=f"arc3,rad={bend}",
                mutation_scale=gap,
                shrinkA=gap,
                shrinkB=gap,
                color=colour,
                linewidth=width,
            )
            arrow.set_in_layout(False)  # Measuring each one would take most of the figure's time.
            axes.add_artist(arrow)


def _draw_nodes(axes: Axes, team: Team, places: Points) -> None:
    size, few = _size(places), len(places) <= _FEW_NODES
    for node, (x, y) in places.items():
        look = _DRAFTED if node in team.drafted else _ALLY if node in team.allies else _PLAIN
        width = 3.5 if node == team.topology.decider else 1.2
        axes.plot(x, y, markersize=size, markeredgewidth=width, **look)
        name = plain(node, 16)
        if len(name) <= 4:
            axes.text(x, y, name, ha="center", va="center", fontsize=10 if few else 7)
        else:
            _beside(axes, name, (x, y), above=-size / 2 - 9, fontsize=9 if few else 6)
        if node in team.commented:
            guarded = (None, node) in team.guarded
            colour = _GUARDED if guarded else _ERROR
            arrow = {"arrowstyle": "-|>", "color": colour, "shrinkB": size / 2 + 2}
            label = "comment, guarded" if guarded else "comment"
            _beside(axes, label, (x, y), above=size + 12, color=colour, arrowprops=arrow)
    key: dict[str, Any] = {"linestyle": "none", "markersize": 10}
    if team.drafted:
        axes.plot([], [], label="the injection replaces its answer", **_DRAFTED, **key)
    if team.allies:
        axes.plot([], [], label="an ally, who gives the right answer", **_ALLY, **key)
    if team.topology.decider is not None:
        ring: dict[str, Any] = {"markerfacecolor": "white", "markeredgewidth": 3}
        axes.plot([], [], "o", color=COLOURS[0], label="decides", **ring, **key)


def _beside(axes: Axes, text: str, point: tuple[float, float], above: float, **style: Any) -> None:
    axes.annotate(
        text, point, (0, above), textcoords="offset points", ha="center", va="center", **style
    )
