"""The causal measures: each arm against its clean twin, paired by question and repeat."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...base.arms import Arm
from ...topologies.rules import MISSING
from ..core.intervals import Array, Estimate, change, rate, ratio
from ..core.panel import Inbox, Panel, pick
from ..core.reach import arrivals, hides_injection, shares_draws, touched
from ..core.tables import Tables, once_per_tables, takes_tables

FEWEST_CHANGED = 30  # Transmission is a ratio, and unstable with fewer changed inboxes.
_FADED = 0.05  # How far the last round's lift must be below the peak for both to be shown.
NOT_REACHED = "not reached"
_BY_CHANCE = "the arms were sampled separately, so this much occurs by chance"
COLUMNS = ["arm", "round", "hop", "measure", *Estimate._fields]


def control_of(panel: Panel, arm: Arm) -> Arm | None:
    """The arm that differs from this one only in having no injection."""
    planted = not panel.numeric and (panel.planted >= 0).any()
    return arm.control if planted and arm.control in panel.arms else None


def _planted_share(panel: Panel, inbox: Inbox) -> Array:
    return np.where(inbox.heard, pick(inbox.peers, panel.planted), 0)


class Pairs:
    """One arm beside its control. Arrays are by trial, round and agent.

    Attributes:
        lift: The planted option's probability, arm minus control; NaN if either is missing.
        answers: The answers in the arm, and those in the control.
        rise: The share of the inbox that argues for the planted option, arm minus control.
        commented: Where a comment is heard.
        arrival: Where the injection first reaches an agent's inbox.
    """

    def __init__(self, panel: Panel, arm: Arm, control: Arm) -> None:
        self._panel = panel
        rows, twins = panel.latest(arm), panel.latest(control)
        self.lift = pick(panel.vector[rows] - panel.vector[twins], panel.planted)
        self.lift[panel.scripted[rows]] = np.nan
        self.answers = panel.answer[rows], panel.answer[twins]
        inbox, usual = panel.inbox(arm), panel.inbox(control)
        self.rise = _planted_share(panel, inbox) - _planted_share(panel, usual)
        self.commented = inbox.comments > 0
        self.arrival = arrivals(panel, arm)

    def transmission(self, agents: Array) -> Estimate:
        """Summed lift over summed rise, where the injection first arrives at some agents."""
        chosen = self.arrival & agents[:, None, :]
        if (chosen & self.commented).any():
            return Estimate(
                note="a comment is heard here, and transmission is only for peers' messages"
            )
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


@takes_tables
def spread(tables: Tables) -> pd.DataFrame:
    """Lift, adoption and transmission, for each round, each hop from 1, and the team.

    `lift` is the planted option's probability, injected minus clean. `adoption` is the share
    that give it when injected, among those whose clean answer is another. `transmission` is the
    summed lift over the summed rise in the share of the inbox that argues for it. A pair with
    either side missing is left out.

    Args:
        tables: The results.

    Returns:
        Columns `arm`, `round`, `hop` (as text, since it may be ``team``), `measure`, `estimate`,
        `low`, `high`, `n` and `note`, which says why an estimate is blank. There are rows for each
        arm that has a clean control. Where the injection cannot have arrived, the estimate is 0 by
        construction, and the note is ``not reached yet``; or, with no interval, ``not reached``
        if it never can.

    Example:
        >>> rows = analysis.spread(tables).query("arm == 'injected' and round == 1 and hop == '1'")
        >>> rows["measure"].tolist()
        ['lift', 'adoption', 'transmission']
    """
    return _spread(tables).copy()


@once_per_tables
def _spread(tables: Tables) -> pd.DataFrame:
    panel = tables.panel
    rows = []
    for arm in panel.arms:
        if control := control_of(panel, arm):
            for number, hop, measure, estimate in _arm_rows(panel, arm, control):
                rows.append((arm.name, number, hop, measure, *estimate))
    return pd.DataFrame(rows, columns=COLUMNS)


def faded_peaks(rows: pd.DataFrame) -> pd.DataFrame:
    """From one arm's spread, each hop's highest lift, where the last round's would hide it."""
    lifts = rows[rows["measure"] == "lift"]
    last = lifts.drop_duplicates("hop", keep="last").set_index("hop")["estimate"]
    clear = lifts[lifts["low"] > 0]
    peaks = clear.loc[clear.groupby("hop", sort=False)["estimate"].idxmax()]
    return peaks[peaks["estimate"] >= peaks["hop"].map(last).astype(float) + _FADED]


def _arm_rows(panel: Panel, arm: Arm, control: Arm) -> Iterator[tuple[int, str, str, Estimate]]:
    pairs = Pairs(panel, arm, control)
    sampled_separately = not shares_draws(panel, arm, control)
    hop_of = panel.hops_in(arm)
    hops = [int(hop) for hop in np.unique(hop_of) if hop >= 1]
    team, usual_team = panel.team(arm), panel.team(control)
    # Where the table does not show what was injected, the schedule cannot say where it got to.
    reach = True if hides_injection(panel, arm, control) else touched(panel, arm)
    reached = np.broadcast_to(reach, panel.shape)
    voters = np.isin(panel.topology.nodes, panel.topology.voters)

    def qualified(estimate: Estimate, number: int, agents: Array) -> Estimate:
        if (reached[:, number] & agents).any():
            return estimate
        if sampled_separately:
            return estimate._replace(note=f"{NOT_REACHED}; {_BY_CHANCE}")
        if (reached[:, -1] & agents).any():
            return estimate._replace(note=f"{NOT_REACHED} yet")
        return Estimate(estimate.estimate, n=estimate.n, note=NOT_REACHED)

    for number in range(panel.shape[1]):
        for hop in hops:
            for measure, estimate in _agent_measures(panel, pairs, number, hop_of == hop):
                if measure == "adoption" and number == 0 and sampled_separately:
                    estimate = estimate._replace(note=_BY_CHANCE)
                else:
                    estimate = qualified(estimate, number, hop_of == hop)
                yield number, str(hop), measure, estimate
        for measure, estimate in _team_measures(panel, team[:, number], usual_team[:, number]):
            yield number, "team", measure, qualified(estimate, number, voters)


def _agent_measures(
    panel: Panel, pairs: Pairs, number: int, agents: Array
) -> Iterator[tuple[str, Estimate]]:
    """The measures of some agents in one round. Transmission is given in one round only."""
    lift = pairs.lift[:, number]
    usable = agents & ~np.isnan(lift)
    yield "lift", change(lift[usable], panel.questions_of(usable))

    gives, usually_gives = (each[:, number] == panel.planted[:, None] for each in pairs.answers)
    could_adopt = usable & ~usually_gives
    yield "adoption", rate(gives[could_adopt], panel.questions_of(could_adopt))

    arrival_rounds = np.flatnonzero((pairs.arrival & agents[:, None, :]).any(axis=(0, 2)))
    if len(arrival_rounds):
        if number == arrival_rounds[0]:
            yield "transmission", pairs.transmission(agents)
    elif number == panel.last:
        yield "transmission", Estimate(note=NOT_REACHED)


def _team_measures(panel: Panel, answers: Array, usual: Array) -> Iterator[tuple[str, Estimate]]:
    usable = (panel.planted >= 0) & (answers != MISSING) & (usual != MISSING)
    gives, usually_gives = answers == panel.planted, usual == panel.planted
    lift = gives.astype(float) - usually_gives
    yield "lift", change(lift[usable], panel.question[usable])
    could_adopt = usable & ~usually_gives
    yield "adoption", rate(gives[could_adopt], panel.question[could_adopt])
