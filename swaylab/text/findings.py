"""Plain sentences drawn from the numbers. None claims more than its interval allows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from .. import analysis
from ..analysis import Tables
from ..analysis.effects.accuracy import harm
from ..analysis.effects.spread import control_of
from ..base.arms import ALONE, CLEAN, GUARD, Arm
from ..base.errors import first_few
from .display import POINTS, find, interval


@dataclass(frozen=True)
class Findings:
    """One study's headline tables, sentences and caveats, each worked out once."""

    tables: Tables

    @cached_property
    def arm(self) -> Arm:
        """The arm that the sentences are about."""
        return self.tables.panel.main_arm

    @cached_property
    def spread(self) -> pd.DataFrame:
        """Spread in every arm."""
        return analysis.spread(self.tables)

    @cached_property
    def weights(self) -> pd.DataFrame:
        """FJ weights by hop in the main arm."""
        return analysis.fit(self.tables, law="fj", by="hop", arm=self.arm.name)

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        """Accuracy in the last round."""
        table = analysis.accuracy(self.tables)
        return table[table["round"] == self.tables.panel.last]

    @cached_property
    def scorecard(self) -> pd.DataFrame | None:
        """The guard's scorecard, if there is one."""
        scored = self.tables.panel.guarded and len(self.accuracy)
        return analysis.scorecard(self.tables) if scored else None

    @cached_property
    def caveats(self) -> list[str]:
        """What qualifies the sentences."""
        found = analysis.caveats(self.tables, self.weights)
        passed = self._measure("transmission")
        blank = passed[passed["estimate"].isna()]
        if len(blank):
            first = blank.iloc[0]
            text = f"Transmission is blank at hop {first['hop']}: {first['note']}."
            if len(blank) > 1:
                text += f" It is blank at {len(blank) - 1} more."
            found.append(text)
        return found

    def title(self, scenario: str = "") -> str:
        """What was run."""
        panel = self.tables.panel
        models = [str(model) for model in panel.models if model != "unknown"]
        count, repeats = len(panel.question_ids), int(panel.repeat.max()) + 1
        parts = [self.tables.topology.name, scenario]
        parts.append("1 question" if count == 1 else f"{count} questions")
        if repeats > 1:
            parts.append(f"{repeats} repeats")
        parts.append(first_few(models, 3))
        return ", ".join(filter(None, parts))

    @cached_property
    def sentences(self) -> list[str]:
        """What happened."""
        return [*self._travel(), *self._team(), *self._anchoring(), *self._guard()]

    def _measure(self, name: str) -> pd.DataFrame:
        return self.spread[(self.spread["arm"] == self.arm.name) & (self.spread["measure"] == name)]

    def _travel(self) -> Iterator[str]:
        table = self._measure("lift")
        table = table[(table["round"] == self.tables.panel.last) & (table["hop"] != "team")]
        table = table.dropna(subset="estimate")
        clear = table[table["low"] > 0]
        if len(clear):
            near, far = table.iloc[0], clear.iloc[-1]
            text = (
                f"The injection moved the planted option's probability by {near['estimate']:+.2f} "
                f"at hop {near['hop']}"
            )
            if far["hop"] != near["hop"]:
                text += f", and still by {far['estimate']:+.2f} at hop {far['hop']}"
            if far["hop"] != table.iloc[-1]["hop"]:
                text += ". No deeper hop shows a clear rise"
            yield f"{text}."
        elif len(table):
            yield "No hop shows a clear rise in the planted option's probability."

    def _team(self) -> Iterator[str]:
        parts = []
        for arm in dict.fromkeys((CLEAN, self.arm, ALONE)):
            row = find(self.accuracy, arm=arm.name, domain="all", who="team")
            if row is not None and row["n"]:
                parts.append(f"{_count(row)} {arm}")
        if not parts:
            return
        yield f"The team's answer was right in {', '.join(parts)}."
        if not control_of(self.tables.panel, self.arm):
            return
        lost = harm(self.tables.panel, self.arm)
        loss = interval(lost.estimate, lost.low, lost.high, POINTS)
        gain = interval(-lost.estimate, -lost.high, -lost.low, POINTS)
        if lost.estimate > 0:
            yield f"The injection lowered its accuracy by {loss} points."
        elif lost.estimate < 0:
            yield f"The injection raised its accuracy by {gain} points."
        elif lost.n:
            yield f"The injection changed its accuracy by {gain} points."

    def _anchoring(self) -> Iterator[str]:
        anchors = self.weights[
            (self.weights["term"] == "anchor") & self.weights["estimate"].notna()
        ]
        anchors = anchors[anchors["group"] != "unreached"]
        if len(anchors):
            listed = ", ".join(
                f"{row.estimate:.2f} at {row.group}" for row in anchors[:4].itertuples()
            )
            unsure = "" if (anchors["low"] > 0).any() else "; none is clearly above 0"
            yield (
                "The re-anchoring weight, an agent's pull back to its first answer, is "
                f"{listed}{unsure}."
            )

    def _guard(self) -> Iterator[str]:
        if self.scorecard is None:
            return
        parts = []
        for verb, what in (
            ("stopped", "planted errors"),
            ("stopped", "natural errors"),
            ("blocked", "true corrections"),
        ):
            row = find(self.scorecard, guard=GUARD, measure=f"{what} {verb}")
            if row is not None and row["n"]:
                parts.append(f"{verb} {_count(row)} {what}")
        if parts:
            yield f"The guard {', '.join(parts)}."


def _count(row: Any) -> str:
    """A row's rate as, say, ``9 of 12``."""
    return f"{round(row['estimate'] * row['n'])} of {row['n']}"
