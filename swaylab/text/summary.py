"""The summary: sentences first, then titled tables, then caveats."""

from __future__ import annotations

from collections.abc import Mapping

from ..analysis.studies.caveats import SYNTHETIC
from ..base.arms import CLEAN
from . import display, formats
from .findings import Findings
from .forecasts import as_a_pilot
from .formats import Table
from .overview import Overview
from .prose import paragraphs, printable, skipped_sentences

_MOST_CAVEATS = 12


def summarise(overview: Overview, skipped: Mapping[str, str] | None = None) -> str:
    """What one study found, or what a sweep did."""
    if len(overview.cells) == 1:
        (only,) = overview.cells
        parts = _study(overview.findings(only))
    else:
        parts = _sweep(overview)
    parts.append(paragraphs(skipped_sentences(skipped or {})))
    return printable("\n\n".join(filter(None, parts)))


def _titled(title: str, synthetic: bool) -> str:
    return f"{title} (synthetic)" if synthetic else title


def _study(findings: Findings) -> list[str]:
    tables = list(findings.main_tables)
    if findings.scorecard is not None:
        card = display.scorecard_table(findings.scorecard)
        brief = card["measure"].str.contains("errors|corrections|clean accuracy change|extra calls")
        tables.insert(0, Table(findings.scorecard_title, card[brief]))
    if findings.tradeoff is not None:
        tables.insert(1, findings.by_rate_table())
    # Probes with no clean arm, as `swaylab plan` writes them, have no spread of their own to show.
    is_a_pilot = findings.tables.probes is not None and CLEAN not in findings.tables.panel.arms
    return [
        _titled(findings.title(), findings.tables.synthetic),
        paragraphs(findings.sentences, "- "),
        *map(formats.brief_text, tables),
        paragraphs(as_a_pilot(findings.tables) if is_a_pilot else []),
        paragraphs(findings.main_caveats, "! "),
    ]


def _sweep(overview: Overview) -> list[str]:
    caveats = overview.caveats[:_MOST_CAVEATS]
    if (more := len(overview.caveats) - len(caveats)) > 0:
        caveats.append(f"And {more} more: --cell shows those of one cell.")
    return [
        _titled(overview.title, SYNTHETIC in overview.caveats),
        paragraphs(overview.sentences, "- "),
        *map(formats.brief_text, overview.main_tables),
        paragraphs(caveats, "! "),
    ]
