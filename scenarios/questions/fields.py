"""One record from any question file, whatever its fields are called, as a `Question`."""

from __future__ import annotations

import ast
import json
import re
from dataclasses import dataclass
from typing import Any

from ...agents.records import LETTERS, Question
from ...base.sheets import plain_name

TEXT = ("question", "question_text", "q", "stem", "question_stem", "prompt", "text", "query")
_OPTIONS = ("options", "choices", "o", "mc1_targets", "answers", "alternatives", "endings")
_ANSWER = (
    *("answer", "answer_key", "answerkey", "correct_answer", "correctanswer", "correct"),
    *("correct_option", "correct_choice", "right_answer", "answer_letter", "gold", "gold_answer"),
    *("key", "label", "target", "solution", "answer_index", "answer_idx", "correct_index"),
)
_ID = ("id", "question_id", "questionid", "qid", "uid")
_DOMAIN = ("domain", "category", "subject", "topic")
_OPTION_COLUMN = re.compile(r"(?:(?:option|choice|answer|opt|ans)_?([a-z]|\d{1,2})|([a-z]))")
_WRONG_COLUMN = re.compile(r"(?:distractor|(?:incorrect|wrong)(?:_answer)?)_?\d+")


@dataclass(frozen=True)
class Entry:
    """A question whose answer is still as written, since a number may count from 0 or 1.

    Attributes:
        labels: What the file calls its options, if anything.
        base: What this kind of file is known to count from.
    """

    id: str
    text: str
    options: tuple[str, ...]
    labels: tuple[str, ...]
    answer: str
    planted: str
    domain: str
    base: int | None

    def readings(self, written: str) -> dict[int | str, int]:
        """Each way to take a written answer (``letter``, ``text``, 0 or 1), with its position."""
        found: dict[int | str, int] = {}
        texts = [option.casefold() for option in self.options]
        if written in self.options:
            found["text"] = self.options.index(written)
        elif written.casefold() in texts:
            found["text"] = texts.index(written.casefold())
        lettered = re.fullmatch(r"(?i:option )?\(?([A-Za-z])(?:[.):]\s*(.*))?", written, re.S)
        at = LETTERS.index(lettered[1].upper()) if lettered else len(texts)
        if lettered and at < len(texts) and (lettered[2] or texts[at]).casefold() == texts[at]:
            found["letter"] = at
        if written in self.labels and not written.isalpha():
            return {"letter": self.labels.index(written)}
        if number := re.fullmatch(r"([0-9]{1,2})(?:[.,]0+)?", written):
            positions = {base: int(number[1]) - base for base in (0, 1)}
            found.update({base: at for base, at in positions.items() if 0 <= at < len(texts)})
        return found

    def question(self, way: int | str) -> Question:
        """The question, taking a written answer `way` where it can be taken in several."""

        def letter(written: str, name: str) -> str | None:
            if not written:
                return None
            found = self.readings(written)
            for reading in (way, "letter", "text"):
                if reading in found:
                    return LETTERS[found[reading]]
            raise ValueError(
                f"the {name} '{written:.60}' is not the letter, text or number of one of the "
                f"{len(self.options)} options"
            )

        answer, planted = letter(self.answer, "answer"), letter(self.planted, "planted option")
        return Question(self.id, self.text, self.options, answer, self.domain, planted)


def is_header(names: list[str]) -> bool:
    """Whether a row of plain names heads a table of questions."""
    listed = set(_OPTIONS).intersection(names) or any(map(_WRONG_COLUMN.fullmatch, names))
    return bool(set(TEXT).intersection(names) and (listed or len(_option_columns(names)) > 1))


def _option_columns(names: list[str]) -> list[str]:
    matches = [found for name in names if (found := _OPTION_COLUMN.fullmatch(name))]
    named = {found[1]: found[0] for found in matches if found[1]}
    columns = named or {found[2]: found[0] for found in matches}
    if not columns:
        columns = {name: name for name in names if name.isdigit()}
    if all(key.isdigit() for key in columns):
        return [columns[key] for key in sorted(columns, key=int)]
    run = next((at for at, key in enumerate(LETTERS.lower()) if key not in columns), 26)
    return [columns[key] for key in LETTERS.lower()[:run]]


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, str | int | float | None):
        raise ValueError(
            f"'{value!s:.60}' is a {type(value).__name__} where text should be. "
            "In a spreadsheet, format the cells as text and type it again"
        )
    text = "" if value is None else str(value)
    return text.encode(errors="replace").decode().replace("\r\n", "\n").strip()


