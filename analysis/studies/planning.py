"""From a pilot, how many questions an interval of a given width would take."""

from __future__ import annotations

import math

import pandas as pd
from scipy import special

from ...base.arms import CLEAN
from ...base.errors import InputError
from ..core.intervals import FEWEST_QUESTIONS
from ..core.tables import Tables
from ..dynamics.weights import fit
from ..effects.accuracy import accuracy, harm
from ..effects.spread import control_of, spread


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
            (r.arm, f"{r.measure}, {'hop ' * (r.hop != 'team')}{r.hop}", r)
            for r in spreads.itertuples()
        ),
        *((r.arm, "accuracy, team", r) for r in scores.itertuples()),
        *((r.arm, f"{r.term}, {r.group}", r) for r in weights.itertuples()),
    ]
    if control_of(panel, panel.main_arm):
        named.insert(0, (panel.main_arm.name, "harm", harm(panel, panel.main_arm)))
    # The pilot's intervals were widened for its size, which a larger study will not need.
    narrowing = 1.96 / special.stdtrit(have - 1, 0.975)
    rows = []
    for arm, name, row in named:
        if arm in (CLEAN.name, panel.main_arm.name) and (now := row.high - row.low) > 1e-6:
            needed = max(FEWEST_QUESTIONS, math.ceil(have * (now * narrowing / width) ** 2))
            flat = min(abs(row.estimate), abs(1 - row.estimate)) < 1e-9
            note = "at a bound in the pilot, so this is a guess" * bool(flat)
            rows.append((arm, name, row.estimate, now, have, needed, note))
    columns = ["arm", "figure", "estimate", "width", "questions", "needed", "note"]
    return pd.DataFrame(rows, columns=columns)
