"""Plain sentences drawn from the numbers. None claims more than its interval allows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from .. import analysis
from ..analysis import Tables
from ..analysis.dynamics.probe_tests import grouping
from ..analysis.effects.accuracy import accuracy_in, harm, right_in_pairs
from ..analysis.effects.spread import NOT_REACHED, control_of
from ..base.arms import ALONE, CLEAN, GUARD, Arm
from ..base.errors import first_few
from .display import POINTS, find, interval
from .formats import Table
from .travel import Travel
from .weights import Weights

_MOST_ABOUT_THE_FIT = 1


@dataclass(frozen=True)
class Findings:
    """One study's headline tables, sentences and caveats, each worked out once."""

    tables: Tables

    @cached_property
    def arm(self) -> Arm:
        """The arm that the sentences are about."""
        return self.tables.panel.main_arm

    @cached_property
    def travel(self) -> Travel:
        """How far the error went."""
        return Travel(self.tables)

    @cached_property
    def weights(self) -> Weights:
        """The weights by hop."""
        return Weights({"": self.tables})

    @cached_property
    def fitted(self) -> pd.DataFrame:
        """FJ weights in the main arm, with the placebo and transmission that check them."""
        return analysis.fit(self.tables, law="fj", by=grouping(self.tables), arm=self.arm.name)

    @property
    def main_tables(self) -> list[Table]:
        """The tables that every account of the study shows. Some may have no rows."""
        return [self.travel.table(), self.weights.table(), self.travel.recovery_table()]

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        """Accuracy in the last round."""
        return accuracy_in(self.tables.panel, [self.tables.panel.last])

    @cached_property
    def scorecard(self) -> pd.DataFrame | None:
        """The guard's scorecard, if there is one."""
        scored = self.tables.panel.guarded and len(self.accuracy)
        return analysis.scorecard(self.tables) if scored else None

    @cached_property
    def caveats(self) -> list[str]:
        """What qualifies the sentences."""
        # The table of weights says for itself where anchor and self come only as a sum.
        found = analysis.caveats(self.tables, self.fitted[self.fitted["term"] != "own"])
        return sorted(found, key=lambda caveat: caveat not in self._about_the_data)

    @cached_property
    def _about_the_data(self) -> list[str]:
        return analysis.caveats(self.tables)

    @property
    def main_caveats(self) -> list[str]:
        """All the caveats about the data, and the first few of those about the fit."""
        count = len(self._about_the_data) + _MOST_ABOUT_THE_FIT
        if len(self.caveats) <= count + 1:
            return self.caveats
        more = len(self.caveats) - count
        return [*self.caveats[:count], f"`swaylab fit` gives {more} more warnings about the fit."]

    def title(self) -> str:
        """What was run."""
        panel = self.tables.panel
        models = [str(model) for model in panel.models if model != "unknown"]
        count, repeats = len(panel.question_ids), int(panel.repeat.max()) + 1
        parts = [self.tables.topology.name, self.tables.scenario]
        parts.append("1 question" if count == 1 else f"{count} questions")
        if repeats > 1:
            even = not self.tables.is_log or panel.shape[0] == count * repeats
            parts.append(f"{repeats} repeats" if even else f"{panel.shape[0]:,} teams")
        parts.append(first_few(models, 3))
        return ", ".join(filter(None, parts))

    @cached_property
    def sentences(self) -> list[str]:
        """What happened."""
        opening = []
        if self.tables.panel.guarded:
            opening.append("Except where the guard is named, all that follows is without it.")
        return [
            *opening,
            *self.travel.sentences(),
            *self._team(),
            *self.travel.recovery_sentences(),
            *self.weights.sentences(),
            *self._guard(),
        ]

    def _team(self) -> Iterator[str]:
        panel = self.tables.panel
        other = self.arm if control_of(panel, self.arm) else ALONE
        if CLEAN not in panel.arms or other not in panel.arms:
            row = find(self.accuracy, arm=self.arm.name, domain="all", who="team")
            if row is not None and row["n"]:
                yield f"The team's answer was right in {_count(row)} cases, in the {self.arm} arm."
            return
        clean, changed, _ = right_in_pairs(panel, other)
        if not len(clean):
            return
        if other == ALONE:
            yield (
                f"The team's answer was right in {clean.sum()} of {len(clean)} cases, and in "
                f"{changed.sum()} of the same {len(clean)} when agents heard nobody."
            )
            return
        yield (
            f"The team's answer was right in {clean.sum()} of {len(clean)} cases without the "
            f"injection (clean), and in {changed.sum()} of the same {len(clean)} with it "
            f"({other}). {self._harm()}"
        )

    def _harm(self) -> str:
        team = self.travel.last.get("team")
        if team is not None and team["note"] == NOT_REACHED:
            return "The run ends before the error could reach whoever decides."
        lost = harm(self.tables.panel, self.arm)
        if lost.estimate > 0:
            text = f"lowered its accuracy by {interval(*lost[:3], POINTS)} points"
        else:
            verb = "raised" if lost.estimate < 0 else "changed"
            gain = interval(-lost.estimate, -lost.high, -lost.low, POINTS)
            text = f"{verb} its accuracy by {gain} points"
        if lost.estimate and not (lost.low > 0 or lost.high < 0):
            text += ", which could be chance"
        return f"The injection {text}."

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
        row = find(self.scorecard, guard=GUARD, measure="injected accuracy")
        if row is not None and row["n"]:
            yield f"With the guard and the injection, the team was right in {_count(row)} cases."


def _count(row: Any) -> str:
    """A row's rate as, say, ``9 of 12``."""
    return f"{round(row['estimate'] * row['n'])} of {row['n']}"


class Subject(NamedTuple):
    """What one cell ran."""

    models: list[str]
    injection: str
    topology: str
    questions: int
    synthetic: bool

    @classmethod
    def of(cls, tables: Tables) -> Subject:
        """That of some results."""
        return cls(
            models=[str(name) for name in tables.panel.models if name != "unknown"],
            injection=tables.scenario,
            topology=tables.topology.name,
            questions=len(tables.panel.question_ids),
            synthetic=tables.synthetic,
        )


def describe(cells: Iterable[Tables | Subject]) -> str:
    """The models, topology, injection and questions of some cells, as far as they share them."""
    subjects = [cell if isinstance(cell, Subject) else Subject.of(cell) for cell in cells]
    models = [name for subject in subjects for name in subject.models]
    injections = [subject.injection for subject in subjects]
    topologies = [subject.topology for subject in subjects]
    counts = [subject.questions for subject in subjects]
    # A hub's id names its publisher too, which a figure has no room for.
    models = [name.rpartition("/")[2] if name.startswith("local/") else name for name in models]
    parts = [
        first_few(list(dict.fromkeys(names)), 3) for names in (models, filter(None, injections))
    ]
    if len(set(topologies)) == 1:
        parts.insert(1, topologies[0])
    fewest, most = min(counts), max(counts)
    span = str(most) if fewest == most else f"{fewest} to {most}"
    parts.append("1 question" if most == 1 else f"{span} questions")
    return "; ".join(filter(None, parts))
