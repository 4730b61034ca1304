"""The headline table: weights at every hop, probed beside fitted, DeGroot beside FJ."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...base.laws import LAWS, Inputs
from ..core.groups import agent_groups
from ..core.intervals import Estimate
from ..core.tables import Tables, once_per_tables, takes_tables
from ..dynamics.held_out import misfit
from ..dynamics.probe_tests import departures, grouping
from ..dynamics.probed import NOT_SHOWN, REJECTED, need_probes
from ..dynamics.updates import Updates, collect
from ..dynamics.weights import fit_updates

PROBED, FITTED = "probed", "fitted"
WEIGHTS = ("anchor", "self", "peers", "degroot_peers")
NO_LAW = "no linear law fits"
ONLY_THE_SUM = "anchor and self cannot be told apart"
HEARS = {Inputs.COMMENT: "comment", Inputs.BOTH: "peers and comment", Inputs.PEERS: "peers"}
_SUFFIXES = {"comment": " (comment)", "peers and comment": " + comment", "peers": ""}
_WITHOUT_HOPS = {"all": "all agents", "all judge": "the judge"}
COLUMNS = [
    "group",
    "hears",
    "method",
    "arm",
    *(f"{weight}{end}" for weight in WEIGHTS for end in ("", "_low", "_high")),
    "n",
    "note",
]


@takes_tables
def hop_weights(tables: Tables) -> pd.DataFrame:
    """Friedkin-Johnsen's and DeGroot's weights at each hop: probed if there are probes, and fitted.

    With nothing injected there are no hops, and all agents form one group.

    Args:
        tables: The results.

    Returns:
        A row for each `group`, what it `hears`, and `method` (``probed`` or ``fitted``), with the
        `arm` used. `anchor`, `self` and `peers` are Friedkin-Johnsen's; `degroot_peers` is
        DeGroot's, whose self is the rest. Each has `_low` and `_high`, and peers stands for all
        that is heard, a comment included. `n` counts probed agents on questions, or fitted
        revisions. `note` says what qualifies the row.

    Example:
        >>> rows = analysis.hop_weights(tables).query("group == 'hop 2'")
        >>> dict(zip(rows["method"], rows["anchor"].round(2).tolist()))
        {'probed': 0.3, 'fitted': 0.3}
    """
    return _hop_weights(tables).copy()


@once_per_tables
def _hop_weights(tables: Tables) -> pd.DataFrame:
    return pd.DataFrame(sorted([*_probed(tables), *_fitted(tables)], key=_order), columns=COLUMNS)


def place_of(group: str, hears: str) -> str:
    """What a row is called, such as ``hop 1 + comment``."""
    return _WITHOUT_HOPS.get(group, group) + _SUFFIXES[hears]


def _order(row: dict[str, object]) -> tuple[float, str, int]:
    group = str(row["group"])
    hop = float(group.split()[1]) if group.startswith("hop") else np.inf
    return hop, group, list(HEARS.values()).index(str(row["hears"]))


def _name(place: str, shown: bool, tables: Tables) -> str:
    return f"{place} judge" if tables.topology.sees_own and not shown else place


def _row(weights: dict[str, Estimate], notes: list[str], **labels: str) -> dict[str, object]:
    row: dict[str, object] = {**labels, "n": weights["peers"].n, "note": "; ".join(notes)}
    for name in WEIGHTS:
        row |= weights.get(name, Estimate()).columns(name)
    return row


def _probed(tables: Tables) -> Iterator[dict[str, object]]:
    if tables.probes is None:
        return
    probed = need_probes(tables, "The table")
    not_linear = {departure.group for departure in departures(tables)}
    for group in probed.groups(grouping(tables)):
        weights = probed.weights("fj", group)
        weights["peers"] = probed.mean(probed.effects["heard"], group)
        weights["degroot_peers"] = probed.degroot(group)
        notes = []
        if group.name in not_linear:
            notes.append(NO_LAW)
        if not group.shown:
            notes.append(NOT_SHOWN)
        if weights["degroot_peers"].note == REJECTED:
            notes.append(f"DeGroot is {REJECTED}")
        name = _name(group.place, group.shown, tables)
        yield _row(
            weights, notes, group=name, hears=HEARS[group.inputs], method=PROBED, arm="probe"
        )


def _fitted(tables: Tables) -> Iterator[dict[str, object]]:
    panel, topology = tables.panel, tables.topology
    arm = panel.main_arm
    if not arm.hears_peers:
        return
    notes = [NO_LAW] if misfit(tables) else []
    updates = collect(panel, [arm])
    sees_own = np.array([topology.shows_own(node) for node in topology.nodes])
    for _, place, own in updates.by_group(agent_groups(panel, grouping(tables))):
        # A revision that is added for a comment's sake always shows the agent its answer.
        shows = sees_own[own.agent] | (own.inputs == Inputs.COMMENT)
        for inputs, hears in HEARS.items():
            for shown in (True, False):
                chosen = (own.inputs == inputs) & (shows == shown)
                if chosen.any() and (found := _fit(tables, own.take(chosen), inputs, shown)):
                    name = _name(place, shown, tables)
                    weights, own_notes = found
                    labels = {"group": name, "hears": hears, "method": FITTED, "arm": arm.name}
                    yield _row(weights, [*notes, *own_notes], **labels)


def _fit(
    tables: Tables, updates: Updates, inputs: Inputs, shown: bool
) -> tuple[dict[str, Estimate], list[str]] | None:
    fj, degroot = (
        fit_updates(tables.panel, LAWS[law], updates, inputs) for law in ("fj", "degroot")
    )
    if fj is None or degroot is None:
        return None
    heard = ["peers", "comment"]
    weights = {"peers": fj.total(heard), "degroot_peers": degroot.total(heard)}
    notes = []
    if shown:
        weights |= {"anchor": fj.total(["anchor"]), "self": fj.total(["self"])}
        if np.isnan(weights["anchor"].estimate) and not np.isnan(weights["peers"].estimate):
            notes.append(ONLY_THE_SUM)
    else:
        weights["anchor"] = fj.total(["anchor", "self"])
        notes.append(NOT_SHOWN)
    if np.isnan(weights["peers"].estimate):
        notes.append("the revisions cannot tell what agents heard from what they held")
    return weights, notes
