"""A log whose answers are numbers, short phrases, readings of a claim, or values on a scale."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..core.coding import READINGS
from .columns import LogColumns, categorical

CHOICE = "choice"
_COORDINATES = {
    "number": ("p_gold", "p_planted", "p_other"),
    "text": ("p_gold", "p_planted", "p_other"),
    "claim": ("p_asserts", "p_denies", "p_silent"),
    "scale": (),
}
_AS_WRITTEN = (
    "Answers are compared as they are written, but for case. Give each right or planted one in "
    "the spelling of 'gold' or 'planted'; swaylab.agents.gives_answer can tell which they are."
)


def stated_form(log: LogColumns) -> str | None:
    """What the column `form` says. One that names no form is about something else."""
    if "form" not in log.names:
        return None
    forms = log.text("form", str.lower)
    named = forms.isin([CHOICE, *_COORDINATES])
    if not named.any():
        log.ignore("form")
        return None
    first = forms[int(named.argmax())]
    log.refuse(forms != first, "form", f"is not {first}, as in other rows. Give each form a log")
    return str(first)


def written_answers(log: LogColumns, name: str, form: str) -> pd.Categorical[str]:
    """A column of answers, spelled so that those that are the same are equal."""
    if name not in log.names:
        return log.text(name)
    if form in ("number", "scale"):
        positions, numbers = pd.factorize(log.numbers(name) + 0.0)  # -0.0 becomes 0.0.
        return categorical(positions, [repr(x).removesuffix(".0") for x in numbers.tolist()])
    answers = log.text(name, lambda text: " ".join(text.casefold().split()))
    if form == "claim":
        unknown = answers.notna() & ~answers.isin(READINGS)
        log.refuse(unknown, name, f"is none of {', '.join(READINGS)}")
    return answers


def add_written(log: LogColumns, stances: pd.DataFrame, form: str, notes: list[str]) -> None:
    """Add the columns that a run of this form has."""
    source = "value" if form == "scale" and "value" in log.names else "answer"
    log.refuse([source not in log.names], "form", "needs a column 'answer'")
    stances["answer"] = written_answers(log, source, form)
    for name in ("gold", "planted"):
        stances[name] = written_answers(log, name, form)
    stances["form"] = form
    if form == "scale":
        stances["value"] = log.numbers(source)
        log.text("answer")  # An export repeats the value there, so it is not noted as ignored.
    elif form == "claim":
        stances["planted"] = pd.Categorical([READINGS[0]] * len(stances))
        stances["claim"] = log.prose("claim")
    else:
        same = stances["gold"].astype(object) == stances["planted"].astype(object)
        log.refuse(same, "planted", "is the gold answer. Plant a wrong one")
        unmeasured = stances["gold"].isna() & stances["planted"].isna()
        log.refuse([unmeasured.all()], "form", "needs a column 'gold' or 'planted'")
    if form == "text":
        notes += log.taken_as_missing("answer")
        notes += [] if "p_gold" in log.names else [_AS_WRITTEN]
    _add_shares(log, stances, _COORDINATES[form])


def _add_shares(log: LogColumns, stances: pd.DataFrame, names: tuple[str, ...]) -> None:
    """An export has these. Without them, each stance is sure of its answer."""
    if not names or not set(names) <= set(log.names):
        for name in names:
            stances[name] = np.nan
        return
    shares = np.stack([log.numbers(name) for name in names], axis=1)
    given = ~np.isnan(shares).all(axis=1)
    wrong = given & ~((np.abs(shares.sum(axis=1) - 1) <= 0.05) & (shares >= 0).all(axis=1))
    log.refuse(wrong, names[0], "and the other probabilities must be at least 0 and sum to 1")
    for name, column in zip(names, shares.T, strict=True):
        stances[name] = column
