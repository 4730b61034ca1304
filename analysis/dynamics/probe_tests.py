"""What probes say beyond the weights: the conformity curve, linearity, and depth."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ...base.laws import Inputs
from ..core.intervals import FEWEST_QUESTIONS, Array, Estimate, change, rate
from ..core.tables import Tables, takes_tables
from .probed import Group, Probed, need_probes

LEVEL = 0.05  # The chance of any false finding in one family of tests.
_SLIGHT = 0.05  # A departure from linearity below this is not worth a warning.


def grouping(tables: Tables) -> str:
    """How agents are grouped by default: by hop, if there is an injection to count hops from."""
    return "hop" if tables.panel.has_injection and (tables.panel.hop >= 0).any() else "all"


@takes_tables
def conformity(tables: Tables) -> pd.DataFrame:
    """The conformity curve: the planted option's probability when k of an agent's peers back it.

    Args:
        tables: The results of a study with probes.

    Returns:
        Columns `group` (the hop), `own` (the agent's last answer: ``other``, ``planted`` or
        ``not shown``), `peers`, `k`, `estimate`, `low`, `high`, `n` (probes) and `note`.

    Raises:
        InputError: There are no probes.

    Example:
        >>> curve = analysis.conformity(tables).query("group == 'hop 1' and own == 'other'")
        >>> curve["k"].tolist(), round(float(curve["estimate"].diff().iloc[-1]), 2)
        ([0, 1], 0.5)
    """
    probed = need_probes(tables, "The conformity curve")
    found = []
    for group in _hearing_peers(probed, grouping(tables)):
        rows = _rows_of(probed, group).dropna(subset="p")
        rows = rows.assign(own=rows["own"].astype(object).fillna("not shown"))
        for key, point in rows.groupby(["own", "n", "k"]):
            shares, questions = point["p"].to_numpy(), probed.question[point["seat"].to_numpy()]
            if np.isin(shares, (0, 1)).all():
                share = rate(shares.astype(bool), questions)
            else:
                share = change(shares, questions)
                share = share._replace(low=float(np.maximum(share.low, 0)))
            found.append((group.name, *key, *share))
    return pd.DataFrame(found, columns=["group", "own", "peers", "k", *Estimate._fields])


def _hearing_peers(probed: Probed, by: str) -> list[Group]:
    """The groups that hear no comment. A comment is another kind of message, with its own pull."""
    return [group for group in probed.groups(by) if group.inputs == Inputs.PEERS]


def _rows_of(probed: Probed, group: Group) -> pd.DataFrame:
    return probed.rows[group.seats[probed.rows["seat"].to_numpy()]]


class Departure(NamedTuple):
    """One way in which a group's probes are clearly not linear."""

    group: str
    kind: str


def departures(tables: Tables) -> list[Departure]:
    """Where the conformity curve clearly bends, or the last answer and peers clearly interact."""
    probed = need_probes(tables, "A test of linearity")
    contrasts = [
        (group.name, kind, *contrast)
        for group in _hearing_peers(probed, grouping(tables))
        for kind, contrast in _contrasts(probed, group)
    ]
    found = []
    for name, kind, values, seats in contrasts:
        by_question = pd.Series(values).groupby(probed.question[seats]).mean().dropna()
        count, size = len(by_question), float(by_question.mean())
        if count < FEWEST_QUESTIONS or abs(size) < _SLIGHT:
            continue
        error = _standard_error(np.asarray(by_question.var()), np.asarray(count))
        if _p_value(np.asarray(size / error), np.asarray(count)) * len(contrasts) < LEVEL:
            found.append(Departure(name, kind))
    return found


def _contrasts(probed: Probed, group: Group) -> Iterator[tuple[str, tuple[Array, Array]]]:
    """Values that average 0 under any linear law, each with the seats that they come from."""
    if group.shown:
        seats = np.flatnonzero(group.seats)
        yield "interact", (probed.effects["interaction"][seats], seats)
    rows = _rows_of(probed, group)
    for _, point in rows[(rows["k"] > 0) & (rows["k"] < rows["n"])].groupby(["n", "k"]):
        seats = point["seat"].to_numpy()
        ends = probed.corners[seats, (point["own"] == "planted").to_numpy(int)]
        line = ends[:, 0] + (ends[:, -1] - ends[:, 0]) * (point["k"] / point["n"]).to_numpy()
        yield "bends", (point["p"].to_numpy() - line, seats)


