"""Constrained least squares from sums per question, and what those sums cannot identify."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from scipy.optimize import nnls
from scipy.sparse.csgraph import connected_components

from ..core.arrays import pieces
from ..core.intervals import (
    Array,
    Estimate,
    blocks,
    bounds,
    distinct_resamples,
    resamples,
    too_few,
    wilson,
)

# A direction in which the terms vary by less than this share of their size is not identified.
_RANK = 1e-7
_BLIND = 1e-4  # A projection on such directions that is above this is not rounding error.
# Reusing one solution's zeros is given up once it has often settled next to nothing.
_MOST_MISSES = 8
_FEWEST_SETTLED = 3


def minimise(gram: Array, pull: Array) -> Array:
    """For each of a stack of problems, the w >= 0 that minimises w'Gw / 2 - pull'w."""
    count, size = pull.shape
    ridge = 1e-11 * np.trace(gram, axis1=1, axis2=2) + 1e-300
    gram = gram + ridge[:, None, None] * np.eye(size)
    weights = np.zeros((count, size))
    waiting = np.arange(count)
    misses = 0
    while len(waiting):
        first, waiting = waiting[0], waiting[1:]
        values, vectors = np.linalg.eigh(gram[first])
        roots = np.sqrt(np.maximum(values, ridge[first]))
        target = vectors.T @ pull[first] / roots
        weights[first] = nnls((vectors * roots).T, target, maxiter=100 * size)[0]
        if misses > _MOST_MISSES or not len(waiting):
            continue
        # Resamples mostly share which weights are zero, so one exact solution settles many.
        (free,) = np.nonzero(weights[first] > 0)
        grams, pulls = gram[waiting], pull[waiting]
        tried = np.zeros((len(waiting), size))
        tried[:, free] = np.linalg.solve(grams[:, free][:, :, free], pulls[:, free, None])[..., 0]
        slope = np.einsum("bij,bj->bi", grams, tried) - pulls
        settled = (tried >= 0).all(axis=1) & (slope >= -ridge[waiting, None]).all(axis=1)
        weights[waiting[settled]] = tried[settled]
        waiting = waiting[~settled]
        if settled.sum() < _FEWEST_SETTLED:
            misses += 1
    return weights


def _solve(sums: Array, simplex: bool) -> Array:
    gram, pull, square = sums[:, :-1, :-1], sums[:, :-1, -1], sums[:, -1, -1]
    if not simplex:
        return minimise(gram, pull)
    # With weights that sum to 1, the error is w'Hw. Adding (1 - sum w)^2 in place of the
    # constraint changes only the solution's scale, so dividing by its sum is exact.
    errors = gram - pull[:, :, None] - pull[:, None, :] + square[:, None, None]
    scale = np.maximum(np.trace(errors, axis1=1, axis2=2), 1e-3 * square + 1e-300)
    weights = minimise(errors / scale[:, None, None] + 1, np.ones_like(pull))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _blind(sums: Array, simplex: bool) -> Array:
    """For each problem, the projection on changes of weight that change no prediction."""
    gram, size = sums[:, :-1, :-1], sums.shape[1] - 1
    scale = np.trace(gram, axis1=1, axis2=2)[:, None, None] / size + 1e-300
    if simplex:
        centre = np.eye(size) - 1 / size
        gram = centre @ gram @ centre + scale / size
    values, vectors = np.linalg.eigh(gram / scale)
    null = vectors * (values < _RANK)[:, None, :]
    return np.asarray(null @ null.transpose(0, 2, 1))


@dataclass(frozen=True)
class Solution:
    """The fit of one law to one group of revisions.

    Attributes:
        sums: For each question, the products of the terms and the result with each other.
        simplex: The weights sum to 1.
        n: How many revisions were fitted.
        sure: Stances are bare answers, so a perfect fit may only mean that no flip was seen.
    """

    terms: list[str]
    sums: Array
    simplex: bool
    n: int
    sure: bool = False

    @cached_property
    def weights(self) -> Array:
        """One best set of weights. Within a tangle of terms, its split is arbitrary."""
        return np.asarray(_solve(self.sums.sum(axis=0)[None], self.simplex)[0])

    @property
    def error(self) -> float:
        """The summed squared error."""
        residual = np.append(self.weights, -1)
        return max(0.0, float(residual @ self.sums.sum(axis=0) @ residual))

    @cached_property
    def _resampled(self) -> Array:
        return np.tensordot(resamples(len(self.sums)), self.sums, 1)

    @cached_property
    def draws(self) -> Array:
        """The weights in each resample."""
        return _solve(self._resampled, self.simplex)

    @cached_property
    def _blind_draws(self) -> Array | None:
        """What each kind of resample cannot identify; None if none is worse than the whole."""
        # A resample loses rank only if few questions supply it. Eighths of them show whether so.
        parts = [self.sums[start::8].sum(axis=0) for start in range(8)]
        ranks = np.trace(_blind(np.stack(parts), self.simplex), axis1=1, axis2=2)
        whole = np.trace(self._blind_whole)
        if (ranks < whole + 0.5).all():
            return None
        first, _ = distinct_resamples(len(self.sums))
        return _blind(self._resampled[first], self.simplex)

    @cached_property
    def _blind_whole(self) -> Array:
        return np.asarray(_blind(self.sums.sum(axis=0)[None], self.simplex)[0])

    @cached_property
    def tangles(self) -> list[list[str]]:
        """The terms, grouped so that those which cannot be told apart are together."""
        linked = np.abs(self._blind_whole) > _BLIND
        if not linked.any():
            return [[term] for term in self.terms]
        count, labels = connected_components(linked, directed=False)
        return [
            [self.terms[at] for at in np.flatnonzero(labels == label)] for label in range(count)
        ]

    def total(self, terms: list[str]) -> Estimate:
        """The sum of some terms' weights, blank if the data cannot identify it."""
        chosen = np.array([term in terms for term in self.terms], float)
        if chosen @ self._blind_whole @ chosen > _BLIND:
            return Estimate(n=self.n, note="the data cannot identify this weight")
        lows = highs = self.draws @ chosen
        if self._blind_draws is not None:  # Such a resample allows any value.
            _, kind = distinct_resamples(len(self.sums))
            blind = (self._blind_draws @ chosen @ chosen > _BLIND)[kind]
            lows, highs = np.where(blind, 0, lows), np.where(blind, max(1, lows.max()), highs)
        count = len(self.sums)
        values = self.weights @ chosen, bounds(lows, count)[0], bounds(highs, count)[1]
        estimate, low, high = (round(float(value), 8) for value in values)
        note = ""
        if np.isnan(low):
            note = too_few(count)
        elif self.sure and low == high and self.error < 1e-9:
            unseen = wilson(0, count)[1]
            low, high = estimate * (1 - unseen), estimate + unseen * (1 - estimate)
            note = "every revision fits exactly, so the interval allows for a flip not yet seen"
        elif self.simplex and high - low > 0.5:
            note = "weakly identified: more questions, or more disagreement, would narrow it"
        elif high < 1e-6:
            note = "at its bound of 0 in every resample"
        return Estimate(estimate, low, high, n=self.n, note=note)


def solve(
    terms: list[str], columns_of: Callable[[slice], list[Array]], questions: Array, *, simplex: bool
) -> Solution:
    """Fit the last column on the others, over all rows and options.

    `columns_of` gives the columns for some of the rows, so that all are never held at once.
    """
    units, count = blocks(questions)
    sums = np.zeros((count, len(terms) + 1, len(terms) + 1))
    for part in pieces(len(questions)):
        columns = columns_of(part)
        if simplex and columns[0].shape[1] == 1:  # An offset would hide how numbers vary.
            columns = [column - columns[-1] for column in columns]
        for one, other in combinations_with_replacement(range(len(columns)), 2):
            products = np.einsum("ij,ij->i", columns[one], columns[other])
            np.add.at(sums[:, one, other], units[part], products)
            sums[:, other, one] = sums[:, one, other]
    return Solution(terms, sums, simplex=simplex, n=len(questions))
