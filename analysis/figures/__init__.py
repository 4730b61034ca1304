"""Figures that read without colour: every series has its own marker, line or hatching."""

from .forecast import forecast_figure
from .guards import guard_figure
from .ranking import cost_figure, harm_figure, heat_map
from .rounds import accuracy_figure, recovery_figure, trajectories
from .study import influence_figure, overview, paper_figure, spread_figure
from .style import finish
from .team import team_figure
from .weights import conformity_figure, weights_figure

OF_A_STUDY = {
    "overview": overview,
    "team": team_figure,
    "spread": spread_figure,
    "weights": weights_figure,
    "conformity": conformity_figure,
    "recovery": recovery_figure,
    "influence": influence_figure,
    "trajectories": trajectories,
    "accuracy": accuracy_figure,
    "guards": guard_figure,
    "paper": paper_figure,
}
"""The figures of one study, by name. Each takes its `Tables`, and returns a matplotlib figure."""

OF_A_SWEEP = {"heat-map": heat_map, "harm": harm_figure, "cost": cost_figure}
"""The figures of a sweep, by name. Each takes `Results.comparison` and the names of the axes."""

__all__ = ["OF_A_STUDY", "OF_A_SWEEP", "finish", "forecast_figure"]
