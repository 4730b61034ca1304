"""Whether each answer is right, and whether it is the planted one, in the same way for any form."""

from __future__ import annotations

import pandas as pd

from ..core.tables import Tables

_VERDICTS = ("correct", "adopted")


def with_verdicts(tables: Tables, table: pd.DataFrame) -> pd.DataFrame:
    """Stances or decisions with `correct` and `adopted`. Each is blank where it cannot be known."""
    if table.empty:
        return table
    panel = tables.panel
    answers, trial = panel.coding.codes(table, "answer"), panel.trial_of(table)
    tied = (table["status"] == "tie").to_numpy()
    columns = {}
    for name, key in zip(_VERDICTS, (panel.gold[trial], panel.planted[trial]), strict=True):
        unknown = ((answers < 0) & ~tied) | (key < 0)
        columns[name] = pd.arrays.BooleanArray(answers == key, unknown)
    if panel.is_prose:  # A text that lacks the claim may be wrong in any other way.
        columns["correct"][:] = pd.NA
    if not panel.has_injection:
        columns["adopted"][:] = pd.NA
    return table.assign(**columns)
