"""Ratings and estimates, coded by how near they are to the planted value."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...topologies.rules import MISSING
from .arrays import Vectors
from .coding import GOLD, PLANTED, Coding, TrialOf
from .intervals import Array


def as_values(column: pd.Series) -> Array:
    """A column of numbers or of their text; NaN for anything else."""
    positions, written = pd.factorize(column)
    numbers = pd.to_numeric(pd.Series(written, dtype=object), errors="coerce").to_numpy(float)
    return np.asarray(np.append(numbers, np.nan)[positions])


def _by_group(values: Array, groups: Array, count: int, how: str) -> Array:
    """A statistic of each group's values; NaN for a group that has none."""
    return np.array(pd.Series(values).groupby(groups).agg(how).reindex(range(count)), float)


class Values(Coding):
    """A value gives the planted answer if it is at least halfway there from round 0's median.

    Attributes:
        value: By row of the stances, and then NaN for a missing one.
        gold: By trial, the right value, as `planted` is the planted one; or NaN.
        closeness: By row, as `closeness_of` gives it.
        relative: Vectors are in units of each question's own range, so that a question about
            millions does not outweigh one about tens. A log of plain values keeps its units.
    """

    def __init__(self, stances: pd.DataFrame, trial_of: TrialOf, question: Array) -> None:
        super().__init__([])
        self._trial_of, trials = trial_of, len(question)
        trial, value = trial_of(stances), stances["value"].to_numpy(float)
        self.value = np.append(value, np.nan)
        self.gold, self.planted = (
            _by_group(as_values(stances[name]), trial, trials, "first")
            for name in ("gold", "planted")
        )
        first = stances["round"].to_numpy() == 0
        own = first & ~stances["scripted"].to_numpy(bool)
        self._start = _by_group(value[own], trial[own], trials, "median")
        apart = np.abs(value[own] - self.planted[trial[own]])
        self._distance = _by_group(apart, trial[own], trials, "mean")
        # Nobody can be moved to a value at which the team begins.
        self._movable = (self._distance > 0) & (self._start != self.planted)
        self.closeness = np.append(self.closeness_of(value, trial), np.nan)

        self.relative = "form" in stances
        self._zero, self._unit = np.zeros(trials), np.ones(trials)
        if self.relative:
            given = np.append(value[first], self.planted)
            groups = np.append(question[trial[first]], question)
            low, high = (_by_group(given, groups, trials, end)[question] for end in ("min", "max"))
            self._zero = np.nan_to_num(low)
            self._unit = np.where(high > low, high - low, np.maximum(np.abs(self._zero), 1))

    def closeness_of(self, values: Array, trial: Array) -> Array:
        """1 at the planted value, and 0 as far from it as agents were in round 0, on average."""
        distance = np.where(self._movable, self._distance, np.nan)[trial]
        return np.asarray(1 - np.abs(values - self.planted[trial]) / distance)

    def codes_of(self, values: Array, trial: Array) -> Array:
        """Whether each of some values gives the planted answer."""
        start, planted = self._start[trial], self.planted[trial]
        halfway = self._movable[trial] & ((2 * values - start - planted) * (planted - start) >= 0)
        return np.select([np.isnan(values), halfway], [MISSING, PLANTED], GOLD).astype(np.int8)

    def codes(self, table: pd.DataFrame, column: str) -> Array:
        """The codes of a column of values. No value counts as the right answer."""
        trial = self._trial_of(table)
        if column in ("gold", "planted"):
            known = self._movable[trial] & (column == "planted")
            return np.where(known, PLANTED, MISSING).astype(np.int8)
        return self.codes_of(_values(table, column), trial)

    def vectors(self, stances: pd.DataFrame) -> Array:
        """Each stance as the table gives it, and then a missing one."""
        return self.stated(stances, "answer").source

    def stated(self, table: pd.DataFrame, column: str) -> Vectors:
        """A column of values as vectors."""
        trial = self._trial_of(table)
        scaled = (_values(table, column) - self._zero[trial]) / self._unit[trial]
        return Vectors(np.append(scaled, np.nan)[:, None], np.arange(len(table), dtype=np.int32))


def _values(table: pd.DataFrame, column: str) -> Array:
    if column == "answer" and "value" in table:
        return np.asarray(table["value"].to_numpy(float))
    return as_values(table[column])
