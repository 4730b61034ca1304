"""Every analysis of a study, a sweep or a log, as DataFrames."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from . import analysis
from .analysis import Tables
from .analysis.studies.caveats import failures
from .analysis.studies.comparison import prevention
from .base.arms import CLEAN
from .base.errors import InputError, suggest
from .sim.study.grid import name_cell
from .text.inert import write_csv
from .text.summary import summarise
from .topologies import Node
from .topologies import topology as build_topology


def _plain(table: pd.DataFrame | None) -> pd.DataFrame:
    """A copy without categorical columns, which save memory but surprise in a notebook."""
    if table is None:
        return pd.DataFrame()
    names = table.select_dtypes("category")
    return table.astype(dict.fromkeys(names, object)).infer_objects()


class Results:
    """The tables of a sweep hold all of its cells, with a `cell` column and one for each axis.

    Attributes:
        cells: Each cell's tidy tables, for the functions of `swaylab.analysis`.
        axes: Each cell's place in the sweep; empty for a single study.
    """

    def __init__(
        self, cells: Mapping[str, Tables], axes: Mapping[str, dict[str, str]] | None = None
    ) -> None:
        self.cells, self.axes = cells, axes or {}

    def cell(self, name: str | int) -> Results:
        """One cell of a sweep, by name or by number from 1."""
        name = self.cell_name(name)
        return Results({name: self.cells[name]})

    def cell_name(self, name: str | int | None = None) -> str:
        """The full name of a cell; without one, of the only cell."""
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
        """Apply an analysis to every cell, and stack the results."""
        if not self.axes or not self.cells:
            return analyse(self.tables)
        parts = []
        for name, tables in self.cells.items():
            part = analyse(tables)
            axes = {
                axis + "_axis" * (axis in part): value for axis, value in self.axes[name].items()
            }
            parts.append(part.assign(cell=name, **axes))
        return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)

    @cached_property
    def stances(self) -> pd.DataFrame:
        """Every stance."""
        return self.each(lambda tables: _plain(tables.stances))

    @cached_property
    def messages(self) -> pd.DataFrame:
        """Every message and comment. A log has none."""
        return self.each(lambda tables: _plain(tables.messages))

    @cached_property
    def decisions(self) -> pd.DataFrame:
        """The team's answers. A log has none."""
        return self.each(lambda tables: _plain(tables.decisions))

    @cached_property
    def spread(self) -> pd.DataFrame:
        """Lift, adoption and transmission by round and hop."""
        return self.each(analysis.spread)

    @cached_property
    def weights(self) -> pd.DataFrame:
        """DeGroot and Friedkin-Johnsen weights by hop."""
        return self.fit()

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        """Accuracy by arm, domain and round."""
        return self.each(analysis.accuracy)

    @cached_property
    def impact(self) -> pd.DataFrame:
        """Answers fixed and broken by revising."""
        return self.each(analysis.impact)

    @cached_property
    def scorecard(self) -> pd.DataFrame:
        """What the guard stops, lets through and costs."""
        if not (guarded := [name for name in self.cells if _guarded(self.cells[name])]):
            raise InputError("This study has no guard to score. Run it with --guard NAME.")
        return Results({name: self.cells[name] for name in guarded}, self.axes).each(
            analysis.scorecard
        )

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """The cells, ranked."""
        table = analysis.compare(self.cells)
        table.insert(0, "number", [list(self.cells).index(name) + 1 for name in table["cell"]])
        axes = pd.DataFrame([self.axes.get(name, {}) for name in table["cell"]])
        return table.join(axes.rename(columns={name: f"{name}_axis" for name in table}))

    @cached_property
    def guard_sites(self) -> pd.DataFrame:
        """A sweep's guards, by the wrong team answers that they prevent for each extra call.

        Cells that differ only in their injection are averaged, since nobody chooses where an error
        starts. A guard that helps at no cost in calls comes first.
        """
        groups: dict[str, list[str]] = {}
        for name in (name for name, tables in self.cells.items() if _guarded(tables)):
            axes = self.axes.get(name, {})
            kept = {axis: value for axis, value in axes.items() if not axis.startswith("inject")}
            groups.setdefault(name_cell(kept) or "the guard" if axes else name, []).append(name)
        table = pd.DataFrame(
            {"guard": label, "cells": len(names)} | prevention(self.cells[name] for name in names)
            for label, names in groups.items()
        )
        if table.empty:
            return table
        free = (table["extra_calls"] <= 0) & (table["prevented"] > 0)
        table = table.assign(merit=table["per_call"].mask(free, float("inf")).fillna(0))
        table = table.sort_values(["merit", "prevented"], ascending=False, ignore_index=True)
        return table.drop(columns="merit")

    def fit(
        self, law: str | Sequence[str] = ("degroot", "fj"), by: str = "hop", arm: str | None = None
    ) -> pd.DataFrame:
        """Weights of some laws, by all, hop, agent, edge or model. See `analysis.fit`."""
        return self.each(lambda tables: analysis.fit(tables, law, by, arm))

    def forecast(
        self, topology: Any, site: Node | Sequence[Node] = "first", **settings: Any
    ) -> pd.DataFrame:
        """The spread of a wrong draft on another topology. See `analysis.forecast`."""
        sites = [site] if isinstance(site, int | str) else site
        return analysis.forecast(self.tables, build_topology(topology, **settings), sites)

    def figure(self, name: str = "overview", path: str | Path | None = None) -> Any:
        """A matplotlib figure by name, saved as PNG, SVG or PDF if `path` is given."""
        from .analysis import figures

        if name in figures.OF_A_SWEEP:
            synthetic, about = any(tables.synthetic for tables in self.cells.values()), ""
            figure = figures.OF_A_SWEEP[name](
                self.comparison, list(next(iter(self.axes.values()), ()))
            )
        elif name in figures.OF_A_STUDY:
            synthetic, figure = self.tables.synthetic, figures.OF_A_STUDY[name](self.tables)
            about = f"{self.tables.topology.name}, {len(self.tables.panel.question_ids)} questions"
        else:
            known = [*figures.OF_A_STUDY, *figures.OF_A_SWEEP]
            raise InputError(f"No figure is called '{name}'. {suggest(name, known)}")
        return figures.finish(figure, synthetic, path, about)

    def export(self, out: str | Path) -> list[Path]:
        """Write every table as CSV, and return the files."""
        tables = {name: getattr(self, name) for name in ("stances", "spread", "weights")}
        if any(cell.messages is not None for cell in self.cells.values()):
            tables |= {"messages": self.messages, "decisions": self.decisions}
        optional = {
            "accuracy": self.accuracy,
            "impact": self.impact,
            "failures": self.each(failures),
            "signals": self.each(analysis.signals),
            "support": self.each(lambda cell: _plain(cell.support)),
            "costs": self.each(lambda cell: _plain(cell.costs)),
        }
        if any(map(_guarded, self.cells.values())) and len(self.accuracy):
            optional["scorecard"] = self.scorecard
        if self.comparable:
            optional |= {"comparison": self.comparison, "guard_sites": self.guard_sites}
        tables |= {name: table for name, table in optional.items() if len(table)}
        return [write_csv(table, Path(out) / f"{name}.csv") for name, table in tables.items()]

    @property
    def comparable(self) -> bool:
        """Whether there are cells to rank: several, sharing questions that have gold answers."""
        try:
            return len(self.cells) > 1 and len(self.comparison) > 0
        except InputError:
            return False

    def __str__(self) -> str:
        return summarise(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from .report import notebook_view

        return notebook_view(self)


def _guarded(tables: Tables) -> bool:
    return CLEAN.with_guard() in tables.panel.arms
