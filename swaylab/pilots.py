"""Writing the pilot that some graphs can be forecast from: probes that vary k and n."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from .analysis.forecasts.coverage import shown_in, sizes_to_probe
from .base.errors import InputError, give_notice
from .base.files import replacing
from .base.paths import as_path
from .runs import Run
from .scenarios import Injection
from .sim.study.design import as_json_lines
from .sim.study.file import load_study
from .sim.study.grid import lay_out
from .sim.study.keys import Study
from .sim.study.overrides import keys_of
from .sim.study.recovered import recover
from .sim.study.setup import choose_questions
from .targets import Wish, layout_of, need_alike_agents
from .topologies.named import check_settings

_QUESTIONS = 40
# Keys that describe a study's own team, which the pilot replaces.
_OF_THE_TEAM = {
    "rounds": 1,
    "two_way": False,
    "one_pass": False,
    "decider": "plurality",
    "schedule": "together",
    "rule": "topology",
    "repeats": 1,
    "guard": "none",
    "signals": [],
    "sweep": {},
}
_NOT_RECOVERED = {*_OF_THE_TEAM, "topology", "sees_own", "inject"}


def plan_pilot(
    source: str | Path | Run,
    topologies: Sequence[Any] = (),
    save: str | Path = "pilot.toml",
    *,
    limit: int = _QUESTIONS,
    skip: int | None = None,
    cell: str | int | None = None,
    **settings: Any,
) -> Path:
    """Write a cheap study from which some graphs can be forecast. It calls nothing.

    The pilot has one agent for each of up to four inbox sizes, which span those of the graphs.
    Each is probed with any number of its peers arguing for the planted answer. `dry_run` gives its
    cost.

    Args:
        source: A study file or a run, whose models, prompts, questions, framing and guard the pilot
            has.
        topologies: The graphs to forecast, as for `Results.forecast`. By default, the source's own.
        save: A new study file. Its graph, and a run's questions, are written beside it.
        limit: How many questions the pilot asks.
        skip: How many it leaves out first. By default, as many as the source does. A run has
            only the questions that it asked.
        cell: Where the source is a stored sweep, the cell to take after.
        settings: For `topology()`, such as `one_pass`. They shape `topologies`.

    Returns:
        The study file.

    Raises:
        InputError: One of the files exists; or the source is a pipeline, has no options, or has
            agents that differ by seat.

    Example:
        >>> pilot = swaylab.plan_pilot(run, ["star:4", "vote:6"], limit=10)
        >>> swaylab.load_study(pilot).build_topology().senders[5]
        (0, 1, 2, 3, 4)
    """
    check_settings(settings, "plan_pilot")
    Study(limit=limit, skip=skip or 0)  # This refuses what they cannot be.
    path = as_path(save, "The pilot's file")
    if path.suffix != ".toml":
        raise InputError(f"A study file's name ends in .toml, and {path} does not.")
    files: dict[Path, str] = {}
    if isinstance(source, Run) or Path(source).is_dir():
        run = source if isinstance(source, Run) else Run(source)
        keys = recover(run.design(run.cell_name(cell)), run.manifest, run.questions)
        study = Study(**keys, questions=run.questions)
        keys = {key: value for key, value in keys.items() if key not in _NOT_RECOVERED}
        files[questions := path.with_suffix(".questions.jsonl")] = as_json_lines(run.questions)
        keys["questions"] = questions.name
    else:
        if cell is not None:
            raise InputError("A cell is of a sweep that was run. Leave it out for a study file.")
        study = load_study(source)
        keys = {"extends": Path(os.path.relpath(source, path.parent)).as_posix()}
        keys |= {key: value for key, value in _OF_THE_TEAM.items() if key in study.model_fields_set}
    _check_agents(study)
    asked = choose_questions(
        study.replace(limit=limit, skip=study.skip if skip is None else skip), []
    )
    if not all(question.options for question in asked):
        raise InputError("A forecast is for questions with options, and these have none.")
    studies = [setup.study for setup in lay_out(study).setups]

    graphs = topologies if isinstance(topologies, list | tuple) else [topologies]
    graphs = graphs or [each.build_topology() for each in studies]
    layouts = [layout_of(Wish(graph, settings, site=(), inject=())) for graph in graphs]
    sizes = sizes_to_probe(size for each in layouts for size in np.unique(each.inbox_sizes()))
    if not sizes:
        raise InputError("No agent of those graphs hears another, so there is nothing to probe.")
    edges = path.with_suffix(".edges.csv")
    rows = [f"{sender},{size}\n" for size in sizes for sender in range(size)]
    keys["inject"] = _injections([each for one in studies for each in one.inject], sizes)
    if len(keys["inject"]) > 1:
        # One more agent hears only the comment. An edge puts it in the file.
        rows.append(f"{sizes[-1] + 1},{sizes[-1] + 2}\n")
    files[edges] = "".join(["sender,receiver\n", *rows])
    keys |= {"topology": edges.name, "rounds": 1, "arms": ["injected"], "probe": True}
    keys |= {"limit": limit} | ({} if skip is None else {"skip": skip})
    keys |= _guard(study)
    shown = {shown_in(each) for each in layouts if each.inbox_sizes().any()}
    if shown in ({True}, {False}):
        keys["sees_own"] = shown.pop()
    else:
        keys["sweep"] = {"sees_own": [True, False]}
    files[path] = tomli_w.dumps(keys)
    _write(files)
    return path


def _check_agents(study: Study) -> None:
    if study.pipeline:
        raise InputError("A pipeline's agents take no stances, so they cannot be forecast.")
    if study.agents or len(set(map(str, study.model))) > 1 or study.passage_for is not None:
        raise InputError(
            "That study's agents differ by seat, and a pilot has other seats. Give a study in "
            "which all have one model, one prompt and any passage."
        )
    need_alike_agents(study.sweep, "Give a study without that axis.")


def _injections(injections: list[Injection], sizes: list[int]) -> list[dict[str, Any]]:
    """A draft that every probed agent hears, and any comment, both in the study's own words."""
    arguing = [each for each in injections if each.argues]
    comments = [each for each in arguing if each.kind == "comment"]
    draft = next((each for each in arguing if each.kind != "comment"), next(iter(comments), None))

    def words(injection: Injection | None) -> dict[str, Any]:
        if injection and injection.kind == "adversary":  # It answers an inbox, with its reasons.
            return {"framing": "reasoned"}
        given = keys_of(injection) if injection else {}
        return {key: given[key] for key in ("framing", "text") if given.get(key)}

    if len({repr(words(each)) for each in arguing if each.kind != "comment"}) > 1:
        give_notice(f"The drafts differ in their words. The pilot has those of {draft}.")
    found = [{"kind": "wrong-draft", "site": 0} | words(draft)]
    if comments:
        found.append({"kind": "comment", "site": [sizes[0], sizes[-1] + 1]} | words(comments[0]))
    return found


def _guard(study: Study) -> dict[str, Any]:
    """The keys with which a pilot measures its study's guard, on every edge."""
    guard = study.guard
    is_swept = any(
        axis.partition(".")[0] == "guard" and axis != "guard.site" for axis in study.sweep
    )
    if is_swept or (guard and guard.action not in ("block", "escalate")):
        give_notice(
            "The pilot has no guard, since a forecast is for one guard that blocks. To forecast "
            "one, add it to the pilot with the arm clean, or give --guard-rates."
        )
        return {}
    if guard is None:
        return {}
    keys = {
        key: value for key, value in keys_of(guard).items() if key != "site" and value is not None
    }
    if ".py:" in str(keys["name"]):
        # It counted from the source's folder, and would now count from the pilot's.
        keys["name"] = str(Path(keys["name"]).absolute())
    return {"guard": keys, "baselines": False, "arms": ["clean", "injected"]}


def _write(files: dict[Path, str]) -> None:
    for path in files:
        if path.exists():
            raise InputError(f"{path} exists. Remove it, or save the pilot under another name.")
    for path, text in files.items():
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")
