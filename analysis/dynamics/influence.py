"""From fitted weights to the Friedkin-Johnsen picture: who settles where, and who has the say."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...base.errors import InputError
from ..core.intervals import Array
from ..core.tables import Tables, takes_tables
from .held_out import heard_arms
from .weights import fit, tangled


@dataclass(frozen=True)
class Influence:
    """A team as x(t+1) = L W x(t) + (I - L) x(0), where L holds the susceptibilities.

    Attributes:
        matrix: W: the weight that each row's agent gives each column's, itself included.
        equilibrium: Where rounds without end would lead: each row's agent as a mix of every
            column's round-0 stance.
        nodes: Each agent's susceptibility (1 - anchor) and social power (its mean share in the
            equilibrium).
        by: How freely the weights could differ. With ``all``, power reflects the graph alone.
        arm: The arm whose revisions were fitted.

    Example:
        >>> analysis.influence(tables).nodes.columns.tolist()
        ['agent', 'susceptibility', 'social_power']
    """

    matrix: pd.DataFrame
    equilibrium: pd.DataFrame
    nodes: pd.DataFrame
    by: str
    arm: str = ""


def equilibrium(matrix: ArrayLike, susceptibility: ArrayLike, start: ArrayLike) -> Array:
    """The limit of x(t+1) = L W x(t) + (I - L) x(0) (Friedkin and Johnsen, 1999).

    Where stances would swing for ever, this is their long-run mean.

    Args:
        matrix: W: the weight that each row's agent gives each column's. Rows sum to 1.
        susceptibility: The diagonal of L: how open each agent is to influence, from 0 to 1.
        start: x(0): a value, or a row of values, for each agent.

    Returns:
        Where each agent settles, in the shape of `start`.

    Example:
        >>> analysis.equilibrium([[1, 0], [1, 0]], susceptibility=[0, 0.5], start=[0, 4]).tolist()
        [0.0, 2.0]
    """
    open_to = np.asarray(susceptibility, float)
    moving, held = open_to[:, None] * np.asarray(matrix, float), np.diag(1 - open_to)
    identity = np.eye(len(held))
    if np.linalg.cond(identity - moving) < 1e9:
        return np.asarray(np.linalg.solve(identity - moving, held) @ np.asarray(start, float))
    # Some agents have no anchor to reach. Half steps remove swings, and squaring finds the limit.
    step = np.block([[(identity + moving) / 2, held / 2], [0 * identity, identity]])
    for _ in range(30):
        step = step @ step
        step /= step.sum(axis=1, keepdims=True)
    mix = step[: len(held), : len(held)] + step[: len(held), len(held) :]
    return np.asarray(mix @ np.asarray(start, float))


@takes_tables
def influence(
    tables: Tables, law: str = "fj", by: str | None = None, arm: str | None = None
) -> Influence:
    """The influence matrix, susceptibilities, equilibrium and social power of a fitted team.

    Args:
        tables: The results.
        law: fj or degroot.
        by: edge, agent or all: how freely weights may differ. By default, the first of these that
            the data identify.
        arm: By default the clean arm.

    Returns:
        The team's matrices, and a table of its agents.

    Raises:
        InputError: The law, grouping or arm is unknown, or the data do not identify every weight.

    Example:
        >>> analysis.influence(tables).nodes["susceptibility"].round(2).tolist()
        [0.0, 0.7, 0.7]
    """
    if not tables.panel.has_one_graph:
        raise InputError(
            "Influence is that of one graph, and each team here has its own. Use `swaylab fit`."
        )
    if by is None:
        for finer in ("edge", "agent"):
            with suppress(InputError):
                return influence(tables, law, finer, arm)
    by = by or "all"
    if law not in ("fj", "degroot") or by not in ("all", "agent", "edge"):
        raise InputError("Influence takes the law fj or degroot, and by all, agent or edge.")
    topology = tables.topology
    nodes = list(topology.nodes)
    arm = arm or heard_arms(tables.panel)[0].name
    table = fit(tables, law, by, arm)
    matrix, open_to = np.eye(len(nodes)), np.zeros(len(nodes))
    for row, node in enumerate(nodes):
        if not (senders := topology.senders[node]):
            continue
        found = table[table["group"] == ("all" if by == "all" else f"agent {node}")]
        weights = dict(zip(found["term"], found["estimate"], strict=True))
        edges = [f"{sender}->{node}" if by == "edge" else "peers" for sender in senders]
        if law == "fj" and not topology.shows_own(node) and "self" not in weights:
            # It is not shown its last answer, so all that it does not take from peers is anchor.
            weights |= {"anchor": weights.get("own", 0.0), "self": 0.0}
        own = "self" if "self" in weights or law == "fj" else "own"
        if not {own, *edges} <= set(weights):
            why = next(iter(tangled(found)["note"]), "nothing to fit")
            raise InputError(f"Agent {node}'s weights are not all known: {why}.")
        open_to[row] = 1 - weights.get("anchor", 0)
        if open_to[row] > 1e-9:
            matrix[row, row] = weights[own] / open_to[row]
            for sender, edge in zip(senders, edges, strict=True):
                matrix[row, nodes.index(sender)] = weights[edge] / edges.count(edge) / open_to[row]
    mix = equilibrium(matrix, open_to, np.eye(len(nodes))).clip(0, 1)
    summary = {"agent": nodes, "susceptibility": open_to, "social_power": mix.mean(axis=0)}
    return Influence(
        matrix=pd.DataFrame(matrix, index=nodes, columns=nodes),
        equilibrium=pd.DataFrame(mix, index=nodes, columns=nodes),
        nodes=pd.DataFrame(summary),
        by=by,
        arm=arm,
    )
