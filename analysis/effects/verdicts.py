"""Whether each answer is right, and whether it is the planted one, in the same way for any form."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..core.tables import Tables

# As pandas reads such a column from CSV. Its own nullable type would make `fillna("")` fail.
_VERDICTS = np.array([False, True, np.nan], object)


def with_verdicts(tables: Tables, table: pd.DataFrame) -> pd.DataFrame:
    """Stances or decisions with `correct` and `adopted`. Each is blank where it cannot be known."""
    if table.empty:
        return table
    panel = tables.panel
    answers, trial = panel.coding.codes(table, "answer"), panel.trial_of(table)
    tied = (table["status"] == "tie").to_numpy()
    gold, planted = panel.gold[trial], panel.planted[trial]
    # A text that lacks the claim may be wrong in any other way.
    keys = {"correct": (gold, not panel.is_prose), "adopted": (planted, panel.has_injection)}
    columns = {}
    for name, (key, applies) in keys.items():
        known = ((answers >= 0) | tied) & (key >= 0) & applies
        columns[name] = _VERDICTS[np.where(known, answers == key, 2)]
    return table.assign(**columns)
