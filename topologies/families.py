"""The named graphs, and reading a name such as ``random:8:p=0.4``."""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import networkx as nx

from ..base.errors import InputError
from .limits import MAX_EDGES, MAX_NODES, check_size


@dataclass(frozen=True)
class Family:
    """How to build a named topology of any size, and its defaults.

    Attributes:
        build: Makes the graph of a given size. A random one also takes `parameters` and a seed.
        decider: A position among the nodes, where -1 is the last; None for a plurality.
        rounds: The default number of rounds for a given number of nodes.
        one_pass: Whether each node revises only once by default.
        judged: Whether the last node is a judge, who speaks in an extra round at the end.
        dense: Whether every node may hear every other, which limits the size.
        one_way: Whether the first node hears nobody, unless the edges are made two-way.
        smallest: The smallest size that makes sense.
        default: The size where a name gives none.
        parameters: Those of a random graph, with their defaults.
        plain_seed: The seed of a random graph whose name gives no parameter, if it has one.
    """

    build: Callable[..., nx.Graph[Any]]
    decider: int | None = None
    rounds: Callable[[int], int] = lambda size: 2
    one_pass: bool = False
    judged: bool = False
    dense: bool = False
    one_way: bool = False
    smallest: int = 2
    default: int = 4
    parameters: Mapping[str, float] = field(default_factory=dict)
    plain_seed: int | None = None

    @property
    def largest(self) -> int:
        """The largest size that is within the limits."""
        return int(MAX_EDGES**0.5) if self.dense else MAX_NODES


def _line(size: int) -> nx.Graph[Any]:
    return nx.DiGraph(pairwise(range(size)))


def _exchange(size: int) -> nx.Graph[Any]:
    graph: nx.Graph[Any] = nx.complete_graph(size, nx.DiGraph)
    graph.add_edges_from((node, size) for node in range(size))
    return graph


def _random(size: int, p: float, seed: int) -> nx.Graph[Any]:
    """Each pair has one draw, so under one seed a higher p only adds edges."""
    rng = random.Random(seed)
    graph: nx.Graph[Any] = nx.empty_graph(size)
    graph.add_edges_from(pair for pair in combinations(range(size), 2) if rng.random() < p)
    return graph


def _small_world(size: int, k: int, p: float, seed: int) -> nx.Graph[Any]:
    try:
        graph: nx.Graph[Any] = nx.connected_watts_strogatz_graph(
            size, min(k, size - 1), p, seed=seed
        )
    except nx.NetworkXError:
        raise InputError(
            f"small-world:{size}:k={k},p={p:g} is seldom connected. Raise k, or lower p."
        ) from None
    return graph


def _scale_free(size: int, m: int, seed: int) -> nx.Graph[Any]:
    return nx.barabasi_albert_graph(size, m, seed=seed)


FAMILIES = {
    "handoff": Family(_line, decider=-1, one_pass=True, one_way=True),
    "chain": Family(_line, decider=-1, rounds=lambda size: max(2, size - 1), one_way=True),
    "star": Family(lambda size: nx.star_graph(size - 1), decider=0),
    "vote": Family(nx.complete_graph, dense=True, smallest=1, default=5),
    "exchange": Family(
        _exchange, decider=-1, rounds=lambda size: 1, judged=True, dense=True, default=2
    ),
    "complete": Family(nx.complete_graph, dense=True),
    "ring": Family(nx.cycle_graph, smallest=3),
    "tree": Family(lambda size: nx.full_rary_tree(2, size), default=7),
    "small-world": Family(
        _small_world, smallest=3, default=12, parameters={"k": 4, "p": 0.2}, plain_seed=0
    ),
    "scale-free": Family(_scale_free, smallest=3, default=12, parameters={"m": 2}, plain_seed=0),
    "random": Family(_random, dense=True, default=8, parameters={"p": 0.4}),
}


