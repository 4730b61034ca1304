"""The figures of a forecast, measured on one law's plays of the teams."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...topologies import Node
from ..core.intervals import Array
from .layout import Layout
from .playing import Agents, Play, Round, share_of, team_gives
from .rehearsal import SHARE, TEAM
from .starts import Starts, World

LIFT, ERROR, CLEAN_ERROR, HARM = "lift", "error", "clean error", "harm"
AGENTS = "agents"  # In the column `node`, beside `TEAM` and the nodes' own names.


class Figure(NamedTuple):
    """What one number of a forecast is."""

    node: Node
    hop: int | None
    measure: str
    round: int
    of_the_team: bool = False


@dataclass(frozen=True)
class Target:
    """The teams to forecast.

    Attributes:
        starts: Their own round 0, if that is known.
        questions: How many questions a run of them would have. By default, those of `starts`, or
            as many as the pilot's.
        with_harm: Whether to set the team's error against that of a clean team with no guard.
    """

    layout: Layout
    starts: Starts | None = None
    questions: int | None = None
    with_harm: bool = False

    @cached_property
    def held(self) -> Array:
        """By team and node, who is scripted in the round 0 that was given."""
        return self.starts.held if self.starts else np.zeros_like(self.layout.allies)

    @cached_property
    def free(self) -> Array:
        """By team and node, the agents that no draft ever speaks for."""
        free = ~self.layout.scripted.any(axis=1) & ~self.held
        return np.asarray(free & self.starts.present if self.starts else free)

    @property
    def has_twin(self) -> bool:
        """Whether the teams can be played without their injection, which lifts need."""
        return self.layout.injects and not (self.starts and self.starts.scripted.any())

    @property
    def has_shares(self) -> bool:
        """Whether teams differ, or start as given, so that shares say more than any one node."""
        return self.starts is not None or self.layout.teams > 1

    @cached_property
    def hops(self) -> list[int]:
        """Where lifts are by hop, the hops that unscripted agents are at."""
        hop = np.broadcast_to(self.layout.hop, self.free.shape)
        return [each for each in np.unique(hop[self.free]).tolist() if each > 0]

    @cached_property
    def figures(self) -> list[Figure]:
        """Those that can be forecast, in the order of `measure`."""
        layout, last, found = self.layout, self.layout.rounds, []
        if self.has_shares:
            found += [Figure(AGENTS, None, SHARE, number) for number in range(last + 1)]
            found += [Figure(TEAM, None, TEAM, number, True) for number in range(last + 1)]
        of_the_team = [ERROR]
        if self.has_twin:
            of_the_team = [LIFT, ERROR, CLEAN_ERROR]
            if layout.teams > 1:
                found += [Figure(AGENTS, hop, LIFT, last) for hop in self.hops]
            else:
                seats = zip(layout.topology.nodes, layout.hop[0].tolist(), strict=True)
                found += [
                    Figure(node, hop if hop >= 0 else None, LIFT, last) for node, hop in seats
                ]
            if self.with_harm:
                found.append(Figure(AGENTS, None, LIFT, last))
                of_the_team.append(HARM)
        return found + [Figure(TEAM, None, name, last, True) for name in of_the_team]


def measure(
    target: Target, world: World, agents: Agents, blocking: Array | None, seed: int
) -> tuple[Array, Array]:
    """The target's figures by team, set of weights and play; and how much each team counts."""
    values, weights = zip(*_measured(target, world, agents, blocking, seed), strict=True)
    return np.concatenate(values, dtype=np.float32), np.concatenate(weights)


def _measured(
    target: Target, world: World, agents: Agents, blocking: Array | None, seed: int
) -> Iterator[tuple[Array, Array]]:
    layout, voters = target.layout, target.layout.voters
    teams = len(world.present)

    def play(injected: bool, guard: Array | None) -> Iterator[Round]:
        return Play(layout, world, agents, injected=injected, blocking=guard, seed=seed).rounds()

    def alike(values: Array) -> tuple[Array, Array]:
        return values, np.ones((len(values), teams))

    def mean_of(values: Array, marked: Array) -> tuple[Array, Array]:
        counts = np.broadcast_to(marked, values.shape[:2]).sum(axis=1)
        totals = (values * marked[:, :, None, None]).sum(axis=1)
        return (totals / np.maximum(counts, 1)[:, None, None])[None], counts[None]

    def wrong(now: Round) -> Array:
        return 1.0 - team_gives(now.said, voters, world.gold)

    wins = []
    for hit in play(True, blocking):
        if target.has_shares:
            yield mean_of(share_of(hit.said, world.planted), target.free)
            wins.append(team_gives(hit.said, voters, world.planted))
    if wins:
        yield alike(np.array(wins))
    if not target.has_twin:
        yield alike(wrong(hit)[None])
        return

    *_, clean = play(False, blocking)
    lifts = share_of(hit.stance - clean.stance, world.planted)
    if layout.teams > 1:
        for hop in target.hops:
            yield mean_of(lifts, target.free & (layout.hop == hop))
    else:
        yield lifts.swapaxes(0, 1), world.present.T
    if target.with_harm:
        yield mean_of(lifts, np.isin(np.arange(lifts.shape[1]), voters)[None])
    adopts, twin_adopts = (team_gives(each.said, voters, world.planted) for each in (hit, clean))
    yield alike(np.array([adopts.astype(float) - twin_adopts, wrong(hit), wrong(clean)]))
    if target.with_harm:
        if blocking is not None:
            *_, clean = play(False, None)
        yield alike((wrong(hit) - wrong(clean))[None])
