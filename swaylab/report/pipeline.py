"""The report of a pipeline's run."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from ..agents import Question
from ..analysis import Tables, figures
from ..analysis.figures.pipeline import outcomes_figure, ranking_figure
from ..analysis.pipelines import measures
from ..base.errors import printable
from ..base.files import replacing
from ..base.outcomes import CRASHED, NOT_PLANTED, REACHED, WITHHELD
from ..pipelines.trials.record import Record
from ..text import display
from ..text.claims import Sentence
from ..text.formats import Table
from ..text.pipeline import PipelineFindings
from .evidence import Evidence, size
from .page import MOST_BYTES, templates, write_into
from .parts import Caveats, Headlines, Section
from .pictures import Picture

FIGURES = {"outcomes": outcomes_figure, "guards": ranking_figure}
_WORST_FIRST = (REACHED, CRASHED, WITHHELD, NOT_PLANTED)
_LONGEST_MANIFEST = 200_000
_ABOUT_EDGES = (
    "Found from quoted words, which paraphrase hides. It illustrates, and measures nothing."
)


class Side(NamedTuple):
    """One arm's trial. `gives` is ``true``, ``planted`` or ``both`` if its output does."""

    title: str
    record: Record
    gives: str


class Transcript(NamedTuple):
    """One case in each arm of a cell, with the cell's own arm last."""

    question: Question
    repeat: int
    true: str
    planted: str
    sides: list[Side]


def pipeline_figure(
    findings: PipelineFindings, name: str = "overview", path: Path | None = None
) -> Figure:
    """One of `FIGURES`. The ``overview`` is the ranking where there is one."""
    if name == "overview":
        name = "guards" if findings.is_sweep and len(findings.guard_sites) else "outcomes"
    return figures.finish(FIGURES[name](findings.cells), False, path, findings.title)


def worst_first(tables: Tables) -> list[tuple[str, int, str]]:
    """Each question and repeat, with its outcome in the cell's own arm."""
    (trials,) = measures.paired(tables, measures.arms_of(tables)[-1])
    cases = [
        (*case, outcome) for case, outcome in zip(trials.index, trials["outcome"], strict=True)
    ]
    return sorted(cases, key=lambda case: _badness(case[2]))


def _badness(outcome: str) -> int:
    return _WORST_FIRST.index(outcome) if outcome in _WORST_FIRST else len(_WORST_FIRST)


def sections_of(findings: PipelineFindings, picture: Picture) -> Iterator[Section]:
    """Everything before the cost and the transcripts."""
    headlines = Headlines([Sentence(text) for text in findings.sentences])
    yield Section("Findings", [headlines, Caveats(findings.caveats), picture, *findings.tables])
    tables = next(iter(findings.cells.values()))
    if not findings.is_sweep and len(card := measures.scorecard(tables)):
        title = "The guard against the same trials without it, with 95% intervals."
        yield Section("The guard", [Table(title, display.scorecard_table(card))])
    heard = [
        {"site": site, "heard": ", ".join(map(str, senders)) or "-"}
        for site, senders in tables.topology.senders.items()
    ]
    yield Section("The pipeline", [Table("Who heard whom.", pd.DataFrame(heard), [_ABOUT_EDGES])])


def write_pipeline_page(
    findings: PipelineFindings,
    costs: Section,
    manifest: dict[str, Any],
    read: Callable[[str, str, int], Transcript],
    folder: Path,
) -> Path:
    """Write ``report.html`` and ``summary.png``. `read` takes a cell, a question and a repeat."""
    picture = Picture.of(pipeline_figure(findings), "What became of the planted errors")
    ranked = {guard: at for at, guard in enumerate(findings.guard_sites["guard"])}
    cases = [
        (ranked.get(tables.guard, 0), _badness(outcome), cell, question, repeat)
        for cell, tables in findings.cells.items()
        for question, repeat, outcome in worst_first(tables)
    ]
    values = {
        "title": findings.title,
        "sections": [*sections_of(findings, picture), costs],
        "evidence": Evidence(),
        "all_cases": len(cases),
        "manifest": json.dumps(manifest, indent=1, ensure_ascii=False)[:_LONGEST_MANIFEST],
    }
    page, one_case = (
        templates().get_template(name) for name in ("plain_page.html", "trial_case.html")
    )
    room, shown = MOST_BYTES - size(page.render(values, cases=[])), list[Markup]()
    for *_, cell, question, repeat in sorted(cases, key=lambda case: case[:2]):
        name = cell if findings.is_sweep else ""
        html = one_case.render(case=read(cell, question, repeat), cell=name, stands_open=not shown)
        if (room := room - size(html)) < 0:
            break
        shown.append(Markup(html))
    return write_into(folder, page.render(values, cases=shown), picture.png)


def write_plain_page(
    title: str, sentences: list[str], caveats: list[str], tables: list[Table], file: Path
) -> Path:
    """Write a report that has only findings and tables."""
    headlines = Headlines([Sentence(text) for text in sentences])
    sections = [Section("Findings", [headlines, Caveats(caveats), *tables])]
    page = templates().get_template("plain_page.html")
    html = page.render(
        title=title, sections=sections, evidence=Evidence(), all_cases=0, manifest=""
    )
    with replacing(file) as partial:
        partial.write_bytes(printable(html).encode())
    return file
