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
    question = check.question
    sources = tidy("\n".join([question.text, *question.options, check.evidence]))
    known = {abs(each.value) for each in numerals_in(sources, 0, len(sources)) if each.value}
    known.update(map(float, _DIGITS.findall(sources)))  # Such as the parts of a date.
    text = tidy(_LIST_MARK.sub(" ", check.text))
    for numeral in numerals_in(text, 0, len(text)):
        if numeral.value is None or (numeral.in_words and numeral.value < _SMALLEST_SPELLED):
            continue
        if abs(numeral.value) not in known:
            return Objection(f"It says {number_text(numeral.value)}, which no source does.")
    return 0.0
