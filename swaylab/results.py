"""Every analysis of a study, a sweep or a log, as DataFrames."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from . import analysis, targets
from .analysis import Tables
from .analysis.effects.verdicts import with_verdicts
from .analysis.forecasts.blend import AUTO
from .analysis.forecasts.forecast import Forecaster
from .analysis.guarding.scorecard import can_be_scored
from .analysis.guarding.tradeoff import has_both_sides
from .analysis.studies.caveats import failures
from .analysis.studies.voting import has_a_vote
from .base.arms import PROBE
from .base.errors import InputError, suggest
from .base.paths import as_path
from .log_files import Table
from .targets import Injections, Wish
from .text.formats import FORMATS, RENDERERS
from .text.overview import Overview
from .text.prose import printable
from .text.spreadsheet import as_csv, write_csvs
from .text.summary import summarise
from .topologies import Node
from .topologies.named import check_settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


# The tables of an export, in order, that come from each cell.
_ALWAYS = ("stances", "spread", "weights", "messages", "decisions")
_UNLESS_EMPTY = (
    *("accuracy", "impact", "hop_weights", "recovery", "probes", "failures", "signals"),
    *("support", "costs", "conformity", "depth", "scorecard", "tradeoff"),
    *("survival", "retellings", "checker", "checker_errors", "opinions", "voting", "edges"),
)


def _exported(tables: Tables) -> Iterator[tuple[str, pd.DataFrame]]:
    """One cell's part of each table of an export."""
    yield "stances", _judged(tables, tables.stances)
    if tables.decisions is not None:
        yield "decisions", _judged(tables, tables.decisions)
    for name in ("messages", "probes", "support", "costs", "checker"):
        if (stored := getattr(tables, name)) is not None:
            yield name, _plain(stored)
    if tables.team_edges is not None:
        yield "edges", _plain(tables.team_edges)
    yield "spread", analysis.spread(tables)
    yield "weights", analysis.fit(tables)
    yield "accuracy", analysis.accuracy(tables)
    yield "impact", analysis.impact(tables)
    yield "hop_weights", analysis.hop_weights(tables)
    yield "recovery", analysis.recovery(tables)
    yield "failures", failures(tables)
    yield "signals", analysis.signals(tables)
    if tables.probes is not None:
        yield "conformity", analysis.conformity(tables)
        yield "depth", analysis.depth(tables)
    if can_be_scored(tables.panel):
        yield "scorecard", analysis.scorecard(tables)
    if has_both_sides(tables.panel):
        yield "tradeoff", analysis.tradeoff(tables)
    if tables.panel.is_prose:
        yield "survival", analysis.survival(tables)
        yield "retellings", analysis.retellings(tables)
    if tables.checker is not None:
        yield "checker_errors", analysis.checker_errors(tables)
    if tables.panel.numeric:
        yield "opinions", analysis.opinions(tables)
    if has_a_vote(tables.panel):
        yield "voting", analysis.voting(tables)


def write_export(tables: Mapping[str, pd.DataFrame], folder: Path) -> list[Path]:
    """Write tables as CSV, less the empty ones that an export need not have."""
    kept = {name: table for name, table in tables.items() if name in _ALWAYS or len(table)}
    files = {folder / f"{name}.csv": table for name, table in kept.items()}
    write_csvs(files)
    return list(files)


def _judged(tables: Tables, table: pd.DataFrame | None) -> pd.DataFrame:
    return pd.DataFrame() if table is None else _plain(with_verdicts(tables, table))


def _plain(table: pd.DataFrame | None) -> pd.DataFrame:
    """A copy without categorical columns, which save memory but surprise in a notebook."""
    if table is None:
        return pd.DataFrame()
    names = table.select_dtypes("category").columns
    return table.astype(dict.fromkeys(names, object)).infer_objects()


