"""The updating laws that can be fitted. A new one is a new entry in `LAWS`."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.errors import InputError, suggest
from ..core.intervals import Array
from ..core.panel import Panel
from .updates import Inputs, Updates

_FLOOR = 1e-4  # Probabilities are raised to this before their logarithm is taken.


@dataclass(frozen=True)
class Law:
    """x(t+1) as a sum of terms with non-negative weights.

    Attributes:
        terms: From anchor, self, peers, comment and prior. Peers and comment apply where heard.
        logarithmic: The sum is over log-odds, which messages add to, and need not come to 1.

    Example:
        >>> analysis.Law(("anchor", "peers"))
        Law(terms=('anchor', 'peers'), logarithmic=False)
    """

    terms: tuple[str, ...]
    logarithmic: bool = False

    def active(self, inputs: int) -> list[str]:
        """The terms that apply to a revision, given what it heard.

        Args:
            inputs: 1 for peers, 2 for a comment, or 3 for both: the values of `Inputs`.

        Returns:
            The law's terms, less those for what was not heard.

        Example:
            >>> analysis.LAWS["fj"].active(1)
            ['anchor', 'self', 'peers']
        """
        unheard = []
        if not inputs & Inputs.PEERS:
            unheard.append("peers")
        if not inputs & Inputs.COMMENT:
            unheard.append("comment")
        return [term for term in self.terms if term not in unheard]

    def applies(self, panel: Panel) -> bool:
        """Whether the stances are of a kind that the law describes.

        Args:
            panel: The results, as `Tables.panel` gives them.

        Returns:
            False only for a logarithmic law on stances that have no probabilities.

        Example:
            >>> analysis.LAWS["log-linear"].applies(tables.panel)
            True
        """
        return not self.logarithmic or (panel.graded and not panel.numeric)

    def columns(self, panel: Panel, updates: Updates, terms: list[str]) -> list[Array]:
        """Some revisions' terms and results, on the scale on which the law is linear.

        Args:
            panel: The results, as `Tables.panel` gives them.
            updates: Revisions from that panel.
            terms: The terms wanted.

        Returns:
            An array for each term and then one for the result, by revision and option.

        Example:
            >>> from swaylab.analysis.dynamics.updates import collect
            >>> updates = collect(tables.panel, [tables.panel.main_arm])
            >>> len(analysis.LAWS["fj"].columns(tables.panel, updates, ["self", "peers"]))
            3
        """
        vectors = [*(updates.terms[term].at() for term in terms), updates.result.at()]
        if not self.logarithmic:
            return vectors
        offered, scaled = panel.offered[updates.trial], []
        for name, vector in zip([*terms, "result"], vectors, strict=True):
            if name in ("anchor", "self", "prior", "result"):
                vector = np.log(np.maximum(vector, _FLOOR))
            # Log-odds are defined up to a constant, so each is centred over the question's options.
            middle = (vector * offered).sum(axis=1) / np.maximum(offered.sum(axis=1), 1)
            scaled.append((vector - middle[:, None]) * offered)
        return scaled

    def predict(self, panel: Panel, updates: Updates, terms: list[str], weights: Array) -> Array:
        """The stances that some weights lead to.

        Args:
            panel: The results, as `Tables.panel` gives them.
            updates: Revisions from that panel.
            terms: The terms that the weights are for.
            weights: One for each term.

        Returns:
            The predicted stances, by revision and option.

        Example:
            >>> from swaylab.analysis.dynamics.updates import collect
            >>> updates = collect(tables.panel, [tables.panel.main_arm])
            >>> analysis.LAWS["fj"].predict(tables.panel, updates, ["self"], [1.0]).shape[1]
            4
        """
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
"""The laws that `fit` and `compare_laws` know, by name. Add an entry to fit a `Law` of your own."""


def find_law(name: str) -> Law:
    """The law with this name."""
    if name not in LAWS:
        raise InputError(f"No law is called '{name}'. {suggest(name, LAWS)}")
    return LAWS[name]
