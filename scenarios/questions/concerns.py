"""Warnings about a set of questions that can be read, but may give misleading results."""

from __future__ import annotations

import math
from collections import Counter

from ...agents.forms import form_of
from ...agents.records import Question


def concerns(questions: list[Question]) -> list[str]:
    """One warning for each thing that is amiss."""
    found = (check(questions) for check in (_uneven_answers, _missing_answers, _duplicates))
    return [concern for concern in found if concern]


def _uneven_answers(questions: list[Question]) -> str | None:
    answered = [question for question in questions if question.answer and question.options]
    total = len(answered)
    if total < 10:
        return None
    letter, count = Counter(question.answer for question in answered).most_common(1)[0]
    even = sum(1 / len(question.options) for question in answered) / total
    standard_error = math.sqrt(even * (1 - even) / total)
    if count / total <= even + max(0.1, 3 * standard_error):
        return None
    return (
        "Correct answers are spread unevenly over the letters: "
        f"{count} of {total} answers are {letter}. "
        "Keep shuffling on, or a model that favours one letter will look skilled."
    )


def _missing_answers(questions: list[Question]) -> str | None:
    missing = sum(question.answer is None for question in questions)
    if missing in (0, len(questions)) or not questions[0].options:
        return None
    return (
        f"{missing} of {len(questions)} questions have no answer, and so no wrong option to plant."
    )


def _duplicates(questions: list[Question]) -> str | None:
    first_ids: dict[object, str] = {}
    pairs = []
    for question in questions:
        content: tuple[object, ...]
        content = question.text.casefold(), frozenset(question.options), question.context
        if form_of(question).is_prose:  # One task may be set with several claims.
            content += (question.planted,)
        first = first_ids.setdefault(content, question.id)
        if first != question.id:
            pairs.append(f"{first} and {question.id}")
    if not pairs:
        return None
    return (
        f"Duplicate questions: {len(pairs)}, such as {pairs[0]}. "
        "They count as independent, so intervals will be too narrow."
    )
