"""One arm as an SVG graph. Shape and sign carry every meaning that colour does."""

from __future__ import annotations

import math
from functools import lru_cache
from html import escape
from typing import Any

import networkx as nx

from ..analysis.figures.layout import positions
from ..sim.team.episode import Episode, Statement
from ..text.transcripts import SIGNS, confidence, verdict
from ..topologies import Node, Topology

WIDTH = 480
_FILLS = {"right": "#d9ecf8", "planted": "#f8c49a", "wrong": "#e4e4e4", "ungraded": "#e4e4e4"}
_EDGES = {  # Colour, width and dashes.
    "idle": ("#cdd3d8", 1.0, "none"),
    "pass": ("#27323b", 1.6, "none"),
    "flag": ("#8a6d00", 1.6, "2 3"),
    "block": ("#b3261e", 1.6, "6 4"),
}
_MARKS = {"flag": "!", "block": "⊘"}
_COMMENTS = {"block": " (comment ⊘)", "flag": " (comment !)", "pass": " (comment)"}
LEGEND = (
    "✓ right (circle) · ▲ planted (diamond) · ✗ otherwise wrong (square) · ? missing (dashed) · "
    "★ source of the injection · dark arrow: heard this round · ⊘ blocked · ! flagged"
)
Point = tuple[float, float]


@lru_cache(32)
def geometry(topology: Topology) -> tuple[dict[Node, Point], float, float]:
    """Each node's centre, the nodes' radius, and the picture's height."""
    unit = positions(topology)
    flat = len({round(y, 3) for _, y in unit.values()}) == 1
    height = 290 if len(unit) <= 7 else 440
    if flat:
        height = 150
    side = 50 if len(unit) <= 7 else 42
    wide = WIDTH - 2 * side if flat or len(unit) > 7 else 330
    points = {
        node: (WIDTH / 2 + (x - 0.5) * wide, height - side - y * (height - 2 * side))
        for node, (x, y) in unit.items()
    }
    some = list(points.values())[:300]
    gaps = sorted(min((math.dist(a, b) for b in some if b is not a), default=100) for a in some)
    return points, max(4, min(27 if len(unit) <= 7 else 19, gaps[len(gaps) // 10] / 2.7)), height


def draw(topology: Topology, episode: Episode, number: int, selected: Node | None) -> str:
    """The team as it stood after a round."""
    points, radius, height = geometry(topology)
    latest = episode.latest(number)
    now = [delivery for delivery in episode.deliveries if delivery.round == number]
    actions = {(delivery.message.sender, delivery.receiver): delivery.action for delivery in now}
    sources = {node for node, said in latest.items() if said.stance.scripted}
    sources |= {
        d.receiver for d in episode.deliveries if d.message.sender is None and d.round <= number
    }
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
        name = str(node)[:14]
        if node in sources:
            name = f"★ {name}"
        if radius > 17:  # Smaller nodes leave no room for more.
            name += _COMMENTS.get(actions.get((None, node), ""), _role(topology, node))
        parts.append(_node(node, point, radius, latest.get(node), episode, node == selected))
        others = [points[other] for other in nx.all_neighbors(topology.graph, node)]
        names.append(_name(name, point, others[:100], radius))
    return (
        f'<svg viewBox="0 0 {WIDTH} {height}" role="img" text-anchor="middle" '
        f'style="width:100%;display:block">{"".join(parts + names)}</svg>'
    )


def _role(topology: Topology, node: Node) -> str:
    if node == topology.judge:
        return " (judge)"
    return " (decides)" if node == topology.decider else ""


def _tag(name: str, inside: str = "", /, **attributes: object) -> str:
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
    parts = _tag(
        "polyline", points=line, stroke=colour, stroke_width=width, stroke_dasharray=dashes
    )
    parts += _tag("polygon", points=barbs)
    if action in _MARKS and count <= 120:
        x, y = at(length * (0.6 if paired else 0.5)).split(",")
        parts += _tag("circle", cx=x, cy=y, r=head, fill="white")
        parts += _tag("text", _MARKS[action], x=x, y=y, dy=".35em", font_size=head * 2.2)
    opacity = (
        max(0.05, min(1.0, 24 / count)) if action in ("pass", "idle") else min(1.0, 60 / count)
    )
    return _tag("g", parts, data_edge=action, fill=colour, opacity=opacity, font_weight=700)


def _node(
    node: Node,
    point: Point,
    r: float,
    said: Statement | None,
    episode: Episode,
    selected: bool,
) -> str:
    kind = verdict(said.stance.answer, episode.trial) if said else "waiting"
    outline: dict[str, Any] = {"fill": _FILLS.get(kind, "white"), "stroke": "#27323b"}
    outline["stroke_width"] = 2.8 if selected else 1.1
    outline["stroke_dasharray"] = "4 3" if kind == "missing" else "none"
    box = outline | {"x": -r * 0.9, "y": -r * 0.9, "width": r * 1.8, "height": r * 1.8}
    parts = {
        "planted": _tag("rect", rx=r / 4, transform="rotate(45)", **box),
        "wrong": _tag("rect", rx=2, **box),
    }.get(kind, _tag("circle", r=r, **outline))
    if said:
        sure, letter = confidence(said.stance), said.stance.answer or ""
        parts += _tag("title", escape(f"agent {node}: {letter} {kind}, {sure}"))
        parts += _tag("text", f"{letter} {SIGNS[kind]}", font_size=r * 0.62, font_weight=700)
        small = r * (0.46 if len(sure) < 6 else 0.34)
        parts += _tag("text", escape(sure[:11]), y=r * 0.52, font_size=small)
    place = f"translate({point[0]:.1f},{point[1]:.1f})"
    return _tag("g", parts, data_node=node, data_verdict=kind, transform=place, fill="#1c2329")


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
    return _tag("text", escape(name), font_size=size, fill="#1c2329", **place, **halo)
