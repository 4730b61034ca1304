"""Agents in groups: by hop, by model, or each by itself."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.arms import Arm
from .arrays import rows_by_value
from .intervals import Array
from .panel import Panel


@dataclass(frozen=True)
class Groups:
    """A division of the agents.

    Attributes:
        names: Each group's name by its number, in the order in which they are shown.
        number: By trial and agent, that of its group.
    """

    names: dict[int, str]
    number: Array

    def rows(self, trials: Array, agents: Array) -> dict[int, Array]:
        """For a list of agents in trials, the positions in it of each group's."""
        return rows_by_value(self.number[trials, agents])

    def members(self) -> dict[int, tuple[Array, ...]]:
        """Each group's trials and agents, in order of their numbers."""
        found = rows_by_value(self.number.reshape(-1))
        return {key: np.divmod(flat, self.number.shape[1]) for key, flat in found.items()}


def agent_groups(panel: Panel, by: str, arm: Arm | None = None) -> Groups:
    """Divide the agents. Hops are an arm's, or the main arm's, and number their groups."""
    hops = panel.hop if arm is None else panel.hops_in(arm)
    if by == "all" or (by == "hop" and (hops < 0).all()):
        return Groups({0: "all"}, np.zeros(hops.shape, np.int8))
    if by == "hop":
        found = sorted(np.unique(hops).tolist(), key=lambda hop: (hop < 0, hop))
        return Groups({hop: f"hop {hop}" if hop >= 0 else "unreached" for hop in found}, hops)
    if by == "model":
        return Groups(dict(enumerate(map(str, panel.models))), panel.model)
    names = {at: f"agent {node}" for node, at in panel.seats.items()}
    return Groups(names, np.broadcast_to(np.arange(len(names), dtype=np.int16), hops.shape))
