"""The kinds of answer that a question can take, one module for each."""

from __future__ import annotations

from ...base.errors import InputError, suggest
from ..records import Question
from .choice import Choice
from .claim import Claim
from .form import Form
from .number import Number
from .scale import Scale
from .text import Text

FORMS: dict[str, Form] = {
    form.name: form for form in (Choice(), Number(), Text(), Claim(), Scale())
}
# The fields of a question that only some forms use.
_ONLY_IN = {"accepted": Text.name, "working": Number.name, "bounds": Scale.name}


def form_of(question: Question) -> Form:
    """A question's form."""
    if question.form not in FORMS:
        raise InputError(f"no form is called '{question.form}'. {suggest(question.form, FORMS)}")
    return FORMS[question.form]


def checked(question: Question) -> Question:
    """A question with its answers as canonical text, or an `InputError` that says what is wrong."""
    form = form_of(question)
    for field, name in _ONLY_IN.items():
        if getattr(question, field) and form.name != name:
            raise InputError(f"'{field}' is only for the form {name}, and this is {form.name}")
    return form.checked(question)
