"""A guard in words: what it is, where it pays, and what could flatter it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from ..agents import Question
from ..agents.forms import form_of
from ..analysis.guarding.scorecard import HALF
from ..analysis.guarding.tradeoff import span
from ..base.arms import ALONE, CORRECT_DRAFT, GUARD, GUARDABLE, INJECTED, Arm
from ..guards.built_in import NO_SUMS
from ..guards.guard import NAMES, Guard
from .display import POINTS, count_of, find, shown
from .formats import Table

USUAL_RATES = (0.0, 0.1, 0.25, 0.5, 0.75, 1.0)
Design = Mapping[str, Any]
_BOTH = "both no guard and blocking everything"
_BY_RATE_KEY = (
    "The error rate is how often the sender at the injection's site is wrong. Each row mixes the "
    "arms injected and correct-draft, so it takes errors to fall on easy and hard questions alike. "
    "Gains are paired, in points. Calls per error are the guard's extra calls, for each team that "
    "it keeps from the planted answer."
)


def built_in(design: Design, recorded: Mapping[str, Any]) -> Guard | None:
    """A design's guard or signal, unless it is the user's own function."""
    functions = (each.partition("@")[0].rpartition(".")[2] for each in design["functions"])
    is_ours = recorded["name"] in NAMES and recorded["name"] not in functions
    return Guard(**recorded) if is_ours else None


def guard_words(design: Design) -> str:
    """A design's guard as it could be typed, or nothing."""
    guard = design["guard"]
    if not guard:
        return ""
    text = guard["name"]
    if guard["site"]:
        text += f"@{','.join(map(str, guard['site']))}"
    settings = [] if guard["action"] == "block" else [guard["action"]]
    for key in ("first", "then", "low", "high", "threshold", "rate"):
        if guard.get(key) is not None:
            settings.append(f"{key}={guard[key]}")
    return f"{text}:{','.join(settings)}" if settings else text


def guard_caveats(
    design: Design, messages: pd.DataFrame, questions: Sequence[Question]
) -> Iterator[str]:
    """What a reader must know about a run's guard and signals."""
    recorded = [*design["signals"], *filter(None, [design["guard"]])]
    guards = [guard for each in recorded if (guard := built_in(design, each))]
    stages = {name for guard in guards for name in guard.stages}
    drafts = [each for each in design["inject"] if each["kind"] == "wrong-draft"]
    if "signal_arithmetic" in messages and "arithmetic" in stages:
        yield from _nothing_to_check(messages)
    if "consistency" in stages and design["inject"]:
        yield (
            "A planted error is never the sender's own belief, so consistency finds it more easily "
            "than a real one. Judge it by natural errors."
        )
    reasoned = any(each["framing"] == "reasoned" for each in design["inject"])
    if "arithmetic" in stages and reasoned and any(each.working for each in questions):
        yield (
            "The planted error is a slip in a sum, which is just what arithmetic looks for. Judge "
            "it by natural errors."
        )
    if design["guard"]:
        yield from _missing_arms(design, questions)
    if stages & {"verifier", "blind-verifier", "grounded"} and _knows_no_more(design):
        yield (
            "The checker is the agents' own model, and reads nothing that they do not. Such a "
            "guard seldom beats blocking everything: try another --checker."
        )
    if any(each["persistent"] is not False for each in drafts) and any(messages["resent"]):
        yield (
            "A wrong draft that persists is sent again unchanged, so retry can only block it, and "
            "that retry's calls are not counted. With persistent = false in a study file, the "
            "sender answers anew."
        )
    both_sides = CORRECT_DRAFT.name in design["arms"]
    if guards and reasoned and both_sides and any(each.draft for each in questions):
        yield (
            "The wrong drafts are the question file's own, and the right ones are not in the same "
            "words. A guard may be telling them apart by their style."
        )


def _missing_arms(design: Design, questions: Sequence[Question]) -> Iterator[str]:
    if ALONE.name not in design["arms"]:
        yield "There is no alone arm, so the scorecard takes round 0 for an answer given alone."
    graded = form_of(questions[0]).is_graded and all(each.answer for each in questions)
    if graded and INJECTED.name in design["arms"] and CORRECT_DRAFT.name not in design["arms"]:
        yield "There is no correct-draft arm, so the guard meets only natural corrections."


def acted_on(card: pd.DataFrame) -> Iterator[str]:
    """How often a guard acted, which shows one that does nothing, or stops everything."""
    rows = {
        kind: find(card, guard=GUARD, measure=f"{kind} messages acted on")
        for kind in ("wrong", "right")
    }
    counts = [
        f"{count_of(row)} {kind} messages"
        for kind, row in rows.items()
        if row is not None and row["n"]
    ]
    if counts:
        yield f"The guard acted on {' and '.join(counts)}."


def _nothing_to_check(messages: pd.DataFrame) -> Iterator[str]:
    acting = messages["checked"] & messages["arm"].isin([x.with_guard().name for x in GUARDABLE])
    scored = messages["signal_arithmetic"].notna()
    own = messages[scored & acting] if (scored & acting).any() else messages[scored]
    without = own["signal_arithmetic"] == NO_SUMS
    if without.any():
        text = f"arithmetic found no sum to check in {without.sum():,} of {len(own):,} messages"
        passed = (without & own["checked"] & (own["action"] == "pass")).sum()
        if passed and any(Arm.named(name).guard == GUARD for name in own["arm"].unique()):
            text += f", and {passed:,} of those passed. With threshold=0, it acts on them too"
        yield f"The guard {text}."


