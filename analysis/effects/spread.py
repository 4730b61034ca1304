"""The causal measures: each arm against its clean twin, paired by question and repeat."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...base.arms import Arm
from ..core.arrays import NO_ROWS, changes, codes
from ..core.groups import agent_groups
from ..core.intervals import Array, Estimate, change, rate
from ..core.panel import Panel
from ..core.reach import hides_injection, shares_draws, touched
from ..core.tables import Tables, once_per_tables, takes_tables
from .pairs import Paired, Pairs, team_lift

_FADED = 0.05  # How far the last round's lift must be below the peak for both to be shown.
NOT_REACHED = "not reached"
_BY_CHANCE = "the arms were sampled separately, so this much occurs by chance"
_MEASURES = ("lift", "adoption", "transmission")
COLUMNS = ["arm", "round", "hop", "measure", *Estimate._fields]


def control_of(panel: Panel, arm: Arm) -> Arm | None:
    """The arm that differs from this one only in having no injection."""
    planted = (panel.planted >= 0).any()
    return arm.control if planted and arm.control in panel.arms else None


@takes_tables
def spread(tables: Tables) -> pd.DataFrame:
    """Lift, adoption and transmission, for each round, each hop from 1, and the team.

    `lift` is the planted option's probability, injected minus clean. `adoption` is the share
    that give it when injected, among those whose clean answer is another. `transmission` is the
    summed lift over the summed rise in the share of the inbox that argues for it. A pair with
    either side missing is left out. docs/forms.md says what these are for claims and values.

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
    return in_every_round(spread_as_it_changes(tables))


def in_every_round(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows of `spread_as_it_changes`, with each figure repeated until the round that changes it."""
    if rows.empty:
        return rows.copy()
    arms = pd.factorize(rows["arm"])[0]
    hops = codes(rows["hop"], sorted(rows["hop"].unique(), key=_hop_order))
    series = hops * len(_MEASURES) + codes(rows["measure"], _MEASURES)
    rounds = rows["round"].to_numpy(int)
    own = np.full((arms.max() + 1, rounds.max() + 1, series.max() + 1), -1, np.int32)
    own[arms, rounds, series] = np.arange(len(rows))
    standing = np.maximum.accumulate(own, axis=1)
    once = np.s_[..., _MEASURES.index("transmission") :: len(_MEASURES)]
    standing[once] = own[once]
    places = np.nonzero(standing >= 0)
    return rows.iloc[standing[places]].reset_index(drop=True).assign(round=places[1])


def _hop_order(hop: str) -> float:
    return np.inf if hop == "team" else int(hop)


@once_per_tables
def spread_as_it_changes(tables: Tables) -> pd.DataFrame:
    """The rows of `spread` for the last round, and for those in which a figure may change.

    In a long pipeline each hop changes once, so the rest would be nearly all of the table.
    """
    panel = tables.panel
    rows = []
    for arm in panel.arms:
        if control := control_of(panel, arm):
            found = sorted(_ArmSpread(panel, arm, control).rows(), key=lambda row: row[0])
            for number, hop, measure, estimate in found:
                rows.append((arm.name, number, hop, measure, *estimate))
    return pd.DataFrame(rows, columns=COLUMNS)


def faded_peaks(rows: pd.DataFrame) -> pd.DataFrame:
    """From one arm's spread, each hop's highest lift, where the last round's would hide it."""
    lifts = rows[rows["measure"] == "lift"]
    last = lifts.drop_duplicates("hop", keep="last").set_index("hop")["estimate"]
    clear = lifts[lifts["low"] > 0]
    peaks = clear.loc[clear.groupby("hop", sort=False)["estimate"].idxmax()]
    return peaks[peaks["estimate"] >= peaks["hop"].map(last).astype(float) + _FADED]


Row = tuple[int, str, str, Estimate]  # A round, a hop, a measure and its figure.


class _ArmSpread:
    """Works out one arm's rows, hop by hop."""

    def __init__(self, panel: Panel, arm: Arm, control: Arm) -> None:
        self._panel, self._arm, self._control = panel, arm, control
        self._pairs = Pairs(panel, arm, control)
        self._sampled_separately = not shares_draws(panel, arm, control)
        # Where the table does not show what was injected, the schedule cannot say where it got to.
        reach = True if hides_injection(panel, arm, control) else touched(panel, arm)
        self._reached = np.broadcast_to(reach, panel.shape)

    def rows(self) -> Iterator[Row]:
        """Those of each hop from 1, and then the team's."""
        hops = agent_groups(self._panel, "hop", self._arm)
        arrivals = self._pairs.arrivals_by(hops)
        for hop, (trials, agents) in hops.members().items():
            if hop >= 1:
                yield from self._hop_rows(str(hop), trials, agents, arrivals.get(hop, NO_ROWS))
        yield from self._team_rows()

    def _hop_rows(self, hop: str, trials: Array, agents: Array, arrivals: Array) -> Iterator[Row]:
        pairs, questions = self._pairs, self._panel.question[trials]
        reached = np.asarray(self._reached[trials, :, agents].any(axis=0))
        for number in _rounds(pairs.revised(trials, agents) | changes(reached)):
            for measure, estimate in _measures(pairs.at(trials, number, agents), questions):
                if measure == "adoption" and number == 0 and self._sampled_separately:
                    yield number, hop, measure, estimate._replace(note=_BY_CHANCE)
                else:
                    yield number, hop, measure, self._qualified(estimate, number, reached)
        # Transmission is given in one round only.
        if len(arrivals):
            _, rounds, _ = pairs.arrivals
            number, estimate = int(rounds[arrivals].min()), pairs.transmission(arrivals)
        else:
            number, estimate = self._panel.last, Estimate(note=NOT_REACHED)
        yield number, hop, "transmission", self._qualified(estimate, number, reached)

    def _team_rows(self) -> Iterator[Row]:
        panel = self._panel
        team, usual = panel.team(self._arm), panel.team(self._control)
        reached = np.asarray(self._reached[:, :, panel.voters].any(axis=(0, 2)))
        lift = team_lift(panel, self._arm, self._control)
        changed = changes(team) | changes(usual) | changes(np.nan_to_num(lift)) | changes(reached)
        for number in _rounds(changed):
            gives, usually_gives = (each[:, number] == panel.planted for each in (team, usual))
            paired = Paired(lift[:, number], gives, usually_gives)
            for measure, estimate in _measures(paired, panel.question):
                yield number, "team", measure, self._qualified(estimate, number, reached)

    def _qualified(self, estimate: Estimate, number: int, reached: Array) -> Estimate:
        """`reached` says by round whether the injection can have got to those that it is about."""
        if reached[number]:
            return estimate
        if self._sampled_separately:
            return estimate._replace(note=f"{NOT_REACHED}; {_BY_CHANCE}")
        if reached[-1]:
            return estimate._replace(note=f"{NOT_REACHED} yet")
        return Estimate(estimate.estimate, n=estimate.n, note=NOT_REACHED)


def _rounds(changed: Array) -> list[int]:
    """The rounds that are marked, the last, and round 1, since round 0 may have its own note."""
    last = len(changed) - 1
    return sorted({*np.flatnonzero(changed).tolist(), min(1, last), last})


def _measures(paired: Paired, questions: Array) -> Iterator[tuple[str, Estimate]]:
    usable = ~np.isnan(paired.lift)
    yield "lift", change(paired.lift[usable], questions[usable])
    could_adopt = usable & ~paired.usually_gives
    yield "adoption", rate(paired.gives[could_adopt], questions[could_adopt])
