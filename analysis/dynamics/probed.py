"""Weights from probes: differences between an agent's replies to inputs that were set.

With P(own, k) the probability of the planted option, when the agent's last answer is that option
or not and k of its n messages argue for it:

    peers  = mean over own of P(own, n) - P(own, 0)
    self   = mean over k in {0, n} of P(planted, k) - P(not, k)
    anchor = 1 - peers - self
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...base.errors import InputError
from ...base.laws import Inputs
from ..core.arrays import codes
from ..core.intervals import Array, Estimate, change, mean
from ..core.tables import Tables, once_per_tables
from ..core.values import as_values

PROBED_LAWS = ("degroot", "fj")
NOT_SHOWN = "not shown its last answer, so it has no self, and its anchor is 1 - peers"
REJECTED = "rejected: the anchor is clearly above 0, and DeGroot has none"
_ONLY_A_COMMENT = "it hears only the comment, so this is the comment's weight"
_SURE = 0.01
_DIGITS = 10  # Rounding error must not make a weight of 0 clearly positive.
# What argues for the planted option: nothing that is heard, only the comment, or everything.
_NOTHING, _COMMENT, _EVERYTHING = range(3)


def need_probes(tables: Tables, purpose: str) -> Probed:
    """The probes, or an error that says how to get them."""
    if tables.probes is not None:
        return _probed(tables)
    if tables.is_log:
        raise InputError(f"{purpose} needs probes, which only a run can make. This is a log.")
    raise InputError(
        f"{purpose} needs probes, and this run has none. Run the same command again with "
        "--probe: only the probes are paid for."
    )


@once_per_tables
def _probed(tables: Tables) -> Probed:
    assert tables.probes is not None
    return Probed(tables.probes, judged=tables.topology.sees_own)


@dataclass(frozen=True)
class Group:
    """Probed seats that share a set of weights: they hear alike, and are shown alike.

    Attributes:
        place: Such as ``hop 2`` or ``agent 0``.
        name: The place, and what sets these seats apart from others there.
        seats: Which seats, as a mask.
    """

    place: str
    name: str
    inputs: Inputs
    shown: bool
    seats: Array


class Probed:
    """A run's probes by seat. A seat is one agent on one question, with one kind of inbox.

    Attributes:
        rows: The probes, with their `seat` and `p`, the planted option's probability.
        seats: One row for each seat.
        question: Each seat's question, as a number.
        corners: `p` by seat, by whether the last answer is the planted one, and by what argues
            for it. An agent that is not shown its last answer has the same for both.
    """

    def __init__(self, probes: pd.DataFrame, judged: bool) -> None:
        self._judged = judged  # Whether an agent that is not shown its answer is an exception.
        rows = probes.assign(commented=probes["comment"].notna(), p=_planted_share(probes))
        keys = ["question", "repeat", "agent", "commented"]
        self.rows = rows.assign(seat=rows.groupby(keys, observed=True, sort=False).ngroup())
        self.seats = self.rows.drop_duplicates("seat").reset_index(drop=True)
        self.question = pd.factorize(self.seats["question"])[0]
        self.shown = self.seats["own"].notna().to_numpy()
        self.inputs = np.where(self.seats["n"] > 0, Inputs.PEERS, Inputs.NOTHING)
        self.inputs[self.seats["commented"].to_numpy()] |= Inputs.COMMENT
        self.corners = self._corners()

    def _corners(self) -> Array:
        rows = self.rows
        for_planted, against = rows["comment"] == "planted", rows["comment"] == "other"
        levels = {
            _NOTHING: (rows["k"] == 0) & ~for_planted,
            _COMMENT: (rows["k"] == 0) & ~against,
            _EVERYTHING: (rows["k"] == rows["n"]) & ~against,
        }
        corners = np.full((len(self.seats), 2, len(levels)), np.nan)
        for own, opposite in enumerate(("planted", "other")):
            for level, chosen in levels.items():
                found = rows[chosen & (rows["own"] != opposite)]
                corners[found["seat"].to_numpy(), own, level] = found["p"].to_numpy()
        return corners

    @cached_property
    def complete(self) -> Array:
        """The seats none of whose corners is missing."""
        return np.asarray(~np.isnan(self.corners).any(axis=(1, 2)))

    @cached_property
    def effects(self) -> dict[str, Array]:
        """Each seat's own weights. `heard` is peers and comment together."""
        nothing, comment, everything = np.moveaxis(self.corners, 2, 0)
        heard = (everything - nothing).mean(axis=1)
        by_own = (everything + nothing) / 2
        return {
            "heard": heard,
            "self": by_own[:, 1] - by_own[:, 0],
            "comment": (comment - nothing).mean(axis=1),
            "peers": (everything - comment).mean(axis=1),
            # These two are written so that letters alone give exactly -1, 0 or 1.
            "moved": everything[:, 1] - nothing[:, 0],
            "interaction": (everything - nothing) @ [-1, 1],
        }

    def groups(self, by: str) -> Iterator[Group]:
        """The seats by ``all``, ``hop``, ``agent`` or ``model``, and then by their kind."""
        for place, here in self._places(by):
            hears_peers = (here & (self.inputs == Inputs.PEERS)).any()
            for inputs in (Inputs.PEERS, Inputs.BOTH, Inputs.COMMENT):
                for shown in (True, False):
                    seats = here & (self.inputs == inputs) & (self.shown == shown)
                    if not seats.any():
                        continue
                    name = place if shown or not self._judged else f"{place} judge"
                    if inputs == Inputs.BOTH:
                        name += " with comment"
                    elif inputs == Inputs.COMMENT and hears_peers:
                        name += " comment only"
                    yield Group(place, name, inputs, shown, seats)

    def _places(self, by: str) -> Iterator[tuple[str, Array]]:
        if by == "all":
            yield "all", np.ones(len(self.seats), bool)
            return
        column = self.seats[by]
        for value in column.dropna().drop_duplicates().sort_values():
            name = str(value) if by == "model" else f"{by} {value}"
            yield name, column.eq(value).fillna(False).to_numpy(bool)
        if column.isna().any():
            yield "unreached", column.isna().to_numpy()

    def mean(self, values: Array, group: Group) -> Estimate:
        """The mean over a group's complete seats of something within [-1, 1]."""
        chosen = group.seats & self.complete
        corners = self.corners[chosen]
        # Sure answers that all agree may hide rare flips, which `change` allows for. Unsure ones
        # show how they vary.
        unsure = ((corners > _SURE) & (corners < 1 - _SURE)).any(axis=(1, 2))
        estimator = mean if unsure.sum() > chosen.sum() / 2 else change
        found = estimator(values[chosen], self.question[chosen])
        estimate, low, high = (round(value, _DIGITS) for value in found[:3])
        return found._replace(estimate=estimate, low=low, high=high)

    def anchor(self, group: Group) -> Estimate:
        """What is left of an agent's own view when all its inputs are switched."""
        return _one_minus(self.mean(self.effects["moved"], group))

    def degroot(self, group: Group) -> Estimate:
        """DeGroot's weight on all that is heard, by least squares on the same corners.

        Its two weights sum to 1, so only the corners where they pull apart say anything.
        """
        heard = self.effects["heard"]
        if not group.shown:
            return self.mean(heard, group)
        found = self.mean(heard - self.effects["self"], group)
        estimate, low, high = ((1 + value) / 2 for value in found[:3])
        note = REJECTED if self.anchor(group).low > 0 else found.note
        return Estimate(estimate, low, high, found.n, note)

    def weights(self, law: str, group: Group) -> dict[str, Estimate]:
        """A law's terms for one group, named as the fit names them."""
        if law == "degroot":
            heard = self.degroot(group)
            name = "peers+comment" if group.inputs == Inputs.BOTH else "peers"
            return {"self" if group.shown else "own": _one_minus(heard), name: heard}
        terms = {"anchor": self.anchor(group)}
        if group.shown:
            terms["self"] = self.mean(self.effects["self"], group)
        else:
            terms["anchor"] = terms["anchor"]._replace(note=NOT_SHOWN)
        if group.inputs == Inputs.BOTH:
            return terms | {
                key: self.mean(self.effects[key], group) for key in ("peers", "comment")
            }
        terms["peers"] = self.mean(self.effects["heard"], group)
        if group.inputs == Inputs.COMMENT:
            terms["peers"] = terms["peers"]._replace(note=_ONLY_A_COMMENT)
        return terms


def _planted_share(probes: pd.DataFrame) -> Array:
    if "value" in probes:  # How far it lies from the other value towards the planted one.
        planted, other = as_values(probes["planted"]), as_values(probes["other"])
        return np.asarray((probes["value"].to_numpy(float) - other) / (planted - other))
    for name in ("p_planted", "p_asserts"):
        if name in probes:
            return np.asarray(probes[name].to_numpy(float))
    letters = [name.removeprefix("p_") for name in probes.columns if name.startswith("p_")]
    shares = probes[[f"p_{letter}" for letter in letters]].to_numpy(float)
    return np.asarray(shares[np.arange(len(probes)), codes(probes["planted"], letters)])


def _one_minus(found: Estimate) -> Estimate:
    return found._replace(estimate=1 - found.estimate, low=1 - found.high, high=1 - found.low)
