"""Lines such as ``planner -> coder -> reviewer`` and ``planner -> coder, tester``."""

from __future__ import annotations

import itertools
import re

from .counting import Sketch

# A mark with no head counts only between spaces, since names may hold hyphens.
ARROW = re.compile(r"(<[-=]{1,3}>|[-=]{1,3}>|<-{1,3}|[→⟶⇒←↔]|(?<=\s)-{2,3}(?=\s))")
_NOT_IN_A_NAME = re.compile(r"[\[\]{}|<>=;#]|:\s|:$|\s(?:--|(?:and|[+/])\s|\d*\.\d+$)")


def add_arrows(sketch: Sketch, line: str) -> bool:
    """Add a line's edges. False if it holds anything but names and arrows."""
    line = re.sub(r"^(?:[-*•]|\d+[.)])\s+(?=\w)|\s+#.*", "", line).rstrip(" ;,.")
    parts = ARROW.split(line)
    groups = [[name.strip().strip('"') for name in re.split(",| & ", part)] for part in parts[::2]]
    if not all(name and not _NOT_IN_A_NAME.search(name) for group in groups for name in group):
        return False
    # "a -> b, c -> d" could be one chain that fans out, or two edges.
    if any(len(group) > 1 for group in groups[1:-1]):
        return False
    sketch.graph.add_nodes_from(name for group in groups for name in group)
    for (left, right), arrow in zip(itertools.pairwise(groups), parts[1::2], strict=True):
        points_left, points_right = arrow[0] in "<←↔", arrow[-1] in ">→⟶⇒↔"
        if points_right or not points_left:
            sketch.join(left, right)
        if points_left or not points_right:
            sketch.join(right, left)
    return True
