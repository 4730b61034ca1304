"""Predicting how far an error will travel in teams that were not run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ...base.errors import InputError
from ...topologies import Node, Topology
from ...topologies.named import need_one_graph
from ..core.intervals import FEWEST_QUESTIONS, too_few
from ..core.tables import Tables, takes_tables
from . import linear
from .blend import AUTO, Blend, laws_to_try, mixed_models
from .coverage import Gap, Seen, shown_in
from .estimating import WORK, Estimates, estimate
from .guarded import Blocking
from .layout import Layout, Seating
from .measures import Target
from .pilot import Pilot
from .rehearsal import SHARE, TEAM

OUTSIDE = "outside what the pilot saw"
_SAME = 0.01  # Estimates that differ by less than this between splits are taken as one.


@dataclass(frozen=True)
class Forecast:
    """A table of figures, with what a reader must know of them.

    Attributes:
        method: Which laws gave them, and what the intervals cover, in sentences.
        warnings: Why they may not hold, in sentences.
        weights: Those of each law that was played, by term.
        topology: That of the teams, if they have one.
    """

    table: pd.DataFrame
    method: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    weights: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    topology: Topology | None = None

    def with_warnings(self, *more: str) -> Forecast:
        """The same forecast, with further warnings after its own."""
        return replace(self, warnings=(*self.warnings, *more))

    def as_table(self) -> pd.DataFrame:
        """The table, with the rest in its `attrs`."""
        self.table.attrs.update(method=self.method, warnings=self.warnings, weights=self.weights)
        return self.table


class Forecaster:
    """The laws of a pilot, fitted once for any number of targets.

    Args:
        cells: A run, a log, or the cells of a sweep.
        law: One of `LAWS`, several to blend, or `AUTO`.
    """

    def __init__(self, cells: Sequence[Tables], law: str | Sequence[str] = AUTO) -> None:
        self.cells, self._law = cells, law
        self._fitted: dict[bool | None, tuple[Blend, Seen]] = {}

    @property
    def is_linear(self) -> bool:
        """Whether it is Friedkin-Johnsen alone on one study, which `linear` works out exactly."""
        return len(self.cells) == 1 and self._law in ("fj", ["fj"], ("fj",))

    @property
    def chooses(self) -> bool:
        """Whether the choice of laws is left to the pilot."""
        return self._law in (AUTO, [AUTO], (AUTO,))

    def fitted_for(self, layout: Layout) -> tuple[Blend, Seen]:
        """The laws for some teams' kind of agent, and the inboxes that they were fitted on."""
        shown = shown_in(layout)
        if shown not in self._fitted:
            pilot = Pilot(self.cells, shown)
            self._fitted[shown] = Blend(pilot, laws_to_try(self._law, pilot)), Seen(pilot)
        return self._fitted[shown]

    def estimates(
        self, target: Target, blocking: Blocking | None = None, work: int = WORK
    ) -> tuple[Estimates, Gap]:
        """A target's figures, and how it lies outside the pilot."""
        if not target.free.any():
            raise InputError("Every agent of these teams is scripted, so none is left to forecast.")
        blend, seen = self.fitted_for(target.layout)
        gap = seen.gap(target)
        return estimate(blend, target, blocking, gap.share, work), gap

    def forecast(self, target: Target, blocking: Blocking | None = None) -> Forecast:
        """The table of `forecast`, for any teams."""
        found, gap = self.estimates(target, blocking)
        table = pd.DataFrame(target.figures).astype({"hop": "Int64"})
        table = table.join(self.columns(found, gap, target.layout))
        shares = table["measure"].isin([SHARE, TEAM])
        table["estimate"] = table["estimate"].mask(shares, found.middle)
        blend = self.fitted_for(target.layout)[0]
        order = ["node", "hop", "measure", *_COLUMNS, "round"]
        return Forecast(
            table[order],
            method=self.method(target, blocking),
            warnings=(*warnings_about(gap, self), *blend.doubts, *found.caveats),
            weights={name: fitted.best for name, fitted in blend.laws.items()},
            topology=target.layout.topology,
        )

    def columns(self, found: Estimates, gap: Gap, layout: Layout) -> pd.DataFrame:
        """Estimates with their intervals and notes."""
        split = found.most - found.least > _SAME
        count = self.fitted_for(layout)[0].pilot.questions
        notes = [OUTSIDE] if gap.reasons else []
        if count < FEWEST_QUESTIONS:
            notes.append(too_few(count))
        least, most = (np.where(split, end, found.middle) for end in (found.least, found.most))
        values = (
            np.where(split, np.nan, found.middle),
            *found.bounds,
            least,
            most,
            np.where(split, "; ".join([linear.SPLIT, *notes]), "; ".join(notes)),
        )
        return pd.DataFrame(dict(zip(_COLUMNS, values, strict=True)))

    def method(self, target: Target, blocking: Blocking | None) -> tuple[str, ...]:
        """How a target's figures were made."""
        blend = self.fitted_for(target.layout)[0]
        pilot = blend.pilot
        run = f"a run of {target.questions or pilot.questions:,} questions"
        if target.starts is not None:
            run = f"a run of these {len(target.starts):,} teams"
        probes = f", {int(pilot.probed.sum()):,} of them probes," if pilot.probed.any() else ""
        sentences = [
            f"Fitted to {len(pilot.plain):,} revisions{probes} on {pilot.questions:,} questions.",
            blend.describe(),
            f"The 95% intervals are for what {run} would show. They allow for its noise, the "
            "pilot's, and the laws' own error, but not for other models, prompts or kinds of "
            "question.",
        ]
        if blocking:
            sentences.append(
                f"{blocking.account} What an agent does once all its messages are blocked follows "
                "from the laws, and was not fitted."
            )
        return tuple(sentences)


