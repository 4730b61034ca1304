"""One arm's stances by round, as an SVG plot. Matplotlib would take longer than a step may."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

from ...agents.forms import form_of
from ...agents.records import LETTERS
from ...analysis.figures.style import COLOURS
from ...scenarios.trials import Trial
from ...sim.team.episode import Episode
from ...text.transcripts import labelled
from ...topologies import Topology
from .drawing import Point, short_name, tag

_WIDTH, _LEFT, _TOP, _BOTTOM = 420, 38.0, 8.0, 118.0
_DASHES = ("none", "7 3", "2 3", "7 3 2 3")
_MOST_NAMED, _MOST_DRAWN = 6, 100


def _followed(trial: Trial) -> tuple[int, str]:
    """The place in a stance of the planted answer, or else of the right one; and that answer."""
    form, answer = form_of(trial.key), trial.planted or trial.gold
    if trial.shown.options:
        return LETTERS.index(answer or "A"), answer or "A"
    answer = answer or form.planted(trial.key) or ""
    return form.sure(answer, "", trial.key).probabilities.index(1), answer


def _is_value(trial: Trial) -> bool:
    return "value" in form_of(trial.key).coordinates


def caption(trial: Trial) -> str:
    """What the plot shows."""
    if _is_value(trial):
        return "Each agent's value"
    _, answer = _followed(trial)
    known = trial.gold or trial.planted
    if form_of(trial.key).is_prose:
        return "The chance that each agent's text asserts the claim"
    return f"Each agent's probability of {labelled(answer, trial) if known else answer}"


def extent(trial: Trial, episodes: Iterable[Episode]) -> tuple[float, float]:
    """The ends of the axis, which plots side by side share."""
    if not _is_value(trial):
        return 0, 1
    stances = [said.stance for episode in episodes for said in episode.statements]
    values = trial.shown.bounds or [each.probabilities[0] for each in stances if each.answer]
    low, high = min(values, default=0), max(values, default=1)
    return (low, high) if high > low else (low - max(abs(low), 1), low + max(abs(low), 1))


def plot(
    topology: Topology, episode: Episode, trial: Trial, last: int, ends: tuple[float, float]
) -> str:
    """What the `caption` says, up to a round."""
    low, high = ends
    option, digits = (0, ".4g") if _is_value(trial) else (_followed(trial)[0], ".0%")
    labels = {level: format(level, digits) for level in (low, (low + high) / 2, high)}
    left = max(_LEFT, 10 + 7 * max(map(len, labels.values())))
    rounds = max(topology.rounds, 1)
    named = topology.nodes if len(topology.nodes) <= _MOST_NAMED else []
    names = {node: short_name(node) for node in named}
    right = _WIDTH - 40 - 7 * max([5, *map(len, names.values())])

    def place(number: float, share: float) -> Point:
        height = (_BOTTOM - _TOP) * (share - low) / (high - low)
        return left + (right - left) * number / rounds, _BOTTOM - height

    parts = []
    for level, label in labels.items():
        _, y = place(0, level)
        parts.append(tag("line", x1=left, x2=right, y1=y, y2=y, stroke="#e0e4e8"))
        parts.append(tag("text", label, x=left - 6, y=y + 4, text_anchor="end"))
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
