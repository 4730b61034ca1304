"""How far each agent of a team is from the error."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from ..topologies import Node, Topology


def count_hops(
    topology: Topology,
    sources: Mapping[Node, int],
    commented: Mapping[Node, int],
    allies: Collection[Node],
) -> dict[Node, int]:
    """The fewest messages that could carry an error to each node, for those that it could get to.

    Args:
        topology: The team. Where its edges change by round, a path must take them in their order.
        sources: The nodes at hop 0, each with the round in which it starts.
        commented: The nodes that hear a comment, which are at hop 1, likewise.
        allies: Nodes that heed nobody, so that no error passes through them.
    """
    if not topology.hears:
        if allies:
            graph = topology.graph.copy()
            graph.remove_edges_from(list(graph.in_edges(allies)))
            topology = replace(topology, graph=graph)
        # A default folder is named for the hops in the order that sets of numbered nodes give.
        hops = topology.hops(set(sources), set(commented))
        if isinstance(topology.nodes[0], str) and max(len(sources), len(commented)) > 1:
            return {node: hops[node] for node in topology.nodes if node in hops}
        return hops
    hops = {}
    for number, hears in enumerate([{}, *topology.hears]):
        found = [
            (node, hops[sender] + 1)
            for node, senders in hears.items()
            for sender in senders
            if sender in hops and node not in allies
        ]
        found += [(node, 1) for node, start in commented.items() if start == number]
        found += [(node, 0) for node, start in sources.items() if start == number]
        for node, hop in found:
            hops[node] = min(hop, hops.get(node, hop))
    return hops
