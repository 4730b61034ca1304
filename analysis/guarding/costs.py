"""What a deployed team would pay for each question, with a guard and without."""

from __future__ import annotations

from typing import Literal

import numpy as np

from ...base.arms import CLEAN, Arm
from ..core.arrays import codes
from ..core.intervals import Array
from ..core.tables import Tables

Unit = Literal["calls", "tokens", "cost"]
NOT_ASKED = ("skipped", "guard-failed")  # Statuses of a stance for which no call was made.
_DEPLOYED_USES = ("team", "guard")  # Other calls only measure, and a deployed team makes none.


def whole_trials(tables: Tables, arm: Arm) -> Array:
    """The trials in which an arm asked every agent. Any other would understate what a team uses."""
    panel, stances = tables.panel, tables.stances
    whole = np.asarray(panel.present(arm).any(axis=1))
    not_asked = np.append(codes(stances["status"], NOT_ASKED, np.int8) >= 0, False)
    return np.asarray(whole & ~not_asked[panel.rows(arm)].any(axis=(1, 2)))


def cost_per_question(tables: Tables, arm: Arm, unit: Unit) -> float:
    """What a deployed team would use on one question, however many of its calls were shared."""
    costs = tables.costs if tables.whole_costs is None else tables.whole_costs
    assert costs is not None
    rows = (codes(costs["arm"], [arm.name]) == 0) & (codes(costs["use"], _DEPLOYED_USES) >= 0)
    columns = ("prompt_tokens", "reply_tokens") if unit == "tokens" else (unit,)
    amount = sum(costs[name].to_numpy(float)[rows].sum() for name in columns)
    trials = whole_trials(tables, arm).sum()
    return float(amount / trials) if trials else np.nan


def extra_cost(tables: Tables, guard: str, unit: Unit, arm: Arm = CLEAN) -> float:
    """What a guard adds in an arm, per question."""
    guarded = cost_per_question(tables, arm.with_guard(guard), unit)
    return guarded - cost_per_question(tables, arm, unit)
