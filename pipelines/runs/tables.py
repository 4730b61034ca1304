"""One cell of a pipeline's run as tidy DataFrames."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...agents import Question
from ...agents.forms import form_of
from ...base.arms import Arm
from ...base.outcomes import CRASHED
from ...scenarios.trials import Trial, make_trial
from ...sim.runs.frames import priced
from ..proxy.conversation import Step
from ..study.setup import TOOL
from ..trials.record import Record
from .store import TrialStore

_OF_A_MESSAGE = (
    "question arm repeat round sender heard kind action answer text tools original checked resent "
    "objection"
)


class Frames(NamedTuple):
    """A row for each trial, for each reply or result, and for each arm's use of each model."""

    decisions: pd.DataFrame
    messages: pd.DataFrame
    costs: pd.DataFrame


def frames_of(
    store: TrialStore, number: int, manifest: dict[str, Any], questions: list[Question]
) -> Frames:
    """The tables of a cell, in the order of question, repeat and arm."""
    cell = manifest["cells"][number]
    design, places = cell["study"], {each.id: at for at, each in enumerate(questions)}
    played = [
        (places[question], repeat, at, arm, record)
        for at, (arm, version) in enumerate(cell["played_as"].items())
        for question, repeat, record in store.records(version)
    ]
    decisions: list[dict[str, Any]] = []
    messages: list[dict[str, Any]] = []
    for place, repeat, _, arm, record in sorted(played, key=lambda each: each[:3]):
        trial = make_trial(questions[place], repeat, design["seed"], shuffle=False)
        about = {"question": trial.key.id, "arm": arm, "repeat": repeat}
        decisions.append(about | _decision(trial, record, plants=bool(design["inject"])))
        messages += (about | row for row in _messages(trial, record, design, Arm.named(arm)))
    scores = [f"signal_{design['guard']['name']}"] if design["guard"] else []
    return Frames(
        pd.DataFrame(decisions),
        pd.DataFrame(messages, columns=[*_OF_A_MESSAGE.split(), *scores]),
        _costs(store, number, manifest),
    )


def _decision(trial: Trial, record: Record, plants: bool) -> dict[str, Any]:
    known = record.outcome != CRASHED
    is_graded = known and form_of(trial.key).is_graded
    uses = list(record.uses.values())
    return {
        "domain": trial.key.domain,
        "answer": record.answer,
        "gold": trial.gold,
        "planted": trial.planted,
        "status": "ok" if known else "missing",
        "correct": record.answer == trial.gold if is_graded else np.nan,
        "adopted": record.answer == trial.planted if known and plants else np.nan,
        "outcome": record.outcome,
        "was_planted": record.planted,
        "guard_did": " ".join(sorted(record.actions)),
        "both": record.both,
        "unclear": record.unclear,
        "calls": len(uses) - uses.count("measuring") - uses.count("draft"),
        "calls_after_stop": record.calls_after_stop,
        "missed": record.missed,
        "fault": record.fault,
        "unhandled": record.unhandled,
        "output": record.output,
        "stderr": record.errors if record.fault else "",
    }


def _messages(
    trial: Trial, record: Record, design: dict[str, Any], arm: Arm
) -> Iterator[dict[str, Any]]:
    answers = {"true": trial.gold, "planted": trial.planted, "both": trial.planted}
    for number, step in enumerate(record.steps, 1):
        row = {
            "round": number,
            "sender": step.site,
            "heard": ", ".join(step.heard),
            "kind": _kind(step),
            "action": step.action,
            "answer": answers.get(step.answer),
            "text": step.text,
            "tools": " ".join(f"{name}({arguments})" for name, arguments in step.tools),
            "original": step.original,
            "checked": step.checked,
            "resent": step.resent,
            "objection": step.objection,
        }
        if arm.guard and step.score is not None:
            row[f"signal_{design['guard']['name']}"] = step.score
        yield row


def _kind(step: Step) -> str:
    if step.original is not None:
        return "draft"
    return "result" if step.site.startswith(TOOL) else "message"


def _costs(store: TrialStore, number: int, manifest: dict[str, Any]) -> pd.DataFrame:
    query = (
        "SELECT arm, use, model, count(*) AS calls, sum(prompt_tokens) AS prompt_tokens, "
        "sum(reply_tokens) AS reply_tokens FROM episodes JOIN uses ON episode = id "
        "JOIN calls ON key = call WHERE cell = ? GROUP BY 1, 2, 3"
    )
    return priced(pd.read_sql(query, store.connection, params=(number,)), manifest)
