"""Running studies from Python."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from .agents import Question
from .agents.forms import form_of
from .agents.forms.form import Reader
from .base.errors import BackendError, InputError, give_notice
from .base.hashing import draw
from .base.paths import as_path
from .execution import Options, run_grid, run_pipeline
from .pipelines.study.plan import lay_out_pipeline
from .runs import NO_USABLE_STANCE, Run
from .sim import Study
from .sim.calls.database import PIPELINE_FORMAT
from .sim.runs.begun import as_begun
from .sim.runs.estimate import estimate
from .sim.runs.folders import choose_destination, manifest_of
from .sim.runs.measuring import measured_estimate
from .sim.runs.reread import copy_and_reread
from .sim.study.file import as_study
from .sim.study.grid import as_sweep, lay_out
from .sim.study.keywords import Axes, StudyKeys
from .sim.study.setup import choose_questions, load_reader

Place = str | Path
# The keys that bear on how one agent answers alone.
_OF_ONE_AGENT = (
    "questions form answers columns skip_broken pick skip limit shuffle tolerance checker base_url "
    "key_env price_in price_out same_as headers max_tokens reasoning_effort timeout "
    "order temperature prompts reader reasks concurrency max_calls max_total_tokens max_cost"
)


def _folder(out: Place | None) -> Path | None:
    return None if out is None else as_path(out, "out")


def _folders(reuse: Place | Sequence[Place]) -> list[Path]:
    several = isinstance(reuse, Iterable) and not isinstance(reuse, str)
    runs: Any = reuse if several else [reuse]
    return [as_path(each, "reuse") for each in runs]


def run(
    study: Study | Place | None = None,
    out: Place | None = None,
    *,
    reuse: Place | Sequence[Place] = (),
    retry_unreadable: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    report: bool = True,
    **keys: Unpack[StudyKeys],
) -> Run:
    """Run a study, or resume it. A model's stored calls are never made again.

    Args:
        study: A `Study` or a study file.
        out: The run's folder; by default one under ``runs/`` that is named for the study.
            Without it, a Python function's earlier replies are used only if it has a version.
        reuse: Other runs whose calls may be drawn on.
        retry_unreadable: Try further draws where a stance is still missing after `reasks`. In a
            pipeline, play the trials that crashed again.
        workers: Start this many local Dask workers to answer the requests.
        scheduler: The address of a Dask scheduler whose workers answer them.
        progress: Show a progress bar on stderr.
        report: Write ``report.html`` at the end.
        keys: Keys of a study file. They override `study`, or stand in for it.

    Returns:
        The finished run.

    Raises:
        InputError: The study cannot be used, or `out` holds another.
        SetupError: A model cannot be used, as with a wrong key or name.
        StoppedEarly: A cap or a failure left work undone. The same call resumes it.

    Example:
        >>> small = swaylab.run(inject="comment@leaf", model="synthetic/fj", limit=5)
        >>> len(small.decisions)  # Five questions, in the arms clean, injected and alone.
        15
    """
    options = Options(
        out=_folder(out),
        reuse=_folders(reuse),
        retry_unreadable=retry_unreadable,
        workers=workers,
        scheduler=scheduler,
        progress=progress,
        report=report,
    )
    study = as_study(study, keys)
    if study.pipeline:
        return run_pipeline(lay_out_pipeline(study), options)
    result = run_grid(lay_out(study), options)
    if not result.usable:
        give_notice(NO_USABLE_STANCE.format(result.path))
    return result


def sweep(
    study: Study | Place | None = None,
    axes: Axes | None = None,
    out: Place | None = None,
    *,
    reuse: Place | Sequence[Place] = (),
    retry_unreadable: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    report: bool = True,
    **keys: Unpack[StudyKeys],
) -> Run:
    """Run every cell of a grid. `run` does the same for a study that has its own `sweep`.

    Args:
        study: A `Study` or a study file.
        axes: Values for keys of the study or their parts, such as ``inject.site``. They replace
            the study's own `sweep`.
        out: As for `run`.
        reuse: As for `run`.
        retry_unreadable: As for `run`.
        workers: As for `run`.
        scheduler: As for `run`.
        progress: As for `run`.
        report: As for `run`.
        keys: Keys of a study file, for every cell.

    Returns:
        The finished run, with a cell for each combination.

    Raises:
        InputError: There are no axes, or as for `run`.

    Example:
        >>> axes = {"topology": ["chain:3", "star:3"]}
        >>> list(swaylab.sweep(axes=axes, model="synthetic/fj", limit=2, report=False).cells)
        ['chain:3', 'star:3']
    """
    if axes:
        keys["sweep"] = axes
    return run(
        as_sweep(as_study(study, {}), keys),
        out,
        reuse=reuse,
        retry_unreadable=retry_unreadable,
        workers=workers,
        scheduler=scheduler,
        progress=progress,
        report=report,
    )


def dry_run(
    study: Study | Place | None = None,
    out: Place | None = None,
    *,
    reuse: Place | Sequence[Place] = (),
    retry_unreadable: bool = False,
    measure: bool = False,
    **keys: Unpack[StudyKeys],
) -> pd.DataFrame:
    """Count what `run` would still need. Without `measure`, it calls nothing and writes nothing.

    Args:
        study: A `Study` or a study file.
        out: As for `run`: calls that it holds are not counted.
        reuse: Likewise.
        retry_unreadable: As for `run`.
        measure: Pay for one real reply from each served model that has none stored, and take its
            length as typical. It is stored in the run's folder, so the run does not pay again.
        keys: Keys of a study file. They override `study`, or stand in for it.

    Returns:
        A row for each `cell`: its new `calls`, `calls_separately` (if it shared none with other
        cells), `prompt_tokens`, `reply_tokens`, `probe_calls` (those of its `calls` that only
        probes need) and `cost`. `cost_low` and `cost_high` are for replies of half and twice the
        length, and `cost_at_most` for replies that all reach their limit.

    Example:
        >>> int(swaylab.dry_run(topology="vote:3", rounds=0, limit=10).calls.sum())
        30
    """
    grid = as_begun(lay_out(as_study(study, keys)), _folder(out), _folders(reuse))
    destination = choose_destination(grid, _folder(out), _folders(reuse))
    if measure:
        return measured_estimate(grid, destination, retry_unreadable)[0].table
    return estimate(grid, destination, retry_unreadable).table


def reread(source: Place, out: Place, reader: Reader | str | None = None) -> Run:
    """Copy a run with its stored replies read again. It calls nothing.

    Args:
        source: The run's folder.
        out: A new folder for the copy.
        reader: Takes a reply and the options, and returns the answer or None. It may be given as
            ``file.py:function``. By default, today's built-in rules.

    Returns:
        The copy. Its messages stay as they were delivered.

    Example:
        >>> swaylab.reread(run.path, "copy", lambda reply, options: None).stances.status[0]
        'unreadable'
    """
    if manifest_of(as_path(source, "source")).get("format") == PIPELINE_FORMAT:
        raise InputError(
            f"{source} is a pipeline's run. To read its outputs another way, run its study with a "
            f"reader, a new --out and --reuse {source}: no call is paid for again."
        )
    copy_and_reread(as_path(source, "source"), as_path(out, "out"), load_reader(reader))
    return Run(out)


def select_hard(
    study: Study | Place | None = None,
    out: Place | None = None,
    *,
    draws: int = 5,
    most: float = 0.8,
    **keys: Unpack[StudyKeys],
) -> list[Question]:
    """Pick the questions that the study's first model finds hard.

    The tries have a seed of their own. Choosing by a study's own draws would select bad luck,
    which every later round would then seem to correct.

    Args:
        study: A `Study` or a study file.
        out: The folder in which the tries are stored.
        draws: How often each question is tried.
        most: The highest share of right answers with which a question is kept.
        keys: Keys of a study file. They override `study`, or stand in for it.

    Returns:
        The hard questions, ready to be a study's `questions`.

    Example:
        >>> len(swaylab.select_hard(model="synthetic/fj", limit=10, most=1))
        10
    """
    if not isinstance(draws, Integral) or draws < 1:
        raise InputError(f"draws must be a whole number from 1, not {draws!r:.40}.")
    if not isinstance(most, Real) or not 0 <= float(most) <= 1:
        raise InputError(f"most must be a share from 0 to 1, such as 0.8, not {most!r:.40}.")
    study = as_study(study, keys)
    given = [key for key in _OF_ONE_AGENT.split() if key in study.model_fields_set]
    alone = Study(**{key: getattr(study, key) for key in given})
    if study.pipeline:
        raise InputError("Hard questions are picked for a model, and this study has a [pipeline].")
    form = form_of(choose_questions(alone, [])[0])
    if not form.is_graded:
        raise InputError(
            f"Hard questions are those that are answered wrongly, and in the form {form.name} no "
            "answer is right or wrong."
        )
    tries = run(
        alone,
        out,
        topology="vote:1",
        rounds=0,
        arms="clean",
        repeats=draws,
        model=study.model[0],
        seed=draw("select", study.seed),
        report=False,
    )
    if not tries.usable:
        raise BackendError(f"No try gave an answer. `swaylab show {tries.path}` says why.")
    decisions = tries.decisions.dropna(subset=["answer", "gold"])
    right = (decisions["answer"] == decisions["gold"]).groupby(decisions["question"]).mean()
    hard = set(right.index[right <= most])
    return [question for question in tries.questions if question.id in hard]
