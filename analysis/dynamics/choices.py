"""Revisions among options, written out in full: all that any law may use to explain each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from ...base.arms import Arm
from ...base.laws import Inputs, View
from ..core.arrays import rows_by_value
from ..core.intervals import Array
from ..core.panel import Panel
from .updates import Updates

_MOST_ROWS = 10_000  # More would slow a fit by likelihood, and hardly narrow it.
_MOST_ROWS_A_TEAM = 200  # More would pin a team's luck down between two points of its grid.


@dataclass(frozen=True)
class Choices:
    """Revisions, one to a row. The fields down to `result` have a column for each option.

    Attributes:
        comment: What a comment argued for; all 0 where none was heard.
        offered: 1 for the options that the question has.
        result: The stance that the revision led to.
        peers: How many messages came from other agents.
        team: Revisions of one question in one repeat have the same number, whatever their arm.
        question: Likewise, whatever their repeat.
    """

    first: Array
    last: Array
    said: Array
    heard: Array
    prior: Array
    gold: Array
    planted: Array
    comment: Array
    offered: Array
    result: Array
    peers: Array
    team: Array
    question: Array

    @classmethod
    def of(cls, panel: Panel, updates: Updates) -> Choices:
        """From usable revisions that lack nothing that they heard."""
        trial, count = updates.trial, len(updates.trial)
        peers, last = np.zeros((2, count), int)
        prior = np.zeros((count, len(panel.letters)))
        for number, rows in rows_by_value(updates.arm).items():
            arm, own = panel.arms[number], updates.take(rows)
            peers[rows] = panel.inbox(arm).heard[own.trial, own.round, own.agent]
            last[rows] = panel.latest(arm)[own.trial, own.round - 1, own.agent]
            prior[rows] = team_priors(panel, arm, own.trial)
        commented = (updates.inputs & Inputs.COMMENT) > 0
        gold, planted = roles(panel, trial)
        return cls(
            first=updates.terms["anchor"].at(),
            last=panel.vector[last],
            said=np.nan_to_num(panel.said(last).at()),
            heard=np.nan_to_num(updates.terms["peers"].at()) * peers[:, None],
            prior=prior,
            gold=gold,
            planted=planted,
            comment=np.where(commented[:, None], updates.terms["comment"].at(), 0),
            offered=offered_options(panel, trial),
            result=updates.result.at(),
            peers=peers,
            team=trial,
            question=panel.question[trial],
        )

    @classmethod
    def joined(cls, parts: Sequence[Choices]) -> Choices:
        """One after another. Questions with fewer options get more that they do not offer."""
        width = max(part.result.shape[1] for part in parts)
        return cls(
            **{
                each.name: np.concatenate([widened(getattr(p, each.name), width) for p in parts])
                for each in fields(cls)
            }
        )

    def take(self, chosen: Array) -> Choices:
        """Some of the rows."""
        return Choices(**{each.name: getattr(self, each.name)[chosen] for each in fields(self)})

    def __len__(self) -> int:
        return len(self.team)

    @property
    def commented(self) -> Array:
        """Which revisions heard a comment."""
        return np.asarray(self.comment.any(axis=1))

    @property
    def view(self) -> View:
        """What a law is stepped on."""
        return View(
            first=self.first,
            last=self.last,
            said=self.said,
            heard=self.heard,
            peers=np.maximum(self.peers, 1)[:, None],
            unclaimed=(self.peers == 0)[:, None],
            prior=self.prior,
            gold=self.gold,
            planted=self.planted,
        )


def widened(values: Array, width: int) -> Array:
    """An array with more options on its last axis, all 0. One with a single axis has no options."""
    if values.ndim == 1:
        return values
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, width - values.shape[-1])])


def roles(panel: Panel, trials: Array) -> tuple[Array, Array]:
    """Some trials' gold and planted options, as vectors that are all 0 where there is none."""
    gold, planted = (
        np.nan_to_num(panel.one_hot(codes[trials])) for codes in (panel.gold, panel.planted)
    )
    return gold, planted * (1 - gold)


def offered_options(panel: Panel, trials: Array) -> Array:
    """Some trials' options. Bare answers do not show them, so there every letter is one."""
    offered = panel.offered[trials]
    return np.asarray(offered | ~offered.any(axis=1, keepdims=True), float)


def team_priors(panel: Panel, arm: Arm, trials: Array) -> Array:
    """For each of some trials, the mean round-0 stance of an arm's unscripted agents."""
    distinct, back = np.unique(trials, return_inverse=True)
    first = panel.rows(arm)[distinct, 0]
    known = ~np.isnan(panel.vector[first, 0]) & ~panel.scripted[first]
    totals = np.where(known[..., None], panel.vector[first], 0).sum(axis=1)
    return np.asarray((totals / np.maximum(known.sum(axis=1), 1)[:, None])[back])


def few_enough(teams: Array) -> Array:
    """The positions of all revisions, or if there are very many, of a fixed sample of them."""
    rng, kept, count = np.random.default_rng(0), [], 0
    by_team = list(rows_by_value(teams).values())
    for at in rng.permutation(len(by_team)):
        kept.append(rng.permutation(by_team[at])[:_MOST_ROWS_A_TEAM])
        count += len(kept[-1])
        if count >= _MOST_ROWS:
            break
    return np.sort(np.concatenate(kept))
