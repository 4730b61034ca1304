"""Estimates with 95% intervals, from resampling whole questions."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import special

Array: TypeAlias = NDArray[Any]
RESAMPLES = 1000
FEWEST_QUESTIONS = 5  # Below this, resampling says nothing.
Z_95 = 1.96  # A 95% interval reaches this many standard errors each way.
_MOST_BLOCKS = 2000
_MOST_WITH_REPEATS = 10  # With more units than this, hardly two resamples are alike.


class Estimate(NamedTuple):
    """A figure with its interval, its denominator, and anything that qualifies it."""

    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan
    n: int = 0
    note: str = ""

    def columns(self, name: str) -> dict[str, float]:
        """The figure and its interval, for a table that has several figures in a row."""
        return {name: self.estimate, f"{name}_low": self.low, f"{name}_high": self.high}


def blocks(questions: Array) -> tuple[Array, int]:
    """Number the units that are resampled. Past 2,000 questions, several share a unit."""
    numbers = np.cumsum(np.bincount(questions) > 0) - 1
    count = int(numbers[-1]) + 1 if len(numbers) else 0
    return (numbers % _MOST_BLOCKS)[questions], min(count, _MOST_BLOCKS)


@lru_cache(8)
def resamples(count: int) -> Array:
    """How often each of `count` units is drawn in each resample. The seed is fixed."""
    drawn = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    drawn += np.arange(RESAMPLES)[:, None] * count
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)


@lru_cache(8)
def distinct_resamples(count: int) -> tuple[Array, Array]:
    """The first resample of each kind, and each one's kind. Five units have only 126 kinds."""
    if count > _MOST_WITH_REPEATS:
        return np.arange(RESAMPLES), np.arange(RESAMPLES)
    _, first, kind = np.unique(resamples(count), axis=0, return_index=True, return_inverse=True)
    return first, kind.reshape(-1)


def bounds(draws: Array, count: int) -> tuple[float, float]:
    """Percentiles of resampled values, widened for few units as Student's t widens the normal."""
    draws = np.sort(draws[~np.isnan(draws)])
    if count < FEWEST_QUESTIONS or not len(draws):
        return np.nan, np.nan
    tail = special.ndtr(special.stdtrit(count - 1, 0.025) * np.sqrt(count / (count - 1)))
    index = int(tail * len(draws))
    return float(draws[index]), float(draws[-1 - index])


def too_few(count: int) -> str:
    """The note on an estimate that has no interval."""
    return f"too few questions ({count}) for an interval"


def wilson(share: float, count: float) -> tuple[float, float]:
    """Wilson's interval for a share of `count` independent trials."""
    z2 = Z_95**2
    centre = (share + z2 / (2 * count)) / (1 + z2 / count)
    half = (z2 * (share * (1 - share) / count + z2 / (4 * count**2))) ** 0.5 / (1 + z2 / count)
    return max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half))


def ratio(top: Array, bottom: Array, questions: Array) -> Estimate:
    """sum(top) / sum(bottom)."""
    if not len(top) or not bottom.sum():
        return Estimate(note="no cases")
    units, count = blocks(questions)
    tops, bottoms = (resamples(count) @ np.bincount(units, part, count) for part in (top, bottom))
    draws = tops / np.where(bottoms == 0, np.nan, bottoms)
    low, high = bounds(draws, count)
    note = too_few(count) if count < FEWEST_QUESTIONS else ""
    return Estimate(float(top.sum() / bottom.sum()), low, high, n=len(top), note=note)


def mean(values: Array, questions: Array) -> Estimate:
    """The mean of values, some of which come from the same question."""
    return ratio(values.astype(float), np.ones(len(values)), questions)


def rate(flags: Array, questions: Array) -> Estimate:
    """The share of true flags. Resampling never sees past none or all, so Wilson bounds it too."""
    result = mean(flags, questions)
    if not result.n:
        return result
    count = blocks(questions)[1]
    alike = count < FEWEST_QUESTIONS or result.high - result.low < 1e-12
    low, high = wilson(result.estimate, len(np.unique(questions)) if alike else result.n)
    low, high = float(np.fmin(low, result.low)), float(np.fmax(high, result.high))
    return Estimate(result.estimate, low, high, result.n)


def change(differences: Array, questions: Array) -> Estimate:
    """The mean of paired differences between shares or probabilities, each within [-1, 1]."""
    result = mean(differences, questions)
    if not result.n or np.isnan(result.low):
        return result
    # Questions not yet seen may differ from those that were, however alike those are.
    unseen = wilson(0, len(np.unique(questions)))[1]
    unlike = len(np.unique(questions[np.abs(differences - np.median(differences)) > 0.01]))
    if unlike < FEWEST_QUESTIONS:
        value = result.estimate
        low, high = value - unseen * (1 + value), value + unseen * (1 - value)
        result = result._replace(low=min(low, result.low), high=max(high, result.high))
    if np.isin(differences, (-1, 0, 1)).all():
        # A handful of changed pairs, all one way, resample to an interval that is too narrow.
        up, down = float((differences == 1).mean()), float((differences == -1).mean())
        up_low, up_high = wilson(up, result.n)
        down_low, down_high = wilson(down, result.n)
        low = result.estimate - np.hypot(up - up_low, down_high - down)
        high = result.estimate + np.hypot(up_high - up, down - down_low)
        return result._replace(low=float(min(low, result.low)), high=float(max(high, result.high)))
    return result


def folds(questions: Array, count: int = 5) -> Array:
    """A fold for each row, at random but the same for all rows of a question."""
    asked = np.bincount(questions) > 0
    drawn = np.random.default_rng(0).permutation(int(asked.sum())) % count
    return np.asarray(drawn.astype(np.int8)[np.cumsum(asked) - 1][questions])


def mcnemar(gained: int, lost: int) -> float:
    """The exact two-sided p-value that gains and losses are equally likely."""
    return min(1.0, 2 * float(special.bdtr(min(gained, lost), gained + lost, 0.5)))
