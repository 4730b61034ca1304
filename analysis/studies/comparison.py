"""Ranking the cells of a sweep, or finished runs, on the questions that they share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from ...base.arms import CLEAN, CORRECT_DRAFT, GUARD, NEUTRAL_COMMENT, Arm
from ...base.errors import InputError
from ...topologies.rules import MISSING
from ..core.intervals import FEWEST_QUESTIONS, Estimate, change, rate
from ..core.panel import Panel
from ..core.reach import hides_injection, reaches_decision
from ..core.tables import Tables
from ..guarding.costs import cost_per_question, extra_cost, whole_trials


@dataclass(frozen=True)
class Standing:
    """All that a ranking needs of one cell, so that its tables need not be kept.

    Attributes:
        outcomes: By question and repeat, whether the team was right: `clean`, `tested`, and
            tested but `unguarded`.
        arm: The tested one.
        route: The columns `rounds`, `hops` and `reaches` of a comparison.
        costs: Its columns `calls`, `tokens`, `cost` and `exposures`.
        extra_calls: What its guard adds, per question.
    """

    outcomes: pd.DataFrame
    arm: Arm
    injected: bool
    route: dict[str, float]
    costs: dict[str, float]
    extra_calls: float

    @classmethod
    def of(cls, tables: Tables) -> Standing:
        """Raises `InputError` if the cell lacks a clean arm or gold answers."""
        costed = tables.panel.guarded and tables.costs is not None
        return cls(
            outcomes=_outcomes(tables),
            arm=_tested_arm(tables.panel),
            injected=bool(injected_arms(tables.panel)),
            route=_route(tables),
            costs=_costs(tables),
            extra_calls=extra_cost(tables, GUARD, "calls") if costed else np.nan,
        )


def compare(cells: Mapping[str, Tables]) -> pd.DataFrame:
    """One row for each cell, best team accuracy first, with the cell's guard if it has one.

    Only the questions that every cell has finished are compared.

    Args:
        cells: Each cell's results, by its name.

    Returns:
        These columns. Those marked * also have `_low` and `_high`.

        - `cell`, `n`, and `left_out`: answers that another cell lacks.
        - `rounds`; `hops` from the injection to whoever decides; and whether it `reaches` them.
        - `accuracy`*, under the injection; `clean_accuracy`*; and `harm`*, clean minus injected.
        - `calls`, `tokens`, `cost` and `exposures` (messages that carry the injection's own words,
          before any guard), all per question.
        - `behind`* and `extra_harm`*: paired differences from the best cell on accuracy and on
          harm. Since the best was picked after looking, their intervals hold for all pairs of
          cells at once (Bonferroni). There is no `extra_harm` where `reaches` is false.
        - `accuracy_rank`, `harm_rank` and `calls_rank`.
        - `arm`: the one that `accuracy` is from. `clean_accuracy` is under the same guard.

    Raises:
        InputError: A cell lacks a clean arm or gold answers, or the cells share no question.

    Example:
        >>> analysis.compare({"chain": tables})[["cell", "n", "hops"]].to_dict("records")
        [{'cell': 'chain', 'n': 40, 'hops': 2}]
    """
    return rank({name: Standing.of(tables) for name, tables in cells.items()})


def shared_outcomes(cells: Mapping[str, Standing]) -> pd.DataFrame:
    """Every cell's `outcomes` side by side, for the questions and repeats that all of them have."""
    return pd.concat({name: cell.outcomes for name, cell in cells.items()}, axis=1, join="inner")


def rank(cells: Mapping[str, Standing]) -> pd.DataFrame:
    """The table of `compare`."""
    shared = shared_outcomes(cells)
    if shared.empty:
        raise InputError("These cells share no finished question with a gold answer to compare on.")
    questions = pd.factorize(shared.index.get_level_values(0))[0]
    rows = []
    errors: dict[str, pd.Series[float]] = {}
    harms: dict[str, pd.Series[float]] = {}
    for name, cell in cells.items():
        clean, tested = shared[name, "clean"], shared[name, "tested"]
        errors[name] = 1 - tested
        harm = Estimate()
        if cell.injected:
            lost = clean - tested
            harm = change(lost.to_numpy(), questions)
            if cell.route["reaches"]:
                harms[name] = lost
        rows.append(
            {
                "cell": name,
                "n": len(shared),
                "left_out": len(cell.outcomes) - len(shared),
                **cell.route,
                **rate(tested.to_numpy(bool), questions).columns("accuracy"),
                **rate(clean.to_numpy(bool), questions).columns("clean_accuracy"),
                **harm.columns("harm"),
                **cell.costs,
            }
        )
    table = pd.DataFrame(rows)

    ranks = pd.DataFrame(index=table.index)
    for column in ("accuracy", "harm", "calls"):
        rank = table[column].round(9).rank(method="min", ascending=column != "accuracy")
        ranks[f"{column}_rank"] = rank.astype("Int64")
    order = ranks.sort_values(["accuracy_rank", "harm_rank"], kind="stable").index

    pairs_of_cells = max(1, len(cells) * (len(cells) - 1) / 2)
    for column, losses in (("behind", errors), ("extra_harm", harms)):
        # Of cells that tie for best, the gaps are from the one that is listed first.
        ranked = {name: losses[name] for name in table["cell"][order] if name in losses}
        gaps = _gaps_from_best(ranked, level=0.05 / pairs_of_cells)
        table = table.join(
            pd.DataFrame([gaps.get(name, Estimate()).columns(column) for name in cells])
        )
    table = table.join(ranks)
    table["arm"] = [cell.arm.name for cell in cells.values()]
    return table.loc[order].reset_index(drop=True)


