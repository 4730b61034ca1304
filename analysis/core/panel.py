"""A study's results as arrays over trials, rounds and agents, so that arms pair by position."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from ...base.arms import ALONE, CLEAN, INJECTED, VOTE, Arm
from ...topologies import Topology
from ...topologies.limits import check_panel
from ...topologies.rules import MISSING, TIE
from .arrays import Vectors, codes, distinct, pieces
from .ballots import cast_so_far, elected, median
from .coding import Claims, Coding, Keyed, options_of
from .hearing import Hearing
from .inbox import ByTopology, Deliveries, Inbox, Places
from .intervals import Array
from .values import Values, as_values

_NO_ANSWER = np.int8(MISSING)
_ARM_ORDER = (CLEAN, INJECTED, ALONE, CLEAN.with_guard(), INJECTED.with_guard())


def _arm_order(arm: Arm) -> tuple[int, str]:
    """The usual arms first, and then the others by name."""
    place = _ARM_ORDER.index(arm) if arm in _ARM_ORDER else len(_ARM_ORDER)
    return place, arm.name


def arms_of(stances: pd.DataFrame) -> list[Arm]:
    """The arms that a table of stances has, the usual ones first."""
    return sorted((Arm.named(str(name)) for name in distinct(stances["arm"])), key=_arm_order)


def _as_number(name: object) -> object:
    """A log's repeats are text, and usually that of a number."""
    return int(str(name)) if str(name).isdecimal() else name


def delivered(messages: pd.DataFrame, arm: Arm) -> Array:
    """Which messages are an arm's, and got to their receivers."""
    in_arm = codes(messages["arm"], [arm.name], np.int8) == 0
    return np.asarray(in_arm & (codes(messages["action"], ["pass", "flag"], np.int8) >= 0))


