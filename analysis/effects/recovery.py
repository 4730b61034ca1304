"""What becomes of an error once the injection has stopped."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...base.arms import Arm
from ..core.groups import agent_groups
from ..core.intervals import Array, Estimate, rate
from ..core.panel import Panel
from ..core.tables import Tables, once_per_tables, takes_tables
from .pairs import Pairs
from .spread import control_of, in_every_round, spread_as_it_changes

_COLUMNS = ["arm", "hop", "measure", "round", *Estimate._fields]


def stops(panel: Panel, arm: Arm) -> bool:
    """Whether an arm's injection is over before the last round, so that agents can recover."""
    if not control_of(panel, arm):
        return False
    acts = panel.scripted[panel.latest(arm)] & ~panel.allies[:, None]
    acts |= panel.inbox(arm).comments > 0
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
    found = returns(tables)
    if found.empty:
        return found.copy()
    lifts = spread_as_it_changes(tables)
    lifts = lifts[lifts["arm"].isin(found["arm"]) & (lifts["measure"] == "lift")]
    lifts = in_every_round(lifts[lifts["hop"] != "team"])[_COLUMNS].astype({"round": "Int64"})
    table = pd.concat([lifts, found], ignore_index=True)
    # Each hop's lifts, and then its returns.
    order = np.lexsort((table["hop"].astype(int), pd.factorize(table["arm"])[0]))
    return table.iloc[order].reset_index(drop=True)


@once_per_tables
def returns(tables: Tables) -> pd.DataFrame:
    """The rows of `recovery` other than the lifts."""
    panel = tables.panel
    rows: list[tuple[object, ...]] = []
    for arm in panel.arms:
        if arm.is_baseline or not stops(panel, arm):
            continue
        assert arm.control
        pairs = Pairs(panel, arm, arm.control)
        for hop, (trials, agents) in agent_groups(panel, "hop", arm).members().items():
            if hop >= 1:
                for measure, number, estimate in _returns(panel, pairs, trials, agents):
                    rows.append((arm.name, str(hop), measure, number, *estimate))
    return pd.DataFrame(rows, columns=_COLUMNS).astype({"round": "Int64"})


def waits(panel: Panel, pairs: Pairs, trials: Array, agents: Array) -> tuple[Array, Array, Array]:
    """Follow those of some agents that were ever swayed.

    Returns:
        Their positions among the agents given. Then, by each of them and by the rounds waited
        since (from 1): whether it counts, and whether it is back.
    """
    rounds = np.arange(panel.last + 1)
    lift, gives, usually_gives = pairs.at(trials[:, None], rounds, agents[:, None])
    swayed = gives & ~usually_gives & ~np.isnan(lift)
    (ever,) = np.nonzero(swayed.any(axis=1))
    later = swayed[ever].argmax(axis=1)[:, None] + rounds[1:]
    place = ever[:, None], np.minimum(later, panel.last)
    followed = np.logical_and.accumulate((later <= panel.last) & ~np.isnan(lift[place]), axis=1)
    revised = np.logical_or.accumulate(panel.due[trials, :, agents][place], axis=1)
    return ever, followed & revised, np.logical_or.accumulate(~swayed[place], axis=1)


def _returns(
    panel: Panel, pairs: Pairs, trials: Array, agents: Array
) -> Iterator[tuple[str, int | None, Estimate]]:
    ever, counted, back = waits(panel, pairs, trials, agents)
    questions = panel.question[trials[ever]]
    shares = {}
    for at in np.flatnonzero(counted.any(axis=0)).tolist():
        chosen = counted[:, at]
        shares[at + 1] = rate(back[chosen, at], questions[chosen])
        yield "returned", at + 1, shares[at + 1]
    yield "rounds to return", None, _median(shares, swayed=len(ever))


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