def _named_weights(tables: Tables) -> pd.DataFrame:
    """Rows of weights that say what was run, since a CSV file has no caption to do so."""
    rows = analysis.hop_weights(tables)
    models = " + ".join(map(str, tables.panel.models))
    graph = ", ".join(filter(None, [tables.topology.name, tables.protocol]))
    return rows.assign(graph=graph, injection=tables.scenario, models=models)


class Results:
    """Every analysis of a study, a sweep or a log. Printing it gives the summary.

    The tables of a sweep hold all of its cells, with a `cell` column and one for each axis.
    docs/results-files.md lists their other columns.

    Attributes:
        cells: Each cell's tidy tables, for the functions of `swaylab.analysis`.
        axes: Each cell's place in the sweep; empty for a single study.

    Example:
        >>> sorted(set(run.spread["measure"]))
        ['adoption', 'lift', 'transmission']
    """

    def __init__(
        self, cells: Mapping[str, Tables], axes: Mapping[str, dict[str, str]] | None = None
    ) -> None:
        self.cells, self.axes = cells, axes or {}
        self._overview = Overview(self.cells, self.axes)
        self._whole: Results | None = None  # The sweep that this is a cell of.

    def cell(self, name: str | int) -> Results:
        """Take one cell of a sweep.

        Args:
            name: Its name, or its number from 1.

        Returns:
            The results of that cell alone.
        """
        name = self.cell_name(name)
        alone = Results({name: self.cells[name]})
        alone._overview = Overview(alone.cells, {}, sweep=self._overview)
        alone._whole = self
        return alone

    def cell_name(self, name: str | int | None = None) -> str:
        """Find a cell's full name.

        Args:
            name: Its name, or its number from 1. Leave it out where there is only one cell.

        Returns:
            A key of `cells`.
        """
        names = list(self.cells)
        if not names:
            raise InputError("No question has been finished yet. Resume the run first.")
        if name is None and len(names) == 1:
            return names[0]
        if name in names:
            return str(name)
        if str(name).isdecimal() and 1 <= int(str(name)) <= len(names):
            return names[int(str(name)) - 1]
        listed = "".join(f"\n  {at}: {each}" for at, each in enumerate(names[:40], 1))
        problem = "This is a sweep." if name is None else f"There is no cell '{name}'."
        raise InputError(
            f"{problem} Choose one, by name or number, with --cell or .cell():{listed}"
        )

    @property
    def tables(self) -> Tables:
        """The tidy tables of the only cell."""
        return self.cells[self.cell_name()]

    def each(self, analyse: Callable[[Tables], pd.DataFrame]) -> pd.DataFrame:
        """Apply an analysis to every cell.

        Args:
            analyse: A function of one cell's tables, such as `analysis.trace`.

        Returns:
            Its results, stacked.
        """
        return self._stack([self._labelled(name, analyse(tables)) for name, tables in self._all()])

    def _all(self) -> Iterable[tuple[str, Tables]]:
        return self.cells.items() if self.axes and self.cells else [(self.cell_name(), self.tables)]

    def _labelled(self, cell: str, part: pd.DataFrame) -> pd.DataFrame:
        if not self.axes:
            return part
        return part.assign(cell=cell, **self._overview.axis_columns(cell, part))

    def _stack(self, parts: list[pd.DataFrame]) -> pd.DataFrame:
        if not self.axes:
            return parts[0]
        return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)

    @cached_property
    def stances(self) -> pd.DataFrame:
        """Every stance."""
        return self.each(lambda tables: _judged(tables, tables.stances))

    @cached_property
    def messages(self) -> pd.DataFrame:
        """Every message and comment. A log has only those that were given with it."""
        return self.each(lambda tables: _plain(tables.messages))

    @cached_property
    def decisions(self) -> pd.DataFrame:
        """The team's answers. A log has none."""
        return self.each(lambda tables: _judged(tables, tables.decisions))

    @cached_property
    def spread(self) -> pd.DataFrame:
        """Lift, adoption and transmission by round and hop."""
        return self.each(analysis.spread)

    @cached_property
    def weights(self) -> pd.DataFrame:
        """DeGroot and Friedkin-Johnsen weights by hop."""
        return self.fit()

    @cached_property
    def hop_weights(self) -> pd.DataFrame:
        """The numbers of `weights_table`: a row for each hop, probed and fitted."""
        return self.each(analysis.hop_weights)

    @cached_property
    def probes(self) -> pd.DataFrame:
        """Every probe, with the inputs that it set."""
        return self.each(lambda tables: _plain(tables.probes))

    @cached_property
    def conformity(self) -> pd.DataFrame:
        """The probed conformity curve."""
        return self._probed().each(analysis.conformity)

    @cached_property
    def depth(self) -> pd.DataFrame:
        """The test of whether the probed weights differ between hops."""
        return self._probed().each(analysis.depth)

    def _probed(self) -> Results:
        """The cells that have probes. With none, all of them, for the analysis to refuse."""
        cells = {name: tables for name, tables in self.cells.items() if tables.probes is not None}
        return Results(cells, self.axes) if cells else self

    @cached_property
    def recovery(self) -> pd.DataFrame:
        """Lift by round and how soon agents return, where the injection does not persist."""
        return self.each(analysis.recovery)

    @cached_property
    def survival(self) -> pd.DataFrame:
        """For claims: the shares of texts that assert, deny or omit them, by hop."""
        return self.each(analysis.survival)

    @cached_property
    def retellings(self) -> pd.DataFrame:
        """For claims: the sentence at each hop."""
        return self.each(analysis.retellings)

    @cached_property
    def checker_errors(self) -> pd.DataFrame:
        """For claims: how often the checker misread the labelled sample."""
        return self.each(analysis.checker_errors)

    @cached_property
    def opinions(self) -> pd.DataFrame:
        """For values: mean, spread and consensus by round."""
        return self.each(analysis.opinions)

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        """Accuracy by arm, domain and round."""
        return self.each(analysis.accuracy)

    @cached_property
    def voting(self) -> pd.DataFrame:
        """The clean team against the arm ``vote``, which spends as many calls on ballots."""
        return self.each(analysis.voting)

    @cached_property
    def edges(self) -> pd.DataFrame:
        """Each team's edges, where they differ between teams or rounds. Otherwise it is empty."""
        return self.each(lambda tables: _plain(tables.team_edges))

    @cached_property
    def impact(self) -> pd.DataFrame:
        """Answers fixed and broken by revising."""
        return self.each(analysis.impact)

    @cached_property
    def scorecard(self) -> pd.DataFrame:
        """What the guard stops, lets through and costs."""
        return self._guarded().each(analysis.scorecard)

    @cached_property
    def tradeoff(self) -> pd.DataFrame:
        """Team accuracy with the guard, without it and blocking everything, at each error rate."""
        return self._guarded().each(analysis.tradeoff)

    def _guarded(self) -> Results:
        if not self._overview.guarded:
            raise InputError("This study has no guard to score. Run it with --guard NAME.")
        return Results({name: self.cells[name] for name in self._overview.guarded}, self.axes)

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """The cells, ranked."""
        return self._overview.comparison.copy()

    @cached_property
    def guard_sites(self) -> pd.DataFrame:
        """A sweep's guards, by the wrong team answers that they prevent for each extra call.

        Cells that differ only in their injection are averaged, since nobody chooses where an error
        starts. A guard that helps at no cost in calls comes first.
        """
        return self._overview.guard_sites.copy()

    @property
    def comparable(self) -> bool:
        """Whether there are cells to rank: several, sharing questions that have gold answers."""
        return self._overview.comparable

    def fit(
        self, law: str | Sequence[str] = ("degroot", "fj"), by: str = "hop", arm: str | None = None
    ) -> pd.DataFrame:
        """Fit the weights of some laws, as `analysis.fit` does.

        Args:
            law: Names from `analysis.LAWS`.
            by: ``all``, ``hop``, ``agent``, ``edge`` or ``model``.
            arm: Only this arm.

        Returns:
            The rows of ``weights.csv``.

        Example:
            >>> run.fit("fj", by="all", arm="clean").set_index("term").estimate.round(2).to_dict()
            {'anchor': 0.3, 'self': 0.2, 'own': 0.5, 'peers': 0.5, 'placebo': 0.0}
        """
        cells = self._probed() if arm == PROBE.name else self
        return cells.each(lambda tables: analysis.fit(tables, law, by, arm))

    def weights_table(self, format: str = "text") -> str:
        """Write the weights of every cell and hop as one table, with its key.

        Args:
            format: ``text``, ``markdown``, ``latex`` or ``csv``.

        Returns:
            The table: DeGroot beside Friedkin-Johnsen, and probed beside fitted.

        Example:
            >>> run.weights_table("markdown").splitlines()[2]
            '| hop | method | anchor | self | peers | DeGroot peers | n |'
        """
        if format not in FORMATS:
            raise InputError(f"No format is called '{format}'. {suggest(format, FORMATS)}")
        self.cell_name(1)  # Refuses a run that has finished nothing.
        if format == "csv":
            return as_csv(self.each(_named_weights))
        return printable(RENDERERS[format](self._overview.weights.table(self._overview.about)))

    def forecast(
        self,
        topology: Any,
        site: Node | Sequence[Node] = "first",
        *,
        law: str | Sequence[str] = AUTO,
        inject: Injections = (),
        start: Table | None = None,
        guard_at: Node | Sequence[Node] = (),
        guard_rates: Sequence[float] | None = None,
        run_size: int | None = None,
        **settings: Any,
    ) -> pd.DataFrame:
        """Predict how far an error would travel in other teams, with no calls.

        These results are the pilot: every cell of a sweep, with any probes.

        Args:
            topology: A name such as ``star:5`` or ``random:8:p=0.4``, a networkx graph, or a graph
                file, which may give each team its own edges.
            site: The nodes or roles that hold a wrong draft, or ``random:K``. With `inject` or
                `start`, the default is none.
            law: One of `analysis.LAWS`, or several to blend. By default the pilot chooses.
            inject: Injections as in a study, such as a comment, or a draft that does not persist.
            start: A log of the teams' own round 0. Agents that it marks `scripted` keep their
                answers.
            guard_at: The nodes, roles or edges at which the pilot's guard stands, or ``all``.
            guard_rates: In place of the pilot's guard, the shares of wrong and of right messages
                that are blocked.
            run_size: The intervals are for a run of so many questions; by default, the pilot's.
            settings: For `topology()`, such as `rounds` or `decider`.

        Returns:
            The table of `analysis.forecast`. Where teams differ or `start` is given, it also has
            two measures for each `round`: ``share``, of the unscripted agents who give the planted
            answer, and ``team``, whether that is the team's. Lifts are then by hop if teams differ,
            and absent if `start` has scripted agents.

        Example:
            >>> table = run.forecast("random:6:p=0.5", "random:2")
            >>> table.query("measure == 'share'")["round"].tolist()
            [0, 1, 2]
        """
        check_settings(settings, "forecast")
        wish = Wish(topology, settings, site=site, inject=inject, start=start, guard_at=guard_at)
        return targets.forecast(self._pilot(law), wish, guard_rates, run_size).as_table()

    def rank(
        self,
        topologies: Sequence[Any],
        site: Node | Sequence[Node] = "random:1",
        *,
        law: str | Sequence[str] = AUTO,
        inject: Injections = (),
        guard_at: Sequence[Node] = (),
        guard_rates: Sequence[float] | None = None,
        **settings: Any,
    ) -> pd.DataFrame:
        """Rank teams that were not run by their forecast harm, and say which are worth running.

        Args:
            topologies: The candidate graphs, each as for `forecast`.
            site: Where the wrong draft is. By default, each team draws one node.
            law: As for `forecast`.
            inject: In place of the wrong draft.
            guard_at: Each graph is tried with no guard, and with one at each of these in turn.
            guard_rates: In place of the pilot's guard.
            settings: For `topology()`.

        Returns:
            A row for each `graph` and `guard`, the least harmful first. `error` is how often the
            team is wrong under the injection, and `harm` is that less its error with neither
            injection nor guard; both have `_low` and `_high`. `calls` is for one question of so
            many `rounds`, and

            `outside` says that the pilot saw nothing like it. A candidate is `worth_running`
            unless another, for no more calls, has nine chances in ten of less harm, which
            `beaten_by` then names.

        Example:
            >>> run.rank(["chain:3", "vote:3"], site="first")["calls"].sort_values().tolist()
            [7.0, 9.0]
        """
        check_settings(settings, "rank")
        graphs = topologies if isinstance(topologies, list | tuple) else [topologies]
        wishes = [Wish(graph, settings, site=site, inject=inject) for graph in graphs]
        return targets.rank(self._pilot(law), wishes, guard_at, guard_rates).as_table()

    def _pilot(self, law: str | Sequence[str]) -> Forecaster:
        axes = next(iter(self.axes.values()), ()) if len(self.cells) > 1 else ()
        targets.need_alike_agents(axes, "Choose one cell, with --cell or .cell().")
        return Forecaster([tables for _, tables in self._all()], law)

    def figure(self, name: str = "overview", path: str | Path | None = None) -> Figure:
        """Draw a figure.

        Args:
            name: ``overview``, ``team``, ``spread``, ``weights``, ``conformity``, ``recovery``,
                ``influence``, ``trajectories``, ``accuracy``, ``guards`` or ``paper``; for a sweep,
                ``team``, ``weights``, ``guards``, ``heat-map``, ``harm`` or ``cost``.
            path: Where to save it, as PNG, SVG or PDF.

        Returns:
            A matplotlib figure.
        """
        from .analysis.figures import OF_A_STUDY, OF_A_SWEEP
        from .report.pictures import OF_ALL_CELLS, study_figure, sweep_figure

        file = None if path is None else as_path(path, "A figure's file")
        if name in OF_A_SWEEP or (name in OF_ALL_CELLS and len(self.cells) > 1):
            return sweep_figure(self._overview, name, file)
        if name in OF_A_STUDY:
            return study_figure(self.tables, name, file)
        raise InputError(
            f"No figure is called '{name}'. {suggest(name, [*OF_A_STUDY, *OF_A_SWEEP])}"
        )

    def export(self, out: str | Path) -> list[Path]:
        """Write every table as CSV.

        Args:
            out: Their folder.

        Returns:
            The files.
        """
        folder = as_path(out, "out")
        parts: dict[str, list[pd.DataFrame]] = {name: [] for name in _ALWAYS + _UNLESS_EMPTY}
        for cell, results in self._all():  # Each cell of a sweep is loaded only once.
            for name, part in _exported(results):
                parts[name].append(self._labelled(cell, part))
            if len(self.cells) > 1:
                self._overview.take_note(cell, results)
        tables = {name: self._stack(found) for name, found in parts.items() if found}
        if self.comparable:
            tables |= {"comparison": self.comparison, "guard_sites": self.guard_sites}
        return write_export(tables, folder)

    def _doubts(self) -> list[str]:
        """Why these results may not pass a gate, whatever their numbers."""
        return self._whole._doubts() if self._whole else []

    def __str__(self) -> str:
        return summarise(self._overview)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from .report.page import fragment

        return fragment(self._overview)


def overview_of(results: Results) -> Overview:
    """The findings behind some results, for swaylab's own commands."""
    return results._overview


def pilot_of(results: Results, law: str | Sequence[str]) -> Forecaster:
    """Some results as the pilot of forecasts, for swaylab's own commands."""
    return results._pilot(law)


def doubts_about(results: Results) -> list[str]:
    """Why some results may not pass a gate, whatever their numbers."""
    return results._doubts()
