"""A study's results as arrays over trials, rounds and agents, so that arms pair by position."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...base.arms import ALONE, CLEAN, INJECTED, Arm
from ...base.errors import InputError
from ...topologies import Topology
from ...topologies.rules import MISSING, TIE, elect
from .hearing import Hearing
from .intervals import Array

_MOST_CELLS = 2 * 10**8
_INBOXES_KEPT = 3  # An inbox is large, and no analysis needs more than this at once.
_ARM_ORDER = (CLEAN, INJECTED, ALONE, CLEAN.with_guard(), INJECTED.with_guard())


def _arm_order(arm: Arm) -> tuple[int, str]:
    """The usual arms first, and then the others by name."""
    place = _ARM_ORDER.index(arm) if arm in _ARM_ORDER else len(_ARM_ORDER)
    return place, arm.name


def arms_of(stances: pd.DataFrame) -> list[Arm]:
    """The arms that a table of stances has, the usual ones first."""
    return sorted((Arm.named(str(name)) for name in pd.unique(stances["arm"])), key=_arm_order)


def _as_number(name: object) -> object:
    """A log's repeats are text, and usually that of a number."""
    return int(str(name)) if str(name).isdecimal() else name


def delivered(messages: pd.DataFrame, arm: Arm) -> pd.DataFrame:
    """An arm's messages that got to their receivers."""
    return messages[(messages["arm"] == arm.name) & messages["action"].isin(["pass", "flag"])]


def codes(column: pd.Series, known: Sequence[object]) -> Array:
    """Each value's position among the known ones, or -1."""
    numbers, values = pd.factorize(column)
    positions = {value: at for at, value in enumerate(known)}
    found = [positions.get(value, -1) for value in values.tolist()]
    return np.asarray(np.array([*found, -1])[numbers])


@dataclass(frozen=True)
class Inbox:
    """What each agent heard, by trial, round and agent.

    Attributes:
        peers: The mean of the messages from other agents; NaN with none, or with any missing.
        heard: How many of those there were.
        comment: The same for comments; NaN where one argues for no option.
        comments: How many comments there were.
    """

    peers: Array
    heard: Array
    comment: Array
    comments: Array