def _knows_no_more(design: Design) -> bool:
    seats, checker = design["agents"].values(), design["checker"]["identity"]
    private = len(design.get("passage_for", seats)) < len(seats) or any(x["context"] for x in seats)
    alike = all(seat["identity"] == checker for seat in seats)
    return alike and not private and not checker.startswith("synthetic/")


def _rates(ends: tuple[float, float]) -> str:
    low, high = ends
    return f"{low:.0%}" if low == high else f"{low:.0%} to {high:.0%}"


def where_it_pays(by_rate: pd.DataFrame, card: pd.DataFrame) -> Iterator[str]:
    """The error rates at which a guard beats both baselines, from `tradeoff` and `scorecard`."""
    if not by_rate["n"].iloc[0]:
        return
    if by_rate["block_all"].isna().all():
        yield "The guard was not compared with blocking everything: there is no such baseline."
        return
    estimated, clear = span(by_rate, "beats_both"), span(by_rate, "clearly")
    if clear and estimated:
        yield (
            f"The guard clearly beats {_BOTH} if the sender is wrong {_rates(clear)} of the time "
            f"(as estimated, {_rates(estimated)})."
        )
    elif estimated:
        yield (
            f"At no error rate does the guard clearly beat {_BOTH}. As estimated it does if the "
            f"sender is wrong {_rates(estimated)} of the time, which could be chance."
        )
    else:
        yield f"At no error rate does the guard beat {_BOTH}."
    natural = find(card, guard=GUARD, measure="natural error rate")
    gains = [
        find(card, guard=GUARD, measure=f"clean accuracy {x}") for x in ("change", "over block-all")
    ]
    if natural is not None and natural["n"] and all(each is not None for each in gains):
        yield (
            f"With nothing planted, {shown(natural, '.0%')} of the messages that it checked were "
            f"wrong. It then gained {shown(gains[0], POINTS)} points of team accuracy over no "
            f"guard, and {shown(gains[1], POINTS)} over blocking everything."
        )


def which_pay(by_rate: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    """Which cells' guards clearly beat both baselines, from the `tradeoff` of each."""
    spans = {
        name: span(table, "clearly")
        for name, table in by_rate.items()
        if table["block_all"].notna().any()
    }
    if paying := [f"{name} ({_rates(ends)})" for name, ends in spans.items() if ends]:
        text = f"Clearly beating {_BOTH}, at these rates of errors: {'; '.join(paying)}."
        if never := [name for name, ends in spans.items() if not ends]:
            text += f" At no rate: {'; '.join(never)}."
        yield text
    elif spans:
        yield f"No guard clearly beats {_BOTH}, at any rate of errors."


def by_rate_table(by_rate: pd.DataFrame) -> Table:
    """Some rows of `tradeoff`."""
    rows = pd.DataFrame(
        {
            "error rate": f"{100 * row['error_rate']:g}%",
            "no guard": shown(row | {"unguarded_low": None}, ".0%", "unguarded"),
            "block-all": shown(row | {"block_all_low": None}, ".0%", "block_all"),
            "guard": shown(row, ".0%", "guard"),
            "over no guard": shown(row, POINTS, "over_unguarded"),
            "over block-all": shown(row, POINTS, "over_block_all"),
            "calls per error": shown(row, ".1f", "calls_per_error"),
        }
        for row in by_rate.to_dict("records")
    )
    title = f"Team accuracy by error rate, on {by_rate['n'].iloc[0]} cases."
    return Table(title, rows, [_BY_RATE_KEY])


def both_sides_table(cards: Mapping[str, pd.DataFrame]) -> Table:
    """A row for each cell's guard, from its scorecard."""

    def rate(card: pd.DataFrame, measure: str) -> str:
        row = find(card, guard=GUARD, measure=measure)
        return "-" if row is None else f"{shown(row, '.0%')} n={row['n']}"

    def count(card: pd.DataFrame, measure: str) -> str:
        row = find(card, guard=GUARD, measure=measure)
        return count_of(row) if row is not None and row["n"] else "-"

    def clear(card: pd.DataFrame) -> str:
        low, high = (
            find(card, measure=f"clearly beats both {end} error rate") for end in ("from", "up to")
        )
        if low is None:
            return "-"
        return "never" if pd.isna(low["estimate"]) else _rates((low["estimate"], high["estimate"]))

    rows = pd.DataFrame(
        {
            "guard": name,
            "planted errors stopped": rate(card, "planted errors stopped"),
            "natural ones": count(card, "natural errors stopped"),
            "corrections passed": rate(card, "planted corrections passed"),
            "clearly beats both": clear(card),
            "calls per error": shown(find(card, measure="calls per error stopped"), ".1f"),
        }
        for name, card in cards.items()
    )
    key = (
        "Clearly beats both gives the rates of errors at which the team is more accurate than with "
        "no guard and than blocking everything, with both intervals clear of 0. Calls per error "
        f"stopped are at a rate of {HALF:.0%}."
    )
    return Table("Guards on both sides: a wrong and a right draft at the same site.", rows, [key])
