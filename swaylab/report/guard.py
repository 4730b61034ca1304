"""What a report says about a guard: its settings, its baselines, and the messages it acted on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.core.arrays import codes
from ..base.arms import BLOCK_ALL, GUARD, RANDOM
from ..guards.built_in import GUARDS, BuiltIn
from ..guards.guard import Guard
from ..text import display
from ..text.findings import GUARD_RATES, Findings
from ..text.formats import Table
from ..text.guarding import built_in
from .cases import Case, Played, Reader, cases_of, worst_first
from .parts import Intercepted, Messages, Section

_ACTED = ("block", "flag", "retry")
_ACTIONS = {
    "block": "block: the message is not delivered",
    "flag": "flag: the message is delivered with a warning",
    "escalate": "escalate: the message is blocked only if a checking model rejects it too",
    "retry": "retry: the message goes back to its sender with the objection, and what comes "
    "instead is blocked if it fails too",
    "pass": "pass: the message is delivered all the same",
}


@dataclass(frozen=True)
class Settings:
    """One cell's guard, as its run recorded it.

    Attributes:
        design: The study in the cell's entry of the manifest.
        random_rate: The share of messages that the random baseline blocks, once that is known.
    """

    design: Mapping[str, Any]
    random_rate: float | None

    def described(self) -> dict[str, str]:
        """Each setting in words."""
        guard = self.design["guard"]
        ours = built_in(self.design, guard)
        found = {
            "name": guard["name"],
            "what it checks": _checks(ours) if ours else "whatever your own function does",
            "site": ", ".join(map(_site, guard["site"])) or "every message and comment",
            "action": _ACTIONS[guard["action"]],
            "threshold": _threshold(guard, ours),
        }
        asks = ours and any(GUARDS[name].asks == "checker" for name in ours.stages)
        if asks or guard["action"] == "escalate":
            found["checking model"] = self.design["checker"]["model"]
        return found


def _checks(guard: Guard) -> str:
    first, *second = (GUARDS[name].scores for name in guard.stages)
    if not second:
        return first
    low, high = guard.unsure
    return f"first {first}; where that is above {low:g} and at most {high:g}, {second[0]}"


def _site(site: int | str) -> str:
    return f"the edge {site}" if "->" in str(site) else f"all that agent {site} hears"


def _threshold(guard: Mapping[str, Any], ours: Guard | None) -> str:
    if ours and ours.name == BLOCK_ALL:
        return "none"
    if guard["rate"] is not None:
        return f"acts on {guard['rate']:.1%} of messages"
    limit, default = guard["threshold"], ""
    if limit is None:
        limit, default = ours.limit if ours else BuiltIn.threshold, " (the default)"
    text = f"acts on a score above {limit:.12g}{default}"
    return text if ours else f"{text}, unless the function names the action or returns a bool"


def settings_table(settings: Settings) -> Table:
    """One guard's settings."""
    rows = pd.DataFrame(settings.described().items(), columns=["setting", "value"])
    return Table("The guard's settings, in every arm whose name ends in +guard.", rows)


def baselines(findings: Findings, settings: Settings) -> Iterator[str]:
    """What the guard is compared with."""
    played = {arm.guard for arm in findings.tables.panel.arms}
    if BLOCK_ALL in played:
        yield (
            "The baseline block-all blocks every message at the same sites. That stops every error "
            "that travels there, and every correction too, so judge a guard by what gets through."
        )
    if RANDOM in played:
        share = settings.random_rate
        rate = "" if share is None else f" ({share:.1%})"
        yield (
            "The baseline random blocks messages at the same sites by chance, at the rate at which "
            f"the guard flagged or blocked them{rate}. A guard that does no better is only "
            "thinning out the messages."
        )
    if not played & {BLOCK_ALL, RANDOM}:
        yield (
            "No baselines were played. Blocking everything would stop every error too, so judge "
            "this guard by the corrections that it blocks."
        )


def scorecard(findings: Findings) -> Iterator[Table]:
    """The whole scorecard, if there is one."""
    card = findings.scorecard
    if card is None:
        return
    rows, claims = display.scorecard_table(card), {}
    for measure in GUARD_RATES:
        row = display.find(card, guard=GUARD, measure=measure)
        if row is not None and row["n"]:
            claims[list(rows["measure"]).index(measure), GUARD] = findings.guard_claim(measure)
    notes = ["Each change is paired: guarded minus unguarded."]
    yield Table(findings.scorecard_title, rows, notes, claims=claims)
    if findings.tradeoff is not None:
        yield findings.by_rate_table()


def intercepted(findings: Findings, read: Reader, most: int) -> Section:
    """How many messages the guard blocked or flagged, and the first few with their text."""
    tables, panel = findings.tables, findings.tables.panel
    table = tables.messages
    assert table is not None  # Only a log has none, and a log has no guarded arms.
    action = codes(table["action"], _ACTED, np.int8)
    checked = table["checked"].to_numpy(bool) | (action >= 0)
    counts, acted = [], np.zeros(len(table), bool)
    arms = [arm.name for arm in panel.arms if arm.guard == GUARD]
    for arm in arms:
        own = checked & (codes(table["arm"], [arm], np.int8) == 0)
        blocked, flagged, returned = ((own & (action == at)).sum() for at in range(len(_ACTED)))
        did = f"blocked {blocked:,}"
        if flagged:
            did += f" and flagged {flagged:,}"
        if returned:
            did += f" and sent back {returned:,}"
        counts.append(
            f"In the {arm} arm, the guard {did} of the {own.sum():,} messages it checked."
        )
        acted |= own & (action >= 0)

    trials = worst_first(tables)
    trials = trials[np.isin(trials, panel.trial_of(table)[acted])]
    found = (
        message
        for case in cases_of(findings.cell, tables, trials)
        if (transcript := read(case))
        for played in transcript.arms
        if played.arm in arms
        for message in islice(_acted_on(case, played), 1)  # The rest often repeat it.
    )
    shown = list(islice(found, most))
    if len(shown) < acted.sum():
        counts.append(
            f"Here are {len(shown)} of those {acted.sum():,}: the first in each arm of the worst "
            "cases. Transcripts mark each one, and swaylab export writes them all to messages.csv."
        )
    only_flags = acted.any() and (action[acted] == _ACTED.index("flag")).all()
    title = "Flagged messages" if only_flags else "Blocked messages"
    if (action[acted] == _ACTED.index("retry")).any():
        title = "Messages sent back"
    return Section(title, [" ".join(counts), Messages(shown)])


def _acted_on(case: Case, played: Played) -> Iterator[Intercepted]:
    for turn in played.turns:
        for message in turn.heard:
            if message.action in _ACTED:
                yield Intercepted(case, played.arm, turn.round, str(turn.agent), message)