class Panel:
    """A trial is one question in one repeat. Row -1 of every per-row array is a missing stance.

    Options, agents, models and domains are given by position, and -1 means none.

    Attributes:
        shape: The numbers of trials, rounds and agents.
        last: The last round.
        question: By trial, as are `repeat`, `domain`, `gold` and `planted`.
        hop: By trial and agent, as is `model`. It is that of the main arm.
        answer: By row of the stances, as is `scripted`.
        vector: By row, the stance: each option's probability, or a single value.
        said: By row, what others hear of the stance.
        offered: By trial and option, whether the question has that option.
        numeric: Stances are values, not options.
        graded: Stances say more than which letter was chosen.
        repeat_names: By trial, the repeat as the tables call it.
    """

    def __init__(
        self,
        stances: pd.DataFrame,
        topology: Topology,
        messages: pd.DataFrame | None,
        decisions: pd.DataFrame | None,
        *,
        is_log: bool,
        team_edges: pd.DataFrame | None,
    ) -> None:
        self.topology = topology
        self._is_log = is_log
        self._team_edges = team_edges
        self._messages = messages
        self._decisions = decisions
        self.arms = arms_of(stances)
        self.question_ids = list(pd.unique(stances["question"]))
        repeats = {name: _as_number(name) for name in pd.unique(stances["repeat"])}
        self._repeats = sorted(repeats, key=lambda name: (len(str(name)), str(name)))
        self._trials = np.unique(self._trial_keys(stances))
        self.question, self.repeat = np.divmod(self._trials, len(self._repeats))
        self.repeat_names = np.array([repeats[name] for name in self._repeats], object)[self.repeat]

        self._trial = self.trial_of(stances)
        self._round = stances["round"].to_numpy(int)
        self._agent = codes(stances["agent"], topology.nodes)
        self._arm = codes(stances["arm"], [arm.name for arm in self.arms])
        self.last = max(topology.rounds, int(self._round.max()))
        self.shape = len(self._trials), self.last + 1, len(topology.nodes)
        if np.prod(self.shape, dtype=float) > _MOST_CELLS:
            raise InputError(f"Questions x rounds x agents is over the limit of {_MOST_CELLS:,}.")

        self._read_stances(stances)
        self.gold = self._per_trial(codes(stances["gold"], self.letters))
        self.planted = self._per_trial(codes(stances["planted"], self.letters))
        self.domains = sorted(map(str, pd.unique(stances["domain"])))
        self.domain = self._per_trial(codes(stances["domain"], self.domains))
        self.models = list(pd.unique(stances["model"]))
        self.model = self._per_agent(codes(stances["model"], self.models))
        self._hop_by_row = stances["hop"].astype(float).fillna(-1).to_numpy(int)
        self.hop = self.hops_in(self.main_arm)

        self._comments = None  # By row: how many were heard, and the option that they argued for.
        if "comments" in stances and not self.numeric:
            self._comments = (
                np.append(stances["comments"].to_numpy(int), 0),
                np.append(codes(stances["comment_answer"], self.letters), MISSING),
            )

        self._rows: dict[Arm, Array] = {}
        self._latest: dict[Arm, Array] = {}
        self._inboxes: dict[Arm, Inbox] = {}

    @property
    def has_gold(self) -> bool:
        """Whether any question has a gold answer."""
        return bool((self.gold >= 0).any())

    @property
    def main_arm(self) -> Arm:
        """The arm that a summary is about: the injected one, if there is one."""
        injected = (arm for arm in self.arms if arm.control and not arm.guard)
        return next(injected, self.arms[0])

    @property
    def has_injection(self) -> bool:
        """Whether anything was planted, so that there is somewhere to count hops from."""
        return bool(self.main_arm.control or self.scripted.any())

    @property
    def guarded(self) -> bool:
        """Whether the study has a guard."""
        return CLEAN.with_guard() in self.arms

    def _trial_keys(self, table: pd.DataFrame) -> Array:
        questions = codes(table["question"], self.question_ids)
        return np.asarray(questions * len(self._repeats) + codes(table["repeat"], self._repeats))

    def trial_of(self, table: pd.DataFrame) -> Array:
        """The trial of each row of a table that has question and repeat."""
        return np.searchsorted(self._trials, self._trial_keys(table))

    def _per_trial(self, values: Array) -> Array:
        result = np.full(self.shape[0], -1)
        result[self._trial[values >= 0]] = values[values >= 0]
        return result

    def _per_agent(self, values: Array) -> Array:
        trials, _, agents = self.shape
        result = np.full((trials, agents), -1)
        result[self._trial, self._agent] = values
        return result

    def hops_in(self, arm: Arm) -> Array:
        """By trial and agent, the hop in one arm. A log's arms may inject at different sites."""
        hops = self._per_agent(self._hop_by_row)
        chosen = self._arm == self.arms.index(arm)
        hops[self._trial[chosen], self._agent[chosen]] = self._hop_by_row[chosen]
        return hops

    def _read_stances(self, stances: pd.DataFrame) -> None:
        self.numeric = "value" in stances
        named = {name.removeprefix("p_") for name in stances.columns if name.startswith("p_")}
        for name in () if self.numeric else ("answer", "gold", "planted"):
            named.update(stances[name].dropna().unique())
        self.letters: list[str] = sorted(named)
        self.answer = np.append(codes(stances["answer"], self.letters), MISSING)
        self.scripted = np.append(stances["scripted"].to_numpy(bool), False)
        columns = ["value"] if self.numeric else [f"p_{letter}" for letter in self.letters]
        given = np.full((len(stances) + 1, len(columns)), np.nan)
        for at, name in enumerate(columns):
            if name in stances:
                given[:-1, at] = stances[name].to_numpy(float)
        if self.numeric:
            self.vector = self.said = given
            self.graded = True
            return
        # An option that a question does not have is NaN in `given`, and 0 here.
        self.offered = np.zeros((self.shape[0], len(columns)), bool)
        graded = ~np.isnan(given).all(axis=1)
        for at in range(len(columns)):
            self.offered[self._trial[~np.isnan(given[:-1, at])], at] = True
        self.said = self.one_hot(self.answer)
        self.vector = np.where(graded[:, None], np.nan_to_num(given, copy=False), self.said)
        self.graded = bool((self.vector.max(axis=1) < 1 - 1e-9).any())
        if "read" in stances and (stances["read"] == "probabilities").any():
            self.said = self.vector  # The log holds no stated answers.
            self.answer[graded & (self.answer == MISSING)] = TIE

    def one_hot(self, answers: Array) -> Array:
        """Answers as vectors; NaN for a missing one, or a tie."""
        size = len(self.letters)
        return np.vstack([np.eye(size), np.full((2, size), np.nan)])[answers]

    def rows(self, arm: Arm) -> Array:
        """The row of each stance taken, by trial, round and agent; -1 where there is none."""
        if arm not in self._rows:
            (chosen,) = np.nonzero(self._arm == self.arms.index(arm))
            rows = np.full(self.shape, -1, np.int32)
            rows[self._trial[chosen], self._round[chosen], self._agent[chosen]] = chosen
            self._rows[arm] = rows
        return self._rows[arm]

    def present(self, arm: Arm) -> Array:
        """Which agents took part in each trial."""
        return np.asarray((self.rows(arm) >= 0).any(axis=1))

    @cached_property
    def scheduled(self) -> Array:
        """Who is meant to speak, by round and agent."""
        nodes = self.topology.nodes
        rounds = [set(nodes), *map(set, self.topology.schedule)]
        rounds += [set()] * (self.shape[1] - len(rounds))
        return np.array([[node in speakers for node in nodes] for speakers in rounds])

    @cached_property
    def due(self) -> Array:
        """The same by trial too, since each team of a log may have its own graph or messages."""
        if self._is_log and self._messages is not None:
            due = np.zeros(self.shape, bool)
            due[self.places(self._messages)] = True
        elif self._team_edges is not None:
            hears = self.hearing.sum(np.ones(self.hop.shape)) > 0
            due = self.scheduled & hears[:, None, :]
        else:
            return np.broadcast_to(self.scheduled, self.shape)
        due[:, 0] = True
        return due

    def latest(self, arm: Arm) -> Array:
        """The row of each agent's latest stance. In a log, a gap is missing: it does not stand."""
        if arm not in self._latest:
            rows = self.rows(arm).copy()
            for number in range(1, self.shape[1]):
                stands = rows[:, number] < 0
                if self._is_log:
                    stands &= ~self.due[:, number]
                rows[:, number][stands] = rows[:, number - 1][stands]
            self._latest[arm] = rows
        return self._latest[arm]

    @cached_property
    def hearing(self) -> Hearing:
        """Who hears whom in each trial."""
        if self._team_edges is None:
            return Hearing.on_one_graph(self.topology)
        edges = self._team_edges[np.isin(self._trial_keys(self._team_edges), self._trials)]
        senders, receivers = (
            codes(edges[end], self.topology.nodes) for end in ("sender", "receiver")
        )
        return Hearing.on_own_graphs(self.trial_of(edges), senders, receivers, self.hop.shape)

    @property
    def has_one_graph(self) -> bool:
        """Whether every team has the topology's edges."""
        return self._team_edges is None

    def _rebuilt_inbox(self, arm: Arm) -> Inbox:
        """What each agent hears by the topology: in the alone arm, what it did not hear."""
        _, rounds, _ = self.shape
        peers = np.full((*self.shape, self.vector.shape[1]), np.nan)
        present, heard = self.present(arm), np.zeros(self.shape, np.int32)
        senders = self.hearing.sum(present)
        for number in range(1, rounds):
            said = np.where(present[..., None], self.said[self.latest(arm)[:, number - 1]], 0)
            summed = self.hearing.sum(said)
            heard[:, number] = np.where(self.scheduled[number], senders, 0)
            count = heard[:, number, :, None]
            np.divide(summed, count, out=peers[:, number], where=count > 0)
        if self._comments is None:
            comment, comments = np.broadcast_to(np.nan, peers.shape), np.zeros_like(heard)
        else:
            comments, answers = (column[self.rows(arm)] for column in self._comments)
            comment = self.one_hot(answers)
        return Inbox(peers=peers, heard=heard, comment=comment, comments=comments)

    def inbox(self, arm: Arm) -> Inbox:
        """The messages as delivered."""
        if arm not in self._inboxes:
            if len(self._inboxes) == _INBOXES_KEPT:
                del self._inboxes[next(iter(self._inboxes))]
            if self._messages is None or arm == ALONE:
                self._inboxes[arm] = self._rebuilt_inbox(arm)
            else:
                self._inboxes[arm] = self._delivered_inbox(delivered(self._messages, arm), arm)
        return self._inboxes[arm]

    def places(self, messages: pd.DataFrame) -> tuple[Array, Array, Array]:
        """The trial, round and receiver of each message."""
        receivers = codes(messages["receiver"], self.topology.nodes)
        return self.trial_of(messages), messages["round"].to_numpy(int), receivers

    def _delivered_inbox(self, messages: pd.DataFrame, arm: Arm) -> Inbox:
        is_comment = (messages["kind"] == "comment").to_numpy()
        places = self.places(messages)
        if self.numeric:
            said = np.full((len(messages), 1), np.nan)
        else:
            said = self.one_hot(codes(messages["answer"], self.letters))
        if self.said is self.vector:  # With no stated answers, a message is its sender's stance.
            trials, rounds, _ = places
            senders = codes(messages["sender"], self.topology.nodes)
            sent_from = self.latest(arm)[trials, rounds - 1, senders]
            said[~is_comment] = self.said[sent_from[~is_comment]]
        peers, heard = self._mean_and_count(places, said, ~is_comment)
        comment, comments = self._mean_and_count(places, said, is_comment)
        return Inbox(peers=peers, heard=heard, comment=comment, comments=comments)

    def _mean_and_count(
        self, everywhere: tuple[Array, ...], said: Array, chosen: Array
    ) -> tuple[Array, Array]:
        places = tuple(each[chosen] for each in everywhere)
        total = np.zeros((*self.shape, said.shape[1]))
        count = np.zeros(self.shape, np.int32)
        np.add.at(total, places, said[chosen])
        np.add.at(count, places, 1)
        total /= np.where(count, count, np.nan)[..., None]
        return total, count

    def team(self, arm: Arm) -> Array:
        """The team's answer by trial and round, if it had to decide then; or MISSING or TIE.

        A run's last round is the decision that it stored, which may follow another rule.
        """
        if self.numeric:
            return np.full(self.shape[:2], MISSING)
        voters = codes(pd.Series(self.topology.voters), self.topology.nodes)
        ballots = self.answer[self.latest(arm)[:, :, voters]]
        # An agent that is not in a log's group has no ballot to lose.
        missing = (ballots == MISSING) & self.present(arm)[:, None, voters]
        team = elect(self.tally(ballots), missing.sum(axis=2))
        team[(team == MISSING) & ~missing.any(axis=2) & (ballots == TIE).any(axis=2)] = TIE
        if self._decisions is not None:
            final = self._decisions[self._decisions["arm"] == arm.name]
            answers = np.where(final["status"] == "tie", TIE, codes(final["answer"], self.letters))
            team[self.trial_of(final), -1] = answers
        return team

    def tally(self, ballots: Array) -> Array:
        """How many of the ballots on the last axis are for each option."""
        return np.stack([(ballots == at).sum(axis=-1) for at in range(len(self.letters))], axis=-1)

    def by_domain(self) -> Iterable[tuple[str, Array]]:
        """``all`` and then, if there are several, each domain, with its trials."""
        yield "all", np.ones(self.shape[0], bool)
        if len(self.domains) > 1:
            for at, name in enumerate(self.domains):
                yield name, self.domain == at

    def questions_of(self, mask: Array) -> Array:
        """The question of each true place in a mask whose first axis is trials."""
        return np.asarray(self.question[np.nonzero(mask)[0]])


def by_trial(values: Array, like: Array) -> Array:
    """One value for each trial, shaped to broadcast against an array whose first axis is trials."""
    return np.expand_dims(values, tuple(range(1, like.ndim)))


def pick(vectors: Array, options: Array) -> Array:
    """Each trial's value for one option; NaN where the trial names none."""
    index = by_trial(options, vectors)
    return np.asarray(np.where(index >= 0, np.take_along_axis(vectors, index, -1), np.nan)[..., 0])
