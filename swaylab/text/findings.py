"""Plain sentences drawn from the numbers. None claims more than its interval allows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from .. import analysis
from ..analysis import Tables
from ..analysis.effects.accuracy import harm
from ..analysis.effects.spread import control_of
from ..base.arms import CLEAN
from .display import POINTS, find, interval, shown


@dataclass(frozen=True)
class Findings:
    """One study's headline tables, sentences and caveats."""

    tables: Tables

    @cached_property
    def arm(self) -> str:
        """The arm that the sentences are about."""
        return self.tables.panel.main_arm.name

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
        scored = {CLEAN, CLEAN.with_guard()} <= set(self.tables.panel.arms) and len(self.accuracy)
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
            later = f" It is blank at {len(blank) - 1} more." * (len(blank) > 1)
            hop, why = blank.iloc[0][["hop", "note"]]
            found.append(f"Transmission is blank at hop {hop}: {why}.{later}")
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
        if parts and control_of(self.tables.panel, self.tables.panel.main_arm):
            lost = interval(*harm(self.tables.panel, self.tables.panel.main_arm)[:3], POINTS)
            yield f"The injection cost it {lost} points of accuracy."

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


def comparison_sentences(comparison: pd.DataFrame, sites: pd.DataFrame) -> list[str]:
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
        f"The best team accuracy is {shown(best, '.0%', 'accuracy')} of {best['n']} answers, for "
        f"{best['cell']}"
        f"{f' (tied with {tied} more)' * bool(tied)}. {verdict}"
    ]
    harmed = comparison.dropna(subset="extra_harm").sort_values("harm", kind="stable")
    if len(harmed) > 1 and harmed["harm"].round(9).nunique() == 1:
        sentences.append("The injection costs these cells the same accuracy.")
    elif len(harmed) > 1:
        least, most = harmed.iloc[0], harmed.iloc[-1]
        clear = "is" if most["extra_harm_low"] > 0 else "is not"
        sentences.append(
            f"The injection costs least accuracy for {least['cell']} and most for {most['cell']}. "
            f"The gap, {shown(most, POINTS, 'extra_harm')} points, {clear} clear."
        )
    if len(sites) and not (sites["prevented_low"] > 0).any():
        sentences.append(
            "No guard clearly prevents wrong team answers: more questions may show one."
        )
    elif len(sites):
        top = sites.iloc[0]
        rivals = sites["guard"][1:][sites["prevented"][1:] >= top["prevented_low"]]
        sentences.append(
            f"The guard that prevents most for each extra call is {top['guard']}: "
            f"{shown(top, name='prevented')} wrong team answers a question"
            + f", averaged over {top['cells']} injections" * int(top["cells"] > 1)
            + (f". Not clearly preventing fewer: {'; '.join(rivals[:6])}." if len(rivals) else ".")
        )
    return sentences


def comparison_caveats(comparison: pd.DataFrame) -> Iterator[str]:
    """What makes a ranking one of unlike things."""
    kinds = {"hops": "hops from the injection to whoever decides", "rounds": "rounds"}
    kinds |= {"exposures": "exposures to the injection", "calls": "calls"}
    if unlike := [text for name, text in kinds.items() if comparison[name].round(1).nunique() > 1]:
        yield f"Cells also differ in {', '.join(unlike)}. Any of these may explain a gap."
    if most := comparison["left_out"].max():
        yield f"Up to {most} answers a cell are left out, since another cell lacks them."
