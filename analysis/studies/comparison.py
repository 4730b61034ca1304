"""Ranking the cells of a sweep, or finished runs, on the questions that they share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ...base.arms import CLEAN, GUARD, INJECTED, Arm
from ...base.errors import InputError
from ...topologies.rules import MISSING
from ..core.intervals import FEWEST_QUESTIONS, Estimate, change, rate, wilson
from ..core.panel import Panel
from ..core.reach import reaches_decision
from ..core.tables import Tables
from ..guarding.scorecard import deployed_cost, extra_cost


def compare(cells: Mapping[str, Tables]) -> pd.DataFrame:
    """One row for each cell, best team accuracy first, with the cell's guard if it has one.

    `accuracy` is under the injection and `harm` is clean accuracy minus that. `behind` and
    `extra_harm` are paired differences from the best cell on each, with intervals that hold for all
    pairs of cells at once (Bonferroni), since the best was picked after looking. `calls` and
    `exposures` (messages that carry the injection's own words, before any guard) are per question.
    `hops` is how far the injection is from whoever decides; a cell in which it never `reaches` them
    has no `extra_harm`.
    """
    outcomes = {name: _outcomes(tables) for name, tables in cells.items()}
    shared = pd.concat(outcomes, axis=1, join="inner")
    if shared.empty:
        raise InputError("These cells share no finished question with a gold answer to compare on.")
    ids = shared.index.get_level_values(0)
    questions = pd.factorize(ids)[0]
    rows: list[dict[str, Any]] = []
    for name, tables in cells.items():
        clean, hit = (shared[name][key].to_numpy() for key in ("clean", "hit"))
        injected = INJECTED in tables.panel.arms
        row = {"cell": name, "n": len(shared), "left_out": len(outcomes[name]) - len(shared)}
        row |= _route(tables)
        row |= _columns("accuracy", rate(hit > 0, questions))
        row |= _columns("clean_accuracy", rate(clean > 0, questions))
        row |= _columns("harm", change(clean - hit, questions) if injected else Estimate())
        rows.append(row | _costs(tables, _tested_arm(tables.panel)))
    table = pd.DataFrame(rows)
    level = 0.05 / max(1, len(cells) * (len(cells) - 1) / 2)
    hits = {name: shared[name]["hit"] for name in cells}
    harms = {
        name: shared[name]["clean"] - hits[name]
        for name in table["cell"][table["harm"].notna() & table["reaches"]]
    }
    for column, losses in (
        ("behind", {name: -hit for name, hit in hits.items()}),
        ("extra_harm", harms),
    ):
        best = min(losses, key=lambda name: losses[name].mean(), default="")
        gaps = {
            name: _gap(loss - losses[best], level) for name, loss in losses.items() if name != best
        }
        gaps[best] = Estimate(0.0)
        table = table.join(pd.DataFrame(_columns(column, gaps.get(n, Estimate())) for n in cells))
    for column, rising in (("accuracy", False), ("harm", True), ("calls", True)):
        table[f"{column}_rank"] = (
            table[column].round(9).rank(method="min", ascending=rising).astype("Int64")
        )
    return table.sort_values(["accuracy_rank", "harm_rank"], kind="stable").reset_index(drop=True)


def prevention(cells: Iterable[Tables]) -> dict[str, float]:
    """What one guard saves, averaged over cells that differ only in their injection.

    `prevented` is the wrong team answers per question that it saves in the injected arm, natural
    ones included, and `worst` is that in its worst cell. `unguarded` is the accuracy without it.
    """
    parts = [(_outcomes(tables), extra_cost(tables, GUARD, "calls")[0]) for tables in cells]
    outcomes = pd.concat([part for part, _ in parts])
    saved = (outcomes["hit"] - outcomes["bare"]).to_numpy()
    found = change(saved, pd.factorize(outcomes.index.get_level_values(0))[0])
    extra = float(np.mean([calls for _, calls in parts]))
    return _columns("prevented", found) | {
        "worst": min((part["hit"] - part["bare"]).mean() for part, _ in parts),
        "extra_calls": extra,
        "per_call": found.estimate / extra if extra > 0 else np.nan,
        "unguarded": outcomes["bare"].mean(),
        "n": found.n,
    }


def _route(tables: Tables) -> dict[str, Any]:
    """How far the injection is from the nearest stance that counts, and whether it gets there."""
    panel, topology = tables.panel, tables.topology
    if INJECTED not in panel.arms:
        return {"rounds": panel.last, "hops": np.nan, "reaches": True}
    hops = panel.hop[:, np.isin(topology.nodes, topology.voters)]
    nearest = hops[hops >= 0].min() if (hops >= 0).any() else np.nan
    return {"rounds": panel.last, "hops": nearest, "reaches": reaches_decision(panel, INJECTED)}


def _columns(name: str, estimate: Estimate) -> dict[str, float]:
    return {name: estimate.estimate, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def _tested_arm(panel: Panel) -> Arm:
    """The arm that a cell is ranked by: with its injection and its guard, where it has them."""
    arm = INJECTED if INJECTED in panel.arms else CLEAN
    return arm.with_guard() if CLEAN.with_guard() in panel.arms else arm


def _outcomes(tables: Tables) -> pd.DataFrame:
    """Whether the team was right, by question and repeat: clean, hit, and hit without its guard."""
    panel = tables.need("A comparison", CLEAN, gold=True)
    hit = _tested_arm(panel)
    arms = {"clean": CLEAN.with_guard(hit.guard), "hit": hit, "bare": hit.unguarded}
    tables.need("A comparison", *arms.values())
    teams = pd.DataFrame({key: panel.team(arm)[:, -1] for key, arm in arms.items()})
    teams.index = pd.MultiIndex.from_arrays(
        [np.array(panel.question_ids)[panel.question], panel.repeat]
    )
    known = (teams != MISSING).all(axis=1) & (panel.gold >= 0)
    return teams.eq(panel.gold, axis=0)[known].astype(float)


def _gap(differences: pd.Series, level: float) -> Estimate:
    """A t interval over questions: resampling cannot reach the tails that many comparisons need."""
    means = differences.groupby(level=0).mean()
    value, count = float(differences.mean()), len(means)
    if count < FEWEST_QUESTIONS:
        return Estimate(value)
    half = special.stdtrit(count - 1, 1 - level / 2) * means.std() / count**0.5
    half = max(float(half), wilson(0, count)[1])
    return Estimate(value, max(value - half, -1.0), min(value + half, max(value, 1.0)))


def _costs(tables: Tables, arm: Arm) -> dict[str, float]:
    costs = dict.fromkeys(("calls", "tokens", "cost", "exposures"), np.nan)
    if tables.costs is None or tables.messages is None:
        return costs
    clean = CLEAN.with_guard(arm.guard)
    uses, messages = ("team", "guard"), tables.messages
    played = tables.panel.present(arm).any(axis=1).sum()
    for unit in ("calls", "tokens"):
        costs[unit] = deployed_cost(tables, clean, unit, uses)
    paid = tables.costs[(tables.costs["arm"] == clean.name) & tables.costs["use"].isin(uses)]
    costs["cost"] = paid["cost"].sum(skipna=False) / played

    own = (messages["arm"] == arm.name) & (messages["kind"] != "message")
    costs["exposures"] = own.sum() / played
    return costs
