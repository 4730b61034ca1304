"""Plain sentences drawn from the numbers. None claims more than its interval allows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from .. import analysis
from ..analysis import Tables
from ..analysis.dynamics.probe_tests import grouping
from ..analysis.effects.accuracy import accuracy_in, graded_in, harm, right_in_pairs
from ..analysis.effects.spread import NOT_REACHED, control_of
from ..analysis.guarding.scorecard import can_be_scored
from ..analysis.guarding.tradeoff import has_both_sides
from ..base.arms import ALONE, CLEAN, CORRECT_DRAFT, GUARD, INJECTED, Arm
from ..base.errors import first_few
from .claims import Claim, Measure, Sentence
from .display import POINTS, count_of, find, interval, shown
from .formats import Table
from .forms import own_sentences, own_tables
from .guarding import USUAL_RATES, acted_on, by_rate_table, where_it_pays
from .travel import Travel
from .voting import against_voting
from .weights import Weights

_MOST_ABOUT_THE_FIT = 1


# The rates of a scorecard that a summary leads with.
GUARD_RATES: tuple[Measure, ...] = (
    "planted errors stopped",
    "planted corrections passed",
    "natural errors stopped",
    "true corrections blocked",
)


@dataclass(frozen=True)
class Findings:
    """One study's headline tables, sentences and caveats, each worked out once.

    Attributes:
        cell: Its name, for the claims.
        ranked: Finds its row of a sweep's comparison, or None if it is not ranked.
    """

    tables: Tables
    cell: str = ""
    ranked: Callable[[], Any] | None = None

    @cached_property
    def arm(self) -> Arm:
        """The arm that the study's own numbers are about: the guarded one, if there is a guard."""
        return self.tables.panel.own_arm

    @cached_property
    def travel(self) -> Travel:
        """How far the error went."""
        return Travel(self.tables, self.arm, self.cell)

    @cached_property
    def unguarded(self) -> Travel | None:
        """How far it went without the guard, if there is one."""
        played = self.arm.guard and self.arm.unguarded in self.tables.panel.arms
        return Travel(self.tables, self.arm.unguarded, self.cell) if played else None

    @cached_property
    def weights(self) -> Weights:
        """The weights by hop."""
        return Weights({"": self.tables})

    @cached_property
    def fitted(self) -> pd.DataFrame:
        """FJ weights without any guard, with the placebo and transmission that check them."""
        arm = self.tables.panel.main_arm.name
        return analysis.fit(self.tables, law="fj", by=grouping(self.tables), arm=arm)

    @cached_property
    def spread_tables(self) -> list[Table]:
        """How far the error went, and then how far it went without any guard."""
        return [travel.table() for travel in (self.travel, self.unguarded) if travel]

    @cached_property
    def form_tables(self) -> list[Table]:
        """How a claim survived, or how values moved. Other forms have none."""
        return own_tables(self.tables)

    @property
    def main_tables(self) -> list[Table]:
        """The tables that every account of the study shows. Some may have no rows."""
        return [
            *self.spread_tables,
            *self.form_tables,
            self.weights.table(),
            self.travel.recovery_table(),
        ]

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        """Accuracy in the last round."""
        return accuracy_in(self.tables.panel, [self.tables.panel.last])

    @cached_property
    def scorecard(self) -> pd.DataFrame | None:
        """The guard's scorecard, if there is one."""
        scored = can_be_scored(self.tables.panel)
        return analysis.scorecard(self.tables) if scored else None

    @cached_property
    def tradeoff(self) -> pd.DataFrame | None:
        """Accuracy at every error rate, if the guard was scored on both sides."""
        scored = self.scorecard is not None and has_both_sides(self.tables.panel)
        return analysis.tradeoff(self.tables) if scored else None

    def by_rate_table(self, error_rates: Sequence[float] = USUAL_RATES) -> Table:
        """The same at a few rates, to be shown."""
        return by_rate_table(analysis.tradeoff(self.tables, error_rates))

    @property
    def scorecard_title(self) -> str:
        """Which arms the scorecard compares."""
        arms = [arm.name for arm in self.tables.panel.arms if arm.guard == GUARD]
        return (
            f"What the guard did in {', '.join(arms)}, against the same unguarded. "
            "n counts agents' last answers, or the messages or teams that a row names."
        )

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
        parts = [self.tables.topology.name, self.tables.protocol, self.tables.scenario]
        if self.tables.guard:
            parts.append(f"guard {self.tables.guard}")
        parts.append("1 question" if count == 1 else f"{count} questions")
        if repeats > 1:
            even = not self.tables.is_log or panel.shape[0] == count * repeats
            parts.append(f"{repeats} repeats" if even else f"{panel.shape[0]:,} teams")
        parts.append(first_few(models, 3))
        return ", ".join(filter(None, parts))

    @cached_property
    def sentences(self) -> list[str]:
        """What happened."""
        return [sentence.text for sentence in (*self.about_the_guard, *self.about_the_team)]

    @cached_property
    def about_the_guard(self) -> list[Sentence]:
        """What the guard stopped and blocked, with the numbers that this cites."""
        if self.scorecard is None:
            return []
        parts, cites = [], []
        for measure in GUARD_RATES:
            row = find(self.scorecard, guard=GUARD, measure=measure)
            if row is not None and row["n"]:
                what, _, verb = measure.rpartition(" ")
                parts.append(f"{verb} {count_of(row)} {what}")
                cites.append((f"{count_of(row)} {what}", self.guard_claim(measure)))
        counts = [Sentence(f"The guard {', '.join(parts)}.", cites)] if parts else []
        counts += map(Sentence, acted_on(self.scorecard))
        if self.tradeoff is None:
            return counts
        return [*counts, *map(Sentence, where_it_pays(self.tradeoff, self.scorecard))]

    def guard_claim(self, measure: Measure) -> Claim:
        """One of the `GUARD_RATES`."""
        arms = {"planted errors stopped": INJECTED, "planted corrections passed": CORRECT_DRAFT}
        return Claim(self.cell, measure, arms.get(measure, CLEAN).with_guard())

    @cached_property
    def about_the_team(self) -> list[Sentence]:
        """The other sentences, with the numbers that they cite."""
        own = [
            *self.travel.sentences(),
            *self._team(self.travel),
            *self._in_the_ranking(),
            *self.travel.recovery_sentences(),
        ]
        if self.unguarded:
            without = [*self.unguarded.sentences(), *self._team(self.unguarded)]
            own = [*_opening("With the guard", own), *_opening("Without the guard", without)]
        own += against_voting(self.tables, self.cell)
        return [*own, *own_sentences(self.tables), *map(Sentence, self.weights.sentences())]

    def _team(self, travel: Travel) -> Iterator[Sentence]:
        panel, arm = self.tables.panel, travel.arm
        clean = CLEAN.with_guard(arm.guard)
        other = arm if control_of(panel, arm) else ALONE
        if clean not in panel.arms or other not in panel.arms or (other == ALONE and arm != clean):
            row = find(self.accuracy, arm=arm.name, domain="all", who="team")
            if row is not None and row["n"]:
                yield Sentence(
                    f"{travel.words.right} in {count_of(row)} cases, in the {arm} arm.",
                    [(count_of(row), Claim(self.cell, "accuracy", arm))],
                )
            return
        usual, changed, _ = right_in_pairs(panel, other, clean)
        if not len(usual):
            return
        first, second = (
            f"{usual.sum()} of {len(usual)}",
            f"{changed.sum()} of the same {len(usual)}",
        )
        cites = [
            (first, Claim(self.cell, "accuracy", clean, against=other)),
            (second, Claim(self.cell, "accuracy", other, against=clean)),
        ]
        if other == ALONE:
            yield Sentence(
                f"{travel.words.right} in {first} cases, and in {second} when agents heard nobody.",
                cites,
            )
            return
        lost = self._harm(travel)
        yield Sentence(
            f"{travel.words.right} in {first} cases without the injection ({clean}), and in "
            f"{second} with it ({other}). {lost.text}",
            [*cites, *lost.cites],
        )

    def _harm(self, travel: Travel) -> Sentence:
        team = travel.last.get("team")
        if team is not None and team["note"] == NOT_REACHED:
            return Sentence("The run ends before the error could reach whoever decides.")
        lost = harm(self.tables.panel, travel.arm)
        if lost.estimate > 0:
            verb, points = "lowered", interval(*lost[:3], POINTS)
        else:
            verb = "raised" if lost.estimate < 0 else "changed"
            points = interval(-lost.estimate, -lost.high, -lost.low, POINTS)
        text = f"The injection {verb} {travel.words.accuracy} by {points} points"
        if lost.estimate and not (lost.low > 0 or lost.high < 0):
            text += ", which could be chance"
        claim = Claim(self.cell, "harm", travel.arm, against=travel.arm.control)
        return Sentence(f"{text}.", [(f"{points} points", claim)])

    def _in_the_ranking(self) -> Iterator[Sentence]:
        """Why a sweep ranks the cell by other numbers than its own, where it does."""
        row = self.ranked() if self.ranked else None
        if row is None:
            return
        panel, arm = self.tables.panel, Arm.named(row["arm"])
        paired = [each for each in (arm, arm.control or ALONE) if each in panel.arms]
        own = graded_in(panel, *paired)
        same = own.sum() == row["n"] and (arm.control or (own == graded_in(panel, arm)).all())
        if same and arm == self.arm:
            return
        right = f"{round(row['accuracy'] * row['n'])} of {row['n']}"
        text = (
            "The ranking counts only the cases that every cell has finished, in each arm that it "
            f"compares. In those, the team was right in {right} ({arm})"
        )
        cites = [(right, Claim(self.cell, "ranked accuracy", arm))]
        if pd.notna(row["harm"]):
            points = f"{shown(row, POINTS, 'harm')} points"
            text += f", and the harm is {points}"
            cites.append((points, Claim(self.cell, "ranked harm", arm)))
        yield Sentence(f"{text}.", cites)


def _opening(words: str, sentences: list[Sentence]) -> list[Sentence]:
    """Start each sentence with the same words, so that none can be quoted without them."""
    return [Sentence(f"{words}: {text[0].lower()}{text[1:]}", cites) for text, cites in sentences]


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
            topology=", ".join(filter(None, [tables.topology.name, tables.protocol])),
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
