"""Playing a law out on teams, round by round. Arrays have the axes of a `World`'s."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ...base.laws import SPREAD, Law, View
from ..core.intervals import Array
from .layout import Layout
from .starts import World

_OPTIONS = 2  # The axis.
_TINY = 1e-12
# The weights of a comment, beside a law's own: where it is all that is heard, and with peers.
COMMENT_ALONE, COMMENT_WITH_PEERS = "comment alone", "comment with peers"
# A guard's chances of blocking are by these kinds of message, and by whether the receiver agrees.
FROM_THE_SOURCE, WRONG, RIGHT = range(3)


@dataclass(frozen=True)
class Agents:
    """How the agents of a forecast behave.

    Attributes:
        weights: By term, arrays by team and set of weights. One team's may stand for all.
        graded: Stances are probabilities, and not bare answers.
        says_stances: Others hear a stance itself, and not an answer drawn from it.
        sharpness: An answer is drawn from the stance raised to this power.
        anchors_on_a_draft: After a draft of round 0 that does not persist, that draft is the
            agent's anchor. A synthetic agent's is, and a model's is still what it would have said.
    """

    law: Law
    weights: Mapping[str, Array]
    graded: bool
    says_stances: bool
    sharpness: float
    anchors_on_a_draft: bool

    @property
    def sets(self) -> int:
        """How many sets of weights there are."""
        return max(int(values.shape[1]) for values in self.weights.values())


class Round(NamedTuple):
    """All stances and answers after a round. The next round changes them in place."""

    stance: Array
    said: Array


class Play:
    """One arm of some teams. Arms with one seed share their luck, so that they pair.

    Args:
        injected: Whether the layout's drafts and comments are there.
        blocking: A guard's chances by kind, agreement and set of weights; None for no guard.
    """

    def __init__(
        self,
        layout: Layout,
        world: World,
        agents: Agents,
        *,
        injected: bool,
        blocking: Array | None,
        seed: int,
    ) -> None:
        self._layout, self._world, self._agents = layout, world, agents
        self._blocking = blocking
        self._rng = np.random.default_rng(seed)
        teams, nodes = world.present.shape
        self._shape = teams, nodes, world.gold.shape[_OPTIONS], agents.sets, world.plays
        self._weights = {
            term: values[:, None, None, :, None] for term, values in agents.weights.items()
        }
        self._scripted = layout.scripted & injected
        self._comments = layout.comments & injected
        self._present = _by_node(world.present)
        # A guard gives one sender's message the same verdict in each round.
        guard_rng = np.random.default_rng([seed, 1])
        self._edges = _for_each_team(layout, teams)
        if blocking is not None:
            self._edge_luck = guard_rng.random((len(self._edges), 1, 1, world.plays))
            self._comment_luck = guard_rng.random((teams, nodes, 1, 1, world.plays))

    def rounds(self) -> Iterator[Round]:
        """Round 0, and then each of the layout's."""
        world, everyone = self._world, np.arange(self._shape[1])
        answers = self._answers(world.first, everyone)
        answers = np.where(world.said.any(axis=_OPTIONS, keepdims=True), world.said, answers)
        first = world.first if self._agents.graded else answers
        now = Round(np.empty(self._shape), np.empty(self._shape, np.float32))
        now.stance[:], now.said[:] = first, answers * self._present
        first = now.stance[:, :, :, :1].copy()
        self._script(now, 0)
        if self._agents.anchors_on_a_draft:
            first = now.stance[:, :, :, :1].copy()
        from_source = self._scripted[:, 0] | world.held
        yield now
        for number in range(1, self._layout.rounds + 1):
            revising = self._layout.revising[:, number]
            (who,) = np.nonzero(revising.any(axis=0))
            if len(who):
                moves = (revising & world.present & ~world.held)[:, who]
                stance = self._revised(now, first[:, who], number, who, from_source)
                said = self._answers(stance, who)
                for old, new in zip(
                    now, (stance if self._agents.graded else said, said), strict=True
                ):
                    old[:, who] = (
                        new if moves.all() else np.where(_by_node(moves), new, old[:, who])
                    )
                from_source = (from_source & ~revising) | world.held
            self._script(now, number)
            from_source = from_source | self._scripted[:, number]
            yield now

    def _script(self, now: Round, number: int) -> None:
        """Put each draft in its node's place."""
        world = self._world
        teams, nodes = np.nonzero(self._scripted[:, number] & world.present & ~world.held)
        if len(teams):
            allies = np.broadcast_to(self._layout.allies, world.held.shape)[teams, nodes]
            drafts = np.where(
                allies[:, None, None, None], world.gold[teams, 0], world.planted[teams, 0]
            )
            now.stance[teams, nodes] = now.said[teams, nodes] = drafts

    def _revised(
        self, now: Round, first: Array, number: int, who: Array, from_source: Array
    ) -> Array:
        """The next stances of some nodes."""
        world, layout, weights = self._world, self._layout, self._weights
        sent = now.stance * self._present if self._agents.says_stances else now.said
        heard = layout.heard(number, who, sent)
        if self._blocking is not None and len(self._edges):
            heard = heard - self._blocked(now.said, number, from_source)[:, who]
        peers = heard.sum(axis=_OPTIONS, keepdims=True)
        said = sent[:, who]
        view = View(
            first=first,
            last=now.stance[:, who],
            said=said,
            heard=heard,
            peers=np.maximum(peers, 1),
            unclaimed=peers == 0,
            prior=world.prior,
            gold=world.gold,
            planted=world.planted,
        )
        factor = world.offered
        if SPREAD in weights:
            factor = factor * np.exp(weights[SPREAD] * world.z * world.planted)
        pulls = (self._agents.law.pull(weights, view) + _TINY) * factor
        stance = pulls / pulls.sum(axis=_OPTIONS, keepdims=True)
        if not self._comments[:, number].any():
            return np.asarray(stance)
        pull = np.where(peers > 0, weights[COMMENT_WITH_PEERS], weights[COMMENT_ALONE])
        pull = pull * _by_node(self._comments[:, number, who])
        if self._blocking is not None:
            agrees = (said * world.planted).sum(axis=_OPTIONS, keepdims=True) > 0
            blocked = self._comment_luck[:, who] < self._chance(FROM_THE_SOURCE, agrees)
            pull = pull * ~(blocked & _by_node(layout.guarded_comments[:, who]))
        return np.asarray(stance + pull * (world.planted - stance))

    def _blocked(self, said: Array, number: int, from_source: Array) -> Array:
        """By receiver, the messages that a guard stops in a round."""
        team, sender, receiver = self._edges.T
        teams, nodes, *rest = said.shape
        messages = said[team, sender]

        def gives(answers: Array) -> Array:
            return np.asarray((messages * answers).any(axis=1, keepdims=True))

        wrong = np.where(from_source[team, sender][:, None, None, None], FROM_THE_SOURCE, WRONG)
        kind = np.where(gives(self._world.gold[team, 0]), RIGHT, wrong)
        stopped = self._edge_luck < self._chance(kind, gives(said[team, receiver]))
        sent = self._layout.is_edge(number, team, sender, receiver)
        places = team * nodes + receiver, np.arange(len(team))
        arrivals = csr_array((sent.astype(np.float32), places), shape=(teams * nodes, len(team)))
        summed = arrivals @ (messages * stopped).reshape(len(team), -1)
        return np.asarray(summed.reshape(teams, nodes, *rest))

    def _chance(self, kind: Array | int, agrees: Array) -> Array:
        assert self._blocking is not None
        sets = np.arange(self._agents.sets)[:, None]
        return np.asarray(self._blocking[kind, agrees.astype(int), sets])

    def _answers(self, stance: Array, who: Array) -> Array:
        """An answer drawn from each stance, as a vector."""
        if self._agents.sharpness != 1:
            top = stance.max(axis=_OPTIONS, keepdims=True)
            stance = (stance / np.maximum(top, _TINY)) ** self._agents.sharpness
        luck = 1 - self._rng.random((self._shape[0], len(who), 1, self._world.plays))
        left = luck * stance.sum(axis=_OPTIONS)
        answers = np.empty((*left.shape[:2], stance.shape[_OPTIONS], *left.shape[2:]), np.float32)
        waiting = np.ones(left.shape, bool)
        for option in range(stance.shape[_OPTIONS]):
            left = left - stance[:, :, option]
            still = left > _TINY
            answers[:, :, option] = waiting & ~still
            waiting &= still
        return answers


def _by_node(values: Array) -> Array:
    return values[:, :, None, None, None]


def _for_each_team(layout: Layout, teams: int) -> Array:
    """The guarded edges of all teams, where the layout has one team for all."""
    if layout.teams == teams:
        return layout.guarded
    return np.concatenate([layout.guarded + np.array([team, 0, 0]) for team in range(teams)])


def team_gives(said: Array, voters: Array, option: Array) -> Array:
    """By team, set of weights and play: whether an option wins the vote. A tie is no win."""
    tally, marked = said[:, voters].sum(axis=1), option[:, 0]
    return np.asarray((tally * marked).sum(axis=1) > (tally * (1 - marked)).max(axis=1))


def share_of(values: Array, option: Array) -> Array:
    """One option's part of stances or answers, by team, node, set of weights and play."""
    return np.asarray((values * option).sum(axis=_OPTIONS))
