"""From the teams that a user asks about to their forecast."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from .analysis import Tables
from .analysis.dynamics.held_out import heard_arms
from .analysis.forecasts.forecast import Forecast, Forecaster, check_questions, forecast_drafts
from .analysis.forecasts.guarded import Blocking
from .analysis.forecasts.layout import Layout, Seating
from .analysis.forecasts.measures import Target
from .analysis.forecasts.pilot import need_options
from .analysis.forecasts.ranking import MOST_CANDIDATES, Candidate, candidates_by_harm
from .analysis.forecasts.starts import Starts, startable
from .base.errors import InputError, first_few
from .base.files import unzipped_name
from .base.hashing import draw
from .guards.guard import Guard
from .log_files import Table, read_tables
from .scenarios import Injection
from .scenarios.sites import random_count
from .scenarios.teams import SAMPLES, Team, Teams
from .sim.study.keys import Study
from .topologies import Node, Topology, topology
from .topologies.families import is_name
from .topologies.files import is_a_file, read_graph

Injections = str | Injection | Mapping[str, Any] | Sequence[str | Injection | Mapping[str, Any]]
Edges = Sequence[tuple[Any, Any]]

EVERYWHERE = "all"
# The keys that describe a study's team. An axis of any other changes its agents.
_OF_THE_TEAM = (
    "topology size rounds two_way one_pass sees_own decider schedule rule inject scenario arms "
    "guard baselines signals seed repeats questions skip limit"
)
_USUAL_SITES = ("first", "random:1")  # The defaults of `forecast` and of `rank`.
# Where each team is drawn, so many stand for all: the most that have so many nodes and edges.
_FEWEST_DRAWN, _MOST_DRAWN, _DRAWN_SIZE = 8, 200, 60_000


@dataclass(frozen=True)
class Wish:
    """Some teams, as `Results.forecast` describes them."""

    graph: Any
    settings: Mapping[str, Any]
    site: Node | Sequence[Node] = "first"
    inject: Injections = ()
    start: Table | None = None
    guard_at: Node | Sequence[Node] = ()

    @property
    def injections(self) -> tuple[Injection, ...]:
        """Those of `inject`, or else a wrong draft at `site`."""
        given = Study(inject=self.inject).inject
        is_default = isinstance(self.site, str) and self.site in _USUAL_SITES
        if given and not is_default:
            raise InputError("Give a site or injections, not both. An injection names its site.")
        if any(not each.argues and each.kind != "ally" for each in given):
            raise InputError("A comment that argues for no option cannot be forecast.")
        if given or not _listed(self.site) or (self.start is not None and self.site == "first"):
            return given
        return (Injection(site=_listed(self.site)),)

    @property
    def guard(self) -> Guard | None:
        """A guard that says only where it stands."""
        sites = _listed(self.guard_at)
        if not sites:
            return None
        return Guard(name="block-all", site=() if sites == [EVERYWHERE] else sites)


def _listed(sites: Node | Sequence[Node]) -> list[Node]:
    return [sites] if isinstance(sites, int | str) else list(sites)


def _as_meant(sites: Node | Sequence[Node], outline: Topology) -> list[Node]:
    """Sites, in which ``0,2`` is two unless a node has that name."""
    return [
        part
        for site in _listed(sites)
        for part in ([site] if site in outline.graph else map(str.strip, str(site).split(",")))
    ]


def _about_words(pilot: Forecaster, wish: Wish, found: Forecast) -> Forecast:
    """Add that an injection's own words play no part, if it was given any."""
    worded = [
        str(each)
        for each in wish.injections
        if each.text or each.framing != "bare" or each.kind == "adversary"
    ]
    theirs = {tables.scenario for tables in pilot.cells if tables.scenario}
    if not worded:
        return found
    named = f" ({first_few(sorted(theirs), 3)})" if theirs else ""
    warning = (
        f"The words of {worded[0]} play no part: it is taken to persuade as the pilot's did{named}."
    )
    return found.with_warnings(warning)


class _Graphs(NamedTuple):
    """A topology, and where teams have edges of their own, each one's."""

    outline: Topology
    own_edges: Sequence[Edges] = ()


def need_alike_agents(axes: Iterable[str], fix: str) -> None:
    """Refuse a sweep whose cells have different agents, which one law would not describe."""
    for axis in axes:
        if axis.partition(".")[0] not in _OF_THE_TEAM.split():
            raise InputError(
                f"That sweep varies {axis}, and a pilot is for one kind of agent. {fix}"
            )


