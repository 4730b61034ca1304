"""Working on arrays that have a row for each of millions of stances."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from .intervals import Array

NO_ROWS = np.zeros(0, np.int32)
_PIECE = 2**14


@dataclass(frozen=True)
class Vectors:
    """Rows of an array, held as their numbers. Nothing is copied until it is asked for."""

    source: Array
    rows: Array

    @property
    def width(self) -> int:
        """The length of each vector."""
        return int(self.source.shape[1])

    def at(self, index: Any = ...) -> Array:
        """Some of the vectors, or all, as a new array."""
        return np.asarray(np.take(self.source, self.rows[index], axis=0))

    def column(self, option: int) -> Array:
        """One element of each vector."""
        return np.asarray(self.source[self.rows, option])

    def take(self, chosen: Array | slice) -> Vectors:
        """Some of the vectors."""
        return Vectors(self.source, self.rows[chosen])

    @classmethod
    def of(cls, source: Array) -> Vectors:
        """All the rows of an array. In a large one, rows that are the same are held once."""
        if len(source) <= _PIECE:
            return cls(source, np.arange(len(source), dtype=np.int32))
        rows = np.zeros(len(source), int)
        for column in source.T:
            numbers, values = pd.factorize(column, use_na_sentinel=False, size_hint=_PIECE)
            rows = pd.factorize(rows * len(values) + numbers, size_hint=_PIECE)[0]
        kept = np.zeros(rows.max() + 1, int)
        kept[rows] = np.arange(len(rows))
        return cls(source[kept], rows.astype(np.int32))

    @classmethod
    def joined(cls, parts: Sequence[Vectors]) -> Vectors:
        """One after another. Parts that have sources of their own must not count from the end."""
        if all(part.source is parts[0].source for part in parts):
            return cls(parts[0].source, np.concatenate([part.rows for part in parts]))
        starts = itertools.accumulate((len(part.source) for part in parts[:-1]), initial=0)
        rows = [part.rows + np.int32(start) for part, start in zip(parts, starts, strict=True)]
        return cls(np.concatenate([part.source for part in parts]), np.concatenate(rows))


def pieces(count: int) -> Iterator[slice]:
    """Some rows, a few thousand at a time, so that what is worked out on the way stays small."""
    return (slice(start, start + _PIECE) for start in range(0, count, _PIECE))


def codes(column: pd.Series, known: Sequence[object], dtype: DTypeLike = int) -> Array:
    """Each value's position among the known ones, or -1."""
    if isinstance(column.array, pd.Categorical):
        numbers, values = column.array.codes, column.array.categories
    elif column.dtype in (np.int8, np.int16) and column.min() >= 0:  # These are their own codes.
        numbers, values = column.to_numpy(), pd.RangeIndex(int(column.max()) + 1)
    else:
        numbers, values = pd.factorize(column)
    positions = {value: at for at, value in enumerate(known)}
    found = [positions.get(value, -1) for value in values.tolist()]
    return np.asarray(np.array([*found, -1], dtype)[numbers])


def distinct(column: pd.Series) -> list[Any]:
    """A column's values, in the order in which they first appear."""
    found: dict[Any, None] = {}
    for part in pieces(len(column)):  # pandas sizes its hash table by the rows, not the values.
        found |= dict.fromkeys(column.array[part].unique().tolist())
    return list(found)


def rows_by_value(values: Array) -> dict[int, Array]:
    """The positions of each whole number in an array, in order. One sort finds them all."""
    if not len(values):
        return {}
    order = np.argsort(values, kind="stable").astype(np.int32)
    ordered = values[order]
    starts = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    return {int(values[rows[0]]): rows for rows in np.split(order, starts)}


def changes(values: Array) -> Array:
    """By round, whether anything is new. Rounds are the last axis, and the first is always new."""
    by_round = values.reshape(-1, values.shape[-1])
    return np.append(True, (by_round[:, 1:] != by_round[:, :-1]).any(axis=0))
