"""The tidy tables that every analysis starts from."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from ...base.arms import Arm
from ...base.errors import InputError, suggest
from ...topologies import Topology
from .panel import Panel


@dataclass(frozen=True, eq=False)
class Tables:
    """One study's results, in the question file's letters. docs/results-files.md lists the columns.

    Attributes:
        messages: As delivered. None for a log, whose messages follow from the topology.
        decisions: None for a log, whose team's answers follow from the topology.
        support: phi for each reasoning, where the study read it.
        costs: Calls and tokens for each arm and use.
        synthetic: Some agents were synthetic, so nothing here describes a model.
        notes: What a reader should know about where the tables came from.
    """

    stances: pd.DataFrame
    topology: Topology
    messages: pd.DataFrame | None = None
    decisions: pd.DataFrame | None = None
    support: pd.DataFrame | None = None
    costs: pd.DataFrame | None = None
    support_weights: dict[str, list[float]] = field(default_factory=dict)
    synthetic: bool = False
    notes: tuple[str, ...] = ()

    @cached_property
    def panel(self) -> Panel:
        """The same results as arrays."""
        if self.stances.empty:
            raise InputError("No question has been finished yet. Resume the run first.")
        return Panel(self.stances, self.topology, self.messages, self.decisions)

    def need(self, purpose: str, *arms: str | Arm, gold: bool = False) -> Panel:
        """The panel, if it has what some analysis needs."""
        panel = self.panel
        for arm in arms:
            if Arm.named(str(arm)) not in panel.arms:
                raise InputError(f"{purpose} needs the arm '{arm}'. {suggest(arm, panel.arms)}")
        if gold and not (panel.gold >= 0).any():
            raise InputError(f"{purpose} needs gold answers, and these questions have none.")
        return panel