def forecast(
    pilot: Forecaster, wish: Wish, guard_rates: Sequence[float] | None, run_size: int | None
) -> Forecast:
    """The forecast of `Results.forecast`."""
    check_questions(run_size)
    blocking = _blocking(pilot, wish.guard is not None, guard_rates)
    if wish.start is not None:
        if run_size:
            raise InputError("The teams of the start are the run, so it takes no size.")
        return _about_words(pilot, wish, _from_start(pilot, wish, blocking))
    graphs = _graphs(pilot, wish)
    outline = graphs.outline
    sites = _as_meant(wish.site, outline)
    is_drawn = outline.varies or any(random_count(site, outline) for site in sites)
    if not (is_drawn or graphs.own_edges or wish.inject or blocking):
        return forecast_drafts(pilot, outline, sites, run_size)
    target = Target(_layout(graphs, wish), questions=run_size or len(graphs.own_edges) or None)
    found = _about_words(pilot, wish, pilot.forecast(target, blocking))
    apart = sum(
        len({end for edge in each for end in edge}) < len(outline.nodes)
        for each in graphs.own_edges
    )
    if not apart:
        return found
    warning = (
        f"Every team is given all {len(outline.nodes):,} agents, though in {apart:,} some have no "
        "edge. If those are not in the team, give --start, which says who is."
    )
    return found.with_warnings(warning)


def rank(
    pilot: Forecaster,
    wishes: Sequence[Wish],
    guard_at: Node | Sequence[Node],
    guard_rates: Sequence[float] | None,
) -> Forecast:
    """The ranking of `Results.rank`. A site that a graph lacks is passed over, with a warning."""
    sites = _listed(guard_at)
    if not 0 < len(wishes) * (len(sites) + 1) <= MOST_CANDIDATES:
        raise InputError(
            f"Give from 1 to {MOST_CANDIDATES} candidates. Each graph is one, and is one more for "
            "each site of the guard."
        )
    blocking = _blocking(pilot, bool(sites), guard_rates)
    candidates: list[Candidate] = []
    passed_over: dict[Node, list[str]] = {site: [] for site in sites}
    for number, wish in enumerate(wishes, 1):
        graphs = _graphs(pilot, wish)
        name = graphs.outline.name
        if any(each.graph == name for each in candidates):
            name = f"{name} #{number}"
        candidates.append(Candidate(name, "", _layout(graphs, wish)))
        for site in passed_over:
            try:
                guarded = _layout(graphs, replace(wish, guard_at=site))
            except InputError as error:
                passed_over[site].append(str(error))
                if len(passed_over[site]) == len(wishes):
                    raise
            else:
                candidates.append(Candidate(name, str(site), guarded))
    found = _about_words(pilot, wishes[0], candidates_by_harm(pilot, candidates, blocking))
    lacking = [
        f"A guard at {site} is left out: {reason.partition('. ')[0].rstrip('.')}."
        for site, reasons in passed_over.items()
        for reason in reasons
    ]
    return found.with_warnings(*lacking)


def layout_of(wish: Wish) -> Layout:
    """The teams of a wish that has no start and needs no pilot."""
    return _layout(_graphs(None, wish), wish)


def _blocking(pilot: Forecaster, guarded: bool, rates: Sequence[float] | None) -> Blocking | None:
    if rates is not None and not guarded:
        raise InputError("A guard with those rates needs a site: --guard-at, or guard_at=.")
    return Blocking.of(pilot.cells, rates) if guarded else None


def _with_the_pilots_rounds(pilot: Forecaster | None, wish: Wish) -> dict[str, Any]:
    """Teams that come from files, as a log's do, have as many rounds as the pilot's unless told."""
    if pilot is None or wish.settings.get("one_pass"):
        return dict(wish.settings)
    most = max(
        len(each.topology.revisions(node)) for each in pilot.cells for node in each.topology.nodes
    )
    return {"rounds": most, **wish.settings}


def _graphs(pilot: Forecaster | None, wish: Wish) -> _Graphs:
    found = read_graph(Path(wish.graph)) if is_a_file(wish.graph) else None
    if found is None or not found.teams:
        return _Graphs(topology(wish.graph, **wish.settings))
    found.graph.name = unzipped_name(Path(wish.graph)).stem
    outline = topology(found.graph, **_with_the_pilots_rounds(pilot, wish))
    nodes = {str(node): node for node in outline.nodes}
    own = [
        [(nodes[one], nodes[other]) for one, other in sorted(each)] for each in found.teams.values()
    ]
    if wish.settings.get("two_way"):
        own = [[*edges, *(edge[::-1] for edge in edges)] for edges in own]
    return _Graphs(outline, own)


