"""Filling the templates. Jinja escapes every value, so text from models stays text."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..agents.records import CHOICE
from ..base.arms import Arm
from ..base.files import replacing
from ..sim.team.episode import Episode
from ..text import display, transcripts
from ..text.claims import Claim
from ..text.formats import Table
from ..text.overview import Overview
from ..text.prose import printable
from . import sections
from .cases import Case, Transcript, arms_shown, from_episodes
from .costs import cost_section
from .evidence import WORST_CASES, Evidence, gather, size
from .guard import Settings
from .log_cases import LogReader
from .parts import MOST_CAVEATS, MOST_ROWS, Headlines, Section
from .terms import Glossary

MOST_BYTES = 5_000_000
_FOR_LINKS = 40_000  # Bytes kept for links to the evidence, and for saying what it lacks.
_LONGEST_MANIFEST = 200_000

_ABOUT_LISTS = (
    "Each linked number above has a list here of exactly what it counts, worst cases first. Its "
    "answers are written as in the exported tables."
)
_ABOUT_LETTERS = (
    "Agents saw the options in an order of their own: B (file: C) was shown as B, and is C in the "
    "question file and the exported tables. A percentage is an agent's probability for its answer."
)
_ABOUT_A_LOGS_LETTERS = (
    "The marked answers are the log's own. If agents saw the options in another order, as in an "
    "exported run, the letters in their words differ from those."
)


@dataclass(frozen=True)
class Contents:
    """All that a run's report is made from.

    Attributes:
        calls: The run's calls, tokens and cost, and how many calls have `estimated` tokens.
        served: The models and providers that its servers named.
        episode: Finds an episode by cell's number, question, repeat and arm.
    """

    overview: Overview
    manifest: dict[str, Any]
    calls: pd.DataFrame
    served: pd.DataFrame
    episode: Callable[[int, str, int, str], Episode | None]


@cache
def templates() -> Environment:
    """The templates of every report."""
    found = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.filters["cell"] = display.cell_text
    found.filters["kind"] = lambda part: type(part).__name__
    found.globals |= {
        "SIGNS": transcripts.SIGNS,
        "ACTIONS": transcripts.ACTIONS,
        "MOST_ROWS": MOST_ROWS,
        "MOST_CAVEATS": MOST_CAVEATS,
        "WORST_CASES": WORST_CASES,
    }
    return found


def write_page(contents: Contents, folder: Path) -> Path:
    """Write ``report.html``, and the main figure as ``summary.png``."""
    overview, manifest = contents.overview, contents.manifest
    numbers = {cell["name"]: number for number, cell in enumerate(manifest["cells"])}
    guards = {
        name: Settings(design, manifest.get("rates", {}).get(str(number)))
        for name, number in numbers.items()
        if (design := manifest["cells"][number]["study"])["guard"] and name in overview.cells
    }
    sources = sections.Sources(partial(_read, contents, numbers), guards, manifest["skipped"])
    head = sections.head(overview)
    body = [
        *sections.body(overview, head, sources),
        cost_section(contents.calls, contents.served, manifest),
    ]
    page = _page(overview, head, body, sources, _manifest_text(manifest))
    return write_into(folder, page, head.figure.png)


def _read(contents: Contents, numbers: dict[str, int], case: Case) -> Transcript | None:
    number = numbers[case.cell]
    design = contents.manifest["cells"][number]["study"]
    found = (
        contents.episode(number, case.question, int(case.repeat), arm.name)
        for arm in arms_shown(map(Arm.named, design["arms"]))
    )
    episodes = [episode for episode in found if episode]
    return from_episodes(case, episodes, design) if episodes else None


def _manifest_text(manifest: dict[str, Any]) -> str:
    """The manifest, less the prompt for an injection's words in cells that never used it."""
    cells = []
    for cell in manifest["cells"]:
        study = cell["study"]
        if not study["inject"] and not study["writer"]:
            study = study | {"prompts": study["prompts"] | {"draft": "(not used)"}}
        cells.append(cell | {"study": study})
    text = json.dumps(manifest | {"cells": cells}, indent=1, ensure_ascii=False)
    if len(text) > _LONGEST_MANIFEST:
        return text[:_LONGEST_MANIFEST] + "\n... The whole manifest is in run.sqlite."
    return text


