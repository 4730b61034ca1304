"""Which answer a program's output gives."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...agents import Reply
from ...agents.forms.choice import read_stance
from ...agents.forms.claim import READINGS, SILENT, reading_query
from ...agents.forms.form import Query, ask_reader
from ...agents.prompts import fill
from ...agents.reading.phrases import find_phrase
from ..proxy.judging import Asker, consult
from ..study.cases import Case
from ..study.setup import PipelineSetup
from ..wire.editing import words_in

_MOST_READ = 20_000  # Characters, from the end.
_ANNOUNCED = re.compile(r"\banswer(?: is|:)", re.I)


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


async def read_answer(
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
    if case.key.options:
        stance = read_stance([Reply(text)], case.key.options, "answer", answer_first=False)
        if stance.answer:
            return Reading(stance.answer)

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
