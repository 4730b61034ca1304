"""An arm beside its control, agent by agent."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...base.arms import Arm
from ...topologies.rules import MISSING
from ..core.arrays import changes
from ..core.groups import Groups
from ..core.inbox import Places
from ..core.intervals import Array, Estimate, change, ratio
from ..core.panel import Panel, pick
from ..core.reach import arrivals

FEWEST_CHANGED = 30  # Transmission is a ratio, and unstable with fewer changed inboxes.


class Paired(NamedTuple):
    """Some stances beside their twins in the control.

    Attributes:
        lift: The planted option's probability, arm minus control; NaN if either is missing.
        gives: Whether the answer in the arm is the planted one.
        usually_gives: The same in the control.
    """

    lift: Array
    gives: Array
    usually_gives: Array


def team_lift(panel: Panel, arm: Arm, control: Arm) -> Array:
    """By trial and round, the team's move to the planted answer; NaN if either side is missing."""
    planted = panel.planted[:, None]

    def nearness(each: Arm) -> Array:
        if panel.numeric:
            trials = np.arange(len(planted))[:, None]
            return panel.values.closeness_of(panel.team_value(each), trials)
        team = panel.team(each)
        return np.where((team == MISSING) | (planted < 0), np.nan, team == planted)

    return np.asarray(nearness(arm) - nearness(control))


class Pairs:
    """One arm beside its control."""

    def __init__(self, panel: Panel, arm: Arm, control: Arm) -> None:
        self._panel, self._arm, self._control = panel, arm, control
        self._rows, self._twins = panel.latest(arm), panel.latest(control)

    def at(self, trial: Array, number: Array | int, agent: Array) -> Paired:
        """The latest stances of some agents. The three indices broadcast against each other."""
        panel, planted = self._panel, self._panel.planted[trial]
        rows, twins = self._rows[trial, number, agent], self._twins[trial, number, agent]
        lift = panel.share(rows, planted) - panel.share(twins, planted)
        lift[panel.scripted[rows]] = np.nan
        return Paired(lift, panel.answer[rows] == planted, panel.answer[twins] == planted)

    def revised(self, trials: Array, agents: Array) -> Array:
        """By round, whether any of some agents takes a new stance, in the arm or its control."""
        rows, twins = self._rows[trials, :, agents], self._twins[trials, :, agents]
        return np.asarray(changes(rows) | changes(twins))

    @cached_property
    def arrivals(self) -> Places:
        """Where the injection first reaches an agent's inbox."""
        trial, number, agent = np.nonzero(arrivals(self._panel, self._arm))
        return trial, number, agent

    def arrivals_by(self, groups: Groups) -> dict[int, Array]:
        """The positions among `arrivals` of each group's."""
        trial, _, agent = self.arrivals
        return groups.rows(trial, agent)

    @cached_property
    def _rise(self) -> Array:
        """At each arrival, the inbox's share for the planted option, or its mean value, arm minus
        control.
        """
        planted = self._panel.planted[self.arrivals[0]]

        def share(arm: Arm) -> Array:
            inbox = self._panel.inbox(arm)
            if self._panel.numeric:
                return inbox.peers(self.arrivals)[:, 0]
            heard = inbox.heard[self.arrivals]
            return np.where(heard, pick(inbox.peers(self.arrivals), planted), 0)

        return np.asarray(share(self._arm) - share(self._control))

    def transmission(self, chosen: Array) -> Estimate:
        """Summed lift over summed rise, at some of the `arrivals`."""
        trial, number, agent = (each[chosen] for each in self.arrivals)
        if self._panel.inbox(self._arm).comments[trial, number, agent].any():
            return Estimate(
                note="a comment is heard here, and transmission is only for peers' messages"
            )
        lift, rise = self.at(trial, number, agent).lift, self._rise[chosen]
        known = ~np.isnan(lift) & ~np.isnan(rise)
        if self._panel.numeric:  # How far values moved in the direction in which inboxes did.
            rows, twins = self._rows[trial, number, agent], self._twins[trial, number, agent]
            moved = self._panel.vector[rows, 0] - self._panel.vector[twins, 0]
            lift, rise = np.sign(rise) * moved, np.abs(rise)
        lift, rise, questions = lift[known], rise[known], self._panel.question[trial[known]]
        changed = len(np.unique(questions[np.abs(rise) > 1e-12]))
        if changed < FEWEST_CHANGED:
            note = f"inboxes changed in {changed} of the questions, and {FEWEST_CHANGED} are needed"
            return Estimate(n=len(rise), note=note)
        if not self._panel.numeric and not change(rise, questions).low > 0:
            return Estimate(n=len(rise), note="inboxes did not clearly move to the planted option")
        if not lift.any():  # Nobody moved, which resampling would take as certain.
            still = change(lift, questions)
            return still._replace(low=still.low / rise.mean(), high=still.high / rise.mean())
        return ratio(lift, rise, questions)
