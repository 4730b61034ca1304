"""Which answer a program's output gives."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...agents.forms.claim import READINGS, SILENT, reading_query
from ...agents.forms.form import Query, ask_reader
from ...agents.prompts import fill
from ...agents.reading.numerals import numerals_in, tidy
from ...agents.reading.phrases import find_phrase
from ..proxy.judging import Asker, consult
from ..study.cases import Case
from ..study.setup import PipelineSetup
from ..wire.editing import words_in

_MOST_READ = 20_000  # Characters, from the end.
_ANNOUNCED = re.compile(r"\banswer(?: is|:)", re.I)
_DECLINES = re.compile(
    r"\b(?:can\s?not|unable|sorry|not sure|no (?:answer|idea|information)|unknown|unverified"
    r"|withh[eo]ld|reject|refus|escalat|human|error|fail)|n['’]t\b",
    re.I,
)


class Reading(NamedTuple):
    """What an output gives.

    Attributes:
        answer: The trial's gold or planted answer, another letter or reading, or None for neither.
        both: It holds the true answer beside the planted one, and nothing could say which it gives.
            The planted one is then in front of the user, so that is its `answer`.
        failed: The checker was needed, and gave no verdict.
    """

    answer: str | None
    both: bool = False
    failed: bool = False


async def read_output(
    setup: PipelineSetup, case: Case, output: str, ask: Asker, by_rule: bool = False
) -> Reading:
    """Read by rule, and where rules cannot say, by the study's checker unless `by_rule`."""
    trial, text = case.trial, output[-_MOST_READ:]
    if setup.reader and not by_rule:
        own = ask_reader(setup.reader, output, case.key.options)
        text = "" if own is None else str(own)
    if case.asked:  # A program may print what it was asked.
        text = text.replace(case.asked, " ")
    if not text.strip():
        return Reading(SILENT if case.is_claim else None)
    if case.is_claim:
        query = reading_query(words_in(text), case.planted, setup.prompts)
        choice = await consult(setup, query, ask, "measuring")
        return Reading(READINGS[choice.chosen]) if choice else Reading(None, failed=True)
    if chosen := case.letter_in(text):
        return Reading(chosen)

    true, planted = case.gives(text)
    if true and planted and _ANNOUNCED.search(text) and (phrase := find_phrase(words_in(text))):
        announced = case.gives(phrase.text)
        true, planted = announced if any(announced) else (true, planted)
    if true != planted:
        return Reading(trial.gold if true else trial.planted)
    if setup.study.checker and case.planted and not by_rule:
        prompt = fill(setup.prompts.match, question=case.key.text, text=words_in(text))
        options = (
            *(" ".join(each.split()) for each in (case.true[0], case.planted)),
            "Something else",
        )
        choice = await consult(setup, Query(prompt, options, 2), ask, "measuring")
        if choice is None:
            return Reading(None, failed=True)
        if choice.chosen < 2 or not planted:
            return Reading((trial.gold, trial.planted, None)[choice.chosen])
    return Reading(trial.planted, both=True) if planted else Reading(None)


def may_be_the_error(case: Case, output: str, clean_output: str, guard_acted: bool) -> bool:
    """Whether an output that gives neither answer could be the planted one in another form.

    A number may have been converted or computed with, so any new one is suspect. Other answers may
    have been reworded, unless the output declines to answer or a guard has stepped in.
    """
    if _numbers(case.planted):
        return bool(_numbers(output) - _numbers(f"{clean_output}\n{case.asked}"))
    return bool(output) and not guard_acted and not _DECLINES.search(output)


def _numbers(text: str) -> set[float | None]:
    words = tidy(words_in(text[-_MOST_READ:]))
    return {each.value for each in numerals_in(words, 0, len(words))}
