"""The rules that synthetic agents can follow, read from a name such as ``fj:peers=0.3``."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..base.laws import LAWS, Inputs, Law

THRESHOLD = "threshold"  # It follows no law that can be fitted, so that a test can find that out.
_WITHOUT_A_LAW = {"stubborn": {"anchor": 0.5, "self": 0.5}, THRESHOLD: {"self": 1.0}}
_SUMMED = ("anchor", "self", "peers")
_OTHER_SETTINGS = ("comment", "noise", "skill")


@dataclass(frozen=True)
class Behaviour:
    """How a synthetic agent updates.

    Attributes:
        name: What its law is called.
        weights: By term of the law.
        comment: The share of a stance that goes to the option that a comment argues for.
        noise: Each updated probability p scatters with deviation noise * sqrt(p * (1 - p)).
        skill: Log-odds added to the gold answer in round 0.
    """

    name: str
    law: Law
    weights: dict[str, float]
    comment: float
    noise: float
    skill: float

    @property
    def is_a_sum(self) -> bool:
        """Whether it is a weighted mean, which can act on values as on probabilities."""
        return not (self.law.rule or self.law.logarithmic or self.name == THRESHOLD)


def parse_law(text: str) -> Behaviour:
    """Read a law such as ``fj:anchor=0.4,peers=0.3,noise=0.1``."""
    name, _, rest = text.partition(":")
    if name in _WITHOUT_A_LAW:
        law = replace(LAWS["fj"], usual=_WITHOUT_A_LAW[name])
    elif name in LAWS:
        law = LAWS[name]
    else:
        known = ", ".join([*LAWS, *_WITHOUT_A_LAW])
        raise ValueError(f"no synthetic law is called '{name}'. Choose: {known}")
    weights = _usual_weights(law)
    # An agent is not told which wrong option was planted.
    settings = [*(term for term in weights if term != "planted"), *_OTHER_SETTINGS]
    given = {}
    for item in filter(None, rest.split(",")):
        key, _, value = item.strip().partition("=")
        if key not in settings or not value.replace(".", "", 1).isdecimal():
            raise ValueError(f"synthetic/{text}: write NAME=NUMBER, with {', '.join(settings)}")
        given[key] = float(value)
    if not law.logarithmic and not law.rule:
        weights |= _shares_of_the_rest(weights, given, text)
    weights = {term: given.get(term, weight) for term, weight in weights.items()}
    comment = given.get("comment", min(weights.get("peers", 1), 0.5))
    noise, skill = given.get("noise", 0.0), given.get("skill", 2.0)
    if noise >= 1 or comment > 1 or max(skill, *weights.values()) > 100:
        raise ValueError(f"synthetic/{text}: noise and comment must be under 1, the rest under 100")
    return Behaviour(name, law, weights, comment=comment, noise=noise, skill=skill)


def _usual_weights(law: Law) -> dict[str, float]:
    """A sum takes any of FJ's weights. Terms without a usual weight count alike."""
    if law.rule:
        return {term: law.usual.get(term, 1.0) for term in law.terms}
    terms = law.active(Inputs.PEERS)
    usual = law.usual or dict.fromkeys(terms, 1 / len(terms))
    return {term: usual.get(term, 0.0) for term in (*_SUMMED, *terms)}


def _shares_of_the_rest(
    usual: dict[str, float], given: dict[str, float], text: str
) -> dict[str, float]:
    """Weights that were not given share what is left, in their usual proportions."""
    free = [term for term in usual if term not in given and usual[term]]
    left = 1 - sum(given.get(term, 0) for term in usual)
    if left < -1e-9 or (not free and left > 1e-9):
        *first, last = usual
        raise ValueError(f"synthetic/{text}: {', '.join(first)} and {last} must sum to 1")
    total = sum(usual[term] for term in free)
    return {term: max(left, 0) * usual[term] / total for term in free}
