"""What the report says, and in which order."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from .. import analysis
from ..analysis import Tables
from ..analysis.studies.caveats import SYNTHETIC
from ..analysis.studies.paper import Paper, accuracies, impacts
from ..base.arms import ALONE, CLEAN, VOTE, Arm
from ..text import display
from ..text.claims import Claim, Sentence
from ..text.findings import Findings
from ..text.forecasts import as_a_pilot
from ..text.formats import Table
from ..text.forms import retelling_tables, survival_table
from ..text.overview import Overview
from . import guard
from .cases import Reader
from .parts import Caveats, Headlines, Part, Section
from .pictures import Picture, study_figure, sweep_figure

CELLS_IN_FULL = 8
_MESSAGES_OF_A_STUDY = 12
_MESSAGES_OF_A_CELL = 3
_RETELLINGS = 6

_TEAM = "The team: who hears whom, who decides, and where anything is put in or checked"
_GUARDS = "Errors stopped, corrections passed, and team accuracy by how often the sender is wrong"


@dataclass(frozen=True)
class Head:
    """The short form of a report: findings with their caveats, and the main figure and tables."""

    title: str
    sentences: list[str]
    caveats: list[str]
    figure: Picture
    tables: list[Table]


@dataclass(frozen=True)
class Sources:
    """What a report draws on besides the tables.

    Attributes:
        read: Finds a transcript. None for a log of numbers, which has no right or wrong answers.
        guards: The settings of each cell that has a guard. A log has none.
        skipped: The cells of a sweep that were not run, with the reasons.
    """

    read: Reader | None
    guards: Mapping[str, guard.Settings] = field(default_factory=dict)
    skipped: Mapping[str, str] = field(default_factory=dict)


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
    shows = "Spread and weights by hop" if findings.tables.panel.has_injection else "The weights"
    return Head(
        title=findings.title(),
        sentences=findings.sentences,
        caveats=findings.caveats,
        figure=Picture.of(study_figure(findings.tables, "overview"), shows),
        tables=findings.main_tables,
    )


def cells_in_full(overview: Overview) -> list[str]:
    """The cells that get a section of their own: the best ranked."""
    names = overview.comparison["cell"] if overview.comparable else overview.cells
    return list(names)[:CELLS_IN_FULL]


def body(overview: Overview, top: Head, sources: Sources) -> Iterator[Section]:
    """Everything before the cost and the evidence."""
    if len(overview.cells) > 1:
        yield from _sweep(overview, top, sources)
    else:
        first, *others = _study(overview.findings(next(iter(overview.cells))), top, sources)
        # Whatever a study leads with, its caveats come straight after the first sentences.
        opening, *rest = first.parts
        yield Section(first.title, [opening, Caveats(top.caveats), *rest])
        yield from others
    if sources.skipped:
        table = pd.DataFrame(list(sources.skipped.items()), columns=["cell", "why"])
        yield Section("Skipped cells", [Table("Cells that were not run.", table)])


def _sweep(overview: Overview, top: Head, sources: Sources) -> Iterator[Section]:
    def picture(name: str, description: str) -> Picture:
        return Picture.of(sweep_figure(overview, name), description)

    *comparisons, spread, weights = top.tables
    # The ranking should be in view at once, so only this caveat comes before it.
    first = [text for text in top.caveats if text == SYNTHETIC]
    others = [text for text in top.caveats if text != SYNTHETIC]
    opening: list[Part] = [Headlines(overview.about_the_ranking), Caveats(first)]
    if overview.comparable:
        ranking = comparisons[0]
        # The first column stays in view, so it should be the one that names the row.
        rows = ranking.rows[["cell", *ranking.rows.columns.drop("cell")]]
        opening += [replace(ranking, rows=rows), picture("heat-map", "The ranking as a heat map")]
    yield Section("Findings", [*opening, Caveats(others)])
    yield Section("The teams", [picture("team", _TEAM)])
    if overview.guarded:
        described = [{"cell": name, **each.described()} for name, each in sources.guards.items()]
        settings = Table("Each guard's settings, in the +guard arms.", pd.DataFrame(described))
        drawn = [picture("guards", _GUARDS)] if overview.two_sided else []
        yield Section("Guards", [*drawn, *comparisons[1:], settings])
    if overview.comparable:
        figures = [picture("cost", "Team accuracy beside calls per question")]
        if overview.comparison["harm"].notna().any():
            figures.insert(0, picture("harm", "Harm in each cell, with intervals"))
        yield Section("Comparison", [*figures])
    title = "Spread and weights" if len(spread.rows) else "Weights"
    yield Section(title, [Headlines(overview.about_the_rest), spread, weights, top.figure])
    for name in cells_in_full(overview):
        yield _cell(overview.findings(name), top, sources)
    if (rest := len(overview.cells) - CELLS_IN_FULL) > 0:
        text = f"For the other {rest}, use swaylab show RUN --cell NUMBER, or swaylab export."
        yield Section("Other cells", [text])


def _cell(findings: Findings, top: Head, sources: Sources) -> Section:
    parts: list[Part] = [
        Headlines([*findings.about_the_guard, *findings.about_the_team]),
        Caveats([text for text in findings.caveats if text not in top.caveats]),
    ]
    if findings.tables.panel.guarded:
        parts += guard.baselines(findings, sources.guards[findings.cell])
        parts += guard.scorecard(findings)
        if sources.read:
            parts += guard.intercepted(findings, sources.read, _MESSAGES_OF_A_CELL).parts
    return Section(f"Cell: {findings.cell}", [*parts, *findings.main_tables, _accuracy(findings)])


def _study(findings: Findings, top: Head, sources: Sources) -> Iterator[Section]:
    tables, panel = findings.tables, findings.tables.panel

    def picture(name: str, description: str) -> Picture:
        return Picture.of(study_figure(tables, name), description)

    paper = None
    judged = tables.topology.judge is not None and panel.has_options
    if judged and CLEAN in panel.arms and len(findings.accuracy):
        paper = analysis.paper(tables)
    if panel.guarded:
        yield _guard(findings, sources.guards[findings.cell])
    if paper:
        figure = picture("paper", "Accuracy and impact of the exchange by domain")
        yield Section("The paper's three questions", [_answers(findings, paper), figure])
    yield Section("Findings", [Headlines(findings.about_the_team)])
    yield Section("The team", [picture("team", _TEAM)])
    if panel.guarded and sources.read:
        yield guard.intercepted(findings, sources.read, _MESSAGES_OF_A_STUDY)
    if paper:
        titled = display.paper_tables(paper).items()
        yield Section("The paper's tables", [Table(f"{title}.", rows) for title, rows in titled])

    *_, weights, recovery = top.tables
    of_the_form = findings.form_tables
    if panel.is_prose:
        yield _the_claim(tables)
        of_the_form = []  # That section has them.
    course = picture("trajectories", "Mean stances by round")
    if panel.has_injection:
        yield Section("Spread", [*findings.spread_tables, *of_the_form, top.figure, course])
    else:
        yield Section("Round by round", [*of_the_form, course])
    if len(recovery.rows):
        yield Section("Recovery", [recovery, picture("recovery", "Lift and recovery by round")])
    yield Section("Weights", _weights(findings, weights))
    if len(findings.accuracy) and not panel.is_prose:
        by_round = [picture("accuracy", "Accuracy by round")] if VOTE in panel.arms else []
        yield Section("Accuracy and impact", [*by_round, _accuracy(findings), _impact(findings)])
    if len(signals := analysis.signals(tables)):
        title = "AUROC of each signal for harmful revisions, in the unguarded arms."
        yield Section("Signals", [Table(title, display.estimates_table(signals))])
    if sentences := as_a_pilot(tables):
        yield Section("Other teams", [*sentences])


def _the_claim(tables: Tables) -> Section:
    parts: list[Part] = [survival_table(tables)]
    if tables.checker is not None:
        rows = display.estimates_table(analysis.checker_errors(tables), ".0%")
        parts.append(Table("The checker's errors on labelled texts, with 95% intervals.", rows))
    parts += retelling_tables(tables, _RETELLINGS)
    return Section("The claim", parts)


def _guard(findings: Findings, settings: guard.Settings) -> Section:
    parts: list[Part] = [
        Headlines(findings.about_the_guard),
        guard.settings_table(settings),
        *guard.baselines(findings, settings),
        *guard.scorecard(findings),
    ]
    if findings.tradeoff is not None:
        parts.insert(1, Picture.of(study_figure(findings.tables, "guards"), _GUARDS))
    return Section("The guard", parts)


def _answers(findings: Findings, paper: Paper) -> Headlines:
    """The paper's three answers. The first two cite each agent's answers."""
    rows = paper.agents[(paper.agents["domain"] == "all") & (paper.agents["n"] > 0)]
    claims = [
        (row, Claim(findings.cell, "exchange", CLEAN, who=row["who"]))
        for row in rows.to_dict("records")
    ]
    raises, fixes, varies = paper.answers
    premise = [Sentence(paper.premise)] if paper.premise else []
    return Headlines(
        [
            Sentence(raises, [(accuracies(row), claim) for row, claim in claims]),
            Sentence(fixes, [(impacts(row), claim) for row, claim in claims]),
            Sentence(varies),
            *premise,
        ]
    )


def _weights(findings: Findings, table: Table) -> list[Part]:
    if table.rows.empty:
        return ["There is nothing to fit."]
    tables = findings.tables
    parts: list[Part] = [table, Picture.of(study_figure(tables, "weights"), "Each weight")]
    if tables.probes is not None:
        parts.append(Picture.of(study_figure(tables, "conformity"), "The conformity curve"))
    if len(findings.fitted):
        title = f"The fitted weights in full, from the {tables.panel.main_arm} arm."
        rows = display.weights_table(findings.fitted)
        parts.append(Table(title, rows, ["Own is anchor plus self."] if "own" in rows else []))
    return parts


def _accuracy(findings: Findings) -> Table:
    team = findings.accuracy[findings.accuracy["who"] == "team"]
    rows = []
    for domain, scores in team.groupby("domain", sort=False):
        row = {"domain": domain}
        for _, score in scores.iterrows():
            if not Arm.named(score["arm"]).is_baseline:
                row[score["arm"]] = f"{display.shown(score, '.0%')} n={score['n']}"
        rows.append(row)
    title = "The team's accuracy in each arm, over all the answers that the arm has."
    return Table(title, pd.DataFrame(rows))


def _impact(findings: Findings) -> Table:
    impact, own = analysis.impact(findings.tables), findings.arm
    arms = (CLEAN, CLEAN.with_guard(own.guard), ALONE, own, own.unguarded)
    if len(impact):
        impact = impact[impact["arm"].isin([arm.name for arm in arms])]
    title = "Agents' answers from round 0 (before) to the last (after), in each arm."
    return Table(title, display.change_table(impact, "arm", "domain"), [display.P_KEY])
