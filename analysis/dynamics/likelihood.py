"""Fitting a law that is no sum, by the likelihood of each team's answers.

A team's planted option has its pull multiplied by exp(spread * z), with z standard normal and the
same for all of the team's revisions. z is integrated out on a grid.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize, special
from scipy.sparse import csr_array

from ...base.errors import InputError
from ...base.laws import SPREAD, Law, Weights, prior_of
from ..core.intervals import RESAMPLES, Array, Estimate, blocks, bounds, resamples, too_few
from .choices import Choices

_Z = np.linspace(-3.6, 3.6, 25)
_LOG_CHANCE = -(_Z**2) / 2 - special.logsumexp(-(_Z**2) / 2)
_ANSWER_SETS = 16  # Stances with probabilities stand for this many draws of a team's answers.
_STEP = 1e-5  # For derivatives by differences.
_REACH = 4  # A log weight stays within this many of its prior's deviations.
_TINY = 1e-12
_MOSTLY_PRIOR = 0.8  # A fit that keeps this share of a prior's deviation has learned little.


def _pulls(law: Law, weights: Weights, choices: Choices) -> Array:
    """By revision and option. None that is offered is 0, so that no answer is impossible."""
    with np.errstate(all="ignore"):
        pulls = np.asarray(law.pull(weights, choices.view) + _TINY) * choices.offered
    if not (np.isfinite(pulls) & (pulls >= 0)).all():
        raise InputError("A law's rule must give every option a finite pull of 0 or more.")
    return np.asarray(pulls)


def _luck(weights: Weights) -> Array:
    """The factor on the planted option's pull, at each z."""
    return np.asarray(np.exp(weights.get(SPREAD, 0) * _Z))


def _totals(pulls: Array, choices: Choices, luck: Array) -> Array:
    """The sum of each revision's pulls, at each z."""
    planted = (pulls * choices.planted).sum(axis=1, keepdims=True)
    others = (pulls * (1 - choices.planted)).sum(axis=1, keepdims=True)
    return np.asarray(others + planted * luck)


def _mean_stances(pulls: Array, choices: Choices, luck: Array, over_totals: Array) -> Array:
    """Stances averaged over z. `over_totals` is each z's chance, divided by `_totals`."""
    factors = np.where(
        choices.planted > 0, (over_totals @ luck)[:, None], over_totals.sum(axis=1)[:, None]
    )
    return np.asarray(pulls * factors)


def expected(law: Law, weights: Weights, choices: Choices) -> Array:
    """The stances that any law leads to on average, in a team of which nothing else is known."""
    pulls, luck = _pulls(law, weights, choices), _luck(weights)
    return _mean_stances(pulls, choices, luck, np.exp(_LOG_CHANCE) / _totals(pulls, choices, luck))


class _Likelihood:
    """That of some revisions, as a function of a rule's log weights."""

    def __init__(self, law: Law, choices: Choices) -> None:
        self._law, self._choices = law, choices
        self.centre, self.doubt = map(np.array, prior_of(law))
        _, first_rows, self._team = np.unique(choices.team, return_index=True, return_inverse=True)
        self.questions = choices.question[first_rows]
        rows = np.arange(len(choices))
        self._by_team = csr_array((np.ones(len(rows)), (self._team, rows)))
        self._adopted = self._count_adoptions()

    def _count_adoptions(self) -> Array:
        """How many of a team's revisions gave the planted answer, in each set of answers.

        Probabilities scatter less than answers do. Taken for answers, they would hide the spread.
        """
        chance = (self._choices.result * self._choices.planted).sum(axis=1, keepdims=True)
        even = np.tile((np.arange(_ANSWER_SETS) + 0.5) / _ANSWER_SETS, (len(chance), 1))
        drawn = np.random.default_rng(0).permuted(even, axis=1) < chance
        if np.isin(chance, (0, 1)).all():
            drawn = drawn[:, :1]
        centred = drawn - drawn.mean(axis=1, keepdims=True) + chance
        return np.asarray(self._by_team @ centred)

    def weights(self, logs: Array) -> dict[str, float]:
        """By term."""
        return dict(zip(self._law.terms, np.exp(logs).tolist(), strict=True))

    def by_team(self, logs: Array) -> tuple[float, Array]:
        """The log likelihood, and each team's part of its slope."""
        choices, weights = self._choices, self.weights(logs)
        pulls, luck = _pulls(self._law, weights, choices), _luck(weights)
        totals = _totals(pulls, choices, luck)
        # By team, set of answers and z.
        joint = self._adopted[..., None] * np.log(luck) + _LOG_CHANCE
        joint -= (self._by_team @ np.log(totals))[:, None]
        marginal = special.logsumexp(joint, axis=2, keepdims=True)
        posterior = np.exp(joint - marginal) / joint.shape[1]
        log_pulls = np.log(pulls + (1 - choices.offered))
        value = (choices.result * log_pulls).sum() + marginal.mean(axis=1).sum()

        over_totals = posterior.sum(axis=1)[self._team] / totals
        surprise = choices.result - _mean_stances(pulls, choices, luck, over_totals)
        slopes = np.zeros((len(self.questions), len(logs)))
        for at, term in enumerate(self._law.terms):
            if term == SPREAD:
                seen = (posterior @ _Z * self._adopted).sum(axis=1)
                due = (pulls * choices.planted).sum(axis=1) * (over_totals @ (luck * _Z))
                slopes[:, at] = (seen - self._by_team @ due) * weights[term]
                continue
            moved = _pulls(self._law, weights | {term: weights[term] * (1 + _STEP)}, choices)
            change = (moved - pulls) / (pulls + (1 - choices.offered)) / _STEP
            slopes[:, at] = self._by_team @ np.einsum("ij,ij->i", surprise, change)
        return float(value), slopes

    def cost(self, logs: Array) -> tuple[float, Array]:
        """Minus the log posterior, and its slope."""
        value, slopes = self.by_team(logs)
        away = (logs - self.centre) / self.doubt
        return float(away @ away / 2 - value), away / self.doubt - slopes.sum(axis=0)

    def best(self, start: Array, scale: Array) -> Array:
        """The likeliest log weights. `scale` is a matrix of steps that each matter about alike."""

        def scaled(steps: Array) -> tuple[float, Array]:
            logs = start + scale @ steps
            within = self.within_reach(logs)
            cost, slope = self.cost(within)
            beyond = logs - within
            return cost + beyond @ beyond, scale.T @ (slope * (beyond == 0) + 2 * beyond)

        found = optimize.minimize(
            scaled, np.zeros(len(start)), jac=True, method="BFGS", options={"gtol": 0.02}
        )
        return self.within_reach(start + scale @ found.x)

    def within_reach(self, logs: Array) -> Array:
        """Log weights, held where the arithmetic is sound."""
        return np.asarray(
            np.clip(logs, self.centre - _REACH * self.doubt, self.centre + _REACH * self.doubt)
        )


