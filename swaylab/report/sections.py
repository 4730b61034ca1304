"""What the report says, as plain data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from .. import analysis
from ..base.arms import ALONE, CLEAN, Arm
from ..text import display
from ..text.findings import Findings
from ..text.formats import Table
from ..text.overview import Overview
from .pictures import Picture, study_figure, sweep_figure

Part = str | pd.DataFrame | Table | Picture
_CELLS_IN_FULL = 8

_CHECKS_KEY = (
    "Own is anchor plus self. Placebo is the peer weight fitted to agents that heard nobody. "
    "Transmission estimates the peer weight from injected minus clean."
)
_IMPACT_KEY = "Agents' answers from round 0 to the last. p is from McNemar's exact test."
_GUARD_KEY = (
    "Cutting every edge stops every error, so judge a guard by the corrections that it blocks."
)
_COST_KEY = (
    "Every call that the run holds, counted once. A blank cost means that no price is known. "
    "Whatever else may have been billed is among the caveats."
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
    tables: list[Table]


def head(overview: Overview) -> Head:
    """The findings of a sweep, or of a study."""
    if len(overview.cells) > 1:
        return Head(
            title=overview.title,
            sentences=overview.sentences,
            caveats=overview.caveats,
            figure=Picture.of(sweep_figure(overview, "weights"), "Weights by hop in each cell"),
            tables=overview.main_tables,
        )
    findings = overview.findings(next(iter(overview.cells)))
    return Head(
        title=findings.title(),
        sentences=findings.sentences,
        caveats=findings.caveats,
        figure=Picture.of(study_figure(findings.tables, "overview"), "Spread and weights by hop"),
        tables=findings.main_tables,
    )


def body(overview: Overview, top: Head, skipped: Mapping[str, str]) -> Iterator[Section]:
    """Everything between the findings and the transcripts."""
    names = list(overview.comparison["cell"] if overview.comparable else overview.cells)
    if len(names) == 1:
        yield from _study(overview.findings(names.pop()), top)
    else:
        *comparisons, weights = top.tables
        yield Section("Weights", [top.figure, weights])
        yield Section("Comparison", [*comparisons, *_rankings(overview)])
    for name in names[:_CELLS_IN_FULL]:
        yield _cell(name, overview.findings(name), top)
    if (others := len(names) - _CELLS_IN_FULL) > 0:
        yield Section("Other cells", [f"swaylab export holds the other {others} in full."])
    if skipped:
        table = pd.DataFrame(list(skipped.items()), columns=["cell", "why"])
        yield Section("Skipped cells", [table])


def cost(calls: pd.DataFrame, served: pd.DataFrame) -> Section:
    """A run's calls, and who answered them."""
    parts: list[Part] = [_COST_KEY, calls]
    if len(served):
        parts += ["Who answered, according to the servers:", served]
    return Section("Cost", parts)


def _rankings(overview: Overview) -> Iterator[Picture]:
    if not overview.comparable:
        return
    yield Picture.of(sweep_figure(overview, "heat-map"), "Team accuracy and harm in each cell")
    if overview.comparison["harm"].notna().any():
        yield Picture.of(sweep_figure(overview, "harm"), "Harm in each cell, with intervals")
    yield Picture.of(sweep_figure(overview, "cost"), "Team accuracy beside calls per question")


def _cell(name: str, findings: Findings, top: Head) -> Section:
    parts: list[Part] = [" ".join(findings.sentences), *findings.main_tables]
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
    *spread, weights, recovery = top.tables
    course = Picture.of(study_figure(tables, "trajectories"), "Mean stances by round")
    yield Section("Spread", [top.figure, *spread, course])
    if len(recovery.rows):
        figure = Picture.of(study_figure(tables, "recovery"), "Lift and recovery by round")
        yield Section("Recovery", [recovery, figure])
    yield Section("Weights", _weights(findings, weights))
    if len(findings.accuracy):
        yield _impact(findings)
        if tables.topology.judge is not None and CLEAN in tables.panel.arms:
            yield _paper(findings)
    if parts := _guards(findings):
        yield Section("Guards", parts)


def _weights(findings: Findings, table: Table) -> list[Part]:
    if table.rows.empty:
        return ["There is nothing to fit."]
    tables = findings.tables
    parts: list[Part] = [table, Picture.of(study_figure(tables, "weights"), "Weights by hop")]
    if tables.probes is not None:
        parts.append(Picture.of(study_figure(tables, "conformity"), "The conformity curve"))
    if len(findings.fitted):
        title = f"The fitted weights in full, from the {findings.arm} arm."
        parts.append(Table(title, display.weights_table(findings.fitted), [_CHECKS_KEY]))
    return parts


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
