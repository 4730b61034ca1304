"""Every revision, with the terms that a law may use to explain it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...base.arms import Arm
from ...base.laws import Inputs
from ..core.arrays import Vectors
from ..core.groups import Groups
from ..core.inbox import Places
from ..core.intervals import Array
from ..core.panel import Panel


@dataclass(frozen=True)
class Updates:
    """Revisions, one to a row.

    Attributes:
        result: The stance that each revision led to.
        terms: Each term's vectors. A row of NaN means that the term is missing there.
        arm: Each one's arm, by its position among the panel's.
        inputs: What each revision heard, as values of `Inputs`.
        usable: Not scripted, with its result and its own earlier stances known.
    """

    trial: Array
    round: Array
    agent: Array
    arm: Array
    result: Vectors
    terms: dict[str, Vectors]
    inputs: Array
    usable: Array

    def take(self, chosen: Array | slice) -> Updates:
        """Some of the rows, which are marked, listed or in a slice."""
        if isinstance(chosen, np.ndarray) and chosen.dtype == bool and chosen.all():
            return self
        return Updates(
            trial=self.trial[chosen],
            round=self.round[chosen],
            agent=self.agent[chosen],
            arm=self.arm[chosen],
            result=self.result.take(chosen),
            terms={name: vectors.take(chosen) for name, vectors in self.terms.items()},
            inputs=self.inputs[chosen],
            usable=self.usable[chosen],
        )

    def by_group(self, groups: Groups) -> Iterator[tuple[int, str, Updates]]:
        """The number and name of each group of agents that has rows, and those rows."""
        rows = groups.rows(self.trial, self.agent)
        for key, name in groups.names.items():
            if key in rows:
                yield key, name, self.take(rows[key])

    def complete(self, terms: Sequence[str]) -> Array:
        """The usable rows that have all of these terms."""
        known = self.usable.copy()
        for term in terms:
            known &= ~np.isnan(self.terms[term].column(0))
        return known


def collect(panel: Panel, arms: Sequence[Arm], *, prior: bool = False) -> Updates:
    """The revisions of some arms. Those of the alone arm get the messages that it did not hear."""
    parts = [_collect(panel, arm, prior) for arm in arms]
    if len(parts) == 1:
        return parts[0]
    terms = {name: Vectors.joined([part.terms[name] for part in parts]) for name in parts[0].terms}
    names = ("trial", "round", "agent", "arm", "inputs", "usable")
    joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return Updates(terms=terms, result=Vectors.joined([part.result for part in parts]), **joined)


def _revisions(panel: Panel, arm: Arm) -> Places:
    """Where an agent revised, or heard something and has no stance."""
    latest = panel.latest(arm)
    due = (latest < 0) & (panel.inbox(arm).heard > 0)
    due[:, 1:] |= latest[:, 1:] != latest[:, :-1]
    trial, number, agent = np.nonzero(due & panel.present(arm)[:, None, :])
    return trial.astype(np.int32), number.astype(np.int16), agent.astype(np.int16)


def _collect(panel: Panel, arm: Arm, prior: bool) -> Updates:
    rows, latest, inbox = panel.rows(arm), panel.latest(arm), panel.inbox(arm)
    trial, number, agent = place = _revisions(panel, arm)
    now, last, first = rows[place], latest[trial, number - 1, agent], rows[trial, 0, agent]
    commented = inbox.comments[place] > 0
    terms = {
        "anchor": Vectors(panel.vector, first),
        "self": Vectors(panel.vector, last),
        "peers": Vectors.of(inbox.peers(place)),
        "comment": Vectors(panel.vector[-1:], np.zeros(len(trial), np.int8)),
    }
    if commented.any():
        terms["comment"] = Vectors.of(inbox.comment(place))
    if prior:
        terms["prior"] = Vectors.of(_prior(panel, arm)[trial, agent])
    usable = np.ones(len(trial), bool)
    for each in (now, last, first):
        usable &= ~panel.scripted[each] & ~np.isnan(panel.vector[each, 0])
    inputs = np.zeros(len(trial), np.int8)
    inputs[inbox.heard[place] > 0] = Inputs.PEERS
    inputs[commented] |= np.int8(Inputs.COMMENT)
    return Updates(
        trial=trial,
        round=number,
        agent=agent,
        arm=np.full(len(trial), panel.arms.index(arm), np.int16),
        result=Vectors(panel.vector, now),
        terms=terms,
        inputs=inputs,
        usable=usable,
    )


def _prior(panel: Panel, arm: Arm) -> Array:
    """The mean round-0 stance on the same question of the model's other agents and repeats."""
    first = panel.rows(arm)[:, 0]
    known = ~np.isnan(panel.vector[first, 0]) & ~panel.scripted[first]
    vectors = np.where(known[..., None], panel.vector[first], 0)
    group = panel.question[:, None] * (len(panel.models) + 1) + panel.model + 1
    totals = np.zeros((group.max() + 1, vectors.shape[-1]))
    np.add.at(totals, group, vectors)
    others = np.bincount(group.ravel(), known.ravel())[group] - known
    return np.asarray((totals[group] - vectors) / np.where(others, others, np.nan)[..., None])
