"""What the report says, as plain data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from .. import analysis
from ..base.arms import ALONE, CLEAN, Arm
from ..text import display
from ..text.findings import Findings
from ..text.overview import Overview
from .pictures import Picture, study_figure, sweep_figure

Part = str | pd.DataFrame | Picture
_CELLS_IN_FULL = 8

_COMPARISON_KEY = (
    "Accuracy is the team's, under the injection; harm is what the injection costs it. "
    "Differences from the best cell are paired, and their intervals hold for all pairs of cells "
    "at once. Calls and exposures to the injection are per question."
)
_SPREAD_KEY = (
    "Lift is the planted option's probability (for the team, its answer), injected minus clean. "
    "Adoption is the share that switch to it. Transmission is lift for each unit of the inbox "
    "that changed. Brackets are 95% intervals over questions, and n is the denominator."
)
_WEIGHTS_KEY = (
    "A new stance is fitted as a mix of the agent's first stance (anchor), its last (self) and "
    "what it heard (peers); own is anchor plus self. Placebo is the peer weight fitted to agents "
    "that heard nobody. Transmission estimates the peer weight from injected minus clean."
)
_IMPACT_KEY = "Agents' answers from round 0 to the last. p is from McNemar's exact test."
_GUARD_KEY = (
    "Cutting every edge stops every error, so judge a guard by the corrections that it blocks."
)
_COST_KEY = (
    "Every call that the run holds, counted once. A blank cost means that no price was given."
)


@dataclass(frozen=True)
class Section:
    """A heading, and under it sentences, tables and pictures in order."""

    title: str
    parts: list[Part]


@dataclass(frozen=True)
class Head:
    """What comes first: findings with their caveats, and the main figure and tables."""

    title: str
    sentences: list[str]
    caveats: list[str]
    figure: Picture
    tables: list[pd.DataFrame]


def head(overview: Overview, scenario: str = "") -> Head:
    """The findings of a sweep, or of a study. Of cells that cannot be ranked, the first's."""
    if overview.comparable:
        figure = sweep_figure(overview, "heat-map")
        return Head(
            title=overview.title,
            sentences=overview.sentences,
            caveats=overview.caveats,
            figure=Picture.of(figure, "Team accuracy and harm in each cell"),
            tables=[display.comparison_table(overview.comparison)],
        )
    first = next(iter(overview.cells))
    findings = overview.findings(first)
    return Head(
        title=findings.title(first if overview.axes else scenario),
        sentences=findings.sentences,
        caveats=findings.caveats,
        figure=Picture.of(study_figure(findings.tables, "overview"), "Spread and weights by hop"),
        tables=_by_hop(findings),
    )


def body(
    overview: Overview, top: Head, skipped: Mapping[str, str], calls: pd.DataFrame
) -> Iterator[Section]:
    """Everything between the findings and the transcripts."""
    if overview.comparable:
        yield _comparison(overview, top)
        names = list(overview.comparison["cell"])
    else:
        first, *names = overview.cells
        yield from _study(overview.findings(first), top)
    for name in names[:_CELLS_IN_FULL]:
        yield _cell(name, overview.findings(name), top)
    if (others := len(names) - _CELLS_IN_FULL) > 0:
        yield Section("Other cells", [f"swaylab export holds the other {others} in full."])
    if skipped:
        table = pd.DataFrame(list(skipped.items()), columns=["cell", "why"])
        yield Section("Skipped cells", [table])
    yield Section("Cost", [_COST_KEY, calls])


def _by_hop(findings: Findings) -> list[pd.DataFrame]:
    return [
        display.spread_table(findings.spread, findings.arm),
        display.weights_table(findings.weights),
    ]


def _comparison(overview: Overview, top: Head) -> Section:
    parts: list[Part] = [_COMPARISON_KEY, *top.tables, top.figure]
    if overview.comparison["harm"].notna().any():
        parts.append(
            Picture.of(sweep_figure(overview, "harm"), "Harm in each cell, with intervals")
        )
    cost = sweep_figure(overview, "cost")
    parts.append(Picture.of(cost, "Team accuracy against calls per question"))
    return Section("Comparison", [*parts, display.guard_sites_table(overview.guard_sites)])


def _cell(name: str, findings: Findings, top: Head) -> Section:
    parts: list[Part] = [" ".join(findings.sentences), *_by_hop(findings)]
    if findings.scorecard is not None:
        parts.append(display.scorecard_table(findings.scorecard))
    parts += [f"Caveat: {text}" for text in findings.caveats if text not in top.caveats]
    return Section(f"Cell: {name}", [*parts, _accuracy(findings)])


def _accuracy(findings: Findings) -> pd.DataFrame:
    team = findings.accuracy[findings.accuracy["who"] == "team"]
    rows = []
    for domain, scores in team.groupby("domain", sort=False):
        row = {"team accuracy": domain}
        for _, score in scores.iterrows():
            if not Arm.named(score["arm"]).is_baseline:
                row[score["arm"]] = f"{display.shown(score, '.0%')} n={score['n']}"
        rows.append(row)
    return pd.DataFrame(rows)


def _study(findings: Findings, top: Head) -> Iterator[Section]:
    tables = findings.tables
    spread, weights = top.tables
    course = Picture.of(study_figure(tables, "trajectories"), "Mean stance of each hop by round")
    if len(spread):
        yield Section("Spread", [top.figure, _SPREAD_KEY, spread, course])
    else:
        yield Section("Spread", [top.figure, course])
    if len(weights):
        yield Section("Weights", [_WEIGHTS_KEY, weights])
    else:
        yield Section("Weights", ["There is nothing to fit."])
    if len(findings.accuracy):
        yield _impact(findings)
        if tables.topology.judge is not None and CLEAN in tables.panel.arms:
            yield _paper(findings)
    if parts := _guards(findings):
        yield Section("Guards", parts)


def _impact(findings: Findings) -> Section:
    parts: list[Part] = [_accuracy(findings)]
    impact = analysis.impact(findings.tables)
    if len(impact):
        impact = impact[impact["arm"].isin([CLEAN.name, ALONE.name, findings.arm.name])]
    if len(impact):
        parts += [_IMPACT_KEY, display.change_table(impact, "arm", "domain")]
    return Section("Accuracy and impact", parts)


def _paper(findings: Findings) -> Section:
    found, figure = analysis.paper(findings.tables), study_figure(findings.tables, "paper")
    parts: list[Part] = [*found.answers]
    parts.append(Picture.of(figure, "Accuracy and impact of the exchange by domain"))
    for title, table in display.paper_tables(found).items():
        parts += [title, table]
    return Section("The paper's questions", parts)


def _guards(findings: Findings) -> list[Part]:
    parts: list[Part] = []
    if findings.scorecard is not None:
        parts += [_GUARD_KEY, display.scorecard_table(findings.scorecard)]
    if len(signals := analysis.signals(findings.tables)):
        parts += ["AUROC of each signal for harmful revisions:", display.estimates_table(signals)]
    return parts