_COLUMNS = ["estimate", "low", "high", "split_low", "split_high", "note"]


def warnings_about(gap: Gap, pilot: Forecaster, subject: str = "This forecast") -> list[str]:
    """That teams lie outside the pilot, and which pilot would do."""
    if not gap.reasons:
        return []
    *first, last = map(str, gap.sizes or [1])
    listed = f"{', '.join(first)} and {last}" if first else last
    fix = (
        f"A pilot that probes inboxes of {listed} would do, and `swaylab plan RUN --for GRAPH` "
        "writes it."
    )
    if pilot.cells[0].is_log:
        fix = (
            f"A log of teams like these, with inboxes of {listed}, would do. So would a pilot of "
            "probes, which `swaylab plan STUDY.toml --for GRAPH` writes."
        )
    return [
        f"{subject} is {OUTSIDE}: {'; '.join(gap.reasons)}. The intervals are widened, but may "
        f"still not hold. {fix}"
    ]


def drafts_at(topology: Topology, sites: Sequence[Node]) -> Layout:
    """One graph, with a persistent wrong draft at some sites."""
    need_one_graph(topology, "This forecast")
    return Layout.of([Seating.with_drafts(topology, [topology.find(site) for site in sites])])


def check_questions(questions: int | None) -> None:
    """Refuse a size for the run that a forecast's intervals are about, if it is none."""
    if questions is not None and (not isinstance(questions, int | np.integer) or questions < 1):
        raise InputError(f"The run's size must be a whole number from 1, not {questions!r:.40}.")


@takes_tables
def forecast(
    tables: Tables,
    topology: Topology,
    sites: Sequence[Node] = ("first",),
    *,
    law: str | Sequence[str] = AUTO,
    run_size: int | None = None,
) -> pd.DataFrame:
    """Each node's last-round lift, and the team's lift and error, under a persistent wrong draft.

    `Results.forecast` also takes sweeps, a graph for each team, other injections, a guard and the
    teams' own round 0. docs/forecasts.md has the method.

    Args:
        tables: The pilot.
        topology: The graph to forecast.
        sites: The nodes that hold the wrong draft, by name or role.
        law: One of `LAWS`, or several to blend. By default the pilot chooses. With ``fj`` alone,
            lifts are exact, probes are not used, and intervals cover only the pilot's noise.
        run_size: The intervals are for a run of so many questions; by default, the pilot's.

    Returns:
        Columns `node` (or ``team``), `hop`, `measure` (``lift``, ``error`` or ``clean error``),
        `estimate`, `low`, `high`, `split_low`, `split_high`, `note` and `round`. Where a figure
        depends on how own splits into anchor and self, and that is unknown, `estimate` is blank and
        the two `split_` columns give its range. `note` also says if the graph lies outside what the
        pilot saw, and `attrs["warnings"]` then says how. `attrs["method"]` names the laws, and
        `attrs["weights"]` has theirs.

    Raises:
        InputError: The results are not among options, lack gold or planted answers, or do not
            identify the peer weight; or the topology has no such site.

    Example:
        >>> table = analysis.forecast(tables, swaylab.topology("star:4"), sites=["leaf"])
        >>> table.query("node == 'team'")["measure"].tolist()
        ['lift', 'error', 'clean error']
    """
    return forecast_drafts(Forecaster([tables], law), topology, sites, run_size).as_table()


def forecast_drafts(
    forecaster: Forecaster, topology: Topology, sites: Sequence[Node], questions: int | None
) -> Forecast:
    """The same, from any pilot."""
    check_questions(questions)
    target = Target(drafts_at(topology, sites), questions=questions)
    if not forecaster.is_linear or questions:
        return forecaster.forecast(target)
    (tables,) = forecaster.cells
    table = linear.forecast(tables, topology, sites).assign(round=topology.rounds)
    return with_linear_caveats(table, tables, target)


def with_linear_caveats(table: pd.DataFrame, tables: Tables, target: Target) -> Forecast:
    """A table of `linear`, with what it assumes and where that is untested."""
    pilot = Pilot([replace(tables, probes=None)], shown_in(target.layout))
    gap = Seen(pilot).gap(target)
    warnings = [f"This forecast is {OUTSIDE}: {'; '.join(gap.reasons)}."] if gap.reasons else []
    warnings += filter(None, [mixed_models(pilot)])
    return Forecast(
        table,
        method=(linear.ASSUMPTION,),
        warnings=tuple(warnings),
        topology=target.layout.topology,
    )
