"""The laws by which agents update. One entry in `LAWS` is fitted, forecast and played alike.

Synthetic agents step a law on numbers and forecasts on arrays, so a step is plain arithmetic.
NumPy is imported late, since reading a model's name must not load it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntFlag
from typing import Any, NamedTuple

from .errors import InputError, suggest

FLOOR = 1e-4  # Probabilities are raised to this before their logarithm is taken.
SPREAD = "spread"  # The term that is a rule's variation between teams, if it has one.
_USUAL_DOUBT = 7.0

Weights = Mapping[str, Any]


class Inputs(IntFlag):
    """What an agent heard before it revised."""

    NOTHING = 0
    PEERS = 1
    COMMENT = 2
    BOTH = PEERS | COMMENT


class View(NamedTuple):
    """What a revising agent has for one option. Each is a number, or an array of them.

    Attributes:
        first: The option's probability in the agent's round-0 stance.
        last: The same in its last stance.
        said: 1 if the option was its last answer, else 0.
        heard: How many of its messages argue for the option.
        peers: How many messages it has in all, or 1 if it has none.
        unclaimed: The share of those that argue for no option: 1 if it has none.
        prior: The option's mean probability in its team's round-0 stances.
        gold: 1 if the option is the right one, else 0.
        planted: 1 if it is the planted one, else 0.
    """

    first: Any
    last: Any
    said: Any
    heard: Any
    peers: Any
    unclaimed: Any
    prior: Any
    gold: Any
    planted: Any


@dataclass(frozen=True)
class Law:
    """How an agent's next stance follows from its earlier ones and from what it hears.

    Without a `rule`, x(t+1) is a sum of terms with non-negative weights.

    Attributes:
        terms: The names of its weights. Without a `rule` they are from anchor, self, peers,
            comment and prior, and peers and comment apply where heard.
        logarithmic: The sum is over log-odds, which messages add to, and need not come to 1.
        rule: For a law that is no sum, a function of the weights by name and of what the agent has
            for one option: `first`, `last`, `said`, `heard`, `peers`, `prior`, `gold` and
            `planted`. It gives that option's pull, to which its probability is proportional. It
            must work on arrays too, and its weights are above 0. A term ``spread`` is not for the
            rule to use: it is the deviation between teams of the planted option's log pull.
        usual: Each term's usual weight. Synthetic agents have it, and a rule's fit starts there.
        doubt: By term, the factor by which a rule's weight may well differ from the usual one: one
            standard deviation of its log-normal prior. By default 7.

    Example:
        >>> analysis.Law(("anchor", "peers"))
        Law(terms=('anchor', 'peers'), logarithmic=False)
    """

    terms: tuple[str, ...]
    logarithmic: bool = False
    rule: Callable[[Weights, View], Any] | None = field(default=None, repr=False)
    usual: Mapping[str, float] = field(default_factory=dict, repr=False, hash=False)
    doubt: Mapping[str, float] = field(default_factory=dict, repr=False, hash=False)

    def pull(self, weights: Weights, view: View, floor: float = FLOOR) -> Any:
        """Step the law, for one option and without any comment.

        Args:
            weights: By term.
            view: What the agent has for the option.
            floor: A logarithmic law raises probabilities to this.

        Returns:
            A number to which the option's next probability is proportional.

        Example:
            >>> from swaylab.base.laws import View
            >>> view = View(0, 0, 0, heard=1, peers=2, unclaimed=0, prior=0, gold=0, planted=1)
            >>> analysis.LAWS["degroot"].pull({"self": 0.5, "peers": 0.5}, view)
            0.25
        """
        if self.rule:
            return self.rule(weights, view)
        first, last, _, heard, peers, unclaimed, prior, _, _ = view
        if self.logarithmic:
            pull = math.e ** (weights.get("peers", 0) * heard / peers)
            for term, value in (("anchor", first), ("self", last), ("prior", prior)):
                if term in weights:
                    raised = value * (value > floor) + floor * (value <= floor)
                    pull = pull * raised ** weights[term]
            return pull
        pull = weights.get("anchor", 0) * first + weights.get("self", 0) * last
        # Weight that no message claims stays with the agent.
        pull = pull + weights.get("peers", 0) * (heard / peers + unclaimed * last)
        return pull + weights["prior"] * prior if "prior" in weights else pull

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

    def applies(self, panel: Any) -> bool:
        """Whether the stances are of a kind that the law describes.

        Args:
            panel: The results, as `Tables.panel` gives them.

        Returns:
            False for a logarithmic law on stances that have no probabilities, and for a rule on
            questions that have no options or no gold answers.

        Example:
            >>> analysis.LAWS["log-linear"].applies(tables.panel)
            True
        """
        if self.rule:
            return bool(panel.has_options and panel.has_gold)
        return not self.logarithmic or (panel.graded and not panel.numeric)

    def columns(self, panel: Any, updates: Any, terms: list[str]) -> list[Any]:
        """Some revisions' terms and results, on the scale on which a law without a rule is linear.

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
        vectors = {term: updates.terms[term].at() for term in terms}
        vectors["result"] = updates.result.at()
        if not self.logarithmic:
            return list(vectors.values())
        return log_odds(vectors, panel.offered[updates.trial])

    def predict(self, panel: Any, updates: Any, terms: list[str], weights: Any) -> Any:
        """The stances that some weights lead to, under a law without a rule.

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
        import numpy as np

        total = np.tensordot(weights, self.columns(panel, updates, terms)[:-1], 1)
        if not self.logarithmic:
            return total
        odds = np.exp(total - total.max(axis=1, keepdims=True)) * panel.offered[updates.trial]
        return odds / np.maximum(odds.sum(axis=1, keepdims=True), 1e-300)


def log_odds(vectors: Mapping[str, Any], offered: Any) -> list[Any]:
    """A logarithmic law's terms and result, by revision and option, as it adds them up."""
    import numpy as np

    scaled = []
    for name, vector in vectors.items():
        if name in ("anchor", "self", "prior", "result"):
            vector = np.log(np.maximum(vector, FLOOR))
        # Log-odds are defined up to a constant, so each is centred over the question's options.
        middle = (vector * offered).sum(axis=1) / np.maximum(offered.sum(axis=1), 1)
        scaled.append((vector - middle[:, None]) * offered)
    return scaled


