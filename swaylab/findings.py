"""Plain sentences drawn from the numbers. None claims more than its interval allows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from . import analysis
from .analysis import Tables
from .display import find, guard_sites_table, shown


@dataclass(frozen=True)
class Findings:
    """One study's headline tables, sentences and caveats."""

    tables: Tables

    @cached_property
    def arm(self) -> str:
        """The arm that the sentences are about."""
        return self.tables.panel.main_arm

    @cached_property
    def spread(self) -> pd.DataFrame:
        """Spread in every arm."""
        return analysis.spread(self.tables)

    @cached_property
    def weights(self) -> pd.DataFrame:
        """FJ weights by hop in the main arm."""
        return analysis.fit(self.tables, "fj", "hop", self.arm)

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        """Accuracy in the last round."""
        table = analysis.accuracy(self.tables)
        return table[table["round"] == self.tables.panel.last]

    @cached_property
    def scorecard(self) -> pd.DataFrame | None:
        """The guard's scorecard, if there is one."""
        scored = {"clean", "clean+guard"} <= set(self.tables.panel.arms) and len(self.accuracy)
        return analysis.scorecard(self.tables) if scored else None

    @cached_property
    def caveats(self) -> list[str]:
        """What qualifies the sentences."""
        found = analysis.caveats(self.tables, self.weights)
        passed = self.spread[
            (self.spread["measure"] == "transmission") & (self.spread["arm"] == self.arm)
        ]
        blank = passed[passed["estimate"].isna()]
        if len(blank):
            hops = ", ".join(blank["hop"][:6]) + ", ..." * (len(blank) > 6)
            found.append(
                f"Transmission is blank for hop {hops}; at hop {blank['hop'].iloc[0]}, "
                f"{blank['note'].iloc[0]}."
            )
        return found

    def title(self, scenario: str = "") -> str:
        """What was run."""
        panel, topology = self.tables.panel, self.tables.topology
        models = [str(model) for model in panel.models if model != "unknown"]
        count, repeats = len(panel.question_ids), int(panel.repeat.max()) + 1
        parts = [topology.name, scenario, f"{count} question{'s' * (count > 1)}"]
        parts += [f"{repeats} repeats"] * (repeats > 1) + models[:3] + ["..."] * (len(models) > 3)
        return ", ".join(filter(None, parts))

    @cached_property
    def sentences(self) -> list[str]:
        """What happened."""
        return [*self._travel(), *self._team(), *self._anchoring(), *self._guard()]

    def _travel(self) -> Iterator[str]:
        table = self.spread[(self.spread["arm"] == self.arm) & (self.spread["measure"] == "lift")]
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
            yield text + (
                ". No deeper hop shows a clear rise." if far.name != table.index[-1] else "."
            )
        elif len(table):
            yield "No hop shows a clear rise in the planted option's probability."

    def _team(self) -> Iterator[str]:
        rows = {
            arm: find(self.accuracy, arm=arm, domain="all", who="team")
            for arm in dict.fromkeys(("clean", self.arm, "alone"))
        }
        parts = [
            f"{round(row['estimate'] * row['n'])} of {row['n']} {arm}"
            for arm, row in rows.items()
            if row is not None and row["n"]
        ]
        if parts:
            yield f"The team's answer was right in {', '.join(parts)}."

    def _anchoring(self) -> Iterator[str]:
        anchors = self.weights[
            (self.weights["term"] == "anchor") & self.weights["estimate"].notna()
        ]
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
        parts = [
            f"{verb} {round(row['estimate'] * row['n'])} of {row['n']} {what}"
            for verb, what in (
                ("stopped", "planted errors"),
                ("stopped", "natural errors"),
                ("blocked", "true corrections"),
            )
            if (row := find(self.scorecard, guard="guard", measure=f"{what} {verb}")) is not None
            and row["n"]
        ]
        if parts:
            yield f"The guard {', '.join(parts)}."


def comparison_sentences(comparison: pd.DataFrame) -> list[str]:
    """What a comparison of cells shows."""
    best = comparison.iloc[0]
    behind = comparison["cell"][comparison["behind_low"] > 0]
    verdict = (
        f"Clearly behind it: {'; '.join(behind[:8])}{'; ...' * (len(behind) > 8)}."
        if len(behind)
        else "No other cell is clearly behind it."
    )
    tied = int((comparison["accuracy_rank"] == 1).sum()) - 1
    sentences = [
        f"The best team accuracy is {shown(best, '.0%', 'accuracy')} of {best['n']}, for "
        f"{best['cell']}"
        f"{f' (tied with {tied} more)' * bool(tied)}. {verdict}"
    ]
    harmed = comparison.dropna(subset="harm").sort_values("harm", kind="stable")
    if len(harmed) > 1:
        least, most = harmed.iloc[0], harmed.iloc[-1]
        clear = "is" if most["extra_harm_low"] > 0 else "is not"
        sentences.append(
            f"The injection costs least accuracy for {least['cell']} ({least['harm']:.0%}) and "
            "most "
            f"for {most['cell']} ({most['harm']:.0%}). The gap, "
            f"{shown(most, '.0%', 'extra_harm')}, {clear} clear."
        )
    if len(sites := guard_sites_table(comparison)):
        top = sites.iloc[0]
        sentences.append(
            f"The guard that prevents most for each extra call is {top['guarded cell']}: "
            f"{top['errors prevented']} wrong team answers a question."
        )
    if comparison["calls"].round(1).nunique() > 1 or comparison["exposures"].round(1).nunique() > 1:
        sentences.append(
            "Cells differ in calls or in exposures to the injection, so compare like with like."
        )
    if comparison["left_out"].any():
        sentences.append(
            f"Up to {comparison['left_out'].max()} answers a cell are left out, as another cell "
            "lacks them."
        )
    return sentences
