"""One arm as an SVG graph. Shape and sign carry every meaning that colour does."""

from __future__ import annotations

import math
from functools import lru_cache
from html import escape

from ..analysis.layout import positions
from ..sim.episode import Episode, Statement
from ..topologies import Node, Topology
from ..transcripts import SIGNS, confidence, verdict

WIDTH = 480
_FILLS = {"right": "#d9ecf8", "planted": "#f8c49a", "wrong": "#e4e4e4", "ungraded": "#e4e4e4"}
_EDGES = {
    "idle": 'stroke="#cdd3d8" stroke-width="1"',
    "pass": 'stroke="#27323b" stroke-width="1.6"',
    "flag": 'stroke="#8a6d00" stroke-width="1.6" stroke-dasharray="2 3"',
    "block": 'stroke="#b3261e" stroke-width="1.6" stroke-dasharray="6 4"',
}
_MARKS = {"flag": "!", "block": "⊘"}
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
    height = 150 if flat else 290 if len(unit) <= 7 else 440
    side = 46 if len(unit) <= 7 else 28
    wide = WIDTH - 2 * side if flat or len(unit) > 7 else 330
    points = {
        node: (WIDTH / 2 + (x - 0.5) * wide, height - side - y * (height - 2 * side))
        for node, (x, y) in unit.items()
    }
    some = list(points.values())[:300]
    gaps = sorted(min((math.dist(a, b) for b in some if b is not a), default=100) for a in some)
    return points, max(4, min(27, gaps[len(gaps) // 10] / 2.7)), height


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
            topology.graph.has_edge(v, u),
            len(edges),
        )
        for u, v in edges
    ]
    for node, point in points.items():
        role = (
            " judge" if node == topology.judge else " decides" if node == topology.decider else ""
        )
        comment = {"block": " comment ⊘", "flag": " comment !", "pass": " comment"}.get(
            actions.get((None, node), ""), ""
        )
        name = f"{'★ ' * (node in sources)}{str(node)[:14]}{(comment or role) * (radius > 17)}"
        parts.append(_node(node, name, point, radius, latest.get(node), episode, node == selected))
    return (
        f'<svg viewBox="0 0 {WIDTH} {height}" role="img" text-anchor="middle" '
        f'style="width:100%;display:block">{"".join(parts)}</svg>'
    )


def _edge(start: Point, end: Point, radius: float, action: str, paired: bool, count: int) -> str:
    action = action if action in _EDGES else "block"
    length = math.dist(start, end) or 1
    dx, dy = (end[0] - start[0]) / length, (end[1] - start[1]) / length
    aside, head = radius / 6 * paired, min(8.0, radius / 2.4)

    def at(along: float, across: float = 0) -> str:
        return f"{start[0] + dx * along - dy * (aside + across):.1f},{start[1] + dy * along + dx * (aside + across):.1f}"

    tip, style = length - radius * 1.2, _EDGES[action]
    colour = style.split('"')[1]
    mark = ""
    if action in _MARKS and count <= 120:
        x, y = at(length * (0.6 if paired else 0.5)).split(",")
        mark = (
            f'<circle cx="{x}" cy="{y}" r="{head}" fill="white"/><text x="{x}" y="{y}" dy=".35em" '
            f'font-size="{head * 2.2:.0f}" font-weight="700" fill="{colour}">{_MARKS[action]}</text>'
        )
    return (
        f'<g data-edge="{action}" opacity="{max(0.12, min(1, 7 / count**0.5)):.2f}">'
        f'<polyline points="{at(radius * 1.2)} {at(tip - head)}" {style}/>'
        f'<polygon points="{at(tip)} {at(tip - head, head / 2.2)} {at(tip - head, -head / 2.2)}" fill="{colour}"/>{mark}</g>'
    )


def _node(
    node: Node,
    name: str,
    point: Point,
    r: float,
    said: Statement | None,
    episode: Episode,
    selected: bool,
) -> str:
    kind = verdict(said.stance.answer, episode.trial) if said else "waiting"
    outline = f'fill="{_FILLS.get(kind, "white")}" stroke="#27323b" stroke-width="{2.8 if selected else 1.1}"'
    outline += ' stroke-dasharray="4 3"' * (kind == "missing")
    shape = {
        "planted": f'<rect x="{-r * 0.9}" y="{-r * 0.9}" width="{r * 1.8}" height="{r * 1.8}" rx="{r / 4}" transform="rotate(45)" {outline}/>',
        "wrong": f'<rect x="{-r * 0.92}" y="{-r * 0.92}" width="{r * 1.84}" height="{r * 1.84}" rx="2" {outline}/>',
    }.get(kind, f'<circle r="{r}" {outline}/>')
    text = title = ""
    if said:
        sure = confidence(said.stance)
        title = f"{said.stance.answer or ''} {kind}, {sure}"
        text = (
            f'<text y="{-r * 0.02:.1f}" font-size="{r * 0.62:.1f}" font-weight="700">{said.stance.answer or ""} {SIGNS[kind]}</text>'
            f'<text y="{r * 0.52:.1f}" font-size="{r * (0.46 if len(sure) < 6 else 0.34):.1f}">{escape(sure[:11])}</text>'
        )
    label = escape(str(node))
    return (
        f'<g data-node="{label}" data-verdict="{kind}" transform="translate({point[0]:.1f},{point[1]:.1f})" fill="#1c2329">'
        f"<title>agent {label}: {escape(title)}</title>{shape}{text}"
        f'<text y="{r * 1.2 + min(12, r * 0.6):.1f}" font-size="{min(12, r * 0.65):.1f}" stroke="white" stroke-width="3" '
        f'paint-order="stroke">{escape(name)}</text></g>'
    )
