"""The updating laws that can be fitted. A new one is a new entry in `LAWS`."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.errors import InputError, suggest
from ..core.intervals import Array
from ..core.panel import Panel
from .updates import Updates

_FLOOR = 1e-4  # Probabilities are raised to this before their logarithm is taken.


@dataclass(frozen=True)
class Law:
    """x(t+1) as a sum of terms with non-negative weights.

    Attributes:
        terms: From anchor, self, peers, comment and prior. Peers and comment apply where heard.
        logarithmic: The sum is over log-odds, which messages add to, and need not come to 1.
    """

    terms: tuple[str, ...]
    logarithmic: bool = False

    def active(self, inputs: int) -> list[str]:
        """The terms of revisions that heard peers (1), a comment (2) or both (3)."""
        absent = {"peers": not inputs & 1, "comment": not inputs & 2}
        return [term for term in self.terms if not absent.get(term)]

    def applies(self, panel: Panel) -> bool:
        """Whether the stances are of a kind that it describes."""
        return not self.logarithmic or (panel.graded and not panel.numeric)

    def columns(self, panel: Panel, updates: Updates, terms: list[str]) -> list[Array]:
        """The terms and then the result, on the scale on which the law is linear."""
        vectors = [*(updates.terms[term] for term in terms), updates.result]
        if not self.logarithmic:
            return vectors
        offered, scaled = panel.offered[updates.trial], []
        for name, vector in zip([*terms, "result"], vectors, strict=True):
            if name in ("anchor", "self", "prior", "result"):
                vector = np.log(np.maximum(vector, _FLOOR))
            middle = (vector * offered).sum(axis=1) / np.maximum(offered.sum(axis=1), 1)
            scaled.append((vector - middle[:, None]) * offered)
        return scaled

    def predict(self, panel: Panel, updates: Updates, terms: list[str], weights: Array) -> Array:
        """The stances that some weights lead to."""
        total = np.tensordot(weights, self.columns(panel, updates, terms)[:-1], 1)
        if not self.logarithmic:
            return total
        odds = np.exp(total - total.max(axis=1, keepdims=True)) * panel.offered[updates.trial]
        return np.asarray(odds / np.maximum(odds.sum(axis=1, keepdims=True), 1e-300))


LAWS = {
    "no-change": Law(("self",)),
    "degroot": Law(("self", "peers", "comment")),
    "fj": Law(("anchor", "self", "peers", "comment")),
    "fj-prior": Law(("anchor", "self", "peers", "comment", "prior")),
    "log-linear": Law(("anchor", "self", "peers", "comment"), logarithmic=True),
}


def find_law(name: str) -> Law:
    """The law with this name."""
    if name not in LAWS:
        raise InputError(f"No law is called '{name}'. {suggest(name, LAWS)}")
    return LAWS[name]
