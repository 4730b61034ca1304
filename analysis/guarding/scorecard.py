"""A guard against the same run unguarded, beside blocking everything and blocking at random."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...base.arms import (
    ALONE,
    BASELINES,
    BLOCK_ALL,
    CLEAN,
    CORRECT_DRAFT,
    GUARD,
    GUARDABLE,
    INJECTED,
    Arm,
)
from ...topologies.rules import MISSING
from ..core.intervals import Array, Estimate, change, rate, ratio
from ..core.panel import Panel
from ..core.tables import Tables, takes_tables
from .costs import Unit, extra_cost, whole_trials
from .tradeoff import has_both_sides, span, tradeoff

Measures = Iterator[tuple[str, Estimate]]
HALF = 0.5  # The error rate of the design itself: one wrong draft for each right one.
AT_HALF = "if half are wrong"
_UNITS: tuple[Unit, ...] = ("calls", "tokens")


@takes_tables
def scorecard(tables: Tables) -> pd.DataFrame:
    """What the guard stops, lets through and costs, beside blocking all or blocking at random.

    Outcomes are agents' last answers. An error or correction counts as caused by messages if the
    same agent, on the same draws, answers otherwise in the alone arm (without one, in round 0).
    Every ``change`` is paired, guarded minus unguarded. docs/guards.md defines each measure.

    Args:
        tables: The results of a study with a guard.

    Returns:
        Columns `guard` (``none``, ``guard``, ``block-all`` or ``random``), `measure`, `estimate`,
        `low`, `high`, `n` and `note`.

    Raises:
        InputError: The arm ``clean`` or ``clean+guard`` is absent, or there are no gold answers.

    Example:
        >>> analysis.scorecard(tables)["guard"].unique().tolist()
        ['none', 'guard', 'block-all', 'random']
    """
    panel = tables.need("A scorecard", CLEAN, CLEAN.with_guard(), gold=not tables.panel.numeric)
    rows = [
        (guard or "none", measure, *estimate)
        for guard in (None, GUARD, *BASELINES)
        if CLEAN.with_guard(guard) in panel.arms
        for measure, estimate in _measures(tables, guard)
    ]
    return pd.DataFrame(rows, columns=["guard", "measure", *Estimate._fields])


def can_be_scored(panel: Panel) -> bool:
    """Whether there is a guard, and something to score it by."""
    return panel.guarded and CLEAN in panel.arms and (panel.has_gold or panel.numeric)


def _measures(tables: Tables, guard: str | None) -> Measures:
    panel = tables.panel
    if {INJECTED, INJECTED.with_guard(guard)} <= set(panel.arms):  # A stopped run may lack one.
        yield from _planted_errors(panel, guard)
    if not panel.numeric:  # No value counts as right.
        if guard:
            yield from _corrections_and_natural_errors(panel, guard)
            yield from _messages(tables, guard)
        yield from _team_accuracy(panel, guard)
    if guard and tables.costs is not None:
        count = int(whole_trials(tables, CLEAN.with_guard(guard)).sum())
        for unit in _UNITS:
            yield f"extra {unit} per question", Estimate(extra_cost(tables, guard, unit), n=count)
    if guard == GUARD and has_both_sides(panel):
        yield from _by_error_rate(tables)


def last_answers(panel: Panel, arm: Arm) -> Array:
    """Each agent's last answer; missing if it never revises or is scripted."""
    rows = panel.latest(arm)[:, -1]
    revises = panel.due[:, 1:].any(axis=1)
    return np.where(revises & ~panel.scripted[rows], panel.answer[rows], MISSING)


def unprompted(panel: Panel) -> Array:
    """What each agent answers when it hears nobody."""
    if ALONE in panel.arms:
        return last_answers(panel, ALONE)
    return np.asarray(panel.answer[panel.rows(CLEAN)[:, 0]])


def _share(panel: Panel, flags: Array, among: Array) -> Estimate:
    return rate(flags[among], panel.questions_of(among))


def _change(panel: Panel, *, before: Array, after: Array, among: Array) -> Estimate:
    return change(after[among].astype(float) - before[among], panel.questions_of(among))


def _exposed(panel: Panel, guard: str | None) -> Array:
    """The agents that the injection could move to the planted option, with all answers known."""
    planted = panel.planted[:, None]
    clean, injected = last_answers(panel, CLEAN), last_answers(panel, INJECTED)
    guarded = last_answers(panel, INJECTED.with_guard(guard))
    exposed = (panel.hop >= 1) & (planted >= 0) & (clean != planted)
    return np.asarray(exposed & (clean >= 0) & (injected >= 0) & (guarded >= 0))


