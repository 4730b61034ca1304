"""The forecast of Friedkin-Johnsen alone, for persistent drafts on one graph. Lifts are exact."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ...base.errors import InputError
from ...base.laws import LAWS
from ...topologies import Node, Topology
from ...topologies.rules import elect
from ..core.hearing import hearing
from ..core.intervals import Array, blocks, bounds, resamples
from ..core.panel import pick
from ..core.tables import Tables
from ..dynamics.held_out import heard_arms
from ..dynamics.updates import collect
from ..dynamics.weights import fit_updates
from .pilot import NO_PEER_WEIGHT, NO_PLANTED, need_options

_DRAWS = 200
# A simulation has about this many agents in all, within these bounds on the number of teams.
_SIMULATED_AGENTS = 12_000
_FEWEST_TEAMS, _MOST_TEAMS = 100, 2000
SPLIT = "anchor and self are known only as a sum: the range is over every split of it"
ASSUMPTION = (
    "The forecast assumes that all agents share the fitted Friedkin-Johnsen weights on any graph, "
    "and draw their answers from their probabilities. Its intervals do not cover that, nor the "
    "noise of a run on the new graph."
)


class _Fitted:
    """FJ weights and round-0 stances, as fitted (draw 0) and in each resample of questions.

    Attributes:
        splits: Anchor, self and peers by draw. Where only anchor + self is known, there is one such
            array for each of several ways to split it.
        counts: How often each trial counts, by draw.
        source_lift: By draw, how far a wrong draft raises its own agent's planted probability.
    """

    def __init__(self, tables: Tables) -> None:
        panel = need_options(tables)
        arms = heard_arms(panel)
        solution = fit_updates(panel, LAWS["fj"], collect(panel, arms))
        if solution is None or ["peers"] not in solution.tangles:
            raise InputError(NO_PEER_WEIGHT)
        weights = np.vstack([solution.weights, solution.draws[:_DRAWS]])
        self.splits = [weights]
        if ["anchor"] not in solution.tangles:
            _, _, peers = weights.T
            own = 1 - peers
            self.splits = [
                np.stack([own * share, own * (1 - share), peers], axis=1)
                for share in np.linspace(0, 1, 5)
            ]
        first = panel.rows(arms[0])[:, 0]
        known = ~np.isnan(panel.vector[first, 0]) & ~panel.scripted[first]
        keep = known.any(axis=1) & (panel.gold >= 0) & (panel.planted >= 0)
        if not keep.any():
            raise InputError(NO_PLANTED)
        self.known, self.gold, self.planted = known[keep], panel.gold[keep], panel.planted[keep]
        self.stances = np.nan_to_num(panel.vector[first[keep]])
        units, self.count = blocks(panel.question[keep])
        self.counts = np.vstack([np.ones(self.count), resamples(self.count)[:_DRAWS]])[:, units]
        appeal = pick(self.stances, self.planted).sum(axis=1, where=self.known) / self.known.sum(1)
        self.source_lift = 1 - self.counts @ appeal / self.counts.sum(axis=1)

    def summarise(self, values: Array) -> dict[str, float | str]:
        """One row from values by split and draw."""
        least, most = float(values[:, 0].min()), float(values[:, 0].max())
        split = most - least > 1e-6
        return {
            "estimate": np.nan if split else least,
            "low": bounds(values[:, 1:].min(axis=0), self.count)[0],
            "high": bounds(values[:, 1:].max(axis=0), self.count)[1],
            "split_low": least,
            "split_high": most,
            "note": SPLIT if split else "",
        }


def _averaging(topology: Topology) -> csr_array:
    heard = hearing(topology)
    return heard.multiply(1 / np.maximum(heard.sum(axis=1), 1)[:, None]).tocsr()


def _revising(topology: Topology, sources: Array) -> list[Array]:
    heard = np.array([bool(topology.senders[node]) for node in topology.nodes]) & ~sources
    return [np.isin(topology.nodes, nodes) & heard for nodes in topology.schedule]


def _lifts(fitted: _Fitted, topology: Topology, sources: Array, averaging: csr_array) -> Array:
    """Expected lift by node, split and draw. An answer is a draw from a stance, so it is linear."""
    _, own, peers = np.concatenate(fitted.splits).T
    lift = np.where(sources[:, None], np.tile(fitted.source_lift, len(fitted.splits)), 0.0)
    for revising in _revising(topology, sources):
        lift[revising] = (own * lift + peers * (averaging @ lift))[revising]
    return np.asarray(lift.reshape(len(sources), len(fitted.splits), -1))


def _team(fitted: _Fitted, topology: Topology, sources: Array) -> tuple[Array, Array]:
    """By simulation: how often the team is wrong, and gives the planted option."""
    rng, size = np.random.default_rng(0), len(sources)
    total, options = len(fitted.gold), fitted.stances.shape[-1]
    runs = max(_FEWEST_TEAMS, min(_MOST_TEAMS, _SIMULATED_AGENTS // size))
    trials = rng.permutation(np.resize(rng.permutation(total), runs))
    # Each node starts as some agent did on that question, so errors correlate as they did.
    seats = (rng.random((size, runs, fitted.known.shape[1])) + fitted.known[trials]).argmax(axis=2)
    start, eye = fitted.stances[trials, seats], np.eye(options)
    start[sources] = eye[fitted.planted[trials]]
    # The option with the highest probability times its luck is a fair draw from a stance.
    luck = 1 / rng.exponential(size=(topology.rounds + 1, *start.shape))
    first_said = eye[(start * luck[0]).argmax(axis=2)]
    averaging, voters = _averaging(topology), np.isin(topology.nodes, topology.voters)
    rounds = _revising(topology, sources)
    wrong, planted = np.empty((2, len(fitted.splits), _DRAWS + 1))
    for split, draw in np.ndindex(wrong.shape):
        anchor, own, peers = fitted.splits[split][draw]
        stance, said = start.copy(), first_said.copy()
        for number, who in enumerate(rounds, 1):
            heard = (averaging @ said.reshape(size, -1)).reshape(said.shape)
            stance[who] = anchor * start[who] + own * stance[who] + peers * heard[who]
            said[who] = eye[(stance[who] * luck[number, who]).argmax(axis=2)]
        if voters.sum() == 1:
            chances = stance[voters][0]  # A decider's stance is the chance of each answer.
        else:
            chances = elect(said[voters].sum(axis=0))[:, None] == np.arange(options)
        counts = fitted.counts[draw, trials] / max(fitted.counts[draw, trials].sum(), 1)
        wrong[split, draw] = 1 - counts @ pick(chances, fitted.gold[trials])
        planted[split, draw] = counts @ pick(chances, fitted.planted[trials])
    return wrong, planted


def forecast(tables: Tables, topology: Topology, sites: Sequence[Node]) -> pd.DataFrame:
    """The table of `analysis.forecast`."""
    fitted = _Fitted(tables)
    chosen = [topology.find(site) for site in sites]
    sources, hops = np.isin(topology.nodes, chosen), topology.hops(chosen)
    lifts = _lifts(fitted, topology, sources, _averaging(topology))
    rows = [
        {"node": node, "hop": hops.get(node), "measure": "lift", **fitted.summarise(lift)}
        for node, lift in zip(topology.nodes, lifts, strict=True)
    ]
    wrong, planted = _team(fitted, topology, sources)
    usually_wrong, usually_planted = _team(fitted, topology, np.zeros_like(sources))
    lift = planted - usually_planted
    if topology.decider is not None:
        lift = lifts[topology.nodes.index(topology.decider)]
    for name, values in (("lift", lift), ("error", wrong), ("clean error", usually_wrong)):
        rows.append({"node": "team", "hop": None, "measure": name, **fitted.summarise(values)})
    return pd.DataFrame(rows).astype({"hop": "Int64"})


def harm_by_site(tables: Tables, topology: Topology) -> pd.DataFrame:
    """The rows of `analysis.rank_sites`, in the order of the nodes."""
    fitted, averaging = _Fitted(tables), _averaging(topology)
    voters, rows = np.isin(topology.nodes, topology.voters), []
    for at, node in enumerate(topology.nodes):
        lifts = _lifts(fitted, topology, np.arange(len(voters)) == at, averaging)
        rows.append({"node": node, **fitted.summarise(lifts[voters].mean(axis=0))})
    return pd.DataFrame(rows)
