"""The table of weights by hop, for one study or many, and the sentences that it supports."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from .. import analysis
from ..analysis import Tables
from ..analysis.dynamics.held_out import misfit
from ..analysis.dynamics.probe_tests import LEVEL, departures
from ..analysis.dynamics.probed import NOT_SHOWN, REJECTED
from ..analysis.studies.caveats import SYNTHETIC, not_influence
from ..analysis.studies.hop_weights import FITTED, NO_LAW, ONLY_THE_SUM, PROBED, place_of
from ..base.arms import PROBE
from .display import shown
from .formats import Table

_MOST_NAMED = 4
_TERMS = ("anchor", "self", "peers")
_MARGIN = 0.02  # Intervals that miss each other by less than this are not said to disagree.
_DEPARTURES = {
    "bends": "the conformity curve bends",
    "interact": "the pull of peers depends on the agent's last answer",
}
_ANCHOR = (
    "The anchor, or re-anchoring weight, is how much an agent keeps of what it thought by itself, "
    "when its last answer and all that it hears point elsewhere: 0 is none of it, and 1 is all."
)


@dataclass(frozen=True)
class Weights:
    """The weights of some cells. With one cell, its name is never shown."""

    cells: Mapping[str, Tables]

    @cached_property
    def _by_cell(self) -> dict[str, tuple[pd.DataFrame, bool]]:
        """Each cell's weights, and whether it has a guard. A cell is loaded once for both."""
        return {
            name: (analysis.hop_weights(tables), tables.panel.guarded)
            for name, tables in self.cells.items()
        }

    @property
    def _unguarded(self) -> str:
        """Weights describe the agents, and so are never from a guarded arm."""
        return " without the guard" if any(each for _, each in self._by_cell.values()) else ""

    @cached_property
    def rows(self) -> pd.DataFrame:
        """`analysis.hop_weights` of every cell, after a `cell` column."""
        parts = {name: rows for name, (rows, _) in self._by_cell.items()}
        filled = {name: part for name, part in parts.items() if len(part)} or parts
        return pd.concat(filled, names=["cell"]).reset_index("cell").reset_index(drop=True)

    @property
    def _several(self) -> bool:
        return len(self.cells) > 1

    def _by(self, method: str) -> pd.DataFrame:
        return self.rows[self.rows["method"] == method]

    def _noted(self, note: str, rows: pd.DataFrame | None = None) -> pd.DataFrame:
        rows = self.rows if rows is None else rows
        return rows[rows["note"].astype(str).str.contains(note, regex=False)]

    def _where(self, row: Any) -> str:
        place = place_of(row["group"], row["hears"])
        return f"{place} of {row['cell']}" if self._several else place

    def _listed(self, names: list[str]) -> str:
        names = list(dict.fromkeys(names))
        if len(names) > _MOST_NAMED:
            names[_MOST_NAMED:] = [f"and {len(names) - _MOST_NAMED} more"]
        return "; ".join(names)

    def table(self, about: str = "") -> Table:
        """The table. Give `about` where it stands alone, to say what was run."""
        by_hop = bool(self.rows["group"].astype(str).str.startswith("hop").any())
        label = "hop" if by_hop else "group"
        view = pd.DataFrame(
            {
                "cell": row["cell"],
                label: place_of(row["group"], row["hears"]).removeprefix("hop "),
                "method": f"{row['method']}*" if NO_LAW in row["note"] else row["method"],
                "anchor": shown(row, name="anchor"),
                "self": "none" if NOT_SHOWN in row["note"] else shown(row, name="self"),
                "peers": shown(row, name="peers"),
                "DeGroot peers": shown(row, name="degroot_peers"),
                "n": row["n"],
            }
            for _, row in self.rows.iterrows()
        )
        title = (
            "How agents update: Friedkin-Johnsen's three weights and DeGroot's, with 95% intervals"
        )
        notes = [self._key(), *self._notes()]
        if about:
            title += f". {about}"
            notes += self._not_influence()
            if any(tables.synthetic for tables in self.cells.values()):
                notes.append(SYNTHETIC)
        elif len(self._by(FITTED)):
            title += f". Fitted rows are from {self._fitted_arms}"
        if self._several and len(view):
            return Table(f"{title}.", view, notes, headed_by="cell")
        return Table(f"{title}.", view.drop(columns="cell", errors="ignore"), notes)

    def _not_influence(self) -> list[str]:
        """Why fitted rows that have no probed ones beside them may mislead."""
        probed = set(self._by(PROBED)["cell"])
        cells: dict[str, list[str]] = {}
        for name in self._by(FITTED)["cell"].unique():
            for warning in [] if name in probed else not_influence(self.cells[name]):
                cells.setdefault(warning, []).append(name)
        found = [
            f"In {self._listed(names)}: {warning}" if self._several else warning
            for warning, names in cells.items()
        ]
        if len(found) > _MOST_NAMED:
            found[_MOST_NAMED:] = ["Other cells have such warnings too: see each with --cell."]
        return found

    @property
    def _fitted_arms(self) -> str:
        return f"the {' or '.join(self._by(FITTED)['arm'].unique())} arm{self._unguarded}"

    def _key(self) -> str:
        parts = ["Self: the weight on an agent's last answer. Peers: on all that it hears."]
        if len(self._by(PROBED)):
            parts.append("Probed: by setting both; n is agents times questions.")
        if len(self._by(FITTED)):
            parts.append(f"Fitted: to n revisions in {self._fitted_arms}.")
        return " ".join(parts)

    def _notes(self) -> Iterator[str]:
        if len(self._noted(NOT_SHOWN)):
            yield "Self none: the agent is not shown its last answer, so its anchor is 1 - peers."
        if (self.rows["hears"] == "comment").any():
            yield "(comment): a revision that hears only the comment, so peers is its weight."
        if (self.rows["hears"] == "peers and comment").any():
            yield "+ comment: a revision that hears the comment too. Peers is their joint weight."
        if len(self._noted(ONLY_THE_SUM)):
            yield (
                "A blank fitted anchor cannot be told apart from self, since no revision starts "
                "from a changed stance. Probes separate them."
            )
        if self._by(FITTED)["peers"].isna().any():
            yield "A blank fitted row: the fit cannot tell what agents heard from what they held."
        yield from (f"{method}*: {why}" for method, why in self._no_law().items())
        if len(rejected := self._noted(REJECTED)):
            testable = len(self._by(PROBED)) - len(self._noted(NOT_SHOWN, self._by(PROBED)))
            yield (
                f"DeGroot is rejected in {len(rejected)} of {testable} probed rows that can test "
                "it: the anchor is clearly above 0."
            )
        if disagreements := self._disagreements():
            yield (
                f"Probed and fitted weights disagree on {self._listed(disagreements)}. For cause "
                "and effect, quote the probed: they set an agent's last answer, and send messages "
                "in the injection's words. A fit only describes the revisions that occurred."
            )

    def _no_law(self) -> dict[str, str]:
        """For each method that has rows that no linear law describes, why not."""
        found = {}
        if len(fitted := self._noted(NO_LAW, self._by(FITTED))):
            why = "" if self._several else f": {misfit(self.cells[fitted['cell'].iloc[0]])}"
            found[FITTED] = (
                f"no linear law fits the run's revisions{why}. These weights are only a summary, "
                "and can differ between groups of agents that follow one rule."
            )
        if len(probed := self._noted(NO_LAW, self._by(PROBED))):
            cells = (self.cells[name] for name in probed["cell"].unique())
            kinds = {departure.kind for tables in cells for departure in departures(tables)}
            reasons = " or ".join(text for kind, text in _DEPARTURES.items() if kind in kinds)
            found[PROBED] = (
                f"no linear law holds, since {reasons}. These weights are still the average "
                "effects of switching each input."
            )
        return found

    def misfits(self, fit: pd.DataFrame) -> Iterator[str]:
        """The warnings that no law fits, for a table that `analysis.fit` made of these cells."""
        methods = {PROBED if arm == PROBE.name else FITTED for arm in fit["arm"]}
        for method, why in self._no_law().items():
            if method in methods:
                cells = list(self._noted(NO_LAW, self._by(method))["cell"])
                where = f" in {self._listed(cells)}" if self._several else ""
                yield f"For the {method} weights{where}, {why}"

    def _disagreements(self) -> list[str]:
        both = self._by(PROBED).merge(
            self._by(FITTED), on=["cell", "group", "hears"], suffixes=("", "_fitted")
        )
        found = []
        for _, row in both.iterrows():
            apart = [
                term
                for term in _TERMS
                if row[f"{term}_low"] > row[f"{term}_high_fitted"] + _MARGIN
                or row[f"{term}_low_fitted"] > row[f"{term}_high"] + _MARGIN
            ]
            if apart:
                found.append(f"{', '.join(apart)} for {self._where(row)}")
        return found

    def sentences(self) -> Iterator[str]:
        """What the anchor is, how large it is, and whether the weights change with depth."""
        known = self.rows.dropna(subset="anchor")
        known = known[known["group"] != "unreached"]
        method = PROBED if (known["method"] == PROBED).any() else FITTED
        rows = known[known["method"] == method]
        if rows.empty:
            return
        text = f"{_ANCHOR} {method.capitalize()}{self._unguarded}, it {self._sizes(rows)}"
        if rows["anchor_low"].isna().all():
            text += ", from too few questions for an interval"
        elif not (rows["anchor_low"] > 0).any():
            text += "; it is nowhere clearly above 0"
        if method == FITTED and len(self._noted(NO_LAW, rows)):
            text += ". No linear law fits, so read that only as a summary"
        if (rows["anchor"] > 1.005).any():
            text += ". Above 1, agents moved against what they heard"
        if len(self._noted(NOT_SHOWN, rows)):
            text += (
                ". For an agent that is not shown its last answer, it is 1 minus the peers' weight"
            )
        yield f"{text}."
        yield from self._depth()

    def _sizes(self, rows: pd.DataFrame) -> str:
        def at(row: Any) -> str:
            word = "at" if row["group"].startswith("hop") else "for"
            return f"{shown(row, name='anchor')} {word} {self._where(row)}"

        if len(rows) <= _MOST_NAMED and not self._several:
            return f"is {', '.join(at(row) for _, row in rows.iterrows())}"
        ordered = rows.sort_values("anchor")
        if ordered["anchor"].round(2).nunique() == 1:
            return f"is {ordered['anchor'].iloc[0]:z.2f} throughout"
        return f"ranges from {at(ordered.iloc[0])} to {at(ordered.iloc[-1])}"

    def _depth(self) -> Iterator[str]:
        gaps = {}
        for name in self._by(PROBED)["cell"].unique():
            if len(table := analysis.depth(self.cells[name])):
                gaps[name] = table.sort_values(["p", "estimate"], ascending=[True, False]).iloc[0]
        # Each cell of a sweep is one more chance of a false finding.
        differing = [name for name, gap in gaps.items() if gap["p"] * len(gaps) < LEVEL]
        if differing:
            gap = gaps[differing[0]]
            text = "The probed weights differ between hops"
            if self._several:
                text += f" in {len(differing)} of {len(gaps)} cells tested. In {differing[0]}"
            text += (
                f": {gap['term']} is {shown(gap)} higher at {gap['higher']} than at {gap['lower']}"
            )
            yield f"{text}; {gap['note']}." if gap["note"] else f"{text}."
        elif gaps:
            text = "No probed weight clearly differs between hops"
            if len(gaps) > 1:
                text += f" in any of the {len(gaps)} cells tested"
            elif self._several:
                text += f" in {next(iter(gaps))}, the only cell that can be tested"
            if (self._by(PROBED)["hears"] != "peers").any():
                text += ", leaving aside revisions that hear the comment"
            if all(len(self.cells[name].panel.models) == 1 for name in gaps):
                text += " (alike agents get alike probes at any hop)"
            yield f"{text}."