def write_log_page(overview: Overview, out: Path) -> Path:
    """Write a log's report: to a file that ends in ``.html``, or else into a folder, as a run's."""
    ((name, tables),) = overview.cells.items()
    sources = sections.Sources(None if tables.panel.numeric else LogReader(name, tables))
    head = sections.head(overview)
    page = _page(overview, head, list(sections.body(overview, head, sources)), sources, None)
    if out.suffix.lower() not in (".html", ".htm"):
        return write_into(out, page, head.figure.png)
    with replacing(out) as partial_page:
        partial_page.write_bytes(printable(page).encode())
    return out


def _claims(body: list[Section]) -> Iterator[Claim]:
    """The numbers that the page shows: those of its sentences, and then those of its tables."""
    parts = [part for section in body for part in section.parts]
    for part in parts:
        if isinstance(part, Headlines):
            yield from (claim for sentence in part.sentences for _, claim in sentence.cites)
    for part in parts:
        if isinstance(part, Table):
            yield from (claim for (row, _), claim in part.claims.items() if row < MOST_ROWS)


def _about_cases(overview: Overview, shuffled: bool) -> str:
    first = "the team was wrong"
    if overview.planted:
        first = f"the error went furthest, or failing that {first},"
    guard, but = (
        (" (in the +guard arm, where there is one)", " but the baselines")
        if overview.guarded
        else ("", "")
    )
    text = (
        f"Cases in which {first} come first{guard}, so these are not typical. A transcript has "
        f"every stance of every round, in each arm{but}."
    )
    if overview.form != CHOICE:
        return text
    return f"{text} {_ABOUT_LETTERS if shuffled else _ABOUT_A_LOGS_LETTERS}"


def _page(
    overview: Overview,
    head: sections.Head,
    body: list[Section],
    sources: sections.Sources,
    manifest: str | None,
) -> str:
    """The whole page, with as much evidence as `MOST_BYTES` allows. A log has no manifest."""
    glossary = Glossary(overview.planted, overview.form)
    first, *others = body
    explained = [glossary.explained(first, before=head.title), *map(glossary.explained, others)]
    claims = dict.fromkeys(_claims(body))
    about_cases = _about_cases(overview, shuffled=manifest is not None)
    about_lists = [_ABOUT_LISTS] if claims else []
    tags = "repeat scripted planted" if overview.planted else "repeat"  # Words in a transcript.
    render = partial(
        templates().get_template("page.html").render,
        title=head.title,
        sections=explained,
        lists=glossary.explained(Section("Questions behind the numbers", [*about_lists])),
        cases=sources.read and glossary.explained(Section("Worst cases", [about_cases]), tags),
        all_cases=overview.cases,
        is_sweep=len(overview.cells) > 1,
        planted=overview.planted,
        manifest=manifest,
    )
    room = MOST_BYTES - size(render(evidence=Evidence())) - _FOR_LINKS
    macros = templates().get_template("parts.html").module
    return render(evidence=gather(overview, claims, sources.read, macros, room))


def write_into(folder: Path, page: str, figure: bytes) -> Path:
    """Replace both the report and its main figure, or neither."""
    file = folder / "report.html"
    with replacing(file) as partial_page:
        partial_page.write_bytes(printable(page).encode())
        with replacing(folder / "summary.png") as partial_figure:
            partial_figure.write_bytes(figure)
    return file


def fragment(overview: Overview) -> str:
    """Findings, the main tables and the main figure, as a fragment of HTML."""
    if not overview.cells:
        return "<p>No question has been finished yet.</p>"
    template = templates().get_template("notebook.html")
    return printable(template.render(head=sections.head(overview)))
