"""From a pilot, how many questions an interval of a given width would take."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd
from scipy import special

from ..topologies import InputError
from .accuracy import accuracy
from .intervals import FEWEST_QUESTIONS
from .spread import spread
from .tables import Tables
from .weights import fit


def plan(tables: Tables, width: float = 0.1) -> pd.DataFrame:
    """For each headline figure, the questions needed for a 95% interval `width` wide, end to end.

    Widths shrink with the square root of the number of questions, at the pilot's repeats.
    """
    if not 0 < width <= 1:
        raise InputError(f"The width must be above 0 and at most 1, not {width}.")
    panel = tables.panel
    have = len(panel.question_ids)
    if have < FEWEST_QUESTIONS:
        raise InputError(f"A pilot needs {FEWEST_QUESTIONS} questions, and this has {have}.")
    spreads, scores, weights = spread(tables), accuracy(tables), fit(tables, "fj")
    spreads = spreads[(spreads["round"] == panel.last) & (spreads["measure"] != "transmission")]
    scores = scores[(scores["round"] == panel.last) & (scores["who"] == "team")]
    scores = scores[scores["domain"] == "all"]
    weights = weights[weights["term"].isin(["anchor", "own", "peers"])]
    named = [
        *(
            (r, f"{r.measure}, {'team' if r.hop == 'team' else 'hop ' + r.hop}")
            for r in spreads.itertuples()
        ),
        *((r, "accuracy, team") for r in scores.itertuples()),
        *((r, f"{r.term}, {r.group}") for r in weights.itertuples()),
    ]
    # The pilot's intervals were widened for its size, which a larger study will not need.
    narrowing = 1.96 / special.stdtrit(have - 1, 0.975)
    rows = []
    for row, name in named:
        if row.arm in ("clean", "injected") and not np.isnan(now := row.high - row.low):
            needed = max(FEWEST_QUESTIONS, math.ceil(have * (now * narrowing / width) ** 2))
            flat = now < 1e-6 or min(abs(row.estimate), abs(1 - row.estimate)) < 1e-9
            note = "no variation in the pilot, so this is a guess" * flat
            rows.append((row.arm, name, row.estimate, now, have, needed, note))
    columns = ["arm", "figure", "estimate", "width", "questions", "needed", "note"]
    return pd.DataFrame(rows, columns=columns)
