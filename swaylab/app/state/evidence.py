"""Results over many questions: one cell's findings, and several cells compared."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from ...results import Results, overview_of
from ...runs import Run
from ...sim.study.axes import name_cell
from ...text import display
from ...text.formats import Table
from .calling import in_words
from .choices import NONE
from .measuring import Measurement

T = TypeVar("T")
# Results keep what they have worked out, and matplotlib is not safe between threads either.
ANALYSING = threading.RLock()
_WORKERS = ThreadPoolExecutor(3, "swaylab-app")
_QUICK = 0.05  # Seconds.
_MOST_ROWS, _MOST_COLUMNS = 60, 20


class Later(Generic[T]):
    """A value that is worked out off the page's thread. It is only ever given for its own key."""

    def __init__(self) -> None:
        self._key: object = None
        self._future: Future[T] | None = None
        self.problem = ""

    def get(self, key: object, work: Callable[[], T]) -> T | None:
        """The value for a key; None while it is being worked out, or if there is a `problem`."""
        if self._future is None or key != self._key:
            if self._future:
                self._future.cancel()
            self._key, self._future = key, _WORKERS.submit(work)
            self.problem = ""
            wait([self._future], _QUICK)
        if not self._future.done():
            return None
        if error := self._future.exception():
            self.problem = self.problem or in_words(error)
            return None
        return self._future.result()

    @property
    def state(self) -> tuple[object, bool]:
        """Changes when the value is ready."""
        return self._future, bool(self._future and self._future.done())


@dataclass(frozen=True)
class Evidence:
    """One cell's findings.

    Attributes:
        arm: The arm that its own numbers are about.
        figures: The names of its figures.
    """

    results: Results
    title: str
    arm: str
    sentences: list[str]
    tables: list[Table]
    caveats: list[str]
    figures: list[str]


def evidence_of(results: Run, cell: str | None) -> Evidence:
    """Analyse one cell."""
    with ANALYSING:
        cell = results.cell_name(cell)
        findings = overview_of(results).findings(cell)
        tables, figures = list(findings.main_tables), ["overview", "weights", "trajectories"]
        if findings.scorecard is not None:
            card = display.scorecard_table(findings.scorecard)
            tables.insert(0, Table(findings.scorecard_title, card))
        if findings.tradeoff is not None:
            tables.insert(1, findings.by_rate_table())
            figures.insert(0, "guards")
        if findings.tables.probes is not None:
            figures.append("conformity")
        if len(findings.travel.recovery_table().rows):
            figures.append("recovery")
        title = f"{cell}: {findings.title()}" if results.axes else findings.title()
        return Evidence(
            results=results.cell(cell),
            title=title,
            arm=findings.arm.name,
            sentences=findings.sentences,
            tables=[table for table in tables if len(table.rows)],
            caveats=findings.caveats,
            figures=[*figures, "team"],
        )


class Square(NamedTuple):
    """One cell in a heat map. `share` is from 0 to 1."""

    cell: str
    text: str
    share: float


@dataclass(frozen=True)
class HeatMap:
    """One measure, with the first axis down and the others across."""

    title: str
    measure: str
    corner: str
    columns: list[str]
    rows: dict[str, list[Square | None]]
    left_out: int


@dataclass(frozen=True)
class Comparison:
    """Several cells. The first of `tables` ranks them, if there are `heat_maps`."""

    results: Results
    title: str
    sentences: list[str]
    tables: list[Table]
    heat_maps: list[HeatMap]
    caveats: list[str]
    figures: list[str]


def comparison_of(results: Results) -> Comparison:
    """Rank the cells of a sweep."""
    with ANALYSING:
        overview, maps, figures = overview_of(results), [], ["weights"]
        if overview.comparable:
            rows = overview.comparison.sort_values("number").to_dict("records")
            maps = [
                _heat_map(rows, results, "accuracy", "Team accuracy, in the arm that is ranked")
            ]
            figures = ["heat-map", "cost", *figures]
            if overview.comparison["harm"].notna().any():
                maps.append(_heat_map(rows, results, "harm", "Harm: points of accuracy lost"))
                figures.insert(1, "harm")
        tables = [table for table in overview.main_tables if len(table.rows)]
        return Comparison(
            results, overview.title, overview.sentences, tables, maps, overview.caveats, figures
        )


def _heat_map(ranked: list[Any], results: Results, measure: str, title: str) -> HeatMap:
    squares: dict[tuple[str, str], Square] = {}
    for row in ranked:
        down, *across = results.axes[row["cell"]].values()
        text = display.shown(row, ".0%" if measure == "accuracy" else display.POINTS, measure)
        share = 0.0 if math.isnan(row[measure]) else max(0.0, row[measure])
        squares[down, ", ".join(across)] = Square(row["cell"], text, share)
    names = list(dict.fromkeys(down for down, _ in squares))[:_MOST_ROWS]
    columns = list(dict.fromkeys(across for _, across in squares))[:_MOST_COLUMNS]
    rows = {name: [squares.get((name, column)) for column in columns] for name in names}
    drawn = sum(square is not None for row in rows.values() for square in row)
    first, *others = results.axes[ranked[0]["cell"]]
    corner = f"{first} ↓  {', '.join(others)} →" if others else first
    return HeatMap(title, measure, corner, columns, rows, len(ranked) - drawn)


def as_cells(measurements: list[Measurement]) -> dict[str, tuple[dict[str, str], Measurement]]:
    """Measurements as the cells of a sweep, whose axes are the keys in which they differ."""
    parts = [each.plan.parts for each in measurements]
    keys = [key for key in next(iter(parts), ()) if len({each[key] for each in parts}) > 1]
    keys = keys or ["topology"]
    if "guard" not in keys and any(each["guard"] != NONE for each in parts):
        keys.append("guard")  # A table of guards has to name them.
    places = [{key: each[key] for key in keys} for each in parts]
    if len(set(map(name_cell, places))) < len(places):  # Such as one model at two servers.
        places = [
            place | {"run": m.plan.folder.name}
            for place, m in zip(places, measurements, strict=True)
        ]
    return {name_cell(place): (place, m) for place, m in zip(places, measurements, strict=True)}