def _layout(graphs: _Graphs, wish: Wish, count: int | None = None) -> Layout:
    """Lay the injections and the guard on each team. Where teams are drawn, draw `count`."""
    outline, own_edges = graphs
    if not isinstance(wish.site, str) or wish.site not in _USUAL_SITES:
        wish = replace(wish, site=_as_meant(wish.site, outline))
    wish = replace(wish, guard_at=_as_meant(wish.guard_at, outline))
    if own_edges:
        count = len(own_edges)
        # A team's seed stands for its own graph, just as it would for one that is drawn.
        places = {draw(seed, "graph"): seed % count for seed in range(max(count, SAMPLES))}

        def own_graph(seed: int) -> nx.DiGraph[Node]:
            graph: nx.DiGraph[Node] = nx.empty_graph(outline.nodes, nx.DiGraph)
            graph.add_edges_from(own_edges[places[seed]])
            return graph

        outline = replace(outline, redraw=own_graph)
    teams = Teams(outline, wish.injections, wish.guard, signals={}, probed=False)
    if not teams.drawn:
        count = 1
    elif count is None:
        size = len(outline.nodes) * (outline.rounds + 1) + outline.graph.number_of_edges()
        count = int(np.clip(_DRAWN_SIZE // size, _FEWEST_DRAWN, _MOST_DRAWN))
    layout = Layout.of([_seating(teams.of(seed)) for seed in range(count)])
    if wish.guard and not layout.checks:
        raise InputError(
            f"In {outline.name}, no message for an unscripted agent arrives at that guard. A guard "
            "on a node checks what that node hears; for what it says, name an edge, as in 0->1."
        )
    return layout


def _seating(team: Team) -> Seating:
    placement = team.placement
    return Seating(
        placement.topology,
        scripted=placement.drafts,
        allies={node for (node, _), draft in placement.drafts.items() if draft.kind == "ally"},
        comments=placement.comments,
        guarded=team.guarded,
        hops=placement.hops if placement.sites else {},
    )


def _from_start(pilot: Forecaster, wish: Wish, blocking: Blocking | None) -> Forecast:
    assert wish.start is not None
    name = str(wish.start) if isinstance(wish.start, str | PathLike) else "The start"
    tables, outline = _read_start(pilot, wish)
    try:
        panel = need_options(tables)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    arm = heard_arms(panel)[0 if wish.injections else -1]
    trials = startable(panel, arm)
    if not len(trials):
        raise InputError(
            f"{name} needs the columns gold and planted, which must differ, and the round-0 answer "
            "of an unscripted agent."
        )
    starts = Starts.of(panel, arm, trials)
    starts = replace(starts, held=starts.scripted)
    if starts.scripted.any() and wish.injections:
        raise InputError(f"{name} marks its own sources as scripted. Leave out the site.")
    layout = _layout(_Graphs(outline, _own_edges(tables, trials)), wish, len(trials))
    fitted = pilot.fitted_for(layout)[0].pilot
    found = pilot.forecast(Target(layout, starts.with_options(fitted.width)), blocking)

    notes = [note for note in tables.notes if "--decider" not in note]
    if empty := int((~starts.present).sum()):
        notes.append(
            f"{name} has no agent for {empty:,} of {starts.present.size:,} seats. Nobody hears "
            "those, and they do not vote."
        )
    if left_out := int(panel.present(arm).any(axis=1).sum()) - len(trials):
        notes.append(
            f"{left_out:,} teams of {name} are left out: they lack a gold answer, a planted one "
            "that differs from it, or any unscripted answer."
        )
    if tables.stances["round"].any():
        notes.append(f"Only round 0 of {name} is used.")
    if missing := int((starts.present & ~starts.known & ~starts.scripted).sum()):
        notes.append(f"{missing:,} missing answers of round 0 are drawn from their teammates'.")
    if not starts.scripted.any() and not wish.injections:
        notes.append(
            f"No agent of {name} is scripted and no site is given, so nothing is injected."
        )
    if fitted.graded and not panel.graded:
        notes.append(
            f"The pilot has probabilities and {name} has none, so its agents are taken to be sure "
            "of their first answers. That may understate the spread."
        )
    return found.with_warnings(*notes)


def _read_start(pilot: Forecaster, wish: Wish) -> tuple[Tables, Topology]:
    """The start as a log, and the topology of its teams."""
    assert wish.start is not None
    graph = wish.graph
    has_parameters = isinstance(graph, str) and is_name(graph) and "=" in graph
    if isinstance(graph, Topology) or has_parameters or "schedule" in wish.settings:
        outline = topology(graph, **wish.settings)
        return read_tables(wish.start, replace(outline, redraw=None, rewire=None)), outline
    if isinstance(graph, str) and is_name(graph):
        # The table gives the size. Its single round must not give the rounds too.
        tables = read_tables(wish.start, graph, **{"rounds": None, **wish.settings})
    else:
        tables = read_tables(wish.start, graph, **_with_the_pilots_rounds(pilot, wish))
    return tables, tables.topology


def _own_edges(tables: Tables, trials: Any) -> list[Edges]:
    if (table := tables.team_edges) is None:
        return []
    by_trial: dict[int, list[tuple[Any, Any]]] = {trial: [] for trial in trials.tolist()}
    ends = zip(table["sender"], table["receiver"], strict=True)
    for trial, edge in zip(tables.panel.trial_of(table).tolist(), ends, strict=True):
        if trial in by_trial:
            by_trial[trial].append(edge)
    return list(by_trial.values())
