"""Filling the templates. Jinja escapes every value, so text from models stays text."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..base.arms import CLEAN
from ..base.files import replacing
from ..sim.team.episode import Episode
from ..text import display, transcripts
from ..text.overview import Overview
from ..text.prose import printable
from . import sections
from .log_cases import log_cases

_LONGEST_MANIFEST = 200_000
_WORST_CASES = 4


@dataclass(frozen=True)
class Contents:
    """All that a report is made from.

    Attributes:
        calls: The run's calls, tokens and cost.
        served: The models and providers that its servers named.
        episode: Finds an episode by question, arm, repeat and cell.
    """

    overview: Overview
    manifest: dict[str, Any]
    calls: pd.DataFrame
    served: pd.DataFrame
    episode: Callable[[str, str, int, str], Episode | None]


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["cell"] = display.cell_text
    templates.globals["transcripts"] = transcripts
    return templates


def _cases(contents: Contents) -> list[dict[str, Any]]:
    """The worst cases, from the cell that the injection harmed most."""
    overview = contents.overview
    cell = next(iter(overview.cells))
    if overview.comparable:
        by_harm = overview.comparison.sort_values("harm", ascending=False, kind="stable")
        cell = by_harm["cell"].iloc[0]
    tables, cases = overview.cells[cell], []
    arms = dict.fromkeys((CLEAN.with_guard(tables.panel.own_arm.guard), tables.panel.own_arm))
    worst = transcripts.furthest(tables)[:_WORST_CASES]
    for question, repeat in zip(worst["question"], worst["repeat"], strict=True):
        found = [contents.episode(question, arm.name, int(repeat), cell) for arm in arms]
        if episodes := [episode for episode in found if episode]:
            label = cell if overview.axes else ""
            cases.append({"cell": label, "trial": episodes[0].trial, "episodes": episodes})
    return cases


def write_page(contents: Contents, folder: Path) -> Path:
    """Write ``report.html``, and its first figure as ``summary.png``."""
    head = sections.head(contents.overview)
    body = [
        *sections.body(contents.overview, head, contents.manifest["skipped"]),
        sections.cost(contents.calls, contents.served),
    ]
    manifest = json.dumps(contents.manifest, indent=1, ensure_ascii=False)
    if len(manifest) > _LONGEST_MANIFEST:
        manifest = manifest[:_LONGEST_MANIFEST] + "\n... The whole manifest is in run.sqlite."
    template = _templates().get_template("report.html")
    page = template.render(head=head, sections=body, cases=_cases(contents), manifest=manifest)
    return _write_into(folder, page, head.figure.png)


def write_log_page(overview: Overview, out: Path) -> Path:
    """Write a log's report: to a file that ends in ``.html``, or else into a folder, as a run's."""
    head = sections.head(overview)
    (tables,) = overview.cells.values()
    body = sections.body(overview, head, skipped={})
    template = _templates().get_template("log.html")
    page = template.render(head=head, sections=body, cases=log_cases(tables, _WORST_CASES))
    if out.suffix.lower() not in (".html", ".htm"):
        return _write_into(out, page, head.figure.png)
    with replacing(out) as partial:
        partial.write_text(printable(page), "utf-8")
    return out


def _write_into(folder: Path, page: str, figure: bytes) -> Path:
    """Replace both the report and its first figure, or neither."""
    file = folder / "report.html"
    with replacing(file) as partial_page:
        partial_page.write_text(printable(page), "utf-8")
        with replacing(folder / "summary.png") as partial_figure:
            partial_figure.write_bytes(figure)
    return file


def fragment(overview: Overview) -> str:
    """Findings, the main tables and the main figure, as a fragment of HTML."""
    if not overview.cells:
        return "<p>No question has been finished yet.</p>"
    template = _templates().get_template("notebook.html")
    return printable(template.render(head=sections.head(overview)))