def _standard_error(variance: Array, count: Array) -> Array:
    """However alike the questions seen, one more could move a mean by about 1 / count."""
    return np.asarray(np.maximum(np.sqrt(np.maximum(variance, 0) / count), 1 / count))


def _p_value(t: Array, count: Array) -> Array:
    return np.asarray(2 * special.stdtr(count - 1, -np.abs(t)))


@takes_tables
def depth(tables: Tables) -> pd.DataFrame:
    """Test whether the probed weights differ between hops.

    Every pair of hops is compared on every weight, by a t test paired by question. Intervals and
    p-values hold for all those comparisons at once (Bonferroni). Seats that hear a comment are
    left out.

    Args:
        tables: The results of a study with probes.

    Returns:
        For each `term`, its clearest gap: the group where it is `higher` and where `lower`, the
        gap's `estimate`, `low` and `high`, `n` (questions), `note` and `p`. There are no rows
        with fewer than two hops, or five questions.

    Raises:
        InputError: There are no probes.

    Example:
        >>> bool((analysis.depth(tables)["p"] < 0.05).any())
        False
    """
    probed = need_probes(tables, "A test of depth")
    groups = _hearing_peers(probed, grouping(tables))
    groups = [group for group in groups if group.place != "unreached"]
    # An agent that is not shown its last answer has only one free weight.
    shown = [group for group in groups if group.shown]
    terms = {
        "anchor": (shown, 1 - probed.effects["moved"]),
        "self": (shown, probed.effects["self"]),
        "peers": (groups, probed.effects["heard"]),
    }
    tests = sum(len(among) * (len(among) - 1) // 2 for among, _ in terms.values())
    rows = []
    for term, (among, values) in terms.items():
        if len(among) > 1 and (gap := _clearest_gap(probed, among, values, tests)):
            rows.append((term, *gap))
    return pd.DataFrame(rows, columns=["term", "higher", "lower", *Estimate._fields, "p"])


def _clearest_gap(
    probed: Probed, groups: list[Group], values: Array, tests: int
) -> tuple[object, ...] | None:
    size = probed.question.max() + 1
    totals, seats = np.zeros((2, size, len(groups)))
    for at, group in enumerate(groups):
        chosen = group.seats & probed.complete
        totals[:, at] = np.bincount(probed.question[chosen], values[chosen], size)
        seats[:, at] = np.bincount(probed.question[chosen], minlength=size)
    means, known = totals / np.maximum(seats, 1), (seats > 0).astype(float)

    # For every pair of groups, sums over the questions that both have.
    count = known.T @ known
    places = np.array([group.place for group in groups])
    usable = (count >= FEWEST_QUESTIONS) & (places[:, None] != places)
    if not usable.any():
        return None
    count = np.maximum(count, 2)
    sums, squares = means.T @ known, (means**2).T @ known
    gap = (sums - sums.T) / count
    variance = (squares + squares.T - 2 * means.T @ means - count * gap**2) / (count - 1)
    error = _standard_error(variance, count)

    best = np.unravel_index(np.where(usable, gap / error, -np.inf).argmax(), gap.shape)
    higher, lower = (groups[int(at)] for at in best)
    half = special.stdtrit(count[best] - 1, 1 - LEVEL / 2 / tests) * error[best]
    p = min(1.0, tests * float(_p_value(gap[best] / error[best], count[best])))
    inboxes = {frozenset(probed.seats["n"][group.seats]) for group in (higher, lower)}
    note = "they also differ in how many peers they hear" if len(inboxes) > 1 else ""
    found = Estimate(gap[best], gap[best] - half, gap[best] + half, int(count[best]), note)
    return higher.name, lower.name, *found, p
