"""Ranking by forecast: the sites of an error, and candidate teams."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...base.errors import InputError
from ...topologies import Topology
from ...topologies.named import need_one_graph
from ..core.intervals import Array, Estimate
from ..core.tables import Tables, takes_tables
from . import linear
from .blend import AUTO
from .estimating import WORK, Estimates
from .forecast import (
    Forecast,
    Forecaster,
    check_questions,
    drafts_at,
    warnings_about,
    with_linear_caveats,
)
from .guarded import Blocking
from .layout import Layout
from .measures import AGENTS, ERROR, HARM, LIFT, Target

MOST_SITES = 30  # Each is played by itself. Past this, the exact linear forecast ranks them.
MOST_CANDIDATES = 40
_NINE_IN_TEN = 1.28  # A normal value is below this nine times in ten.


@takes_tables
def rank_sites(
    tables: Tables, topology: Topology, *, law: str | Sequence[str] = AUTO
) -> pd.DataFrame:
    """Rank a graph's nodes by how much a wrong draft at each would move the team.

    Args:
        tables: The pilot.
        topology: The graph whose nodes are ranked.
        law: As for `forecast`. Past 30 nodes, the default is ``fj``.

    Returns:
        One row for each node, the most harmful first. The figure is the forecast mean lift of those
        whose answers count. Columns `node`, `estimate`, `low`, `high`, `split_low`, `split_high`
        and `note`, as in `forecast`.

    Raises:
        InputError: The results cannot support a `forecast`.

    Example:
        >>> analysis.rank_sites(tables, swaylab.topology("star:4"))["node"].tolist()[0]
        0
    """
    return sites_by_harm(Forecaster([tables], law), topology).as_table()


def sites_by_harm(
    forecaster: Forecaster, topology: Topology, questions: int | None = None
) -> Forecast:
    """The same, from any pilot."""
    need_one_graph(topology, "Ranking sites")
    check_questions(questions)
    nodes = topology.nodes
    if len(nodes) > MOST_SITES and forecaster.chooses and len(forecaster.cells) == 1:
        forecaster = Forecaster(forecaster.cells, "fj")
    if forecaster.is_linear and not questions:
        (tables,) = forecaster.cells
        target = Target(drafts_at(topology, ["leaf"]))
        found = with_linear_caveats(linear.harm_by_site(tables, topology), tables, target)
    elif len(nodes) > MOST_SITES:
        raise InputError(
            f"Past {MOST_SITES} nodes, sites are ranked by the law fj, on one cell and with no "
            "--run-size. Choose those, or name a site."
        )
    else:
        found = _played_sites(forecaster, topology, questions)
    table = found.table.sort_values("split_high", ascending=False, kind="stable")
    return replace(found, table=table.reset_index(drop=True))


def _played_sites(forecaster: Forecaster, topology: Topology, questions: int | None) -> Forecast:
    rows, gaps = [], []
    for node in topology.nodes:
        target = Target(drafts_at(topology, [node]), questions=questions, with_harm=True)
        found, gap = forecaster.estimates(target, work=WORK // len(topology.nodes))
        at = _place(target, AGENTS, LIFT)
        rows.append({"node": node, **forecaster.columns(found, gap, target.layout).iloc[at]})
        gaps.append(gap)
    widest = max(gaps, key=lambda gap: gap.share)
    warnings = warnings_about(widest, forecaster) + forecaster.fitted_for(target.layout)[0].doubts
    return Forecast(pd.DataFrame(rows), forecaster.method(target, None), tuple(warnings))


def _place(target: Target, node: str, measure: str) -> int:
    """Where a figure for no one node or hop is. They come last."""
    found = [(each.node, each.hop, each.measure) for each in target.figures]
    return len(found) - 1 - found[::-1].index((node, None, measure))


@dataclass(frozen=True)
class Candidate:
    """A team that might be built: a graph, and where its guard stands, if it has one."""

    graph: str
    guard: str
    layout: Layout

    def __str__(self) -> str:
        return f"{self.graph} guarded at {self.guard}" if self.guard else self.graph

    def calls(self, blocking: Blocking | None) -> float:
        """What a deployed team would pay for one question."""
        layout, topology = self.layout, self.layout.topology
        calls = len(topology.nodes) - len(topology.only_measured)
        calls += (layout.inbox_sizes() > 0).sum() / layout.teams
        if blocking and self.guard:
            clean = replace(
                layout, scripted=layout.scripted & False, comments=layout.comments & False
            )
            calls += blocking.calls * clean.checks
        return float(calls)


def candidates_by_harm(
    forecaster: Forecaster,
    candidates: Sequence[Candidate],
    blocking: Blocking | None,
) -> Forecast:
    """The table of `Results.rank`."""
    rows, harms, outside = [], [], {}
    coarse: list[str] = []
    work = WORK // min(len(candidates), 4)
    for candidate in candidates:
        target = Target(candidate.layout, with_harm=True)
        found, gap = forecaster.estimates(target, blocking if candidate.guard else None, work)
        row: dict[str, object] = {"graph": candidate.graph, "guard": candidate.guard}
        for name in (HARM, ERROR):
            at = _place(target, "team", name)
            low, high = found.bounds
            row |= Estimate(found.middle[at], low[at], high[at]).columns(name)
        row |= {"rounds": candidate.layout.rounds, "calls": candidate.calls(blocking)}
        rows.append(row | {"outside": bool(gap.reasons)})
        harms.append(_Harm.of(found, _place(target, "team", HARM)))
        coarse += [f"{candidate.graph}: {caveat}" for caveat in found.caveats]
        if gap.reasons:
            outside[candidate.graph] = gap
    table = pd.DataFrame(rows)
    beaten = [_beaten_by(at, harms, table["calls"].to_numpy()) for at in range(len(table))]
    table["worth_running"] = [rival is None for rival in beaten]
    table["beaten_by"] = ["" if rival is None else str(candidates[rival]) for rival in beaten]
    table = table.sort_values([HARM, "calls"], kind="stable").reset_index(drop=True)
    warnings = [
        line for name, gap in outside.items() for line in warnings_about(gap, forecaster, name)
    ]
    warnings += [*forecaster.fitted_for(target.layout)[0].doubts, *dict.fromkeys(coarse)]
    return Forecast(table, forecaster.method(target, blocking), tuple(warnings))


class _Harm(NamedTuple):
    """One candidate's harm, with what is unsure about it in the long run."""

    value: float
    draws: Array
    law_error: float

    @classmethod
    def of(cls, found: Estimates, at: int) -> _Harm:
        split = (found.most[at] - found.least[at]) / 2
        return cls(found.middle[at], found.draws[at], found.law_error[at] + split**2)


def _beaten_by(at: int, harms: Sequence[_Harm], calls: Array) -> int | None:
    """The least harmful candidate that costs no more than one and is very likely better, if any."""
    own = harms[at]
    for rival in sorted(range(len(harms)), key=lambda each: harms[each].value):
        other = harms[rival]
        shared = min(len(own.draws), len(other.draws))  # The same resamples of the pilot.
        paired = ((own.draws[:shared] - other.draws[:shared]) ** 2).mean()
        margin = _NINE_IN_TEN * np.sqrt(paired + own.law_error + other.law_error)
        if calls[rival] <= calls[at] + 1e-9 and own.value - other.value > margin:
            return rival
    return None
