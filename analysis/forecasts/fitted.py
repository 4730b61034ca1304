"""Any law, fitted to a pilot so that it can be played."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ...base.errors import InputError
from ...base.laws import Inputs, Law, log_odds
from ..core.intervals import Array
from ..dynamics.choices import Choices
from ..dynamics.likelihood import expected, fit_rule
from ..dynamics.solver import Solution, solve
from .pilot import NO_PEER_WEIGHT, Pilot
from .playing import COMMENT_ALONE, COMMENT_WITH_PEERS, Agents

DRAWS = 100  # Resamples of the pilot.
SPLITS = (0.0, 0.5, 1.0)  # The anchor's shares of anchor + self that are tried, if it is unknown.


class Fitted:
    """A law's weights on a pilot, and on resamples of the pilot's questions.

    Attributes:
        best: By term.
        splits: By term, the weights for each of `SPLITS` where the pilot gives anchor and self only
            as a sum; or else the best alone.
        draws: By term, the weights in each resample. An unknown split is drawn afresh in each.
    """

    def __init__(self, law: Law, pilot: Pilot) -> None:
        self.law, self._pilot = law, pilot
        self._rule = fit_rule(law, pilot.plain) if law.rule else None
        tangled = False
        if self._rule:
            self.best = self._rule.weights
            self.draws = dict(zip(law.terms, self._rule.draws[:DRAWS].T, strict=True))
        else:
            solution = _least_squares(law, pilot.plain)
            if "peers" in law.terms and ["peers"] not in solution.tangles:
                raise InputError(NO_PEER_WEIGHT)
            self.best = _by_term(solution)
            self.draws = dict(zip(solution.terms, solution.draws[:DRAWS].T, strict=True))
            tangled = any({"anchor", "self"} <= set(tangle) for tangle in solution.tangles)
        self._comment, comment_draws = self._fit_comment()
        self.best |= self._comment
        self.draws |= comment_draws
        self.splits = {term: np.array([weight]) for term, weight in self.best.items()}
        if tangled:
            self.splits = _split(self.splits, np.array(SPLITS))
            self.draws = _split(self.draws, np.random.default_rng(0).random(DRAWS))
            self.best = {term: float(values[1]) for term, values in self.splits.items()}

    def again(self, choices: Choices) -> dict[str, float]:
        """The best weights for part of the pilot."""
        if self._rule:
            return self._rule.again(choices) | self._comment
        return _by_term(_least_squares(self.law, choices)) | self._comment

    def agents(self, weights: Mapping[str, Array]) -> Agents:
        """Agents with some weights, which are by set or by team and set."""
        by_team = {term: np.atleast_2d(values) for term, values in weights.items()}
        pilot = self._pilot
        return Agents(
            self.law,
            by_team,
            graded=pilot.graded,
            says_stances=pilot.cells[0].panel.says_stances,
            sharpness=pilot.sharpness,
            anchors_on_a_draft=pilot.cells[0].tables.synthetic,
        )

    def _fit_comment(self) -> tuple[dict[str, float], dict[str, Array]]:
        """The share of a stance that goes to what a comment argues for, after the law has acted."""
        choices, best, draws = self._pilot.commented, {}, {}
        if not len(choices):
            return {}, {}
        without = expected(self.law, self.best, choices)
        room = choices.comment - without
        moved, most = ((each * room).sum(axis=1) for each in (choices.result - without, room))
        counts = np.vstack([np.ones(len(choices)), self._pilot.counts(choices.question, DRAWS)])
        alone = choices.peers == 0
        for term, rows in ((COMMENT_ALONE, alone), (COMMENT_WITH_PEERS, ~alone)):
            chosen = counts * rows if rows.any() else counts
            found = np.clip(chosen @ moved / np.maximum(chosen @ most, 1e-9), 0, 1)
            best[term], draws[term] = float(found[0]), found[1:]
        return best, draws


def _least_squares(law: Law, choices: Choices) -> Solution:
    terms = law.active(Inputs.PEERS)
    known = {
        "anchor": choices.first,
        "self": choices.last,
        "peers": choices.heard / choices.peers[:, None],
        "prior": choices.prior,
    }

    def columns(part: slice) -> list[Array]:
        vectors = {term: known[term][part] for term in terms} | {"result": choices.result[part]}
        return log_odds(vectors, choices.offered[part]) if law.logarithmic else [*vectors.values()]

    return solve(terms, columns, choices.question, simplex=not law.logarithmic)


def _by_term(solution: Solution) -> dict[str, float]:
    return dict(zip(solution.terms, solution.weights.tolist(), strict=True))


def _split(weights: Mapping[str, Array], shares: Array) -> dict[str, Array]:
    own = weights["anchor"] + weights["self"]
    found = {term: np.broadcast_to(values, shares.shape) for term, values in weights.items()}
    return found | {"anchor": own * shares, "self": own * (1 - shares)}