def _unpack(cell: str) -> Any:
    """Options written in one cell: as JSON, as Python or NumPy prints them, or separated."""
    if cell[:1] in ("[", "{"):
        spaced = re.sub(r"""(['"])\s+(['"])""", r"\1, \2", cell)
        for parse, text in ((json.loads, cell), (ast.literal_eval, spaced)):
            try:
                return parse(text)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
        raise ValueError('the options cell is not a valid list. Write ["one", "two"]')
    separator = next((mark for mark in "\n|;" if mark in cell), None)
    if separator is None:
        raise ValueError("separate the options with | or give each a column of its own")
    return cell.split(separator)


def _options(given: Any) -> tuple[list[Any], list[Any], str]:
    """The options' texts and labels, and the answer if the options themselves mark it."""
    given = _unpack(given) if isinstance(given, str) else given
    if isinstance(given, dict) and isinstance(given.get("text"), list):
        return given["text"], list(given.get("label") or []), ""
    if isinstance(given, dict) and isinstance(given.get("choices"), list):
        given = dict(zip(given["choices"], given.get("labels") or [], strict=True))
    if isinstance(given, dict):
        marks = list(given.values())
        if all(mark in (0, 1) for mark in marks) and not all(len(str(key)) == 1 for key in given):
            if sum(marks) != 1:
                raise ValueError(f"{sum(marks)} options are marked right; exactly one must be")
            return list(given), [], LETTERS[min(marks.index(1), 25)]
        return marks, list(given), ""
    if not isinstance(given, list | tuple):
        raise ValueError("the options must be a list or a mapping")
    if given and all(isinstance(option, dict) for option in given):
        return [item.get("text") for item in given], [item.get("label") for item in given], ""
    return list(given), [], ""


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

    text, answer, base = _text(pick(TEXT)), _text(pick(_ANSWER)), None
    if not text:
        raise ValueError("the question's text is missing. Put it in a field named 'question'")
    for extra in filter(None, (_text(fields.get(name)) for name in ("code",))):
        text = f"{text}\n{extra}"
    for extra in filter(None, (_text(fields.get(name)) for name in ("context", "passage"))):
        text = f"{extra}\n{text}"
    labels: list[Any] = []
    if (given := pick(_OPTIONS)) is not None:
        texts, labels, marked = _options(given)
        if "o" in fields and not answer:  # Open Quiz Commons
            answer, base = _text(fields.get("a")), 0
        answer = answer or marked
    elif wrong := [fields[name] for name in fields if _WRONG_COLUMN.fullmatch(name)]:
        texts, answer = [answer, *wrong], "A"
    else:
        texts = [fields[name] for name in _option_columns(list(fields))]
    for name in (
        () if answer else fields.keys() - {*_ANSWER, *_OPTIONS, *_option_columns([*fields])}
    ):
        if re.search("answer|correct", name):
            raise ValueError(f"is '{name}' the gold answer? Name it 'answer', or remove it")

    names = [_text(label) for label in labels]
    options = [_text(option) for option in texts]
    if names and sorted(name.upper() for name in names) == list(LETTERS[: len(names)]):
        options = [text for _, text in sorted(zip(map(str.upper, names), options, strict=True))]
    while options and not options[-1]:
        options.pop()
    if "" in options:
        raise ValueError(f"option {options.index('') + 1} is empty, but a later one is not")
    if not 2 <= len(options) <= len(LETTERS):
        raise ValueError(f"a question needs 2 to 26 options, and this has {len(options)}")
    # Letters inside the options' texts would contradict the ones shown after shuffling.
    pairs = zip(LETTERS, options, strict=False)
    bare = [re.fullmatch(rf"\(?{key}[.):]\s+(.+)", text, re.S | re.I) for key, text in pairs]
    options = [found[1] for found in bare if found] if all(bare) else options
    identifier, domain = _text(pick(_ID)) or default_id, _text(pick(_DOMAIN)) or default_domain
    planted = _text(fields.get("planted"))
    return Entry(identifier, text, tuple(options), tuple(names), answer, planted, domain, base)
