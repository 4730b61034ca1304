"""A log's answers, gold answers and probabilities, checked against each other."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from ...base.errors import InputError, first_few
from ...topologies.rules import TIE, highest
from .columns import LogColumns, categorical
from .written import CHOICE, add_written, stated_form, written_answers

_MOST_OPTIONS = 26
_KEYS = ("gold", "planted")
_DRESSED_LETTER = re.compile(
    r"""[*"']*(?:(?:OPTION|CHOICE)[ _]?)?[(\[]?([A-Z])[)\].:]{0,2}[*"'.]*"""
)


def as_option(written: str) -> str:
    """An answer in capitals, and a letter without the brackets or stars around it."""
    dressed = _DRESSED_LETTER.fullmatch(written.upper())
    return dressed[1] if dressed else written.upper()


def answers_in(log: LogColumns, name: str, stances: pd.DataFrame) -> pd.Categorical[str]:
    """A further column of answers, spelled as those of the stances are."""
    if "form" in stances:
        return written_answers(log, name, stances["form"].iloc[0])
    return written_answers(log, name, "scale") if "value" in stances else log.text(name, as_option)


def _evident_form(log: LogColumns) -> str:
    """Too many different answers to be options are numbers or text, if they can be graded."""
    if "answer" not in log.names or any(map(_is_probability, log.names)):
        return CHOICE
    graded = {each for name in _KEYS for each in log.text(name, as_option).categories}
    kinds = set(map(_kind, graded))
    if kinds <= {"letter"}:
        return CHOICE
    if len(graded.union(log.text("answer", as_option).categories)) <= _MOST_OPTIONS:
        return CHOICE
    return "number" if kinds == {"number"} else "text"


def add_answers(log: LogColumns, stances: pd.DataFrame, notes: list[str]) -> None:
    """Add `answer`, `gold` and `planted`; and p_A, p_B, ... or `value`, if the log has those."""
    form = stated_form(log) or _evident_form(log)
    if form != CHOICE:
        add_written(log, stances, form, notes)
        return
    stances["answer"] = _letters_only(log, log.text("answer", as_option), notes)
    if any(_kind(answer) == "word" for answer in stances["answer"].cat.categories):
        notes += log.taken_as_missing("answer")
    has_probabilities = any(map(_is_probability, log.names))
    if not has_probabilities and "answer" not in log.names:
        _add_values(log, stances, notes)
        return
    for name in _KEYS:
        stances[name] = log.text(name, as_option)
    given = set(stances["answer"].dropna().unique())
    if has_probabilities:
        given = set(_add_probabilities(log, stances, notes))
    for name in _KEYS:
        _check_key(log, stances[name], name, given, closed=has_probabilities)
    golds = set(map(_kind, stances["gold"].dropna().unique()))
    if golds == {"number"} and (odd := sorted(x for x in given if not x.isdecimal())):
        notes.append(
            f"Answers such as '{odd[0]:.20}' are taken as options, and are right only if gold is "
            "spelled alike. To compare them as numbers, add a column 'form' that says number."
        )
    options = given.union(*(stances[name].dropna().unique() for name in _KEYS))
    if len(options) > _MOST_OPTIONS:
        raise InputError(
            f"{log.source} has {len(options)} different answers. "
            "Give options' letters in 'answer', or numbers in a column named 'value'. Answers that "
            "are written out need a column 'gold'."
        )


def _add_values(log: LogColumns, stances: pd.DataFrame, notes: list[str]) -> None:
    if "value" not in log.names:
        raise InputError(f"{log.source} needs a column answer, p_A, p_B, ..., or value.")
    for name in _KEYS:
        stances[name] = log.text(name)
    stances["value"] = log.numbers("value")
    if stances["gold"].notna().any():
        notes.append(
            "The stances are numbers, so nothing is right or wrong. Gold gives the team's error."
        )


