"""The header of a table of edges: which columns hold the two ends."""

from __future__ import annotations

from collections.abc import Sequence

from ...base.sheets import plain_name

_FROM = {"source", "from", "sender", "src", "u", "node1", "origin"}
_TO = {"target", "to", "receiver", "dst", "v", "node2", "destination", "dest", "recipient", "tgt"}
# Agents may be called these too, so they head a table only if no other row has them.
_PAIRS = [
    ("parent", "child"),
    ("upstream", "downstream"),
    ("speaker", "listener"),
    ("caller", "callee"),
    ("start", "end"),
    ("tail", "head"),
    ("1", "2"),
    ("a", "b"),
    ("von", "nach"),
    ("quelle", "ziel"),
    ("origen", "destino"),
    ("origem", "destino"),
    ("source", "cible"),
]
_NOUNS = {"node", "agent", "id", "name", "vertex", "role"}


def _without_nouns(name: str) -> str:
    """``from_agent`` is ``from``, and ``Node 1`` is ``1``."""
    plain = plain_name(name)
    if plain[:-1] in _NOUNS and plain not in _FROM | _TO:
        return plain[-1]
    return "_".join(word for word in plain.split("_") if word not in _NOUNS)


def end_columns(cells: Sequence[str], elsewhere: set[str]) -> tuple[int, int] | None:
    """The sender's and the receiver's column, if a row is a header.

    Args:
        cells: The row.
        elsewhere: The cells of all the rows below it.
    """
    for names in ([plain_name(cell) for cell in cells], [_without_nouns(cell) for cell in cells]):
        senders, receivers = _FROM.intersection(names), _TO.intersection(names)
        if senders and receivers:
            return names.index(min(senders)), names.index(min(receivers))
    for pair in _PAIRS:
        if set(pair) <= set(names):
            sender, receiver = map(names.index, pair)
            written = {cells[sender], cells[receiver]}
            if min(map(len, written)) > 1 and not written & elsewhere:
                return sender, receiver
    return None


def names_a_column(cell: str) -> bool:
    """Whether a cell is a word from the header of a table of edges."""
    words = (_FROM | _TO | _NOUNS | {"weight", "label"}) - {"u", "v"}
    return _without_nouns(cell) in words or plain_name(cell) in words


def names_receivers(cell: str) -> bool:
    """Whether a cell starts with a word for those who hear, as ``to/from`` does."""
    return plain_name(cell).partition("_")[0] in (_TO | {"listener"}) - {"v"}
