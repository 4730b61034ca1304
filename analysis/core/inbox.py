"""What each agent heard. Counts are kept, and means are worked out for the places asked about."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .arrays import Vectors, pieces, rows_by_value
from .hearing import Hearing
from .intervals import Array

Places = tuple[Array, Array, Array]  # A trial, a round and an agent for each.


@dataclass(frozen=True)
class Inbox:
    """What each agent heard in one arm.

    Attributes:
        heard: How many messages came from other agents, by trial, round and agent.
        comments: How many comments there were, likewise.
        peers: Gives the mean of those messages at some places, which must be distinct and in the
            order of `np.nonzero`; NaN with no message, or with any missing.
        comment: The same for comments; NaN where one argues for no option.
    """

    heard: Array
    comments: Array
    peers: Callable[[Places], Array]
    comment: Callable[[Places], Array]


@dataclass(frozen=True)
class Deliveries:
    """Some messages that got to their receivers.

    Attributes:
        shape: The numbers of trials, rounds and agents.
        place: Where each was heard, as a flat index into that shape.
        said: What each said.
    """

    shape: tuple[int, int, int]
    place: Array
    said: Vectors

    def counts(self) -> Array:
        """How many were heard, by trial, round and agent."""
        if not len(self.place):
            return np.broadcast_to(np.int32(0), self.shape)
        counts = np.zeros(self.shape, np.int32)
        np.add.at(counts.reshape(-1), self.place, np.int32(1))
        return counts

    def means(self, places: Places) -> Array:
        """The mean of those heard at each place."""
        wanted = np.ravel_multi_index(places, self.shape)
        total = np.zeros((len(wanted), self.said.width))
        count = np.zeros(len(wanted))
        for part in pieces(len(self.place) if len(wanted) else 0):
            at = np.searchsorted(wanted, self.place[part]).clip(max=len(wanted) - 1)
            found = wanted[at] == self.place[part]
            np.add.at(total, at[found], self.said.at(part)[found])
            np.add.at(count, at[found], 1.0)
        count[count == 0] = np.nan
        total /= count[:, None]
        return total


@dataclass(frozen=True)
class ByTopology:
    """The messages that follow from a topology: each agent hears its senders' latest stances.

    Attributes:
        scheduled: Who is meant to speak, by round and agent.
        present: Who took part, by trial and agent.
        said: What each agent last said, by trial, round and agent.
    """

    hearing: Hearing
    scheduled: Array
    present: Array
    said: Vectors

    def counts(self) -> Array:
        """How many are heard, by trial, round and agent."""
        rounds = [0] if self.hearing.by_round is None else range(len(self.scheduled))
        senders = [self.hearing.in_round(number).sum(self.present) for number in rounds]
        counts = np.stack(senders, axis=1).astype(np.int32) * self.scheduled
        counts[:, 0] = 0
        return np.asarray(counts)

    def means(self, places: Places) -> Array:
        """The mean of those heard at each place."""
        trials, rounds, agents = places
        count = self.counts()[places]
        means = np.full((len(trials), self.said.width), np.nan)
        for number, rows in rows_by_value(np.where(count > 0, rounds, 0)).items():
            if number:
                said = self.said.at(np.s_[:, number - 1])
                said[~self.present] = 0
                heard = self.hearing.in_round(number).sum(said)
                means[rows] = heard[trials[rows], agents[rows]] / count[rows, None]
        return means