def prevention(cells: Sequence[Standing]) -> dict[str, float]:
    """What one guard saves, averaged over cells that differ only in their injection.

    `prevented` is the wrong team answers per question that it saves in the injected arm, natural
    ones included, and `worst` is that in its worst cell. `unguarded` is the accuracy without it.
    """
    parts = [cell.outcomes for cell in cells]
    outcomes = pd.concat(parts)
    saved = (outcomes["tested"] - outcomes["unguarded"]).to_numpy()
    prevented = change(saved, pd.factorize(outcomes.index.get_level_values(0))[0])
    extra = float(np.mean([cell.extra_calls for cell in cells]))
    return {
        **prevented.columns("prevented"),
        "worst": min((part["tested"] - part["unguarded"]).mean() for part in parts),
        "extra_calls": extra,
        "per_call": prevented.estimate / extra if extra > 0 else np.nan,
        "unguarded": outcomes["unguarded"].mean(),
        "n": prevented.n,
    }


def _route(tables: Tables) -> dict[str, float]:
    """How far the injection is from the nearest stance that counts, and whether it gets there."""
    panel = tables.panel
    injected = next(iter(injected_arms(panel)), None)
    played = np.flatnonzero((panel.rows(_tested_arm(panel)) >= 0).any(axis=(0, 2)))
    rounds = panel.last if tables.is_log else int(played.max(initial=0))  # All may have stopped.
    if injected is None:
        return {"rounds": rounds, "hops": np.nan, "reaches": True}
    hops = panel.hop[:, panel.voters]
    nearest = hops[hops >= 0].min() if (hops >= 0).any() else np.nan
    reaches = reaches_decision(panel, injected) or hides_injection(panel, injected, CLEAN)
    return {"rounds": rounds, "hops": nearest, "reaches": reaches}


def injected_arms(panel: Panel) -> list[Arm]:
    """The unguarded arms in which an error was planted. A log may call them anything."""
    harmless = (CORRECT_DRAFT, NEUTRAL_COMMENT)
    return [arm for arm in panel.arms if arm.control == CLEAN and arm not in harmless]


def _tested_arm(panel: Panel) -> Arm:
    """The arm that a cell is ranked by: with its injection and its guard, where it has them."""
    arm = next(iter(injected_arms(panel)), CLEAN)
    return arm.with_guard() if panel.guarded else arm


def _outcomes(tables: Tables) -> pd.DataFrame:
    """Whether the team was right, by question and repeat: clean, tested, and tested unguarded."""
    panel = tables.need("A comparison", CLEAN, gold=True)
    tested = _tested_arm(panel)
    arms = {
        "clean": CLEAN.with_guard(tested.guard),
        "tested": tested,
        "unguarded": tested.unguarded,
    }
    tables.need("A comparison", *arms.values())
    teams = np.column_stack([panel.team(arm)[:, -1] for arm in arms.values()])
    known = (teams != MISSING).all(axis=1) & (panel.gold >= 0)
    questions = np.array(panel.question_ids)[panel.question]
    trials = pd.MultiIndex.from_arrays([questions[known], panel.repeat[known]])
    return pd.DataFrame((teams == panel.gold[:, None])[known].astype(float), trials, list(arms))


def _gaps_from_best(losses: Mapping[str, pd.Series[float]], level: float) -> dict[str, Estimate]:
    """How much more each cell loses than the cell that loses least."""
    if not losses:
        return {}
    best = min(losses, key=lambda name: losses[name].mean())
    gaps = {name: _gap(loss - losses[best], level) for name, loss in losses.items()}
    gaps[best] = Estimate(0.0)
    return gaps


def _gap(differences: pd.Series[float], level: float) -> Estimate:
    """A t interval over questions: resampling cannot reach the tails that many comparisons need."""
    means = differences.groupby(level=0).mean()
    value, count = float(differences.mean()), len(means)
    if count < FEWEST_QUESTIONS:
        return Estimate(value)
    half = special.stdtrit(count - 1, 1 - level / 2) * means.std() / count**0.5
    # A few questions may all agree by luck. By Wilson's bound at the same level, this share of
    # all questions could still go the opposite way.
    z_squared = float(special.ndtri(1 - level / 2)) ** 2
    unseen = z_squared / (count + z_squared)
    half = max(float(half), unseen * (1 + abs(value)))
    return Estimate(value, max(value - half, -1.0), min(value + half, max(value, 1.0)))


def _costs(tables: Tables) -> dict[str, float]:
    """Per question: what the team costs with nothing injected, and how often it meets the error."""
    if tables.costs is None or tables.messages is None:
        return dict.fromkeys(("calls", "tokens", "cost", "exposures"), np.nan)
    tested = _tested_arm(tables.panel)
    clean = CLEAN.with_guard(tested.guard)
    messages = tables.messages
    met = messages["kind"].isin(["draft", "comment"]).to_numpy()
    met = met & (messages["arm"].array == tested.name)
    if "resent" in messages:
        met &= ~messages["resent"].to_numpy(bool)
    whole = whole_trials(tables, tested)
    exposures = (
        whole[tables.panel.trial_of(messages)[met]].sum() / whole.sum() if whole.any() else np.nan
    )
    return {
        "calls": cost_per_question(tables, clean, "calls"),
        "tokens": cost_per_question(tables, clean, "tokens"),
        "cost": cost_per_question(tables, clean, "cost"),
        "exposures": exposures,
    }