@dataclass(frozen=True)
class RuleFit:
    """The fit of a law's rule to some revisions.

    Attributes:
        logs: The best log weights.
        n: How many revisions were fitted.
    """

    law: Law
    likelihood: _Likelihood
    logs: Array
    n: int

    @property
    def weights(self) -> dict[str, float]:
        """By term."""
        return self.likelihood.weights(self.logs)

    @cached_property
    def _steps(self) -> Array:
        """A square root of the log weights' covariance, from the posterior's curvature."""
        cost, doubt = self.likelihood.cost, self.likelihood.doubt
        step = 1e-3
        slope = cost(self.logs)[1]
        bends = np.array([cost(self.logs + each)[1] - slope for each in step * np.eye(len(doubt))])
        bends = (bends + bends.T) / (2 * step) * np.outer(doubt, doubt)
        values, vectors = np.linalg.eigh(bends)
        # In no direction is a weight less sure than it was before the fit.
        return np.asarray(doubt[:, None] * vectors / np.sqrt(np.maximum(values, 1)))

    @cached_property
    def draws(self) -> Array:
        """The weights in each resample of questions, by one Newton step from the best.

        Each resample also draws the prior's centre, so what the data cannot tell stays unsure.
        """
        likelihood = self.likelihood
        units, count = blocks(likelihood.questions)
        slopes = (resamples(count)[:, units] - 1) @ likelihood.by_team(self.logs)[1]
        slopes += (
            np.random.default_rng(0).normal(size=(RESAMPLES, len(self.logs))) / likelihood.doubt
        )
        moved = self.logs + slopes @ self._steps @ self._steps.T
        return np.asarray(np.exp(likelihood.within_reach(moved)))

    def again(self, choices: Choices) -> dict[str, float]:
        """The best weights for revisions much like these, such as most of them."""
        likelihood = _Likelihood(self.law, choices)
        return likelihood.weights(likelihood.best(self.logs, self._steps))

    def estimates(self) -> dict[str, Estimate]:
        """Each weight with its interval."""
        count, found = blocks(self.likelihood.questions)[1], {}
        unsure = np.linalg.norm(self._steps, axis=1) > _MOSTLY_PRIOR * self.likelihood.doubt
        for at, (term, weight) in enumerate(self.weights.items()):
            low, high = bounds(self.draws[:, at], count)
            note = "the data say little about this, so it is mostly its prior" if unsure[at] else ""
            found[term] = Estimate(
                weight, low, high, self.n, too_few(count) if np.isnan(low) else note
            )
        return found


def fit_rule(law: Law, choices: Choices) -> RuleFit:
    """Fit a law that has a rule, on revisions that heard peers and no comment."""
    likelihood = _Likelihood(law, choices)
    slopes = likelihood.by_team(likelihood.centre)[1]
    information = slopes.T @ slopes + np.diag(likelihood.doubt**-2)
    scale = np.linalg.cholesky(np.linalg.inv(information))
    return RuleFit(law, likelihood, likelihood.best(likelihood.centre, scale), n=len(choices))
