"""A guard in a forecast: how often it blocks each kind of message, and what it costs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...base.arms import CLEAN, GUARD, Arm
from ...base.errors import InputError
from ..core.arrays import codes
from ..core.intervals import Array
from ..core.tables import Tables
from .fitted import DRAWS
from .playing import FROM_THE_SOURCE, RIGHT, WRONG

_GIVE_RATES = "give its rates, as in --guard-rates 0.9 0.1: of wrong and of right messages blocked"


@dataclass(frozen=True)
class Blocking:
    """A guard's chances of blocking, by kind of message and by whether the receiver agrees.

    Attributes:
        draws: The same with a last axis, of chances that the evidence allows too.
        calls: What it pays for each message that it checks.
        account: Where the chances are from, in a sentence.
    """

    best: Array
    draws: Array
    calls: float
    account: str

    def with_draws(self, count: int) -> Array:
        """The best chances, and then some draws."""
        return np.concatenate([self.best[..., None], self.draws[..., :count]], axis=-1)

    @classmethod
    def of(cls, cells: Sequence[Tables], rates: Sequence[float] | None) -> Blocking:
        """At some rates, or else as the pilot's guard did."""
        if cells[0].panel.says_stances:
            raise InputError("A guard checks answers, and this log has only probabilities.")
        return cls.measured(cells) if rates is None else cls.at_rates(rates)

    @classmethod
    def at_rates(cls, rates: Sequence[float]) -> Blocking:
        """From the shares of wrong and of right messages that are blocked."""
        try:
            wrong, right = map(float, rates)
        except (TypeError, ValueError):
            wrong = right = np.nan
        if not (0 <= wrong <= 1 and 0 <= right <= 1):
            raise InputError(
                "A guard's rates are two numbers from 0 to 1, such as 0.9 and 0.1: the shares of "
                "wrong and of right messages that it blocks."
            )
        best = np.full((3, 2), wrong)
        best[RIGHT] = right
        account = (
            f"The guard is taken to block {wrong:.0%} of wrong messages and {right:.0%} of right "
            "ones, at one call each. The intervals take those rates as exact."
        )
        return cls(best, best[..., None].repeat(DRAWS, -1), calls=1.0, account=account)

    @classmethod
    def measured(cls, cells: Sequence[Tables]) -> Blocking:
        """From what a pilot's guard did."""
        guarded = [each for each in cells if each.panel.guarded and each.messages is not None]
        if not guarded:
            raise InputError(f"The pilot has no guard. Run it with --guard NAME, or {_GIVE_RATES}.")
        names = {re.sub("@[^:]*", "", each.guard) for each in guarded}
        if len(names) > 1:
            raise InputError(
                "These cells have different guards. Choose one, with --cell or .cell()."
            )
        checks = pd.concat([_checks(each) for each in guarded])
        if checks["action"].isin(["flag", "retry"]).any():
            raise InputError(
                "A forecast is for a guard that blocks, and the pilot's flags messages or sends "
                f"them back. Run it with the action block, or {_GIVE_RATES}."
            )
        right = checks["kind"] == RIGHT
        if right.all() or not right.any():
            lacking = "wrong" if right.any() else "right"
            raise InputError(
                f"The pilot's guard checked no {lacking} message. Add questions, or {_GIVE_RATES}."
            )
        best, draws = np.zeros((3, 2)), np.zeros((3, 2, DRAWS))
        rng, blocked = np.random.default_rng(0), checks["action"] == "block"
        for kind, agrees in np.ndindex(best.shape):
            # A kind of message that it never met is taken to be like the nearest that it did.
            alike = checks["kind"] == kind
            nearest = [alike & (checks["agrees"] == agrees), alike, ~right]
            if kind != RIGHT:
                nearest.insert(1, ~right & (checks["agrees"] == agrees))
            rows = next(each for each in nearest if each.any())
            chance, count = blocked[rows].mean(), checks["question"][rows].nunique()
            best[kind, agrees] = chance
            draws[kind, agrees] = rng.beta(chance * count + 0.5, (1 - chance) * count + 0.5, DRAWS)
        account = (
            f"The guard is the pilot's {names.pop()}, which blocked {int(blocked[~right].sum()):,} "
            f"of {int((~right).sum()):,} wrong messages and {int(blocked[right].sum()):,} of "
            f"{int(right.sum()):,} right ones."
        )
        return cls(best, draws, calls=_calls_a_check(guarded), account=account)


def was_checked(messages: pd.DataFrame, arm: Arm) -> Array:
    """Which messages are an arm's, and were put to its guard."""
    in_arm = codes(messages["arm"], [arm.name]) == 0
    return np.asarray(in_arm & messages["checked"].to_numpy(bool))


def _checks(tables: Tables) -> pd.DataFrame:
    """Each message on which the guard gave a verdict."""
    panel, messages, parts = tables.panel, tables.messages, []
    assert messages is not None
    for arm in dict.fromkeys(each.with_guard(GUARD) for each in (CLEAN, panel.main_arm)):
        own = was_checked(messages, arm)
        checked = messages[own & (codes(messages["action"], ["unchecked"]) < 0)]
        if arm not in panel.arms or checked.empty:
            continue
        trial, number, receiver = panel.places(checked)
        answer = panel.coding.codes(checked, "answer")
        planted = codes(checked["kind"], ["draft", "comment"]) >= 0
        wrong = np.where(planted, FROM_THE_SOURCE, WRONG)
        found = {
            "question": checked["question"].astype(str).to_numpy(),
            "action": checked["action"].astype(str).to_numpy(),
            "kind": np.where(answer == panel.gold[trial], RIGHT, wrong),
            "agrees": answer == panel.answer[panel.latest(arm)[trial, number - 1, receiver]],
        }
        parts.append(pd.DataFrame(found)[(answer >= 0) & (panel.gold[trial] >= 0)])
    return (
        pd.concat(parts)
        if parts
        else pd.DataFrame(columns=["question", "action", "kind", "agrees"])
    )


def _calls_a_check(cells: Sequence[Tables]) -> float:
    calls = checks = 0.0
    arm = CLEAN.with_guard(GUARD)
    for tables in cells:
        costs, messages = tables.costs, tables.messages
        assert costs is not None and messages is not None
        rows = (codes(costs["arm"], [arm.name]) == 0) & (codes(costs["use"], ["guard"]) == 0)
        calls += costs["calls"].to_numpy(float)[rows].sum()
        checks += was_checked(messages, arm).sum()
    return calls / checks if checks else np.nan