class Name(NamedTuple):
    """A name that has been read.

    Attributes:
        text: As it is shown, with any defaults filled in.
        seed: That of a random graph; None if each team draws its own.
    """

    text: str
    family: Family
    size: int
    parameters: dict[str, float]
    seed: int | None

    @property
    def is_drawn(self) -> bool:
        """Whether each team has a graph of its own."""
        return bool(self.parameters) and self.seed is None

    def build(self, seed: int = 0) -> nx.Graph[Any]:
        """The graph; or where each team draws one, that of a seed."""
        if not self.parameters:
            return self.family.build(self.size)
        return self.family.build(
            self.size, **self.parameters, seed=seed if self.seed is None else self.seed
        )


def is_name(spec: object) -> bool:
    """Whether a topology is given by a family's name."""
    return isinstance(spec, str) and parts_of(spec)[0] in FAMILIES


def parts_of(spec: str) -> tuple[str, str, str]:
    """The family, the size and the parameters, as they are written. The last two may be empty."""
    kind, _, rest = spec.strip().partition(":")
    size, _, parameters = rest.partition(":")
    return (kind, "", rest) if size[:1].isalpha() and "=" in size else (kind, size, parameters)


def is_unsized_name(spec: object) -> bool:
    """Whether a topology is a name, such as ``star``, that leaves its size open."""
    return is_name(spec) and not parts_of(str(spec))[1]


def resized(spec: str, size: int) -> str:
    """A name with another size."""
    kind, _, parameters = parts_of(spec)
    return f"{kind}:{size}:{parameters}" if parameters else f"{kind}:{size}"


def read_name(spec: str) -> Name:
    """Read a name that starts with a family's."""
    kind, written, listed = parts_of(spec)
    family = FAMILIES[kind]
    size = int(written) if re.fullmatch("[0-9]{1,9}", written) else 0
    if not written:
        size = family.default
    if not family.smallest <= size <= family.largest:
        example = ",".join(f"{key}={value}" for key, value in family.parameters.items())
        example = f"{kind}:{family.default}:{example}" if "=" in spec and example else ""
        raise InputError(
            f"'{spec}': the size must be a whole number from {family.smallest} to "
            f"{family.largest:,}, as in {example or f'{kind}:{family.default}'}."
        )
    if not listed and (family.plain_seed is not None or not family.parameters):
        return Name(f"{kind}:{size}", family, size, dict(family.parameters), family.plain_seed)
    values = dict(family.parameters) | _parameters(spec, listed, family, size)
    text = f"{kind}:{size}:{','.join(f'{key}={value:.12g}' for key, value in values.items())}"
    seed = values.pop("seed", None)
    return Name(text, family, size, values, None if seed is None else int(seed))


def _parameters(spec: str, listed: str, family: Family, size: int) -> dict[str, float]:
    if not family.parameters:
        random_ones = ", ".join(name for name, each in FAMILIES.items() if each.parameters)
        raise InputError(f"'{spec}': only these take parameters: {random_ones}. Leave them out.")
    given: dict[str, float] = {}
    for item in re.split("[,:]", listed) if listed else ():
        key, _, value = (part.strip() for part in item.partition("="))
        if key not in (*family.parameters, "seed") or key in given:
            usual = ",".join(f"{key}={value}" for key, value in family.parameters.items())
            raise InputError(
                f"'{spec}': after the size, write each parameter once, as in {usual}. "
                "Add seed=N for one graph that all teams share."
            )
        given[key] = _value(spec, key, value, size)
    check_size(spec, edges=int(size * max(given.get("k", 0), given.get("m", 0))))
    return given


def _value(spec: str, key: str, written: str, size: int) -> float:
    if key == "p":
        if re.fullmatch(r"[0-9]*\.?[0-9]+(e-[0-9]{1,3})?", written) and float(written) <= 1:
            return float(written)
        raise InputError(f"'{spec}': p is a probability from 0 to 1, such as 0.4.")
    allowed = {"k": range(2, size, 2), "m": range(1, size), "seed": range(10**9)}[key]
    if re.fullmatch("[0-9]{1,9}", written) and int(written) in allowed:
        return int(written)
    kind = "an even" if allowed.step == 2 else "a whole"
    raise InputError(f"'{spec}': {key} must be {kind} number from {allowed[0]} to {allowed[-1]:,}.")
