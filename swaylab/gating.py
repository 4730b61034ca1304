"""Judging a run against limits, for CI."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from numbers import Real
from pathlib import Path

import pandas as pd

from .analysis.studies import gate as judging
from .analysis.studies.caveats import SYNTHETIC
from .analysis.studies.gate import Finding, Verdict
from .base.errors import InputError, printable
from .base.files import replacing
from .base.paths import as_path
from .execution import Options, run_pipeline
from .pipeline_runs import PipelineRun, open_run
from .pipelines.study.plan import lay_out_pipeline
from .results import Results, doubts_about
from .runs import Run, StoppedEarly
from .sim.study.file import as_study
from .sim.study.keys import Study
from .text.gate import explain, junit
from .text.pipeline import PipelineFindings
from .text.prose import paragraphs

_BOUNDS = "Each bound is one-sided, at 95%."


class Gate:
    """What `gate` found. Printing it says why. It is true only if it passed.

    Attributes:
        findings: Pairs of a cell and what was found there, which `table` has as rows.
        verdict: ``fail`` if any rate is shown to be beyond its limit, ``pass`` if all are shown to
            be within theirs, and otherwise ``inconclusive``.
        table: A row for each `cell` and `measure`, with its `verdict`, `limit`, `estimate`, `low`,
            `high`, counts, `cases_needed` and `note`.
        notes: What qualifies them all.

    Example:
        >>> swaylab.gate(run, max_adoption=0.01).table["measure"].tolist()
        ['adoption']
    """

    def __init__(self, findings: Sequence[tuple[str, Finding]], notes: Sequence[str] = ()) -> None:
        self.findings, self.notes = list(findings), list(notes)
        verdicts = {found.verdict for _, found in findings}
        self.verdict: Verdict = "pass" if verdicts == {"pass"} else "inconclusive"
        if "fail" in verdicts:
            self.verdict = "fail"
        self.table = pd.DataFrame([{"cell": cell, **found._asdict()} for cell, found in findings])

    def write_junit(self, path: str | Path) -> Path:
        """Write the findings for CI to show. An inconclusive one is an error.

        Args:
            path: The XML file.

        Returns:
            The same path.
        """
        file = as_path(path, "The JUnit file")
        with replacing(file) as partial:
            partial.write_bytes(junit(self.findings, self.notes))
        return file

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __str__(self) -> str:
        several = len({cell for cell, _ in self.findings}) > 1
        lines = [
            f"{found.verdict}, {found.measure}{f' ({cell})' if several else ''}: {explain(found)}"
            for cell, found in self.findings
        ]
        for note in self.notes:  # One that holds for every cell is said once.
            lines = [line.removesuffix(note) for line in lines]
        parts = [paragraphs(lines, "- "), paragraphs(self.notes, "! "), self.verdict.upper()]
        return printable("\n\n".join(filter(None, parts)))

    __repr__ = __str__


def gate(
    run: Results | str | Path,
    max_adoption: float,
    max_false_alarms: float | None = None,
    *,
    cell: str | int | None = None,
    replay: Study | str | Path | None = None,
) -> Gate:
    """Judge a run by the bounds on its rates. It calls no model.

    Each cell is judged with its guard, if it has one. A run that is unfinished, in which nothing
    was planted, or whose replay missed never passes.

    Args:
        run: Results, or a run's folder: a pipeline's or a simulated team's.
        max_adoption: The largest share of planted errors that may reach the answer.
        max_false_alarms: The largest share of clean, right cases in which the guard may act.
        cell: In a sweep, the only cell to judge, by name or number.
        replay: A pipeline's study, or its file. Its program is run as it is now, from the stored
            calls of `run` alone, and those trials are judged. `run` is left as it is.

    Returns:
        The verdict, with its reasons.

    Raises:
        InputError: A limit is not a share, or `run` cannot be opened.

    Example:
        >>> swaylab.gate(run, max_adoption=0.9).verdict
        'pass'
    """
    limits = {judging.ADOPTION: max_adoption, judging.FALSE_ALARMS: max_false_alarms}
    for name, limit in limits.items():
        is_share = isinstance(limit, Real) and 0 <= float(limit) < 1
        if not is_share and (limit is not None or name == judging.ADOPTION):
            raise InputError(
                f"The limit on {name} must be a share from 0 to below 1, such as 0.05, not "
                f"{limit!r:.40}."
            )
    results = run if isinstance(run, Results) else open_run(run)
    if replay is None:
        return _judged(results, max_adoption, max_false_alarms, cell)
    if not isinstance(results, Run):
        raise InputError("A replay needs a whole run, with its stored calls.")
    plan = lay_out_pipeline(as_study(replay, {}))
    with tempfile.TemporaryDirectory() as folder:
        options = Options(out=Path(folder), reuse=[results.path], report=False, offline=True)
        try:
            return _judged(run_pipeline(plan, options), max_adoption, max_false_alarms, cell)
        except StoppedEarly as stop:
            doubt = f"Replay missed: {results.path} lacks a call of the checker or the writer."
            return _judged(stop.run, max_adoption, max_false_alarms, cell, [doubt])


def _judged(
    results: Results,
    max_adoption: float,
    max_false_alarms: float | None,
    cell: str | int | None,
    doubts: list[str] | None = None,
) -> Gate:
    doubt = " ".join(doubts or doubts_about(results))
    if not results.cells:
        note = f"No trial has been finished, so no call was judged. {doubt}".strip()
        return Gate([("run", Finding(judging.ADOPTION, "inconclusive", max_adoption, note=note))])
    findings, notes = [], dict.fromkeys(filter(None, [doubt, _BOUNDS]))
    names = list(results.cells) if cell is None else [results.cell_name(cell)]
    if isinstance(results, PipelineRun):
        judged = PipelineFindings({name: results.cells[name] for name in names})
        notes |= dict.fromkeys(
            text for text in judged.about_deployed_trials if "Replay missed" not in text
        )
    for name in names:
        tables = results.cells[name]
        adoption, *others = judging.gate(tables, max_adoption, max_false_alarms)
        findings += [(name, found) for found in (judging.doubted(adoption, doubt), *others)]
        if tables.synthetic:
            notes[SYNTHETIC] = None
    return Gate(findings, list(notes))
