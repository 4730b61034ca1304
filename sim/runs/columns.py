"""A query's rows as columns, read a few thousand at a time so that a large run fits in memory."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_CHUNK = 4_000


def chunks(cursor: sqlite3.Cursor) -> Iterator[dict[str, Sequence[Any]]]:
    """Some rows at a time, by column."""
    names = [column[0] for column in cursor.description]
    while rows := cursor.fetchmany(_CHUNK):
        yield dict(zip(names, zip(*rows, strict=True), strict=True))


def narrowest(most: int) -> np.dtype[Any]:
    """The smallest type that holds the whole numbers from -1 to `most`."""
    return np.min_scalar_type(-max(most, 0) - 1)


class Coder(dict[Any, int]):
    """Numbers values as they come, so that each distinct text is held once. None is -1.

    With `known`, those are all the values, in their order, and any other is -1.
    """

    def __init__(self, known: Sequence[Any] | None = None) -> None:
        super().__init__({value: at for at, value in enumerate(known or ())})
        self[None] = -1
        self._known = None if known is None else pd.CategoricalDtype(pd.Index(known))

    def __missing__(self, value: Any) -> int:
        if self._known is not None:
            return -1
        self[value] = len(self) - 1
        return self[value]

    def codes(self, values: Sequence[Any]) -> NDArray[Any]:
        """The number of each value."""
        return np.fromiter(map(self.__getitem__, values), np.int32, len(values))

    def column(self, codes: NDArray[Any]) -> pd.Categorical[Any]:
        """The values that some numbers stand for."""
        kind = self._known or pd.CategoricalDtype(pd.Index(list(self)[1:], dtype=object))
        return pd.Categorical.from_codes(codes, dtype=kind, validate=False)


class Columns(dict[str, NDArray[Any]]):
    """Arrays of one length, filled in any order. Whole numbers take no more room than they need."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self._count = count

    def __missing__(self, name: str) -> NDArray[Any]:
        if self._count:
            raise KeyError(name)
        return np.zeros(0, np.int8)  # No row came to bring the column.

    def put(self, name: str, rows: NDArray[Any], values: NDArray[Any]) -> None:
        """Set some rows of a column. In a column of floats, rows that are never set are NaN."""
        if values.dtype.kind == "f":
            if name not in self:
                self[name] = np.full(self._count, np.nan)
        else:
            kind = narrowest(int(values.max()))
            if name not in self:
                self[name] = np.zeros(self._count, kind)
            elif self[name].itemsize < kind.itemsize:
                self[name] = self[name].astype(kind)
        self[name][rows] = values
