"""The one-screen summary."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from .. import analysis
from ..analysis.studies.caveats import SYNTHETIC
from . import display
from .findings import Findings, comparison_caveats, comparison_sentences
from .inert import printable

if TYPE_CHECKING:
    from ..results import Results

_MOST_ROWS = 12


def summarise(
    results: Results, scenario: str = "", skipped: Mapping[str, str] | None = None
) -> str:
    """A table by hop with its sentences and caveats, or for a sweep its cells ranked."""
    parts = (
        _study(Findings(results.tables), scenario) if len(results.cells) == 1 else _sweep(results)
    )
    parts.append(display.paragraphs(skipped_sentences(skipped or {})))
    return printable("\n\n".join(filter(None, parts)))


def skipped_sentences(skipped: Mapping[str, str]) -> list[str]:
    """The cells that were skipped, with each reason once."""
    cells: dict[str, list[str]] = {}
    for name, why in skipped.items():
        cells.setdefault(why, []).append(name)
    return [f"Skipped {'; '.join(names)}: {why}" for why, names in cells.items()]


def _study(findings: Findings, scenario: str) -> list[str]:
    parts = [findings.title(scenario) + " (synthetic)" * findings.tables.synthetic]
    weights = findings.weights[findings.weights["term"] != "paired"]  # It repeats transmission.
    tables = [display.spread_table(findings.spread, findings.arm)]
    # Groups that hear a comment have other terms, and one table of both would be too wide.
    for _, rows in weights.groupby(weights["group"].map(lambda group: "comment" not in group)):
        table = display.weights_table(rows).drop(columns="left out")
        tables.append(table.rename(columns={"updates": "n"}))
    for table in tables:
        if len(table) > _MOST_ROWS:
            table = table.iloc[[*range(_MOST_ROWS - 1), -1]]
        parts += [display.as_text(table)] * (not table.empty)
    if findings.scorecard is not None:
        table = display.scorecard_table(findings.scorecard)
        brief = table["measure"].str.contains("stopped|blocked|clean accuracy change|calls")
        parts.append(display.as_text(table[brief]))
    return [
        *parts,
        display.paragraphs(findings.sentences),
        display.paragraphs(findings.caveats, "! "),
    ]


def sweep_caveats(results: Results) -> list[str]:
    """The caveats of a sweep's cells, each named where it does not hold for all."""
    cells: dict[str, list[str]] = {}
    for name, tables in results.cells.items():
        for caveat in analysis.caveats(tables):
            if "alone arm drifts" not in caveat:  # That concerns weights, which are per cell.
                cells.setdefault(caveat, []).append(name)
    return list(comparison_caveats(results.comparison) if results.comparable else ()) + [
        caveat
        if len(names) == len(results.cells)
        else f"{names[0]}{f' and {len(names) - 1} more' * (len(names) > 1)}: {caveat}"
        for caveat, names in cells.items()
    ]


def sweep_title(results: Results) -> str:
    """How many cells there are, and whose answers they hold."""
    models = list(dict.fromkeys(m for cell in results.cells.values() for m in cell.panel.models))
    return ", ".join([f"{len(results.cells)} cells", *models[:3], *["..."] * (len(models) > 3)])


def _sweep(results: Results) -> list[str]:
    caveats = sweep_caveats(results)
    parts = [sweep_title(results) + " (synthetic)" * (SYNTHETIC in caveats)]
    if results.comparable:
        comparison = results.comparison
        parts[0] += "\nBy team accuracy under the injection. Calls and exposures are per question."
        for table in (
            display.comparison_table(comparison),
            display.guard_sites_table(results.guard_sites),
        ):
            more = f"\n... and {len(table) - 40} more, in the export" * (len(table) > 40)
            parts += [display.as_text(table[:40]) + more] * (not table.empty)
        parts.append(display.paragraphs(comparison_sentences(comparison, results.guard_sites)))
    else:
        parts.append(
            "They cannot be ranked: that takes a clean arm and shared questions with gold answers."
        )
    return [*parts, display.paragraphs(caveats[:12], "! ")]
