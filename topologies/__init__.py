"""Who hears whom, in which round, and how the team's answer is decided."""

from ..base.errors import InputError
from .named import topology
from .rules import correction_scores, plurality
from .schedule import Node, Topology

__all__ = [
    "InputError",
    "Node",
    "Topology",
    "correction_scores",
    "plurality",
    "topology",
]
