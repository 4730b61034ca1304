"""The app's plot of one question's stances by round."""

from __future__ import annotations

import math
from typing import Any

from matplotlib.figure import Figure

from ...agents.records import LETTERS
from ...analysis.figures.style import COLOURS, LINES, MARKERS, canvas, finish, heading, plain
from ...topologies import Topology
from ..state.watching import Side, shown_trial


def stances_by_round(topology: Topology, sides: list[Side], last: int, synthetic: bool) -> Figure:
    """Each agent's probability of the planted option, or else of the gold answer, in each arm."""
    trial, nodes = shown_trial(sides), topology.nodes
    letter = trial.planted or trial.gold or "A"
    figure, panels = canvas(len(sides), min(5, 11 / len(sides)), 2.6, share=True)
    for axes, side in zip(panels, sides, strict=True):
        rounds = [side.episode.latest(number) for number in range(last + 1)]
        for at, node in enumerate(nodes[:100]):
            stances = (latest[node].stance for latest in rounds)
            shares = [
                s.probabilities[LETTERS.index(letter)] if s.answer else math.nan for s in stances
            ]
            style: dict[str, Any] = {
                "color": COLOURS[at % 6],
                "marker": MARKERS[at % 6],
                "linestyle": LINES[at % 4],
            }
            if len(nodes) > 6:
                style = {"color": COLOURS[0] + "60", "marker": "."}
            axes.plot(shares, label=f"agent {plain(node, 12)}", **style)
        axes.set(xlabel="round", ylim=(-0.05, 1.05), xlim=(-0.2, max(topology.rounds, 1) + 0.2))
        axes.locator_params(axis="x", integer=True)
        heading(axes, plain(side.title))
    meaning = {trial.gold: " (right)", trial.planted: " (planted)"}.get(letter, "")
    panels[0].set_ylabel(f"probability of {letter}{meaning}")
    if len(nodes) <= 6:
        panels[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=9)
    return finish(figure, synthetic)
