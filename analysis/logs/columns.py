"""A log's columns, read strictly, so that an error can name its row."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...base.errors import InputError
from ..core.intervals import Array

_BLANK = ("", "na", "n/a", "nan", "none", "null", "<na>", "#n/a", "-", "?")
# Spreadsheets write truth values in their user's language.
_TRUE = ("true", "1", "yes", "y", "t", "wahr", "vrai")
_FALSE = ("false", "0", "no", "n", "f", "falsch", "faux")
_LARGEST_NUMBER = 1e100  # Sums of squares of anything larger could overflow.


def categorical(positions: Array, labels: Sequence[str]) -> pd.Categorical[str]:
    """The label at each position; missing where the position is -1."""
    return pd.Categorical.from_codes(positions, pd.Index(labels))


class LogColumns:
    """A table whose columns are found whatever their case, and checked as they are read."""

    def __init__(self, table: pd.DataFrame, source: str, needed: Sequence[str]) -> None:
        self._table = table.rename(columns=lambda name: str(name).strip().lower())
        self.names = list(self._table.columns)
        self.source = source
        self._used: set[str] = set()
        if self._table.columns.has_duplicates:
            twice = self._table.columns[self._table.columns.duplicated()][0]
            raise InputError(f"{source} has two columns named '{twice}'. Rename one.")
        for name in needed:
            if name not in self.names:
                raise InputError(f"{source} has no column '{name}'. It needs {', '.join(needed)}.")
        if self._table.empty:
            raise InputError(f"{source} has no rows.")

    def refuse(self, wrong: ArrayLike, column: str, problem: str) -> None:
        """Raise an error about the first row that is `wrong`, if any is."""
        flags = np.asarray(wrong)
        if not flags.any():
            return
        at = int(flags.argmax())
        value = self._table[column].iloc[at] if column in self.names else ""
        raise InputError(
            f"{self.source}, row {self._table.index[at]}: {column} '{value!s:.40}' {problem}."
        )

    def ignored(self, unremarkable: tuple[str, ...]) -> list[str]:
        """A note that names the columns not read so far, but for those that start as given."""
        names = [name for name in self.names if name not in self._used]
        names = [name for name in names if name and not name.startswith(unremarkable)]
        return [f"Ignored in {self.source}: {', '.join(names)}."] if names else []

    def ignore(self, name: str) -> None:
        """Count a column as not read, though it was looked at."""
        self._used.discard(name)

    def prose(self, *names: str) -> Array:
        """The first of some columns that the log has, as it is written; else empty texts."""
        for name in names:
            if name in self.names:
                self._used.add(name)
                column = self._table[name].astype(object)
                return np.asarray(column.where(column.notna(), "").map(str), dtype=object)
        return np.full(len(self._table), "", object)

    def text(self, name: str, tidy: Callable[[str], str] = str) -> pd.Categorical[str]:
        """A column of names or answers. It is all missing if the log has no such column."""
        if name not in self.names:
            return categorical(np.full(len(self._table), -1), [])
        self._used.add(name)
        try:
            positions, values = pd.factorize(self._table[name])
        except TypeError:
            raise InputError(f"{self.source}: '{name}' holds lists, not single values.") from None
        words = [_strip(value) for value in values]
        if name != "question":  # A spreadsheet writes agent 1 as 1.0, but an id may be "1.0".
            words = [re.sub(r"^(-?\d+)[.,]0+$", r"\1", word) for word in words]
        # "None" or "NA" may well be what an arm, an agent or a question is called.
        is_name = name in ("question", "agent", "arm", "sender", "receiver")
        blank = ("",) if is_name else _BLANK
        cleaned = pd.Categorical([None if word.lower() in blank else tidy(word) for word in words])
        return categorical(
            np.append(cleaned.codes, np.int64(-1))[positions], list(cleaned.categories)
        )

    def taken_as_missing(self, name: str) -> list[str]:
        """A note that names the words in a column, such as "None", that were read as blanks."""
        written = {_strip(value) for value in self._table[name].dropna().unique()}
        words = ", ".join(
            sorted(f"'{word}'" for word in written if word and word.lower() in _BLANK)
        )
        fix = "If that is an option, give it another name."
        return [f"As an {name}, {words} counts as missing. {fix}"] if words else []

    def filled_text(self, name: str, tidy: Callable[[str], str] = str) -> pd.Categorical[str]:
        """A column of text in which no cell may be empty."""
        words = self.text(name, tidy)
        self.refuse(words.isna(), name, "is empty")
        return words

    def numbers(self, name: str, *, whole: bool = False) -> Array:
        """A column of numbers, NaN where blank. `whole` allows only 0, 1, 2 and so on."""
        column = self._table[name]
        self._used.add(name)
        if not pd.api.types.is_numeric_dtype(column):
            column = self._parse_numbers(name)
        values: Array = column.to_numpy(float, na_value=np.nan)
        self.refuse(np.abs(values) > _LARGEST_NUMBER, name, "is too large")
        if whole:
            self.refuse(~(values >= 0) | (values % 1 != 0), name, "is not a whole number from 0")
        return values

    def _parse_numbers(self, name: str) -> pd.Series[float]:
        """Numbers written as text, perhaps with decimal commas or as percentages."""
        column = self._table[name]
        text = column.astype(object).where(column.notna(), "").map(_strip)
        ambiguous = text.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}")
        has_decimal_commas = (text.str.contains(",") & ~ambiguous).any()
        if not has_decimal_commas:
            self.refuse(ambiguous, name, "could be a decimal or thousands. Use a decimal point")
        numbers = pd.to_numeric(text.str.rstrip("% ").str.replace(",", "."), errors="coerce")
        unread = numbers.isna() & ~text.str.lower().isin(_BLANK)
        self.refuse(unread, name, "is not a number. Write it plainly, like -1250.5")
        return numbers.where(~text.str.endswith("%"), numbers / 100)

    def flags(self, name: str) -> Array:
        """A column of truth values; false where blank."""
        words = self.text(name, str.lower)
        self.refuse(~(words.isna() | words.isin([*_TRUE, *_FALSE])), name, "is not true or false")
        return np.asarray(words.isin(list(_TRUE)))


def _strip(value: object) -> str:
    return str(value).strip()
