"""The rules that synthetic agents can follow, read from a name such as ``fj:peers=0.3``."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

# Each law's default weights: anchor, self and peers.
_DEFAULTS = {
    "fj": (0.3, 0.2, 0.5),
    "degroot": (0.0, 0.5, 0.5),
    "stubborn": (0.5, 0.5, 0.0),
    "log-linear": (0.3, 0.5, 2.0),
    "threshold": (0.0, 1.0, 0.0),
}
_SETTINGS = ("anchor", "self", "peers", "comment", "noise", "skill")


@dataclass(frozen=True)
class Behaviour:
    """How a synthetic agent updates.

    Attributes:
        name: The law.
        anchor: The weight on the agent's round-0 stance.
        self: The weight on its last stance.
        peers: The weight on the messages that it hears.
        comment: The share of a stance that goes to the option that a comment argues for.
        noise: Each updated probability p scatters with deviation noise * sqrt(p * (1 - p)).
        skill: Log-odds added to the gold answer in round 0.
    """

    name: str
    anchor: float
    self: float
    peers: float
    comment: float
    noise: float
    skill: float


@cache
def parse_law(text: str) -> Behaviour:
    """Read a law such as ``fj:anchor=0.4,peers=0.3,noise=0.1``."""
    name, _, rest = text.partition(":")
    if name not in _DEFAULTS:
        raise ValueError(f"no synthetic law is called '{name}'. Choose: {', '.join(_DEFAULTS)}")
    given = {}
    for item in filter(None, rest.split(",")):
        key, _, value = item.strip().partition("=")
        if key not in _SETTINGS or not value.replace(".", "", 1).isdecimal():
            raise ValueError(f"synthetic/{text}: write NAME=NUMBER, with {', '.join(_SETTINGS)}")
        given[key] = float(value)
    weights = dict(zip(_SETTINGS, _DEFAULTS[name], strict=False))
    free = [key for key in weights if key not in given and weights[key]]
    if name != "log-linear":
        # Weights that were not given share what is left, in their default proportions.
        left = 1 - sum(given.get(key, 0) for key in weights)
        if left < -1e-9 or (not free and left > 1e-9):
            raise ValueError(f"synthetic/{text}: anchor, self and peers must sum to 1")
        total = sum(weights[key] for key in free)
        weights |= {key: max(left, 0) * weights[key] / total for key in free}
    values = {"noise": 0.0, "skill": 2.0} | weights | given
    values.setdefault("comment", min(values["peers"], 0.5))
    if values["noise"] >= 1 or values["comment"] > 1 or max(values.values()) > 100:
        raise ValueError(f"synthetic/{text}: noise and comment must be under 1, the rest under 100")
    return Behaviour(name, **values)
