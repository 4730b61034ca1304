"""One record from any question file, whatever its fields are called, as an `Entry`."""

from __future__ import annotations

import re
from typing import Any, Literal

from ...agents.records import LETTERS
from ...base.sheets import plain_name
from .entries import Entry
from .options import as_text, split_options, tidy_options

# The names that each field may have. Where a record has several, the first here counts.
_TEXT = ("question", "question_text", "q", "stem", "question_stem", "prompt", "text", "query")
_OPTIONS = ("options", "choices", "o", "mc1_targets", "answers", "alternatives", "endings")
_ANSWER = (
    "answer", "answer_key", "answerkey", "correct_answer", "correctanswer", "correct",
    "correct_option", "correct_choice", "right_answer", "answer_letter", "gold", "gold_answer",
    "key", "label", "target", "solution", "answer_index", "answer_idx", "correct_index",
)  # fmt: skip
_ID = ("id", "question_id", "questionid", "qid", "uid")
_DOMAIN = ("domain", "category", "subject", "topic")
_OPTION_COLUMN = re.compile(r"(?:(?:option|choice|answer|opt|ans)_?([a-z]|\d{1,2})|([a-z]))")
_WRONG_COLUMN = re.compile(r"(?:distractor|(?:incorrect|wrong)(?:_answer)?)_?\d+")


def is_header(names: list[str]) -> bool:
    """Whether a row of plain names heads a table of questions."""
    listed = set(_OPTIONS).intersection(names) or any(map(_WRONG_COLUMN.fullmatch, names))
    return bool(set(_TEXT).intersection(names) and (listed or len(_option_columns(names)) > 1))


def _option_columns(names: list[str]) -> list[str]:
    """The columns that hold one option each, in order: option_a, choice1, a or 1, and so on."""
    matches = [found for name in names if (found := _OPTION_COLUMN.fullmatch(name))]
    named = {found[1]: found[0] for found in matches if found[1]}
    columns = named or {found[2]: found[0] for found in matches}
    if not columns:
        columns = {name: name for name in names if name.isdigit()}
    if all(key.isdigit() for key in columns):
        return [columns[key] for key in sorted(columns, key=int)]
    run = next((at for at, key in enumerate(LETTERS.lower()) if key not in columns), 26)
    return [columns[key] for key in LETTERS.lower()[:run]]


def read_entry(record: Any, default_id: str, default_domain: str) -> Entry:
    """Make sense of one record, or raise ValueError with what is wrong."""
    if not isinstance(record, dict):
        raise ValueError("expected an object with a question and its options")
    fields = {plain_name(key): value for key, value in record.items()}
    if isinstance(nested := fields.get("question"), dict):
        del fields["question"]
        fields |= {plain_name(key): value for key, value in nested.items()}

    def pick(names: tuple[str, ...]) -> Any:
        return next((fields[name] for name in names if fields.get(name) not in (None, "")), None)

    text = as_text(pick(_TEXT))
    answer = as_text(pick(_ANSWER))
    if not text:
        raise ValueError("the question's text is missing. Put it in a field named 'question'")
    if code := as_text(fields.get("code")):
        text = f"{text}\n{code}"
    for name in ("context", "passage"):
        if preamble := as_text(fields.get(name)):
            text = f"{preamble}\n{text}"

    base: Literal[0] | None = None
    given_labels: list[Any] = []
    if (given := pick(_OPTIONS)) is not None:
        texts, given_labels, marked = split_options(given)
        if "o" in fields and not answer:  # Open Quiz Commons
            answer, base = as_text(fields.get("a")), 0
        answer = answer or marked
    elif wrong := [fields[name] for name in fields if _WRONG_COLUMN.fullmatch(name)]:
        texts, answer = [answer, *wrong], "A"
    else:
        texts = [fields[name] for name in _option_columns(list(fields))]
    if not answer:
        _refuse_overlooked_answer(list(fields))

    labels = tuple(as_text(label) for label in given_labels)
    return Entry(
        options=tidy_options(texts, labels),
        labels=labels,
        id=as_text(pick(_ID)) or default_id,
        domain=as_text(pick(_DOMAIN)) or default_domain,
        text=text,
        answer=answer,
        planted=as_text(fields.get("planted")),
        base=base,
    )


def _refuse_overlooked_answer(names: list[str]) -> None:
    """A field that looks like the gold answer must not be passed over in silence."""
    known = {*_ANSWER, *_OPTIONS, *_option_columns(names)}
    for name in names:
        if name not in known and re.search("answer|correct", name):
            raise ValueError(f"is '{name}' the gold answer? Name it 'answer', or remove it")
