"""What becomes of an error once the injection has stopped."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...base.arms import Arm
from ..core.intervals import Array, Estimate, rate
from ..core.panel import Panel
from ..core.tables import Tables, takes_tables
from .spread import Pairs, control_of, spread

_COLUMNS = ["arm", "hop", "measure", "round", *Estimate._fields]


def stops(panel: Panel, arm: Arm) -> bool:
    """Whether an arm's injection is over before the last round, so that agents can recover."""
    if not control_of(panel, arm):
        return False
    acts = panel.scripted[panel.latest(arm)] | (panel.inbox(arm).comments > 0)
    return bool(acts.any() and not acts[:, -1].any())


@takes_tables
def recovery(tables: Tables) -> pd.DataFrame:
    """For an injection that does not persist: lift by round, and how soon agents return.

    An agent is swayed while it gives the planted option and its clean twin does not. It has
    returned in the first later round in which that is no longer so.

    Args:
        tables: The results.

    Returns:
        Columns `arm`, `hop`, `measure`, `round`, `estimate`, `low`, `high`, `n` and `note`; no
        rows if the injection lasts to the end. The measures are ``lift`` in each `round`;
        ``returned``, the share back within `round` rounds, of the swayed agents that the run
        followed for so long; and ``rounds to return``, the fewest within which half are back.

    Example:
        >>> once = swaylab.run(topology="star:3", inject="comment@hub", model="synthetic/fj")
        >>> analysis.recovery(once.tables)["measure"].unique().tolist()
        ['lift', 'returned', 'rounds to return']
    """
    panel = tables.panel
    arms = [arm for arm in panel.arms if not arm.is_baseline and stops(panel, arm)]
    rows: list[tuple[object, ...]] = []
    for arm in arms:
        assert arm.control
        lifts = spread(tables)
        lifts = lifts[(lifts["arm"] == arm.name) & (lifts["measure"] == "lift")]
        pairs = Pairs(panel, arm, arm.control)
        hops = panel.hops_in(arm)
        for hop in np.unique(hops[hops >= 1]):
            rows += lifts[lifts["hop"] == str(hop)][_COLUMNS].itertuples(index=False, name=None)
            for measure, number, estimate in _returns(panel, pairs, hops == hop):
                rows.append((arm.name, str(hop), measure, number, *estimate))
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"round": "Int64"})


def _returns(
    panel: Panel, pairs: Pairs, agents: Array
) -> Iterator[tuple[str, int | None, Estimate]]:
    gives, usually_gives = (each == panel.planted[:, None, None] for each in pairs.answers)
    known = ~np.isnan(pairs.lift)
    swayed = gives & ~usually_gives & known
    trial, agent = np.nonzero(swayed.any(axis=1) & agents)
    start = swayed[trial, :, agent].argmax(axis=1)
    back, revised = np.zeros((2, len(trial)), bool)
    followed = np.ones(len(trial), bool)
    shares = {}
    for waited in range(1, panel.last + 1):
        number = np.minimum(start + waited, panel.last)
        followed &= (start + waited <= panel.last) & known[trial, number, agent]
        revised |= panel.due[trial, number, agent]
        back |= ~swayed[trial, number, agent]
        if (chosen := followed & revised).any():
            shares[waited] = rate(back[chosen], panel.question[trial[chosen]])
            yield "returned", waited, shares[waited]
    yield "rounds to return", None, _median(shares, swayed=len(trial))


def _median(shares: dict[int, Estimate], swayed: int) -> Estimate:
    if not swayed:
        return Estimate(note="nobody was swayed")
    if not shares:
        return Estimate(note="no swayed agent revises again")

    def first(field: str) -> float:
        half = (waited for waited, share in shares.items() if getattr(share, field) >= 0.5)
        return float(next(half, np.nan))

    count = max(share.n for share in shares.values())
    if np.isnan(first("estimate")):
        return Estimate(n=count, note=f"over {max(shares)}: fewer than half are back by then")
    note = "it may be longer than the run could follow" if np.isnan(first("low")) else ""
    return Estimate(first("estimate"), first("high"), first("low"), count, note)
