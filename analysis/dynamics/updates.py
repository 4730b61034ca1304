"""Every revision, with the terms that a law may use to explain it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntFlag

import numpy as np

from ...base.arms import Arm
from ..core.intervals import Array
from ..core.panel import Panel


class Inputs(IntFlag):
    """What an agent heard before it revised."""

    NOTHING = 0
    PEERS = 1
    COMMENT = 2
    BOTH = PEERS | COMMENT


@dataclass(frozen=True)
class Updates:
    """Revisions, one to a row.

    Attributes:
        result: The stance that each revision led to.
        terms: Each term's vectors. A row of NaN means that the term is missing there.
        inputs: What each revision heard, as values of `Inputs`.
        usable: Not scripted, with its result and its own earlier stances known.
    """

    trial: Array
    round: Array
    agent: Array
    result: Array
    terms: dict[str, Array]
    inputs: Array
    usable: Array

    def take(self, chosen: Array) -> Updates:
        """Some of the rows."""
        if chosen.all():
            return self
        return Updates(
            trial=self.trial[chosen],
            round=self.round[chosen],
            agent=self.agent[chosen],
            result=self.result[chosen],
            terms={name: vectors[chosen] for name, vectors in self.terms.items()},
            inputs=self.inputs[chosen],
            usable=self.usable[chosen],
        )

    def of(self, agents: Array) -> Updates:
        """The rows of some agents, which are marked by trial and agent."""
        return self.take(agents[self.trial, self.agent])

    def complete(self, terms: Sequence[str]) -> Array:
        """The usable rows that have all of these terms."""
        known = self.usable.copy()
        for term in terms:
            known &= ~np.isnan(self.terms[term][:, 0])
        return known


def collect(panel: Panel, arms: Sequence[Arm], *, prior: bool = False) -> Updates:
    """The revisions of some arms. Those of the alone arm get the messages that it did not hear."""
    parts = [_collect(panel, arm, prior) for arm in arms]
    if len(parts) == 1:
        return parts[0]
    terms = {name: np.concatenate([part.terms[name] for part in parts]) for name in parts[0].terms}
    names = ("trial", "round", "agent", "result", "inputs", "usable")
    joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return Updates(terms=terms, **joined)


def _collect(panel: Panel, arm: Arm, prior: bool) -> Updates:
    rows, latest, inbox = panel.rows(arm), panel.latest(arm), panel.inbox(arm)
    round_before = latest[:, [0, *range(panel.last)]]
    due = (latest != round_before) | ((latest < 0) & (inbox.heard > 0))
    place = np.nonzero(due & panel.present(arm)[:, None, :])
    trial, number, agent = place
    now, last, first = rows[place], latest[trial, number - 1, agent], rows[trial, 0, agent]
    terms = {"anchor": panel.vector[first], "self": panel.vector[last], "peers": inbox.peers[place]}
    commented = inbox.comments[place] > 0
    nothing = np.broadcast_to(np.nan, terms["peers"].shape)
    terms["comment"] = inbox.comment[place] if commented.any() else nothing
    if prior:
        terms["prior"] = _prior(panel, arm)[trial, agent]
    result = panel.vector[now]
    usable = ~(panel.scripted[now] | panel.scripted[last] | panel.scripted[first])
    usable &= ~np.isnan(result[:, 0] + terms["anchor"][:, 0] + terms["self"][:, 0])
    inputs = np.where(inbox.heard[place] > 0, Inputs.PEERS, Inputs.NOTHING)
    inputs[commented] |= Inputs.COMMENT
    return Updates(
        trial=trial,
        round=number,
        agent=agent,
        result=result,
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
