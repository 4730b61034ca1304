"""From the command's flags to a desk for each new tab."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ...base.errors import InputError
from ...pipeline_runs import PipelineRun, open_run
from .choices import CLASSES, READING, SERVER, YES, Choice
from .desk import Desk, ReplayDesk, Values
from .inputs import full_path, load_questions
from .live import BUILT_IN_MODELS, LiveDesk, Workshop
from .plan import settle
from .trials import PipelineDesk

_opener: Callable[[Values], Desk] | None = None


def configure(settings: dict[str, Any]) -> None:
    """Say what new tabs open on. Raises `InputError` if the settings cannot be used."""
    global _opener
    _opener = desk_opener(settings)


def new_desk(link: Values) -> Desk:
    """The desk of a tab that was opened with some choices in its link."""
    assert _opener, "Start the app with `swaylab app`."
    return _opener(link)


def desk_opener(settings: dict[str, Any]) -> Callable[[Values], Desk]:
    """A function that makes each tab's desk."""
    if path := settings.get("run"):
        if any(map(settings.get, CLASSES)):
            raise InputError("A stored run is only replayed, so it takes no class. Leave that out.")
        open_run(path).cell_name(1)
        return partial(_replaying, path)
    models = list(settings.get("model") or ())
    given = {key: _as_text(settings.get(key)) for key in (*READING, *SERVER)}
    given["questions"] = "" if given["questions"] == "bundled" else full_path(given["questions"])
    given |= {key: _as_code(settings.get(key)) for key in CLASSES}
    start = Choice(model=[*models, *BUILT_IN_MODELS][0]).with_values(given)
    questions = load_questions(start)
    for model in models or [start.model]:
        settle(replace(start, model=model), questions, None)
    workshop = Workshop(start, models, vouched_for={(start.base_url, start.key_env)})
    return partial(LiveDesk, workshop)


def _replaying(path: str, link: Values) -> Desk:
    run = open_run(path)  # Each tab opens it anew, since it may still be growing.
    return PipelineDesk(run, link) if isinstance(run, PipelineRun) else ReplayDesk(run, link)


def _as_code(reference: str | None) -> str:
    """``FILE.py:CLASS`` with the file's full path, which a study file can be run with anywhere."""
    place, _, name = (reference or "").rpartition(":")
    return f"{full_path(place)}:{name}" if place.endswith(".py") else reference or ""


def _as_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return shlex.join(value)
    if value is None or isinstance(value, bool):
        return YES if value else ""
    return str(value)
