"""Answers of every form as whole numbers and as vectors, so that one analysis serves them all.

Two answers of a trial are the same if their codes are. A missing answer's code is `MISSING`.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from ...topologies.rules import MISSING, elect
from .arrays import Vectors, codes, distinct
from .intervals import Array

TrialOf = Callable[[pd.DataFrame], Array]
READINGS = ("asserts", "denies", "silent")
GOLD, PLANTED = 0, 1  # Their codes wherever there are no options.


def with_gaps(vectors: Array) -> Array:
    """Some vectors, and then two of NaN, for the codes `TIE` and `MISSING`."""
    return np.vstack([vectors, np.full((2, vectors.shape[1]), np.nan)])


def _columns(table: pd.DataFrame, names: list[str]) -> Array:
    """Some columns, and a last row for a missing stance. What the table lacks is NaN."""
    found = np.full((len(table) + 1, len(names)), np.nan)
    for at, name in enumerate(names):
        if name in table:
            found[:-1, at] = table[name].to_numpy(float)
    return found


class Coding:
    """Options, each coded by its position. Subclasses are for answers without options.

    Attributes:
        letters: What each element of a vector is the probability of.
        one_hot: The vector of each code.
    """

    def __init__(self, letters: list[str]) -> None:
        self.letters = letters
        self.one_hot = with_gaps(np.eye(len(letters)))

    def codes(self, table: pd.DataFrame, column: str) -> Array:
        """The codes of a column of answers, in a table that has question and repeat."""
        return codes(table[column], self.letters, np.int8)

    def vectors(self, stances: pd.DataFrame) -> Array:
        """Each stance as the table gives it, and then a missing one."""
        return _columns(stances, [f"p_{letter}" for letter in self.letters])

    def stated(self, table: pd.DataFrame, column: str) -> Vectors:
        """A column of answers as vectors."""
        return Vectors(self.one_hot, self.codes(table, column))

    def name(self, trial: int, code: int) -> str:
        """An answer as the tables write it."""
        return self.letters[code]

    def tally(self, ballots: Array) -> Array:
        """How many of the ballots on the last axis are for each option."""
        return np.stack([(ballots == at).sum(axis=-1) for at in range(len(self.letters))], axis=-1)

    def elected(self, ballots: Array, missing: Array) -> Array:
        """The code that wins among the ballots on the last axis, by `elect`."""
        return elect(self.tally(ballots), missing)


def options_of(stances: pd.DataFrame) -> Coding:
    """The coding of all the options that a table names."""
    named = {name.removeprefix("p_") for name in stances.columns if name.startswith("p_")}
    for name in ("answer", "gold", "planted"):
        named.update(value for value in distinct(stances[name]) if pd.notna(value))
    return Coding(sorted(named))


class Keyed(Coding):
    """Numbers and short answers. As vectors, all that are neither gold nor planted are alike.

    As codes they stay apart, so two different wrong answers never agree or win a vote together.
    """

    def __init__(self, stances: pd.DataFrame, trial_of: TrialOf, trials: int) -> None:
        super().__init__(["gold", "planted", "other"])
        self._trial_of = trial_of
        written = (
            each for name in ("answer", "gold", "planted") for each in distinct(stances[name])
        )
        self._texts = [text for text in dict.fromkeys(written) if pd.notna(text)]
        self._keys = np.full((trials, 2), MISSING)
        trial = trial_of(stances)
        for code, name in ((GOLD, "gold"), (PLANTED, "planted")):
            np.maximum.at(self._keys[:, code], trial, codes(stances[name], self._texts))
        # The last code is for an answer that only a message or a comment gave.
        self.one_hot = with_gaps(np.eye(3)[np.arange(len(self._texts) + 3).clip(max=2)])

    def codes(self, table: pd.DataFrame, column: str) -> Array:
        """The codes of a column of answers, in a table that has question and repeat."""
        text, keys = codes(table[column], self._texts), self._keys[self._trial_of(table)]
        text[text < 0] = len(self._texts)
        found = np.select(
            [table[column].isna().to_numpy(), text == keys[:, GOLD], text == keys[:, PLANTED]],
            [MISSING, GOLD, PLANTED],
            text + 2,
        )
        return found.astype(np.int32)

    def name(self, trial: int, code: int) -> str:
        """An answer as the tables write it."""
        at = self._keys[trial, code] if code in (GOLD, PLANTED) else code - 2
        return str(self._texts[at]) if at < len(self._texts) else "another"

    def elected(self, ballots: Array, missing: Array) -> Array:
        """The code that wins among the ballots on the last axis, by `elect`."""
        # There are too many codes to tally, so each vote numbers its own candidates.
        ordered = np.sort(ballots, axis=-1)
        place = np.cumsum(np.diff(ordered, axis=-1, prepend=ordered[..., :1]) != 0, axis=-1)
        candidates, counts = np.zeros((2, *ordered.shape), np.int32)
        np.put_along_axis(candidates, place, ordered, axis=-1)
        np.add.at(counts, (*np.indices(ordered.shape, sparse=True)[:-1], place), ordered >= 0)
        winner = elect(counts, missing)
        code = np.take_along_axis(candidates, winner.clip(min=0)[..., None], axis=-1)[..., 0]
        return np.where(winner >= 0, code, winner)


class Claims(Coding):
    """Texts. One that asserts the false claim gives the planted answer, and any other is right."""

    def __init__(self) -> None:
        super().__init__(["free of it", "asserts"])

    def codes(self, table: pd.DataFrame, column: str) -> Array:
        """The codes of a column of readings."""
        if column == "gold":
            return np.full(len(table), GOLD, np.int8)
        by_reading = np.array([PLANTED, GOLD, GOLD, MISSING], np.int8)
        return np.asarray(by_reading[codes(table[column], READINGS)])

    def vectors(self, stances: pd.DataFrame) -> Array:
        """Each stance as the table gives it, and then a missing one."""
        asserts = _columns(stances, ["p_asserts"])
        return np.hstack([1 - asserts, asserts])