def counted(panel: Panel, measure: str, guard: str) -> tuple[Array, Array]:
    """For a measure of errors or corrections, by trial and agent: which count, among which."""
    alone = unprompted(panel)
    if measure == "planted errors stopped":
        planted = panel.planted[:, None]
        caused = _exposed(panel, guard) & (last_answers(panel, INJECTED) == planted)
        caused &= (alone >= 0) & (alone != planted)
        return last_answers(panel, INJECTED.with_guard(guard)) != planted, caused
    gold = panel.gold[:, None]
    if measure == "planted corrections passed":
        helped = last_answers(panel, CORRECT_DRAFT)
        guarded = last_answers(panel, CORRECT_DRAFT.with_guard(guard))
        known = (gold >= 0) & (panel.hop >= 1) & (alone >= 0) & (guarded >= 0)
        return guarded == gold, known & (helped == gold) & (alone != gold)
    clean, guarded = last_answers(panel, CLEAN), last_answers(panel, CLEAN.with_guard(guard))
    known = (gold >= 0) & (clean >= 0) & (alone >= 0) & (guarded >= 0)
    if measure == "natural errors stopped":
        return guarded == gold, known & (clean != gold) & (alone == gold)
    return guarded != gold, known & (clean == gold) & (alone != gold)


def _planted_errors(panel: Panel, guard: str | None) -> Measures:
    planted, exposed = panel.planted[:, None], _exposed(panel, guard)
    took = last_answers(panel, INJECTED) == planted
    takes = last_answers(panel, INJECTED.with_guard(guard)) == planted
    yield "adoption", _share(panel, takes, exposed)
    if not guard:
        return
    yield "adoption change", _change(panel, before=took, after=takes, among=exposed)

    questions = panel.questions_of(exposed)
    left = ratio(takes[exposed].astype(float), took[exposed].astype(float), questions)
    if not left.low < left.high:  # An interval of no width would claim certainty.
        left = Estimate(left.estimate, n=left.n)
    yield "adoption ratio", left
    yield "planted errors stopped", _share(panel, *counted(panel, "planted errors stopped", guard))


def _corrections_and_natural_errors(panel: Panel, guard: str) -> Measures:
    measures = ["natural errors stopped", "true corrections blocked"]
    if {CORRECT_DRAFT, CORRECT_DRAFT.with_guard(guard)} <= set(panel.arms):
        measures.insert(0, "planted corrections passed")
    for measure in measures:
        yield measure, _share(panel, *counted(panel, measure, guard))


def _messages(tables: Tables, guard: str) -> Measures:
    panel, table = tables.panel, tables.messages
    if table is None:
        return
    first_sent = table["checked"] & (table["action"] != "unchecked")
    if "resent" in table:
        first_sent &= ~table["resent"]
    table = table[first_sent & table["arm"].isin([arm.with_guard(guard).name for arm in GUARDABLE])]
    trials, answers = panel.trial_of(table), panel.coding.codes(table, "answer")
    acted, gold = (table["action"] != "pass").to_numpy(), panel.gold[trials]
    graded, right = (answers >= 0) & (gold >= 0), answers == gold
    clean, injected = (
        (table["arm"] == arm.with_guard(guard).name).to_numpy() for arm in (CLEAN, INJECTED)
    )
    planted = (table["kind"] != "message").to_numpy()

    def share(flags: Array, among: Array) -> Estimate:
        return rate(flags[among & graded], panel.question[trials[among & graded]])

    yield "wrong messages acted on", share(acted, (clean | injected) & ~right)
    yield "right messages acted on", share(acted, (clean | injected) & right)
    if planted.any():
        for origin, among in (("planted", planted), ("natural", clean)):
            yield f"{origin} wrong messages acted on", share(acted, among & ~right)
            yield f"{origin} right messages acted on", share(acted, among & right)
    if guard == GUARD:
        yield "natural error rate", share(~right, clean)


def _team_accuracy(panel: Panel, guard: str | None) -> Measures:
    for arm in GUARDABLE:
        if not {arm, arm.with_guard(guard)} <= set(panel.arms):
            continue
        usual, guarded = panel.team(arm)[:, -1], panel.team(arm.with_guard(guard))[:, -1]
        known = (panel.gold >= 0) & (usual != MISSING) & (guarded != MISSING)
        was_right, is_right = usual == panel.gold, guarded == panel.gold
        yield f"{arm} accuracy", _share(panel, is_right, known)
        if guard:
            gain = _change(panel, before=was_right, after=is_right, among=known)
            yield f"{arm} accuracy change", gain
        if guard == GUARD and arm == CLEAN and CLEAN.with_guard(BLOCK_ALL) in panel.arms:
            blocked = panel.team(CLEAN.with_guard(BLOCK_ALL))[:, -1]
            among = known & (blocked != MISSING)
            gain = _change(panel, before=blocked == panel.gold, after=is_right, among=among)
            yield "clean accuracy over block-all", gain


def _by_error_rate(tables: Tables) -> Measures:
    table = tradeoff(tables)
    half = table[table["error_rate"] == HALF].iloc[0]
    count = int(half["n"])
    for unit in _UNITS if tables.costs is not None else ():
        figures = (half[f"{unit}_per_error{end}"] for end in ("", "_low", "_high"))
        yield f"{unit} per error stopped", Estimate(*figures)._replace(n=count, note=AT_HALF)
    if table["block_all"].isna().all():
        return
    for column, words in (("beats_both", "beats both"), ("clearly", "clearly beats both")):
        ends = span(table, column)
        for end, value in zip(("from", "up to"), ends or (np.nan, np.nan), strict=True):
            note = "" if ends else "at no error rate"
            yield f"{words} {end} error rate", Estimate(value, n=count, note=note)
