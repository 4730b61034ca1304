"""From the sites that injections name to the nodes of one team."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..base.errors import InputError
from ..base.hashing import draw
from ..topologies import Node, Topology
from .injections import Injection

Sites = tuple[tuple[Node, ...], ...]  # The nodes of each injection.


def random_count(site: Node, topology: Topology) -> int | None:
    """K for the site ``random:K``, and 1 for ``random``. None for any other site."""
    word, colon, count = (part.strip() for part in str(site).partition(":"))
    if word != "random" or site in topology.graph:
        return None
    if colon and not (re.fullmatch("[0-9]{1,9}", count) and int(count)):
        raise InputError(
            f"'{site}': write a number of nodes from 1, as in random:2. For none, use the "
            "clean arm."
        )
    return int(count or 1)


def is_random(injection: Injection, topology: Topology) -> bool:
    """Whether any of an injection's nodes is drawn for each team."""
    return any(random_count(site, topology) for site in injection.site)


def choose_sites(injections: Sequence[Injection], topology: Topology, seed: int) -> Sites:
    """Each injection's nodes. Random ones are never a judge, nor a node that another one has.

    They come from one shuffle of the nodes, so a higher K only adds to them.
    """
    sites = [site for injection in injections for site in injection.site]
    counts = {site: random_count(site, topology) or 0 for site in sites}
    named = {site: topology.find(site) for site in sites if not counts[site]}
    free: list[Node] = []
    if wanted := sum(counts[site] for site in sites):
        taken = {*named.values(), topology.judge}
        free = [node for node in topology.nodes if node not in taken]
        if wanted > len(free):
            raise InputError(
                f"The injections need {wanted:,} random nodes, and {topology.name} has only "
                f"{len(free):,} to spare. Use fewer, or a larger team."
            )
        free.sort(key=lambda node: draw(seed, "site", node))
    drawn = iter(free)
    chosen = []
    for injection in injections:
        nodes = []
        for site in injection.site:
            nodes += [next(drawn) for _ in range(counts[site])] or [named[site]]
        chosen.append(tuple(dict.fromkeys(nodes)))
    return tuple(chosen)
