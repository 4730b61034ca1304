"""The one-screen summary."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

from ..analysis.dynamics.weights import TRANSMISSION
from ..analysis.studies.caveats import SYNTHETIC
from . import display
from .findings import Findings
from .overview import Overview
from .prose import paragraphs, printable, skipped_sentences

_MOST_HOPS = 12
_MOST_CELLS = 40
_MOST_CAVEATS = 12


def summarise(
    overview: Overview, scenario: str = "", skipped: Mapping[str, str] | None = None
) -> str:
    """A table by hop with its sentences and caveats, or for a sweep its cells ranked."""
    if len(overview.cells) == 1:
        (only,) = overview.cells
        parts = _study(overview.findings(only), scenario)
    else:
        parts = _sweep(overview)
    parts.append(paragraphs(skipped_sentences(skipped or {})))
    return printable("\n\n".join(filter(None, parts)))


def _titled(title: str, synthetic: bool) -> str:
    return f"{title} (synthetic)" if synthetic else title


def _study(findings: Findings, scenario: str) -> list[str]:
    parts = [_titled(findings.title(scenario), findings.tables.synthetic)]
    parts.append(_by_hop(display.spread_table(findings.spread, findings.arm)))
    weights = findings.weights[findings.weights["term"] != TRANSMISSION]  # It is shown above.
    # Groups that hear a comment have other terms, and one table of both would be too wide.
    commented = weights["group"].str.contains("comment").astype(bool)
    for rows in (weights[commented], weights[~commented]):
        if len(rows):
            table = display.weights_table(rows).drop(columns="left out")
            parts.append(_by_hop(table.rename(columns={"updates": "n"})))
    if findings.scorecard is not None:
        table = display.scorecard_table(findings.scorecard)
        brief = table["measure"].str.contains("stopped|blocked|clean accuracy change|calls")
        parts.append(display.as_text(table[brief]))
    return [*parts, paragraphs(findings.sentences), paragraphs(findings.caveats, "! ")]


def _by_hop(table: pd.DataFrame) -> str:
    """The first rows of a table, and its last."""
    if table.empty:
        return ""
    if len(table) > _MOST_HOPS:
        table = table.iloc[[*range(_MOST_HOPS - 1), -1]]
    return display.as_text(table)


def _sweep(overview: Overview) -> list[str]:
    title = _titled(overview.title, SYNTHETIC in overview.caveats)
    if overview.comparable:
        key = "By team accuracy under the injection. Calls and exposures are per question."
        parts = [
            f"{title}\n{key}",
            _by_cell(display.comparison_table(overview.comparison)),
            _by_cell(display.guard_sites_table(overview.guard_sites)),
            paragraphs(overview.sentences),
        ]
    else:
        parts = [
            title,
            "They cannot be ranked: that takes a clean arm and shared questions with gold answers.",
        ]
    return [*parts, paragraphs(overview.caveats[:_MOST_CAVEATS], "! ")]


def _by_cell(table: pd.DataFrame) -> str:
    if table.empty:
        return ""
    text = display.as_text(table[:_MOST_CELLS])
    if len(table) > _MOST_CELLS:
        text += f"\n... and {len(table) - _MOST_CELLS} more, in the export"
    return text
