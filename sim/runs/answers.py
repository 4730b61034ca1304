"""How the answers and probabilities that a run stores become columns of its tables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...agents.forms.form import Form
from ...agents.records import LETTERS
from .columns import Coder

Array = NDArray[Any]


def _padded(lists: list[list[float]], size: int) -> Array:
    rows = [row + [np.nan] * (size - len(row)) for row in lists]
    return np.array(rows, float).reshape(len(lists), size)


class Letters:
    """Options, which are stored as they were shown and given in the question file's letters.

    Args:
        orders: Each distinct order in which options were shown.
        shown: By episode, the position of its order among those.
    """

    def __init__(self, orders: Sequence[str], shown: Array) -> None:
        self._letters = list(LETTERS[: max(map(len, orders), default=0)])
        self._positions = Coder(list(LETTERS))
        self.coder = Coder(self._letters)
        # For each episode and shown position, the option's position in the file; -1 past the end.
        size = len(self._letters) + 1
        places = [[LETTERS.find(letter) for letter in order.ljust(size)] for order in orders]
        self._order = np.array(places or [[-1]], np.int8)[shown]

    def codes(self, stored: Sequence[str | None], episode: Array) -> Array:
        """The number that `coder` has for each stored answer."""
        return np.asarray(self._order[episode, self._positions.codes(stored)])

    def names(self, prefix: str) -> list[str]:
        """The columns that `shares` gives."""
        return [f"{prefix}_{letter}" for letter in self._letters]

    def shares(self, lists: list[list[float]], episode: Array, prefix: str) -> dict[str, Array]:
        """Numbers that were stored in the order shown, as a column for each of the file's."""
        size = len(self._letters)
        in_file = np.full((len(lists), size + 1), np.nan)
        np.put_along_axis(in_file, self._order[episode, :size], _padded(lists, size), axis=1)
        return dict(zip(self.names(prefix), in_file.T, strict=False))


class Words:
    """Answers without options, which are given as they are stored.

    All columns of answers have the same categories, so that they can be compared.
    """

    def __init__(self, form: Form, answers: Iterable[str]) -> None:
        self._coordinates = form.coordinates
        self.coder = Coder(sorted(answers))

    def codes(self, stored: Sequence[str | None], episode: Array) -> Array:
        """The number that `coder` has for each stored answer."""
        return self.coder.codes(stored)

    def names(self, prefix: str) -> list[str]:
        """The columns that `shares` gives."""
        return [name if name == "value" else f"{prefix}_{name}" for name in self._coordinates]

    def shares(self, lists: list[list[float]], episode: Array, prefix: str) -> dict[str, Array]:
        """A column for each of the form's coordinates."""
        return dict(zip(self.names(prefix), _padded(lists, len(self._coordinates)).T, strict=True))