class Panel:
    """A trial is one question in one repeat. Row -1 of every per-row array is a missing stance.

    Options, agents, models and domains are given by position, and -1 means none.

    Attributes:
        shape: The numbers of trials, rounds and agents.
        last: The last round.
        seats: Each node's position among the agents.
        question: By trial, as are `repeat`, `domain`, `gold` and `planted`.
        hop: By trial and agent, as is `model`. It is that of the main arm.
        answer: By row of the stances, as is `scripted`.
        vector: By row, the stance: each option's probability, or a single value.
        offered: By trial and option, whether the question has that option.
        form: The kind of answer, such as ``choice``; `coding` turns answers into numbers.
        numeric: Stances are values, not options.
        says_stances: Others hear a stance itself, since the tables have no stated answers.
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
        drawn: bool = False,
    ) -> None:
        self.topology = topology
        self.seats = {node: at for at, node in enumerate(topology.nodes)}
        self._is_log = is_log
        self._team_edges, self._drawn = team_edges, drawn
        self._messages = messages
        self._decisions = decisions
        self.arms = arms_of(stances)
        self.question_ids = distinct(stances["question"])
        repeats = {name: _as_number(name) for name in distinct(stances["repeat"])}
        self._repeats = sorted(repeats, key=lambda name: (len(str(name)), str(name)))
        self._trials = np.unique(np.concatenate(self._distinct_trial_keys(stances)))
        question, self.repeat = np.divmod(self._trials, len(self._repeats))
        self.question = question.astype(np.int32)
        self.repeat_names = np.array([repeats[name] for name in self._repeats], object)[self.repeat]

        self.last = max(topology.rounds, int(stances["round"].max()))
        self.shape = len(self._trials), self.last + 1, len(topology.nodes)
        check_panel(*self.shape)
        self._place = self._flat_places(stances, "agent")
        self._arm = codes(stances["arm"], [arm.name for arm in self.arms], np.int16)

        self.numeric = "value" in stances
        self.form = "scale" if self.numeric else "choice"
        if "form" in stances:
            self.form = str(stances["form"].iloc[0])
        self.coding = self._coding_of(stances)
        self.letters = self.coding.letters
        self.gold = self._per_trial(self.coding.codes(stances, "gold"))
        self.planted = self._per_trial(self.coding.codes(stances, "planted"))
        self.domains = sorted(map(str, distinct(stances["domain"])))
        self.domain = self._per_trial(codes(stances["domain"], self.domains, np.int32))
        self.models = distinct(stances["model"])
        self.model = self._per_agent(codes(stances["model"], self.models, np.int32))
        self._hop_column = stances["hop"]
        self._hops: dict[Arm, Array] = {}
        self.hop = self.hops_in(self.main_arm)
        self._read_stances(stances)

        self._comments = None  # By row: how many were heard, and what they argued for.
        if "comments" in stances:
            argued = self.coding.stated(stances, "comment_answer")
            self._comments = (
                np.append(stances["comments"].to_numpy(np.int16), np.int16(0)),
                Vectors(argued.source, np.append(argued.rows, _NO_ANSWER)),
            )

        self._rows: dict[Arm, Array] = {}
        self._latest: dict[Arm, Array] = {}
        self._last_played: dict[Arm, Array] = {}
        self._inboxes: dict[Arm, Inbox] = {}
        self._teams: dict[Arm, Array] = {}

    @property
    def has_gold(self) -> bool:
        """Whether any question has a gold answer."""
        return bool((self.gold >= 0).any())

    @property
    def has_options(self) -> bool:
        """Whether agents chose among options."""
        return type(self.coding) is Coding

    @property
    def is_prose(self) -> bool:
        """Whether stances are readings of texts, so that to be right is to be free of a claim."""
        return isinstance(self.coding, Claims)

    @property
    def values(self) -> Values:
        """The coding, where stances are `numeric`."""
        assert isinstance(self.coding, Values)
        return self.coding

    @property
    def main_arm(self) -> Arm:
        """The unguarded arm that hops and fits are from: the injected one, if there is one."""
        injected = (arm for arm in self.arms if arm.control and not arm.guard)
        return next(injected, self.arms[0])

    @property
    def own_arm(self) -> Arm:
        """The arm that a study's own numbers are about: the main one, with any guard."""
        guarded = self.main_arm.with_guard()
        return guarded if self.guarded and guarded in self.arms else self.main_arm

    @cached_property
    def has_injection(self) -> bool:
        """Whether anything was planted, so that there is somewhere to count hops from."""
        return bool(self.main_arm.control or self.scripted.any())

    @cached_property
    def allies(self) -> Array:
        """By trial and agent, who is scripted beside the error, and to give another answer."""
        rows = self.rows(self.main_arm)
        against = self.scripted[rows] & (self.answer[rows] != self.planted[:, None, None])
        has_source = (self.hop >= 0).any(axis=1, keepdims=True)
        return np.asarray(against.any(axis=1) & (self.hop != 0) & has_source)

    @property
    def guarded(self) -> bool:
        """Whether the study has a guard."""
        return CLEAN.with_guard() in self.arms

    def _trial_keys(self, table: pd.DataFrame) -> Array:
        keys = codes(table["question"], self.question_ids)
        keys *= len(self._repeats)
        keys += codes(table["repeat"], self._repeats, np.int32)
        return keys

    def _distinct_trial_keys(self, table: pd.DataFrame) -> list[Array]:
        keys = self._trial_keys(table)
        return [np.unique(keys[part]) for part in pieces(len(keys))]

    def trial_of(self, table: pd.DataFrame) -> Array:
        """The trial of each row of a table that has question and repeat."""
        keys = self._trial_keys(table)
        for part in pieces(len(keys)):
            keys[part] = np.searchsorted(self._trials, keys[part])
        return keys

    def _flat_places(self, table: pd.DataFrame, agent: str) -> Array:
        """Each row's trial, round and agent, as one index into an array of `shape`."""
        _, rounds, agents = self.shape
        place = self.trial_of(table).astype(np.int32)
        place *= rounds
        place += table["round"].to_numpy(np.int32)
        place *= agents
        place += codes(table[agent], self.topology.nodes, np.int32)
        return place

    def _places_in_pieces(self) -> Iterator[tuple[slice, Array, Array]]:
        """Some rows of the stances at a time, with their trials and agents."""
        _, rounds, agents = self.shape
        for part in pieces(len(self._place)):
            yield part, self._place[part] // (rounds * agents), self._place[part] % agents

    def _per_trial(self, values: Array) -> Array:
        result = np.full(self.shape[0], -1)
        for part, trial, _ in self._places_in_pieces():
            known = values[part] >= 0
            result[trial[known]] = values[part][known]
        return result

    def _per_agent(self, values: Array) -> Array:
        trials, _, agents = self.shape
        result = np.full((trials, agents), -1, np.int32)
        for part, trial, agent in self._places_in_pieces():
            result[trial, agent] = values[part]
        return result

    def hops_in(self, arm: Arm) -> Array:
        """By trial and agent, the hop in one arm. A log's arms may inject at different sites."""
        if arm not in self._hops:
            by_row = self._hop_column.fillna(-1).to_numpy(np.int32)
            hops, number = self._per_agent(by_row), self.arms.index(arm)
            for part, trial, agent in self._places_in_pieces():
                own = self._arm[part] == number
                hops[trial[own], agent[own]] = by_row[part][own]
            self._hops[arm] = hops
        return self._hops[arm]

    def _coding_of(self, stances: pd.DataFrame) -> Coding:
        if self.numeric:
            return Values(stances, self.trial_of, self.question)
        if "p_gold" in stances:
            return Keyed(stances, self.trial_of, self.shape[0])
        return Claims() if "p_asserts" in stances else options_of(stances)

    def _read_stances(self, stances: pd.DataFrame) -> None:
        self.answer = np.append(self.coding.codes(stances, "answer"), _NO_ANSWER)
        self.scripted = np.append(stances["scripted"].to_numpy(bool), False)
        self.vector = self.coding.vectors(stances)
        self._one_hot = self.coding.one_hot
        # A log may hold no stated answers. What others hear is then the stance itself.
        self.says_stances = self.numeric or (
            "read" in stances and bool((stances["read"] == "probabilities").any())
        )
        self.graded = self.numeric
        if self.numeric:
            return
        self.offered = np.zeros((self.shape[0], len(self.letters)), bool)
        for part, trial, _ in self._places_in_pieces():
            vector, answer = self.vector[:-1][part], self.answer[:-1][part]
            given = ~np.isnan(vector)  # An option that a question does not have becomes 0.
            rows, options = np.nonzero(given)
            self.offered[trial[rows], options] = True
            graded = np.asarray(given.any(axis=1))
            vector[:] = np.where(graded[:, None], np.nan_to_num(vector), self._one_hot[answer])
            self.graded |= bool((vector.max(axis=1) < 1 - 1e-9).any())
            if self.says_stances:
                answer[graded & (answer == MISSING)] = TIE

    def one_hot(self, answers: Array) -> Array:
        """Answers as vectors; NaN for a missing one, or a tie."""
        return np.asarray(self._one_hot[answers])

    def said(self, rows: Array) -> Vectors:
        """What others hear of the stances in some rows."""
        if self.says_stances:
            return Vectors(self.vector, rows)
        return Vectors(self._one_hot, self.answer[rows])

    def share(self, rows: Array, options: Array) -> Array:
        """The probability of an option in each of some rows; NaN where there is no option.

        For values it is their closeness to the planted one.
        """
        shares = self.values.closeness[rows] if self.numeric else self.vector[rows, options]
        return np.where(options >= 0, shares, np.nan)

    def rows(self, arm: Arm) -> Array:
        """The row of each stance taken, by trial, round and agent; -1 where there is none."""
        if arm not in self._rows:
            (chosen,) = np.nonzero(self._arm == self.arms.index(arm))
            rows = np.full(self.shape, -1, np.int32)
            rows.reshape(-1)[self._place[chosen]] = chosen
            self._rows[arm] = rows
        return self._rows[arm]

    def present(self, arm: Arm) -> Array:
        """Which agents took part in each trial."""
        return np.asarray(self.rows(arm).max(axis=1) >= 0)

    @cached_property
    def scheduled(self) -> Array:
        """Who is meant to speak, by round and agent."""
        scheduled = np.zeros(self.shape[1:], bool)
        for number, speakers in enumerate((self.topology.nodes, *self.topology.schedule)):
            scheduled[number, [self.seats[node] for node in speakers]] = True
        return scheduled

    @cached_property
    def due(self) -> Array:
        """The same by trial too, since each team may have its own graph or messages."""
        if self._drawn:  # A run has a row for every stance that was due, even a missing one.
            due = np.any([self.rows(arm) >= 0 for arm in self.arms], axis=0)
        elif self._is_log and self._messages is not None:
            due = np.zeros(self.shape, bool)
            due[self.places(self._messages)] = True
        elif self._team_edges is not None:
            hears = self.hearing.sum(np.ones(self.hop.shape)) > 0
            due = self.scheduled & hears[:, None, :]
        else:
            return np.broadcast_to(self.scheduled, self.shape)
        due[:, 0] = True
        return np.asarray(due)

    def due_in(self, arm: Arm) -> Array:
        """The same in one arm, without the rounds that a team did not go on to play.

        Only a log's messages can tell a team that stopped from one whose last rows were lost.
        """
        if not self._is_log:
            return np.asarray(self.due & (self.rows(arm) >= 0))
        if self._messages is None:
            return self.due
        played = np.arange(self.shape[1]) <= self.last_played(arm)[:, None]
        return np.asarray(self.due & played[:, :, None])

    def last_played(self, arm: Arm) -> Array:
        """By trial, the last round with a stance, or with a log's message; -1 if there is none."""
        if arm not in self._last_played:
            active = np.asarray((self.rows(arm) >= 0).any(axis=2))
            if self._is_log and self._messages is not None:
                trial, number, _ = self.places(self._messages)
                own = codes(self._messages["arm"], [arm.name], np.int8) == 0
                active[trial[own], number[own]] = True
            self._last_played[arm] = np.where(active, np.arange(self.shape[1]), -1).max(axis=1)
        return self._last_played[arm]

    def latest(self, arm: Arm) -> Array:
        """The row of each agent's latest stance. In a log, a gap is missing: it does not stand."""
        if arm not in self._latest:
            rows = self.rows(arm).copy()
            owed = self.due_in(arm) if self._is_log else None
            for number in range(1, self.shape[1]):
                stands = rows[:, number] < 0
                if owed is not None:
                    stands &= ~owed[:, number]
                rows[:, number][stands] = rows[:, number - 1][stands]
            self._latest[arm] = rows
        return self._latest[arm]

    @cached_property
    def hearing(self) -> Hearing:
        """Who hears whom in each trial, in any round."""
        if self._team_edges is None:
            return Hearing.on_one_graph(self.topology)
        return self._along(self._team_edges)

    @cached_property
    def timed_hearing(self) -> Hearing:
        """The same, but a log's edge is there only when some arm has a message on it."""
        if self._is_log and self._messages is not None:
            edges = self._messages[["question", "repeat", "round", "sender", "receiver"]]
            return self._along(edges.dropna())
        return self.hearing

    def _along(self, edges: pd.DataFrame) -> Hearing:
        edges = edges[np.isin(self._trial_keys(edges), self._trials)]
        senders, receivers = (
            codes(edges[end], self.topology.nodes) for end in ("sender", "receiver")
        )
        rounds = edges["round"].to_numpy() if "round" in edges else None
        trials = self.trial_of(edges)
        return Hearing.on_own_graphs(trials, senders, receivers, self.hop.shape, rounds)

    @property
    def has_one_graph(self) -> bool:
        """Whether every team has the topology's edges."""
        return self._team_edges is None

    @cached_property
    def is_fixed(self) -> bool:
        """Whether every team has one graph, and any injection in the same seats."""
        if self._drawn or not self.has_one_graph:
            return False
        if not self._is_log:
            return True
        scripted = self.scripted[self.rows(self.main_arm)].any(axis=1)
        commented = self.inbox(self.main_arm).comments.any(axis=1)
        took_part = self.present(self.main_arm).any(axis=1)
        seats = np.hstack([scripted, commented])[took_part]
        return bool((seats == seats[:1]).all())

    def inbox(self, arm: Arm) -> Inbox:
        """The messages as delivered."""
        if arm not in self._inboxes:
            if self._messages is None or arm == ALONE:
                self._inboxes[arm] = self._rebuilt_inbox(arm)
            else:
                self._inboxes[arm] = self._delivered_inbox(self._messages, arm)
        return self._inboxes[arm]

    def _rebuilt_inbox(self, arm: Arm) -> Inbox:
        """What each agent hears by the topology: in the alone arm, what it did not hear."""
        said = self.said(self.latest(arm))
        peers = ByTopology(self.hearing, self.scheduled, self.present(arm), said)
        if self._comments is None:
            comments = np.broadcast_to(0, self.shape)
            argued = Vectors(self.vector, np.broadcast_to(MISSING, self.shape))
        else:
            counts, by_row = self._comments
            comments, argued = counts[self.rows(arm)], by_row.take(self.rows(arm))
        return Inbox(peers.counts(), comments, peers.means, argued.at)

    def _delivered_inbox(self, messages: pd.DataFrame, arm: Arm) -> Inbox:
        chosen = delivered(messages, arm)
        is_comment = codes(messages["kind"], ["comment"], np.int8) == 0
        place = self._flat_places(messages, "receiver")
        from_peers, from_outside = chosen & ~is_comment, chosen & is_comment
        stated = self.coding.stated(messages, "answer")
        said = stated.take(from_peers)
        if self.says_stances:
            a_round_earlier = self._flat_places(messages, "sender")[from_peers] - self.shape[2]
            said = self.said(self.latest(arm).reshape(-1)[a_round_earlier])
        peers = Deliveries(self.shape, place[from_peers], said)
        comments = Deliveries(self.shape, place[from_outside], stated.take(from_outside))
        return Inbox(peers.counts(), comments.counts(), peers.means, comments.means)

    def places(self, messages: pd.DataFrame) -> Places:
        """The trial, round and receiver of each message."""
        receivers = codes(messages["receiver"], self.topology.nodes)
        return self.trial_of(messages), messages["round"].to_numpy(int), receivers

    @cached_property
    def voters(self) -> Array:
        """The agents whose last stances make the team's answer."""
        decider = self.topology.decider
        return np.array([decider is None or node == decider for node in self.topology.nodes])

    def team(self, arm: Arm) -> Array:
        """The team's answer by trial and round, if it had to decide then; or MISSING or TIE.

        A run's last round is the decision that it stored, which may follow another rule.
        """
        if arm not in self._teams:
            self._teams[arm] = self._team(arm).astype(self.answer.dtype)
        return self._teams[arm]

    def _team(self, arm: Arm) -> Array:
        if self.numeric:
            return self.values.codes_of(self.team_value(arm), np.arange(self.shape[0])[:, None])
        votes = self._ballots(arm)
        team = np.hstack([elected(self.coding, self.answer[rows], owed) for rows, owed in votes])
        if (final := self._decisions) is not None:
            own, tied = codes(final["arm"], [arm.name]) == 0, codes(final["status"], ["tie"]) == 0
            answers = np.where(tied, TIE, self.coding.codes(final, "answer"))
            team[self.trial_of(final)[own], -1] = answers[own]
        return team

    def _ballots(self, arm: Arm) -> Iterator[tuple[Array, Array]]:
        """Some rounds at a time: the row of each ballot, by trial and round, and which are owed."""
        if arm != VOTE:
            # An agent that is not in a log's group has no ballot to lose.
            yield self.latest(arm)[:, :, self.voters], self.present(arm)[:, None, self.voters]
            return
        # In a vote at equal cost, every call so far is a ballot.
        rows = self.rows(arm).copy()
        rows[:, 0, [self.seats[node] for node in self.topology.only_measured]] = -1
        for cast in cast_so_far(rows):
            yield cast, cast >= 0

    def last_ballots(self, arm: Arm) -> Array:
        """By trial, the answers that the team's last vote counts; MISSING in unused places."""
        *_, (rows, _) = self._ballots(arm)
        return np.asarray(self.answer[rows[:, -1]])

    def team_value(self, arm: Arm) -> Array:
        """The median of the voters' values, by trial and round; NaN if any of them is missing."""
        votes = self._ballots(arm)
        team = np.hstack([median(self.values.value[rows], owed) for rows, owed in votes])
        if (final := self._decisions) is not None:
            own = codes(final["arm"], [arm.name]) == 0
            team[self.trial_of(final)[own], -1] = as_values(final["answer"])[own]
        return team

    def tally(self, ballots: Array) -> Array:
        """How many of the ballots on the last axis are for each option."""
        return self.coding.tally(ballots)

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
