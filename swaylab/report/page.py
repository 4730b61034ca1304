"""Filling the templates. Jinja escapes every value, so text from models stays text."""

from __future__ import annotations

import json
import os
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..base.arms import CLEAN
from ..text import display, transcripts
from ..text.inert import printable
from . import sections

if TYPE_CHECKING:
    from ..results import Results
    from ..runs import Run

_LONGEST_MANIFEST = 200_000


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


def _cases(run: Run) -> list[dict[str, Any]]:
    """The worst cases, from the cell that the injection harmed most."""
    name = next(iter(run.cells))
    if run.comparable:
        name = run.comparison.sort_values("harm", ascending=False, kind="stable")["cell"].iloc[0]
    tables, cases = run.cells[name], []
    arms = [
        arm.name
        for arm in dict.fromkeys((CLEAN, tables.panel.main_arm))
        if arm in tables.panel.arms
    ]
    for row in transcripts.furthest(tables)[:4].itertuples():
        found = (run.episode(row.question, arm, int(row.repeat), name) for arm in arms)
        if episodes := [episode for episode in found if episode]:
            cases.append(
                {"cell": name * bool(run.axes), "trial": episodes[0].trial, "episodes": episodes}
            )
    return cases


def write_report(run: Run) -> Path:
    """Write the report, and its first figure as ``summary.png``."""
    scenario = "" if run.axes else run.design()["scenario"]
    head = sections.head(run, scenario)
    manifest = json.dumps(run.manifest, indent=1, ensure_ascii=False)
    if len(manifest) > _LONGEST_MANIFEST:
        manifest = manifest[:_LONGEST_MANIFEST] + "\n... The whole manifest is in run.sqlite."
    page = (
        _templates()
        .get_template("report.html")
        .render(head=head, sections=sections.body(run, head), cases=_cases(run), manifest=manifest)
    )
    (run.path / "summary.png").write_bytes(head.figure.png)
    partial, path = run.path / f".report-{os.getpid()}", run.path / "report.html"
    partial.write_text(printable(page), "utf-8")
    return partial.replace(path)


def notebook_view(results: Results) -> str:
    """Findings, the main tables and the main figure, as a fragment of HTML."""
    if not results.cells:
        return "<p>No question has been finished yet.</p>"
    return printable(_templates().get_template("notebook.html").render(head=sections.head(results)))
