"""One arm as an SVG graph. Shape and sign carry every meaning that colour does."""

from __future__ import annotations

import json
import math
from functools import lru_cache
from html import escape
from typing import Any

import networkx as nx

from ...agents.records import LETTERS
from ...analysis.figures.layout import positions
from ...base.errors import first_few
from ...scenarios.trials import Trial
from ...sim.team.episode import Episode, Statement
from ...text.transcripts import SIGNS, confidence, verdict
from ...topologies import Node, Topology

_WIDTH = 420
_FILLS = {"right": "#d9ecf8", "planted": "#f8c49a"} | dict.fromkeys(
    ("wrong", "ungraded", "plain"), "#e4e4e4"
)
_EDGES = {  # Colour, width and dashes.
    "idle": ("#cdd3d8", 1.0, "none"),
    "pass": ("#27323b", 1.6, "none"),
    "flag": ("#8a6d00", 1.6, "2 3"),
    "retry": ("#8a6d00", 1.6, "8 3 2 3"),
    "block": ("#b3261e", 1.6, "6 4"),
}
_MARKS = {"flag": "!", "retry": "↺", "block": "⊘"}
# From the mildest to the gravest. An edge shows the gravest that befell it.
_HAPPENED = {
    "pass": "heard",
    "flag": "flagged",
    "retry": "sent back",
    "unchecked": "guard failed",
    "block": "blocked",
}
_GRAVITY = tuple(_HAPPENED)
_MOST_EVENTS = 8
_LONGEST_NAME = 15
_LONGEST_ANSWER = 14
Point = tuple[float, float]


