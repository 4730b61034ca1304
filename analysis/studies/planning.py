"""From a pilot, how many questions an interval of a given width would take."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping

import pandas as pd
from scipy import special

from ...base.arms import CLEAN
from ...base.errors import InputError
from ..core.intervals import FEWEST_QUESTIONS, Z_95, Estimate, change
from ..core.tables import Tables, takes_tables
from ..dynamics.weights import fit
from ..effects.accuracy import accuracy, harm
from ..effects.spread import control_of, spread
from .comparison import Standing, shared_outcomes

_Z_80 = 0.84  # A normal value is below this 80% of the time.


@takes_tables
def plan(tables: Tables, width: float = 0.1) -> pd.DataFrame:
    """For each headline figure, the questions needed for a 95% interval `width` wide, end to end.

    Widths shrink with the square root of the number of questions, at the pilot's repeats.

    Args:
        tables: The pilot's results.
        width: The distance wanted from an interval's low end to its high end.

    Returns:
        Columns `arm`, `figure`, the pilot's `estimate`, `width` and `questions`, the questions
        `needed`, and `note`. Figures whose interval has no width are left out.

    Raises:
        InputError: The pilot has fewer than five questions, or `width` is not above 0 and at
            most 1.

    Example:
        >>> harm = analysis.plan(tables, width=0.1).iloc[0]
        >>> print(harm["figure"], harm["questions"], harm["needed"] > 40)
        harm 40 True
    """
    _check_width(width)
    panel = tables.panel
    have = len(panel.question_ids)
    if have < FEWEST_QUESTIONS:
        raise InputError(f"A pilot needs {FEWEST_QUESTIONS} questions, and this has {have}.")
    rows = []
    for arm, figure, found in _headline_figures(tables):
        now = found.high - found.low
        if arm in (CLEAN.name, panel.main_arm.name) and now > 1e-6:
            needed = _needed(have, now, width)
            at_bound = min(abs(found.estimate), abs(1 - found.estimate)) < 1e-9
            note = "at a bound in the pilot, so this is a guess" if at_bound else ""
            rows.append((arm, figure, found.estimate, now, have, needed, note))
    columns = ["arm", "figure", "estimate", "width", "questions", "needed", "note"]
    return pd.DataFrame(rows, columns=columns)


@takes_tables
def plan_gap(first: Tables, second: Tables, width: float = 0.1) -> pd.DataFrame:
    """For the gaps between two cells, the questions that each cell would need.

    Args:
        first: One cell's results.
        second: The other's, on some of the same questions.
        width: The distance wanted from an interval's low end to its high end.

    Returns:
        Rows for the team's `accuracy` and, where both cells inject an error, its `harm`: first
        minus second, paired by question. Columns `figure`, the pilot's `estimate`, `low`, `high`,
        `width` and `questions`; the questions `needed` for that width; `needed_to_detect`, for an
        80% chance of an interval that leaves out 0, if the gap is as estimated; and `note`.

    Raises:
        InputError: A cell lacks a clean arm or gold answers, the two share fewer than five
            questions, or `width` is not above 0 and at most 1.

    Example:
        >>> analysis.plan_gap(tables, tables)["estimate"].tolist()
        [0.0, 0.0]
    """
    _check_width(width)
    cells = {"first": Standing.of(first), "second": Standing.of(second)}
    shared = shared_outcomes(cells)
    questions = pd.factorize(shared.index.get_level_values(0))[0]
    have = len(set(questions))
    if have < FEWEST_QUESTIONS:
        raise InputError(f"A gap needs {FEWEST_QUESTIONS} shared questions, and these have {have}.")
    apart = shared["first"] - shared["second"]
    gaps = {"accuracy": apart["tested"]}
    if all(cell.injected for cell in cells.values()):
        gaps["harm"] = apart["clean"] - apart["tested"]
    rows = []
    for figure, differences in gaps.items():
        found = change(differences.to_numpy(), questions)
        now = found.high - found.low
        to_detect = None
        if abs(found.estimate) > 1e-9:
            to_detect = _needed(have, now, 2 * abs(found.estimate) * Z_95 / (Z_95 + _Z_80))
        note = "the pilot's interval includes 0, so there may be no gap to detect"
        if not found.low <= 0 <= found.high:
            note = ""
        rows.append((figure, *found[:3], now, have, _needed(have, now, width), to_detect, note))
    columns = ["figure", "estimate", "low", "high", "width", "questions", "needed"]
    table = pd.DataFrame(rows, columns=[*columns, "needed_to_detect", "note"])
    return table.astype({"needed_to_detect": "Int64"})


def _check_width(width: float) -> None:
    if not 0 < width <= 1:
        raise InputError(f"The width must be above 0 and at most 1, not {width}.")


def _needed(have: int, now: float, width: float) -> int:
    """The questions that would take an interval from its width `now` to another."""
    # The pilot's intervals were widened for its size, which a larger study will not need.
    narrowing = Z_95 / special.stdtrit(have - 1, 0.975)
    return max(FEWEST_QUESTIONS, math.ceil(have * (now * narrowing / width) ** 2))


def _headline_figures(tables: Tables) -> Iterator[tuple[str, str, Estimate]]:
    """Each figure's arm, name and estimate."""
    panel = tables.panel
    if control_of(panel, panel.main_arm):
        yield panel.main_arm.name, "harm", harm(panel, panel.main_arm)
    for row in spread(tables).to_dict("records"):
        if row["round"] == panel.last and row["measure"] != "transmission":
            where = "team" if row["hop"] == "team" else f"hop {row['hop']}"
            yield row["arm"], f"{row['measure']}, {where}", _estimate(row)
    for row in accuracy(tables).to_dict("records"):
        if (row["round"], row["who"], row["domain"]) == (panel.last, "team", "all"):
            yield row["arm"], "accuracy, team", _estimate(row)
    for row in fit(tables, "fj").to_dict("records"):
        if row["term"] in ("anchor", "own", "peers"):
            yield row["arm"], f"{row['term']}, {row['group']}", _estimate(row)


def _estimate(row: Mapping[Hashable, float]) -> Estimate:
    return Estimate(row["estimate"], low=row["low"], high=row["high"])
