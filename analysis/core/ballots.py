"""From ballots to a team's answer, by trial and round."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...topologies.rules import MISSING, TIE
from .coding import Coding
from .intervals import Array


def cast_so_far(rows: Array) -> Iterator[Array]:
    """For each round, the rows of all the stances up to it. `rows` is by trial, round and agent."""
    cast = np.zeros((len(rows), 0), rows.dtype)
    for in_round in rows.swapaxes(0, 1):
        cast = np.hstack([cast, in_round[:, (in_round >= 0).any(axis=0)]])
        yield (cast if cast.size else in_round)[:, None]


def elected(coding: Coding, ballots: Array, owed: Array) -> Array:
    """The winner on the last axis or `TIE`; `MISSING` if owed ballots could have changed that."""
    missing = (ballots == MISSING) & owed
    team = coding.elected(ballots, missing.sum(axis=2))
    team[(team == MISSING) & ~missing.any(axis=2) & (ballots == TIE).any(axis=2)] = TIE
    return team


def median(values: Array, owed: Array) -> Array:
    """That of the values on the last axis; NaN if one that is owed is missing."""
    by_vote = pd.DataFrame(values.reshape(-1, values.shape[2]))
    medians = by_vote.dropna(how="all").median(axis=1).reindex(by_vote.index)
    team = np.array(medians, float).reshape(values.shape[:2])
    team[(owed & np.isnan(values)).any(axis=2)] = np.nan
    return team