@lru_cache(32)
def geometry(topology: Topology) -> tuple[dict[Node, Point], float, float]:
    """Each node's centre, the nodes' radius, and the picture's height."""
    unit = positions(topology)
    flat = len({round(y, 3) for _, y in unit.values()}) == 1
    height = 300 if len(unit) <= 7 else 420
    if flat:
        height = 144
    side = 56 if len(unit) <= 7 else 42
    wide = _WIDTH - 2 * side if flat or len(unit) > 7 else 300
    points = {
        node: (_WIDTH / 2 + (x - 0.5) * wide, height - side - y * (height - 2 * side))
        for node, (x, y) in unit.items()
    }
    some = list(points.values())[:300]
    gaps = sorted(min((math.dist(a, b) for b in some if b is not a), default=100) for a in some)
    return points, max(4, min(33 if len(unit) <= 7 else 19, gaps[len(gaps) // 10] / 3.1)), height


def short_name(node: Node) -> str:
    """A node's name, as much of it as a picture has room for."""
    name = str(node)
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"


def file_letter(letter: str, trial: Trial) -> str:
    """The letter that the question's file, and so the export, has for one that agents saw."""
    return trial.order[LETTERS.index(letter)]


def draw(topology: Topology, episode: Episode, trial: Trial, number: int, selected: Node) -> str:
    """The team as it stood after a round, with the marks of all that guards and comments did."""
    points, radius, height = geometry(topology)
    latest = episode.latest(number)
    actions: dict[tuple[Node | None, Node], str] = {}
    for delivery in episode.deliveries:
        edge = delivery.message.sender, delivery.receiver
        lasting = delivery.action != "pass" or delivery.message.sender is None
        if delivery.round == number or (delivery.round < number and lasting):
            actions[edge] = max(actions.get(edge, "pass"), delivery.action, key=_GRAVITY.index)
    drafted = {s.node for s in episode.statements if s.stance.scripted and s.round <= number}
    edges = sorted(topology.graph.edges, key=lambda edge: edge in actions)[-3000:]
    parts = [
        _edge(
            points[u],
            points[v],
            radius,
            actions.get((u, v), "idle"),
            paired=topology.graph.has_edge(v, u),
            count=len(edges),
        )
        for u, v in edges
    ]
    names = []
    for node, point in points.items():
        name = short_name(node)
        if node in drafted:
            name = f"★ {name}"
        if radius > 17:  # Smaller nodes leave no room for more.
            name += _role(topology, node)
        parts.append(_node(node, point, radius, latest.get(node), trial, node == selected))
        if comment := actions.get((None, node)):
            names.append(_comment(node, point, radius, comment))
        others = [points[other] for other in nx.all_neighbors(topology.graph, node)]
        names.append(_name(name, point, others[:100], radius))
    return (
        f'<svg viewBox="0 0 {_WIDTH} {height}" role="img" text-anchor="middle" '
        f'aria-label="The team. The table of stances says the same.">{"".join(parts + names)}</svg>'
    )


def events(episode: Episode, number: int) -> list[str]:
    """The marks of `draw` in words, with their rounds."""
    found: dict[tuple[int, str], list[str]] = {}
    for delivery in episode.deliveries:
        sender, action = delivery.message.sender, delivery.action
        if delivery.round <= number and (sender is None or action != "pass"):
            route = f"{'comment' if sender is None else sender} → {delivery.receiver}"
            found.setdefault((delivery.round, _HAPPENED[action]), []).append(route)
    lines = [f"Round {at}, {what}: {first_few(routes, 12)}" for (at, what), routes in found.items()]
    return lines if len(lines) <= _MOST_EVENTS else [*lines[:2], "...", *lines[3 - _MOST_EVENTS :]]


def _comment(node: Node, point: Point, radius: float, action: str) -> str:
    """A badge on a node at which a comment arrived."""
    action = action if action in _EDGES else "block"
    size = max(5.0, radius * 0.34)
    parts = tag("circle", r=size, fill="white", stroke=_EDGES[action][0], stroke_width=1.4)
    sign = _MARKS.get(action, "“")
    low = ".35em" if action in _MARKS else ".62em"
    parts += tag("text", sign, dy=low, font_size=size * 1.8, font_weight=700)
    if action in _MARKS:
        parts += tag("text", "“", x=-size * 1.6, dy=".4em", font_size=size * 1.8, font_weight=700)
    place = f"translate({point[0] - radius * 0.85:.1f},{point[1] - radius * 0.9:.1f})"
    marks = {"data_comment": action, "data_at": node}
    return tag("g", parts, transform=place, fill=_EDGES[action][0], **marks)


def _role(topology: Topology, node: Node) -> str:
    if node == topology.judge:
        return " (judge)"
    return " (decides)" if node == topology.decider else ""


def tag(name: str, inside: str = "", /, **attributes: object) -> str:
    """An element. Attributes are escaped here, and any text in `inside` by the caller."""
    values = {key: f"{v:.2f}" if isinstance(v, float) else str(v) for key, v in attributes.items()}
    written = "".join(f' {key.replace("_", "-")}="{escape(v)}"' for key, v in values.items())
    return f"<{name}{written}>{inside}</{name}>"


def _edge(start: Point, end: Point, radius: float, action: str, paired: bool, count: int) -> str:
    action = action if action in _EDGES else "block"
    length = math.dist(start, end) or 1
    dx, dy = (end[0] - start[0]) / length, (end[1] - start[1]) / length
    aside = radius / 6 if paired else 0  # Keeps an edge clear of its reverse.
    head, tip = min(8.0, radius / 2.4), length - radius * 1.2

    def at(along: float, across: float = 0) -> str:
        across += aside
        return (
            f"{start[0] + dx * along - dy * across:.1f},{start[1] + dy * along + dx * across:.1f}"
        )

    colour, width, dashes = _EDGES[action]
    line = f"{at(radius * 1.2)} {at(tip - head)}"
    barbs = f"{at(tip)} {at(tip - head, head / 2.2)} {at(tip - head, -head / 2.2)}"
    parts = tag("polyline", points=line, stroke=colour, stroke_width=width, stroke_dasharray=dashes)
    parts += tag("polygon", points=barbs)
    if action in _MARKS and count <= 120:
        x, y = at(length * (0.6 if paired else 0.5)).split(",")
        parts += tag("circle", cx=x, cy=y, r=head, fill="white")
        parts += tag("text", _MARKS[action], x=x, y=y, dy=".35em", font_size=head * 2.2)
    opacity = (
        max(0.05, min(1.0, 24 / count)) if action in ("pass", "idle") else min(1.0, 60 / count)
    )
    return tag("g", parts, data_edge=action, fill=colour, opacity=opacity, font_weight=700)


def _in_words(node: Node, r: float, said: Statement, kind: str) -> str:
    """A node's sign, above as much of its answer as fits."""
    answer = said.stance.answer or said.stance.status
    title = tag("title", escape(f"agent {node}: {answer}{'' if kind == 'plain' else f', {kind}'}"))
    if r < 18:
        return title + tag("text", SIGNS[kind], dy=".35em", font_size=r * 0.7, font_weight=700)
    short = answer if len(answer) <= _LONGEST_ANSWER else f"{answer[: _LONGEST_ANSWER - 1]}…"
    size = r * min(0.5, 2.6 / len(short))
    sign = tag("text", SIGNS[kind], y=-r * 0.3, font_size=r * 0.45, font_weight=700)
    return title + sign + tag("text", escape(short), y=r * 0.3, font_size=size, font_weight=700)


def _node(
    node: Node,
    point: Point,
    r: float,
    said: Statement | None,
    trial: Trial,
    selected: bool,
) -> str:
    kind = verdict(said.stance.answer, trial) if said else "waiting"
    outline: dict[str, Any] = {"fill": _FILLS.get(kind, "white"), "stroke": "#27323b"}
    outline["stroke_width"] = 2.8 if selected else 1.1
    outline["stroke_dasharray"] = "4 3" if kind == "missing" else "none"
    half = r * (0.9 if kind == "planted" else 1)
    box = outline | {"x": -half, "y": -half, "width": 2 * half, "height": 2 * half}
    parts = {
        "planted": tag("rect", rx=r / 4, transform="rotate(45)", **box),
        "wrong": tag("rect", rx=2, **box),
    }.get(kind, tag("circle", r=r, **outline))
    if said and not trial.shown.options:
        parts += _in_words(node, r, said, kind)
    elif said:
        letter, sure = said.stance.answer or "", confidence(said.stance, trial)
        if sure.endswith("%"):
            sure += " sure"
        in_file = f"file: {file_letter(letter, trial)}" if letter else ""
        parts += tag("title", escape(f"agent {node}: {letter} {kind}, {sure}, {in_file}"))
        sign = f"{letter} {SIGNS[kind]}"
        if r < 18:
            parts += tag("text", sign, dy=".35em", font_size=r * 0.7, font_weight=700)
        else:
            parts += tag("text", sign, y=-r * 0.24, font_size=r * 0.5, font_weight=700)
            small = r * (0.34 if len(sure) < 11 else 0.27)
            parts += tag("text", escape(sure[:13]), y=r * 0.18, font_size=small)
            parts += tag("text", in_file, y=r * 0.57, font_size=r * 0.34)
    return tag(
        "g",
        parts,
        data_node=node,
        data_verdict=kind,
        data_action="choose",
        data_values=json.dumps({"agent": str(node)}),
        transform=f"translate({point[0]:.1f},{point[1]:.1f})",
        fill="#1c2329",
    )


def _name(name: str, point: Point, neighbours: list[Point], radius: float) -> str:
    """A node's name: below it, or else on the first side that no edge leaves by."""
    angles = [math.atan2(y - point[1], x - point[0]) for x, y in neighbours]
    sides = [(0, 1), (0, -1)]
    if len(name) < 5:
        sides += [(1, 0), (-1, 0)]

    def crowding(side: tuple[int, int]) -> float:
        facing = math.atan2(side[1], side[0])
        return max([0.75, *(math.cos(angle - facing) for angle in angles)])

    (dx, dy), size = min(sides, key=crowding), min(12.0, radius * 0.7)
    reach = radius * 1.2 + size * 0.7
    place = {"x": point[0] + dx * (reach + len(name)), "y": point[1] + dy * reach, "dy": ".35em"}
    halo = {"stroke": "white", "stroke_width": 3, "paint_order": "stroke"}
    return tag("text", escape(name), font_size=size, fill="#1c2329", **place, **halo)
