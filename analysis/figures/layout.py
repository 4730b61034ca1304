"""Where to draw a topology's nodes."""

from __future__ import annotations

import math

import networkx as nx
import numpy as np

from ...topologies import Node, Topology


def positions(topology: Topology) -> dict[Node, tuple[float, float]]:
    """Points in the unit square: lines and pipelines left to right, stars around their hub."""
    graph, nodes = topology.graph, list(topology.nodes)
    plain = graph.to_undirected()
    degrees = dict(plain.degree)
    hub, most = max(degrees.items(), key=lambda item: item[1])
    points: dict[Node, tuple[float, float]]
    if topology.judge is not None:
        points = _ring(nodes[:-1], 0.5) | {topology.judge: (2.6, 0.0)}
    elif nx.is_tree(plain) and most <= 2 and not topology.name.startswith("star"):
        line = list(
            nx.dfs_preorder_nodes(
                plain, min(nodes, key=lambda node: (degrees[node], graph.in_degree(node)))
            )
        )
        across = len(line) if len(line) <= 7 else math.ceil(math.sqrt(2 * len(line)))
        rows = (divmod(at, across) for at in range(len(line)))  # A long line winds down the page.
        points = {
            n: (across - 1 - x if y % 2 else x, -y) for n, (y, x) in zip(line, rows, strict=True)
        }
    elif nx.is_tree(plain) and most == len(nodes) - 1:
        leaves = [node for node in nodes if node != hub]
        points = _ring(leaves, 1 if len(leaves) == 2 else 0.5) | {hub: (0.0, 0.0)}
    elif nx.is_directed_acyclic_graph(graph):
        layers = list(nx.topological_generations(graph))
        skips = any(abs(_depth(layers, u) - _depth(layers, v)) > 1 for u, v in graph.edges)
        points = {
            node: (x, (len(layer) - 1) / 2 - y + 0.6 * skips * (x % 2) * (len(layer) == 1))
            for x, layer in enumerate(layers)
            for y, node in enumerate(layer)
        }
    elif nx.is_tree(plain):
        layers = list(nx.bfs_layers(plain, nodes[0]))
        points = {
            n: ((x + 0.5) / len(row), -y) for y, row in enumerate(layers) for x, n in enumerate(row)
        }
    elif (
        len(nodes) <= 8
        or len(set(degrees.values())) == 1
        or topology.name.startswith("small-world")
    ):
        points = _ring(nodes, 0.5)
    else:
        found = (
            nx.kamada_kawai_layout(plain)
            if len(nodes) <= 200 and nx.is_connected(plain)
            else nx.spring_layout(plain, seed=0)
        )
        points = {node: (float(x), float(y)) for node, (x, y) in found.items()}
    xy = np.array([points[node] for node in nodes], float)
    span = np.ptp(xy, axis=0)
    xy = np.where(span > 1e-9, (xy - xy.min(axis=0)) / np.maximum(span, 1e-9), 0.5)
    return {node: (float(x), float(y)) for node, (x, y) in zip(nodes, xy, strict=True)}


def _depth(layers: list[list[Node]], node: Node) -> int:
    return next(at for at, layer in enumerate(layers) if node in layer)


def _ring(nodes: list[Node], start: float) -> dict[Node, tuple[float, float]]:
    angles = (math.pi * (start - 2 * at / len(nodes)) for at in range(len(nodes)))
    return {
        node: (math.cos(angle), math.sin(angle)) for node, angle in zip(nodes, angles, strict=True)
    }