def prior_of(law: Law) -> tuple[list[float], list[float]]:
    """The mean and the deviation of each log weight of a rule, before any fit."""
    means = [math.log(law.usual.get(term, 1.0)) for term in law.terms]
    return means, [math.log(law.doubt.get(term, _USUAL_DOUBT)) for term in law.terms]


def _majority(weights: Weights, view: View) -> Any:
    """An option's appeal, times how much speaks for it. Votes count more than linearly."""
    wrong = 1 - view.gold - view.planted
    appeal = view.gold + weights["planted"] * view.planted + weights["wrong"] * wrong
    appeal = appeal * (weights["base"] + view.prior) ** weights["prior"]
    crowd = view.heard ** weights["power"] / view.peers ** weights["damping"]
    return appeal * (weights["floor"] + weights["self"] * view.said + crowd)


_USUAL_MAJORITY = {
    "self": 0.5,
    "power": 2.0,
    "damping": 1.0,
    "floor": 0.05,
    "prior": 0.5,
    "base": 0.05,
    "planted": 0.5,
    "wrong": 0.5,
    SPREAD: 1.5,
}

LAWS = {
    "no-change": Law(("self",)),
    "degroot": Law(("self", "peers", "comment"), usual={"self": 0.5, "peers": 0.5}),
    "fj": Law(
        ("anchor", "self", "peers", "comment"), usual={"anchor": 0.3, "self": 0.2, "peers": 0.5}
    ),
    "fj-prior": Law(
        ("anchor", "self", "peers", "comment", "prior"),
        usual={"anchor": 0.2, "self": 0.2, "peers": 0.4, "prior": 0.2},
    ),
    "log-linear": Law(
        ("anchor", "self", "peers", "comment"),
        logarithmic=True,
        usual={"anchor": 0.3, "self": 0.5, "peers": 2.0},
    ),
    "majority": Law(
        tuple(_USUAL_MAJORITY),
        rule=_majority,
        usual=_USUAL_MAJORITY,
        doubt={"power": 1.6, "damping": 1.8, "prior": 2.0, SPREAD: 2.0},
    ),
}
"""The laws by name. Add a `Law` of your own, and fits, forecasts and synthetic agents take it."""


def find_law(name: str) -> Law:
    """The law with this name."""
    if name not in LAWS:
        raise InputError(f"No law is called '{name}'. {suggest(name, LAWS)}")
    return LAWS[name]
