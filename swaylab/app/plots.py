"""The app's plot of one question's stances by round."""

from __future__ import annotations

import math
from typing import Any

from matplotlib.figure import Figure

from ..agents.records import LETTERS
from ..analysis.figures.style import COLOURS, LINES, MARKERS, canvas, finish, heading, plain
from .viewing import Viewing


def stances_by_round(viewing: Viewing) -> Figure:
    """Each agent's probability of the planted option, or else of the gold answer, in both arms."""
    trial, nodes = viewing.episodes[0].trial, viewing.topology.nodes
    letter = trial.planted or trial.gold or "A"
    figure, panels = canvas(len(viewing.episodes), 5, 2.6, share=True)
    for axes, episode, title in zip(panels, viewing.episodes, viewing.titles, strict=True):
        rounds = [episode.latest(number) for number in range(viewing.round + 1)]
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
        axes.set(
            xlabel="round", ylim=(-0.05, 1.05), xlim=(-0.2, max(viewing.topology.rounds, 1) + 0.2)
        )
        axes.locator_params(axis="x", integer=True)
        heading(axes, plain(title))
    panels[0].set_ylabel(f"probability of {letter}" + (" (planted)" if trial.planted else ""))
    if len(nodes) <= 6:
        panels[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=9)
    return finish(figure, viewing.synthetic)