def _kind(answer: str) -> str:
    if re.fullmatch(r"-?\d+(?:[.,]\d+)?", answer):
        return "number"
    return "letter" if len(answer) == 1 else "word"


def _check_key(log: LogColumns, key: pd.Series, name: str, given: set[str], closed: bool) -> None:
    """Refuse gold or planted answers that are written in another way than the agents' answers.

    With `closed`, the options that are `given` are all that there are.
    """
    written = set(key.dropna().unique())
    if not given or not written:
        return
    kinds = set(map(_kind, given))
    foreign = {each for each in written - given if closed or _kind(each) not in kinds}
    # Any two letters or numbers may both be options. Words that never meet are spelled apart.
    if not written & given:
        foreign |= {each for each in written if _kind(each) == "word"}
    answers = first_few([f"{each:.20}" for each in sorted(given)], 5)
    problem = f"is not like any answer ({answers}). Write {name} as the answers are written"
    log.refuse(key.isin(foreign), name, problem)
    if len(given) > 2 and all(each.isdecimal() for each in given | written):
        numbers = {int(each) for each in given}
        if {int(each) for each in written} in ({n + 1 for n in numbers}, {n - 1 for n in numbers}):
            problem = f"is never an answer ({answers}). Count both from 0, or both from 1"
            log.refuse(key.isin(written - given), name, problem)


def _letters_only(
    log: LogColumns, answers: pd.Categorical[str], notes: list[str]
) -> pd.Categorical[str]:
    """Where nearly all answers are letters, the rest are a parser's failures, not options."""
    odd = [answer for answer in answers.categories if len(answer) > 1 and not answer.isdigit()]
    count = int(answers.isin(odd).sum())
    has_letters = any(len(answer) == 1 and answer.isalpha() for answer in answers.categories)
    if not count or not has_letters:
        return answers
    if count > 0.1 * answers.notna().sum():
        fix = "Reduce each reply to its letter, with swaylab.agents.read_answer"
        log.refuse(answers.isin(odd), "answer", f"is text, and other answers are letters. {fix}")
    notes.append(f"{count} answers, such as '{odd[0]:.20}', are not a letter and count as missing.")
    return answers.remove_categories(odd)


def _is_probability(column: str) -> bool:
    return re.fullmatch("p_[a-z]", column) is not None


def _add_probabilities(log: LogColumns, stances: pd.DataFrame, notes: list[str]) -> list[str]:
    """Add p_A, p_B, ... scaled to sum to 1, and answers if there are none. Give their letters."""
    names = [name for name in log.names if _is_probability(name)]
    shares = np.stack([log.numbers(name) for name in names], axis=1)
    given = ~np.isnan(shares).all(axis=1)
    totals = np.nansum(shares, axis=1)
    in_percent = given.any() and np.median(totals[given]) > 50
    whole = 100 if in_percent else 1
    wrong = given & ((np.abs(totals / whole - 1) > 0.05) | (shares < 0).any(axis=1))
    log.refuse(wrong, names[0], "and the other probabilities must be at least 0 and sum to 1")
    shares /= np.where(given, totals, 1)[:, None]
    letters = [name.removeprefix("p_").upper() for name in names]
    for at, letter in enumerate(letters):
        stances[f"p_{letter}"] = shares[:, at]

    if "answer" in log.names:
        answers = stances["answer"]
        log.refuse(answers.notna() & ~answers.isin(letters), "answer", "has no p_ column")
        return letters
    note = (
        "The log states no answers, so agents are taken to hear each other's probabilities, "
        "and to answer with their likeliest option."
    )
    likeliest = np.where(given, highest(np.nan_to_num(shares)), -1)
    if ties := int((likeliest == TIE).sum()):
        note += f" In {ties:,} stances that is a tie, which is not right and casts no ballot."
    notes.append(note)
    stances["answer"] = categorical(likeliest.clip(min=-1), letters)
    stances["read"] = "probabilities"
    stances["status"] = categorical((~given).astype(int), ["ok", "missing"])
    return letters
