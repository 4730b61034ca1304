"""Where an injection could have got to, and where an arm differs from its control."""

from __future__ import annotations

import numpy as np

from ...base.arms import Arm
from .arrays import pieces
from .intervals import Array
from .panel import Panel


def arrivals(panel: Panel, arm: Arm) -> Array:
    """Where an injection first gets to an agent's inbox, by trial, round and agent."""
    scripted = panel.scripted[panel.latest(arm)]
    commented = panel.inbox(arm).comments > 0
    found, revises = np.zeros(panel.shape, bool), panel.due_in(arm)
    reached = scripted[:, 0]
    for number in range(1, panel.shape[1]):
        told = panel.timed_hearing.in_round(number).sum(reached) > 0
        told = (told & revises[:, number]) | commented[:, number]
        found[:, number] = told & ~reached
        reached = reached | told | scripted[:, number]
    return found


def reaches_decision(panel: Panel, arm: Arm) -> bool:
    """Whether the schedule lets an injection get to any stance that the team's answer counts."""
    by_the_end = touched(panel, arm)[:, -1]
    return bool(by_the_end[:, panel.voters].any())


def shares_draws(panel: Panel, arm: Arm, control: Arm) -> bool:
    """Whether two arms' agents start from the same stances."""
    rows, twins = panel.rows(arm)[:, 0], panel.rows(control)[:, 0]
    return not (_differ(panel, rows, twins) & ~panel.scripted[rows]).any()


def hides_injection(panel: Panel, arm: Arm, control: Arm) -> bool:
    """Whether a log's arm seems to have heard something that none of its stances holds."""
    rows = panel.rows(arm)
    if not panel.scripted[rows].any() and not panel.inbox(arm).comments.any():
        return True
    if not shares_draws(panel, arm, control):
        return False  # Chance would explain any difference.
    return bool((_differ(panel, rows, panel.rows(control)) & ~touched(panel, arm)).any())


def touched(panel: Panel, arm: Arm) -> Array:
    """Where the injection could have had an effect by then, by trial, round and agent."""
    first_touch = arrivals(panel, arm) | panel.scripted[panel.latest(arm)]
    return np.asarray(np.logical_or.accumulate(first_touch, axis=1))


def _differ(panel: Panel, rows: Array, twins: Array) -> Array:
    """Where two stances are both known, and are not the same."""
    differ = np.zeros(rows.shape, bool)
    rows, twins = rows.reshape(-1), twins.reshape(-1)
    (both,) = np.nonzero((rows >= 0) & (twins >= 0))
    for part in pieces(len(both)):
        one, other = rows[both[part]], twins[both[part]]
        gaps = np.abs(panel.vector[one] - panel.vector[other]).sum(axis=-1)
        other_answer = panel.answer[one] != panel.answer[other]
        differ.reshape(-1)[both[part]] = (gaps > 1e-9) | (~np.isnan(gaps) & other_answer)
    return differ
