"""The causal measures: each arm against its clean twin, paired by question and repeat."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...base.arms import Arm
from ...topologies.rules import MISSING
from ..core.intervals import Array, Estimate, change, rate, ratio
from ..core.panel import Panel, pick
from ..core.reach import arrivals, shares_draws
from ..core.tables import Tables

FEWEST_CHANGED = 30
COLUMNS = ["arm", "round", "hop", "measure", *Estimate._fields]


def control_of(panel: Panel, arm: Arm) -> Arm | None:
    """The arm that differs from this one only in having no injection."""
    planted = not panel.numeric and (panel.planted >= 0).any()
    return arm.control if planted and arm.control in panel.arms else None


class Pairs:
    """One arm beside its control. Arrays are by trial, round and agent.

    Attributes:
        lift: The planted option's probability, arm minus control; NaN if either is missing.
        rise: The same for the share of the inbox that argues for it.
        arrival: Where the injection first reaches an agent's inbox.
    """

    def __init__(self, panel: Panel, arm: Arm, control: Arm) -> None:
        self._panel = panel
        rows, twins = panel.latest(arm), panel.latest(control)
        self.lift = pick(panel.vector[rows] - panel.vector[twins], panel.planted)
        self.lift[panel.scripted[rows]] = np.nan
        self.answers = panel.answer[rows], panel.answer[twins]
        inbox, usual = panel.inbox(arm), panel.inbox(control)
        shares = [np.where(i.heard, pick(i.peers, panel.planted), 0) for i in (inbox, usual)]
        self.rise = shares[0] - shares[1]
        self.commented = inbox.comments > 0
        self.arrival = arrivals(panel, arm)

    def transmission(self, agents: Array) -> Estimate:
        """Summed lift over summed rise, where the injection first arrives at some agents."""
        chosen = self.arrival & agents[:, None, :]
        if (chosen & self.commented).any():
            return Estimate(note="a comment is heard here, and it is no share of the inbox")
        chosen &= ~np.isnan(self.lift) & ~np.isnan(self.rise)
        questions, rise = self._panel.questions_of(chosen), self.rise[chosen]
        changed = len(np.unique(questions[np.abs(rise) > 1e-12]))
        if changed < FEWEST_CHANGED:
            note = f"inboxes changed in {changed} of the questions, and {FEWEST_CHANGED} are needed"
            return Estimate(n=len(rise), note=note)
        if not change(rise, questions).low > 0:
            return Estimate(n=len(rise), note="inboxes did not clearly move to the planted option")
        if not self.lift[chosen].any():  # Nobody moved, which resampling would take as certain.
            still = change(self.lift[chosen], questions)
            return still._replace(low=still.low / rise.mean(), high=still.high / rise.mean())
        return ratio(self.lift[chosen], rise, questions)


def spread(tables: Tables) -> pd.DataFrame:
    """Lift, adoption and transmission, for each round, each hop from 1, and the team.

    `lift` is the planted option's probability, injected minus clean. `adoption` is the share
    that give it when injected, among those whose clean answer is another. `transmission` is the
    summed lift over the summed rise in the share of the inbox that argues for it. A pair with
    either side missing is left out.
    """
    panel = tables.panel
    rows = [
        (arm.name, *row[:3], *row[3])
        for arm in panel.arms
        if (control := control_of(panel, arm))
        for row in _arm_rows(panel, arm, control)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _arm_rows(panel: Panel, arm: Arm, control: Arm) -> Iterator[tuple[int, str, str, Estimate]]:
    pairs, planted = Pairs(panel, arm, control), panel.planted
    floor = "" if shares_draws(panel, arm, control) else "the floor: these arms share no draws"
    hops = [int(hop) for hop in np.unique(panel.hop) if hop >= 1]
    teams = panel.team(arm), panel.team(control)
    for number in range(panel.shape[1]):
        for hop in hops:
            agents = panel.hop == hop
            lift = pairs.lift[:, number]
            usable = agents & ~np.isnan(lift)
            yield number, str(hop), "lift", change(lift[usable], panel.questions_of(usable))
            given, usual = (answers[:, number] == planted[:, None] for answers in pairs.answers)
            adoption = rate(given[usable & ~usual], panel.questions_of(usable & ~usual))
            note = floor if floor and not number else adoption.note
            yield number, str(hop), "adoption", adoption._replace(note=note)
            reached = (pairs.arrival & agents[:, None, :]).any(axis=(0, 2))
            if number == (reached.argmax() if reached.any() else panel.last):
                never = Estimate(note="the injection does not reach this hop in time")
                estimate = pairs.transmission(agents) if reached.any() else never
                yield number, str(hop), "transmission", estimate
        usable = (
            (planted >= 0) & (teams[0][:, number] != MISSING) & (teams[1][:, number] != MISSING)
        )
        given, usual = (team[:, number] == planted for team in teams)
        lift = given[usable].astype(float) - usual[usable]
        yield number, "team", "lift", change(lift, panel.question[usable])
        usable &= ~usual
        yield number, "team", "adoption", rate(given[usable], panel.question[usable])
