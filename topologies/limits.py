"""How large a topology may be."""

from __future__ import annotations

from ..base.errors import InputError

MAX_NODES = 10_000
MAX_EDGES = 1_000_000
MAX_ROUNDS = 1_000
_MAX_PANEL = 200_000_000  # The analysis holds a number for each team, round and agent.


def check_size(place: object, *, nodes: int = 0, edges: int = 0) -> None:
    """Refuse a graph that has at least so many nodes and edges, if that is too many."""
    if nodes > MAX_NODES:
        raise InputError(f"{place} has over the limit of {MAX_NODES:,} nodes. Use fewer agents.")
    if edges > MAX_EDGES:
        raise InputError(
            f"{place} has over the limit of {MAX_EDGES:,} edges, where one that is heard both ways "
            "counts twice. Use a smaller or sparser graph."
        )


def check_rounds(place: object, rounds: int) -> None:
    """Refuse a number of rounds that is out of range."""
    if not 0 <= rounds <= MAX_ROUNDS:
        raise InputError(
            f"{place}: rounds must be from 0 to {MAX_ROUNDS}, not {rounds}. Set rounds within that."
        )


def check_panel(teams: int, rounds: int, nodes: int) -> None:
    """Refuse more teams, each one question in one repeat, than can be analysed on a graph."""
    if teams * rounds * nodes > _MAX_PANEL:
        raise InputError(
            f"Questions x repeats x rounds x agents is over the limit of {_MAX_PANEL:,}. "
            "Use fewer of one."
        )
