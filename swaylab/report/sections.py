"""What the report says, as plain data."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from .. import analysis
from ..base.arms import CLEAN
from ..results import Results
from ..text import display
from ..text.findings import Findings, comparison_sentences
from ..text.summary import sweep_caveats, sweep_title

if TYPE_CHECKING:
    from ..runs import Run

_CELLS_IN_FULL = 8


@dataclass(frozen=True)
class Picture:
    """A figure, rendered."""

    png: bytes
    description: str

    @property
    def address(self) -> str:
        """The picture as a data URL."""
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


@dataclass(frozen=True)
class Section:
    """A heading, and under it sentences, tables and pictures in order."""

    title: str
    parts: list[str | pd.DataFrame | Picture]


@dataclass(frozen=True)
class Head:
    """What comes first: findings with their caveats, and the main figure and tables."""

    title: str
    sentences: list[str]
    caveats: list[str]
    figure: Picture
    tables: list[pd.DataFrame] = field(default_factory=list)
    findings: Findings | None = None


def _picture(results: Results, name: str, description: str) -> Picture:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        results.figure(name).savefig(buffer := io.BytesIO(), format="png", dpi=130)
    return Picture(buffer.getvalue(), description)


def _by_hop(findings: Findings) -> list[pd.DataFrame]:
    return [
        display.spread_table(findings.spread, findings.arm),
        display.weights_table(findings.weights),
    ]


def head(results: Results, scenario: str = "") -> Head:
    """The findings of a study or a sweep."""
    if results.comparable:
        table = results.comparison
        picture = _picture(results, "heat-map", "Team accuracy and harm in each cell")
        title = sweep_title(results)
        return Head(
            title,
            comparison_sentences(table, results.guard_sites),
            sweep_caveats(results),
            picture,
            [display.comparison_table(table)],
        )
    first = results.cell(1)
    findings = Findings(first.tables)
    picture = _picture(first, "overview", "Spread and weights by hop")
    title = findings.title(scenario or results.cell_name(1) * bool(results.axes))
    return Head(title, findings.sentences, findings.caveats, picture, _by_hop(findings), findings)


def body(run: Run, top: Head) -> Iterator[Section]:
    """Everything between the findings and the transcripts."""
    names = list(run.cells)
    if top.findings:
        yield from _study(run.cell(names.pop(0)), top.findings, top.figure)
    else:
        yield _comparison(run, top)
        names = list(run.comparison["cell"])
    for name in names[:_CELLS_IN_FULL]:
        findings = Findings(run.cells[name])
        parts: list[str | pd.DataFrame | Picture] = [
            " ".join(findings.sentences),
            *_by_hop(findings),
        ]
        if findings.scorecard is not None:
            parts.append(display.scorecard_table(findings.scorecard))
        parts += [f"Caveat: {text}" for text in findings.caveats if text not in top.caveats]
        yield Section(f"Cell: {name}", [*parts, _accuracy(findings)])
    if len(names) > _CELLS_IN_FULL:
        yield Section(
            "Other cells",
            [f"swaylab export holds the other {len(names) - _CELLS_IN_FULL} in full."],
        )
    if skipped := run.manifest["skipped"]:
        yield Section("Skipped cells", [pd.DataFrame(skipped.items(), columns=["cell", "why"])])
    note = (
        "Every call that the run holds, counted once. A blank cost means that no price was given."
    )
    yield Section("Cost", [note, run.calls])


def _comparison(run: Run, top: Head) -> Section:
    key = (
        "Accuracy is the team's, under the injection; harm is what the injection costs it. "
        "Differences "
        "from the best cell are paired, and their intervals hold for all pairs of cells at once. "
        "Calls "
        "and exposures to the injection are per question."
    )
    injected = run.comparison["harm"].notna().any()
    harm = [_picture(run, "harm", "Harm in each cell, with intervals")] if injected else []
    cost = _picture(run, "cost", "Team accuracy against calls per question")
    return Section(
        "Comparison",
        [key, *top.tables, top.figure, *harm, cost, display.guard_sites_table(run.guard_sites)],
    )


def _accuracy(findings: Findings) -> pd.DataFrame:
    team = findings.accuracy[findings.accuracy["who"] == "team"]
    team = team[~team["arm"].str.contains("block-all|random")]
    return pd.DataFrame(
        {"team accuracy": domain}
        | {row["arm"]: f"{display.shown(row, '.0%')} n={row['n']}" for _, row in rows.iterrows()}
        for domain, rows in team.groupby("domain", sort=False)
    )


def _study(cell: Results, findings: Findings, overview: Picture) -> Iterator[Section]:
    tables, (spread, weights) = findings.tables, _by_hop(findings)
    key = (
        "Lift is the planted option's probability (for the team, its answer), injected minus "
        "clean. Adoption is the share "
        "that "
        "switch to it. Transmission is lift for each unit of the inbox that changed. Brackets are "
        "95% intervals over questions, and n is the denominator."
    )
    course = _picture(cell, "trajectories", "Mean stance of each hop by round")
    yield Section("Spread", [overview, key * bool(len(spread)), spread, course])
    key = (
        "A new stance is fitted as a mix of the agent's first stance (anchor), its last (self) and "
        "what it heard (peers); own is anchor plus self. Placebo is the peer weight fitted to "
        "agents "
        "that heard nobody. Paired estimates the peer weight from injected minus clean."
    )
    yield Section("Weights", [key, weights] if len(weights) else ["There is nothing to fit."])
    if len(findings.accuracy):
        impact = analysis.impact(tables)
        impact = (
            impact[impact["arm"].isin(["clean", "alone", findings.arm])] if len(impact) else impact
        )
        key = "Agents' answers from round 0 to the last. p is from McNemar's exact test." * bool(
            len(impact)
        )
        yield Section(
            "Accuracy and impact",
            [_accuracy(findings), key, display.change_table(impact, "arm", "domain")],
        )
    if tables.topology.judge is not None and len(findings.accuracy) and CLEAN in tables.panel.arms:
        found = analysis.paper(tables)
        picture = _picture(cell, "paper", "Accuracy and impact of the exchange by domain")
        titled = [part for pair in display.paper_tables(found).items() for part in pair]
        yield Section("The paper's questions", [*found.answers, picture, *titled])
    parts: list[str | pd.DataFrame | Picture] = []
    if findings.scorecard is not None:
        key = (
            "Cutting every edge stops every error, so judge a guard by the corrections that it "
            "blocks."
        )
        parts += [key, display.scorecard_table(findings.scorecard)]
    if len(signals := analysis.signals(tables)):
        parts += ["AUROC of each signal for harmful revisions:", display.estimates_table(signals)]
    if parts:
        yield Section("Guards", parts)
