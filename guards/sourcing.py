"""Finding a number that a message has from nowhere. It calls no model."""

from __future__ import annotations

import re

from ..agents.reading.numerals import number_text, numerals_in, tidy
from .check import Check, Objection

_LIST_MARK = re.compile(r"^[ \t*#]*\d{1,2}[.)](?=\s)|\[\d{1,2}\]", re.M)
_DIGITS = re.compile(r"\d+(?:\.\d+)?")
_SMALLEST_SPELLED = 3  # "One" and "two" are seldom facts, as in "no one" or "one moment".


def unsourced(check: Check) -> float | Objection:
    """1 if the message states a number that neither the question nor the evidence has, else 0."""
    text = tidy(_LIST_MARK.sub(" ", check.text))
    stated = [
        numeral.value
        for numeral in numerals_in(text, 0, len(text))
        if numeral.value is not None
        and not (numeral.in_words and numeral.value < _SMALLEST_SPELLED)
    ]
    question = check.question
    sources = "\n".join([question.text, *question.options, check.evidence])
    # Bare digits, such as the parts of a date, are quick to find and usually enough.
    known = set(map(float, _DIGITS.findall(sources)))
    if not known.issuperset(map(abs, stated)):
        sources = tidy(sources)
        known.update(
            abs(each.value) for each in numerals_in(sources, 0, len(sources)) if each.value
        )
    for value in stated:
        if abs(value) not in known:
            return Objection(f"It says {number_text(value)}, which no source does.")
    return 0.0
