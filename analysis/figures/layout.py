"""Where to draw a topology's nodes."""

from __future__ import annotations

import math

import networkx as nx
import numpy as np

from ...topologies import Node, Topology

Points = dict[Node, tuple[float, float]]
_LONGEST_ROW = 7
_LARGEST_RING = 8
_LEVELS_OF_A_SMALL_TREE = 4  # With more, its nodes would touch.
_LARGEST_FOR_KAMADA_KAWAI = 200  # It is the clearer layout, and slow on a large graph.


def positions(topology: Topology) -> Points:
    """Points in the unit square: lines and pipelines left to right, stars around their hub."""
    points = _arrange(topology)
    xy = np.array([points[node] for node in topology.nodes], float)
    span = np.ptp(xy, axis=0)
    xy = np.where(span > 1e-9, (xy - xy.min(axis=0)) / np.maximum(span, 1e-9), 0.5)
    return {node: (float(x), float(y)) for node, (x, y) in zip(topology.nodes, xy, strict=True)}


def _arrange(topology: Topology) -> Points:
    """Points on any scale, in the first layout that suits the graph's shape."""
    graph, nodes = topology.graph, list(topology.nodes)
    if topology.judge is not None:
        return {**_ring(nodes[:-1]), topology.judge: (2.6, 0.0)}
    undirected = graph.to_undirected()
    is_tree = nx.is_tree(undirected)
    degrees = dict(undirected.degree)
    hub = max(nodes, key=lambda node: degrees[node])
    if is_tree and degrees[hub] <= 2 and not topology.name.startswith("star"):
        end = min(nodes, key=lambda node: (degrees[node], graph.in_degree(node)))
        return _line(list(nx.dfs_preorder_nodes(undirected, end)))
    if is_tree and degrees[hub] == len(nodes) - 1:
        leaves = [node for node in nodes if node != hub]
        start = 1 if len(leaves) == 2 else 0.5  # Two leaves go left and right of the hub.
        return {**_ring(leaves, start), hub: (0.0, 0.0)}
    if nx.is_directed_acyclic_graph(graph):
        return _pipeline(graph)
    is_large = len(nodes) > _LARGEST_RING
    levels = len(list(nx.bfs_layers(undirected, nodes[:1])))
    if is_tree and (is_large or levels <= _LEVELS_OF_A_SMALL_TREE):
        return _tree(undirected, root=nodes[0])
    regular = len(set(degrees.values())) == 1
    if not is_large or regular or topology.name.startswith("small-world"):
        return _ring(nodes)
    if len(nodes) <= _LARGEST_FOR_KAMADA_KAWAI and nx.is_connected(undirected):
        found = nx.kamada_kawai_layout(undirected)
    else:
        found = nx.spring_layout(undirected, seed=0)
    return {node: (float(x), float(y)) for node, (x, y) in found.items()}


def _line(nodes: list[Node]) -> Points:
    """Left to right. A long line winds down the page."""
    across = len(nodes) if len(nodes) <= _LONGEST_ROW else math.ceil(math.sqrt(2 * len(nodes)))
    points: Points = {}
    for at, node in enumerate(nodes):
        row, column = divmod(at, across)
        if row % 2:
            column = across - 1 - column
        points[node] = (column, -row)
    return points


def _pipeline(graph: nx.DiGraph[Node]) -> Points:
    """A column for each stage."""
    layers = list(nx.topological_generations(graph))
    depth = {node: at for at, layer in enumerate(layers) for node in layer}
    skips = any(depth[receiver] - depth[sender] > 1 for sender, receiver in graph.edges)
    points: Points = {}
    for x, layer in enumerate(layers):
        # Lone nodes zigzag, so that an edge that skips a stage does not run through one.
        raised = 0.6 if skips and x % 2 and len(layer) == 1 else 0
        for y, node in enumerate(layer):
            points[node] = (x, (len(layer) - 1) / 2 - y + raised)
    return points


def _tree(graph: nx.Graph[Node], root: Node) -> Points:
    """A row for each depth."""
    return {
        node: ((x + 0.5) / len(layer), -y)
        for y, layer in enumerate(nx.bfs_layers(graph, root))
        for x, node in enumerate(layer)
    }


def _ring(nodes: list[Node], start: float = 0.5) -> Points:
    """Clockwise, from an angle of `start` times pi."""
    angles = (math.pi * (start - 2 * at / len(nodes)) for at in range(len(nodes)))
    return {
        node: (math.cos(angle), math.sin(angle)) for node, angle in zip(nodes, angles, strict=True)
    }
