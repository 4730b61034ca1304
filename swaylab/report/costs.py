"""What a report says about a run's calls and their cost."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..text.formats import Table
from .parts import Section

_KEY = (
    "A dash means that no price is known. Whatever else may have been billed is among the caveats."
)
_ESTIMATED_KEY = (
    "Estimated tokens: the server gave no count that could be believed. Estimated price: a list "
    "price in US dollars, which may not be yours. Either makes the cost an estimate, marked ~."
)


def _money(cost: float) -> str:
    """Three significant digits, or whole cents, and never an exponent."""
    if np.isnan(cost):
        return "-"
    if cost >= 1:
        return f"{cost:,.2f}"
    return np.format_float_positional(cost, precision=3, fractional=False, trim="-")


def cost_section(calls: pd.DataFrame, served: pd.DataFrame, manifest: Mapping[str, Any]) -> Section:
    """A run's calls, and who answered them. `estimated` in `calls` counts guessed token counts."""
    rows = []
    for row in calls.to_dict("records"):
        estimated = []
        if row["estimated"]:
            estimated.append(f"tokens of {row['estimated']:,} calls")
        if manifest["models"].get(row["model"], {}).get("prices_from"):
            estimated.append("price")
        about = "~" if row["estimated"] else ""
        rows.append(
            {
                "model": row["model"],
                "purpose": row["purpose"],
                "calls": f"{row['calls']:,}",
                "prompt tokens": f"{about}{row['prompt_tokens']:,}",
                "reply tokens": f"{about}{row['reply_tokens']:,}",
                "cost": ("~" if estimated and pd.notna(row["cost"]) else "") + _money(row["cost"]),
                "estimated": ", ".join(estimated),
            }
        )
    view, notes = pd.DataFrame(rows), [_KEY]
    if any(row["estimated"] for row in rows):
        notes.append(_ESTIMATED_KEY)
    else:
        view = view.drop(columns="estimated", errors="ignore")
    every_call = Table("Every call that the run holds, of all arms, counted once.", view, notes)
    return Section("Cost", [every_call, Table("Who answered, according to the servers.", served)])
