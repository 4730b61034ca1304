"""The tidy tables that every analysis starts from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import pandas as pd

from ...base.arms import Arm
from ...base.errors import InputError, suggest
from ...topologies import Topology
from .panel import Panel

_NO_STANCES = "A pipeline's agents take no stances, so it has no weights, hops or forecasts."


@dataclass(frozen=True, eq=False)
class Tables:
    """One study's results, as tables. docs/results-files.md lists the columns.

    Attributes:
        stances: One row for each stance that an agent took.
        topology: Who heard whom, and who decided.
        messages: As delivered. None for a log that has none: they follow from the topology.
        decisions: None for a log, whose team's answers follow from the topology.
        support: phi for each reasoning, where the study read it.
        costs: Calls and tokens for each arm and use.
        support_weights: The study's weights for S(o), by domain or for ``all``.
        synthetic: Some agents were synthetic, so nothing here describes a model.
        notes: What a reader should know about where the tables came from.
        probes: One row for each probe, where the study made any.
        whole_costs: As `costs`, over the episodes in which every agent was asked. None if those
            are all the episodes.
        scenario: What was injected, in a few words, if that is known.
        imported: Whether the tables come from a log.
        team_edges: Where each team has its own graph: `question`, `repeat`, `sender` and
            `receiver`, with `round` if the edges change by round. The topology then has the edges
            of all the teams.
        checker: Where the checker of claims was measured, each labelled text: its `claim`, `text`,
            `label`, `kind`, the checker's `reading`, and whose the `labels` are.
        guard: The study's guard in a few words, if it has one.
        pipeline: Whether these are trials of a user's own program. It has `decisions` and
            `messages`, and no stances.
        drawn: Whether a run drew each team's graph, schedule or sites.
        protocol: Any schedule, memory or subclass that is not the usual one, in a few words.

    Example:
        >>> tables.topology.name, tables.stances["question"].nunique()
        ('chain:3', 40)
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
    probes: pd.DataFrame | None = None
    whole_costs: pd.DataFrame | None = None
    scenario: str = ""
    imported: bool = False
    team_edges: pd.DataFrame | None = None
    checker: pd.DataFrame | None = None
    guard: str = ""
    pipeline: bool = False
    drawn: bool = False
    protocol: str = ""

    @property
    def is_log(self) -> bool:
        """Whether the stances were taken elsewhere, so that no agent can be asked again."""
        return self.imported or self.messages is None

    @cached_property
    def panel(self) -> Panel:
        """The same results as arrays over trials, rounds and agents.

        Raises:
            InputError: There are no stances yet, or too many to hold as arrays.
        """
        if self.pipeline:
            raise InputError(
                f"{_NO_STANCES} For a pipeline, use show, report, export, scorecard, gate or app."
            )
        if self.stances.empty:
            raise InputError("No question has been finished yet. Resume the run first.")
        return Panel(
            self.stances,
            self.topology,
            self.messages,
            self.decisions,
            is_log=self.is_log,
            team_edges=self.team_edges,
            drawn=self.drawn,
        )

    def need(self, purpose: str, *arms: str | Arm, gold: bool = False) -> Panel:
        """The panel, if it has what some analysis needs.

        Args:
            purpose: What an error calls the analysis, such as ``A scorecard``.
            *arms: The arms that it needs, as names or as records.
            gold: Whether it needs gold answers.

        Returns:
            The same as `panel`.

        Raises:
            InputError: An arm is absent, or gold answers are needed and absent.

        Example:
            >>> tables.need("My measure", "clean", "injected", gold=True).shape
            (40, 3, 3)
        """
        panel = self.panel
        for arm in arms:
            if Arm.named(str(arm)) not in panel.arms:
                raise InputError(f"{purpose} needs the arm '{arm}'. {suggest(arm, panel.arms)}")
        if gold and panel.numeric:
            raise InputError(
                f"{purpose} is for right and wrong answers, and these are values on a scale."
            )
        if gold and not panel.has_gold:
            raise InputError(f"{purpose} needs gold answers, and these questions have none.")
        return panel


Analysis = TypeVar("Analysis", bound=Callable[..., Any])


def takes_tables(analyse: Analysis) -> Analysis:
    """Have a public analysis say so, when it is given a run in place of the run's tables."""

    @wraps(analyse)
    def checked(tables: object, *arguments: Any, **keywords: Any) -> Any:
        if not isinstance(tables, Tables):
            raise InputError(
                f"{analyse.__name__} takes tables, not a {type(tables).__name__}. Give run.tables, "
                "or for a sweep run.cell(NUMBER).tables."
            )
        return analyse(tables, *arguments, **keywords)

    return cast(Analysis, checked)


Found = TypeVar("Found")


def once_per_tables(work_out: Callable[[Tables], Found]) -> Callable[[Tables], Found]:
    """Keep a result for as long as its tables live, since the summary and figures all want it."""
    kept: WeakKeyDictionary[Tables, Found] = WeakKeyDictionary()

    @wraps(work_out)
    def remembered(tables: Tables) -> Found:
        if tables not in kept:
            kept[tables] = work_out(tables)
        return kept[tables]

    return remembered
