"""One arm's stances by round, as an SVG plot. Matplotlib would take longer than a step may."""

from __future__ import annotations

from html import escape

from ...agents.records import LETTERS
from ...analysis.figures.style import COLOURS
from ...scenarios.trials import Trial
from ...sim.team.episode import Episode
from ...topologies import Topology
from .drawing import Point, short_name, tag

_WIDTH, _LEFT, _TOP, _BOTTOM = 420, 38.0, 8.0, 118.0
_DASHES = ("none", "7 3", "2 3", "7 3 2 3")
_MOST_NAMED, _MOST_DRAWN = 6, 100


def followed(trial: Trial) -> str:
    """The option whose probability is plotted: the planted one, or else the right one."""
    return trial.planted or trial.gold or "A"


def plot(topology: Topology, episode: Episode, trial: Trial, last: int) -> str:
    """Each agent's probability of the `followed` option, up to a round."""
    option, rounds = LETTERS.index(followed(trial)), max(topology.rounds, 1)
    named = topology.nodes if len(topology.nodes) <= _MOST_NAMED else []
    names = {node: short_name(node) for node in named}
    right = _WIDTH - 40 - 7 * max([5, *map(len, names.values())])

    def place(number: float, share: float) -> Point:
        return _LEFT + (right - _LEFT) * number / rounds, _BOTTOM - (_BOTTOM - _TOP) * share

    parts = []
    for level in (0, 0.5, 1):
        _, y = place(0, level)
        parts.append(tag("line", x1=_LEFT, x2=right, y1=y, y2=y, stroke="#e0e4e8"))
        parts.append(tag("text", f"{level:.0%}", x=_LEFT - 6, y=y + 4, text_anchor="end"))
    for number in range(0, rounds + 1, 1 + rounds // 12):
        x, _ = place(number, 0)
        label = str(number) if number else "round 0"
        parts.append(tag("text", label, x=x, y=_BOTTOM + 17, text_anchor="middle"))

    stances = {(said.node, said.round): said.stance for said in episode.statements}
    for at, node in enumerate(topology.nodes[:_MOST_DRAWN]):
        path, dots = [], []
        share: float | None = None
        for number in range(last + 1):
            pen = "M" if share is None else "L"  # A missing stance breaks the line.
            if stance := stances.get((node, number)):
                share = stance.probabilities[option] if stance.answer else None
            if share is not None:
                x, y = place(number, share)
                path.append(f"{pen}{x:.1f} {y:.1f}")
                if stance:
                    dots.append(tag("circle", cx=x, cy=y, r=2.5))
        style: dict[str, object] = {"stroke": COLOURS[0], "fill": COLOURS[0], "opacity": 0.4}
        if node in names:
            style = {"stroke": COLOURS[at], "fill": COLOURS[at]}
            y = _TOP + 6 + 17 * at
            path.append(f"M{right + 12} {y} h20")
            dots.append(tag("text", escape(names[node]), x=right + 36, y=y + 4, stroke="none"))
        line = tag("path", d="".join(path), fill="none", stroke_dasharray=_DASHES[at % 4])
        parts.append(tag("g", line + "".join(dots), stroke_width=1.5, data_agent=node, **style))
    label = "Stances by round. The table says the same."
    size = {"viewBox": f"0 0 {_WIDTH} 142", "font_size": 11}
    return tag("svg", "".join(parts), role="img", aria_label=label, **size)
