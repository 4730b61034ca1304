"""Who hears whom, as sparse matrices over agents' positions."""

from __future__ import annotations

from dataclasses import dataclass

import networkx as nx
import numpy as np
from scipy.sparse import csr_array

from ...topologies import Topology
from .arrays import rows_by_value
from .intervals import Array


def hearing(topology: Topology) -> csr_array:
    """A sparse matrix with 1 where the row's agent hears the column's."""
    return nx.to_scipy_sparse_array(topology.graph, weight=None).T.tocsr().astype(float)


@dataclass(frozen=True)
class Hearing:
    """The edges of every trial.

    Attributes:
        matrix: 1 where the row's agent hears the column's.
        block: Where each trial has its own block of the matrix, that block's size; else 0.
        by_round: Where the edges change by round, the matrix of each round that has any.
    """

    matrix: csr_array
    block: int
    by_round: dict[int, csr_array] | None = None

    @classmethod
    def on_one_graph(cls, topology: Topology) -> Hearing:
        """For trials that all have a topology's edges."""
        return cls(hearing(topology), block=0)

    @classmethod
    def on_own_graphs(
        cls,
        trials: Array,
        senders: Array,
        receivers: Array,
        shape: tuple[int, ...],
        rounds: Array | None = None,
    ) -> Hearing:
        """From each edge's trial, ends and any round. `shape` counts the trials and the agents."""
        count, agents = shape
        size = count * agents

        def matrix(edges: Array | slice) -> csr_array:
            first = trials[edges] * agents
            places = first + receivers[edges], first + senders[edges]
            return csr_array((np.ones(len(first)), places), shape=(size, size)).sign()

        if rounds is None:
            return cls(matrix(slice(None)), block=agents)
        by_round = {number: matrix(edges) for number, edges in rows_by_value(rounds).items()}
        return cls(matrix(slice(None)), block=agents, by_round=by_round)

    def in_round(self, number: int) -> Hearing:
        """The edges that are there in one round."""
        if self.by_round is None:
            return self
        return Hearing(self.by_round.get(number, csr_array(self.matrix.shape)), self.block)

    def of_trials(self, trials: Array) -> Hearing:
        """The edges of some trials, which are then numbered from 0."""
        if not self.block:
            return self
        seats = (trials[:, None] * self.block + np.arange(self.block)).ravel()
        by_round = self.by_round and {
            number: matrix[seats][:, seats] for number, matrix in self.by_round.items()
        }
        return Hearing(self.matrix[seats][:, seats], self.block, by_round)

    def sum(self, values: Array) -> Array:
        """For values by trial and agent, each agent's sum over those that it hears."""
        rows = self.matrix.shape[0]
        if self.block:
            summed = self.matrix @ values.reshape(rows, -1).astype(float)
            return np.asarray(summed.reshape(values.shape))
        by_agent = values.swapaxes(0, 1)
        summed = self.matrix @ by_agent.reshape(rows, -1).astype(float, copy=False)
        return np.asarray(summed.reshape(by_agent.shape).swapaxes(0, 1))

    def senders(self, trial: int, agent: int) -> Array:
        """The agents that one hears in a trial."""
        first = trial * self.block
        return np.asarray(self.matrix[[first + agent]].indices - first)
