"""A question's options, in whichever shape a file holds them."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ....agents.records import LETTERS
from ....base.sheets import plain_name
from .labels import split_label, without_labels

_TEXT_KEYS = ("text", "option", "answer", "choice", "content", "value", "answer_text", "label")
_LABEL_KEYS = ("label", "key", "letter")
_MARK_KEYS = ("correct", "is_correct", "iscorrect", "right", "is_right", "is_answer")
_TWO_SIDED = (("Yes", "No"), ("True", "False"))
_MARK = re.compile(r"^[*✓✔✅] ?(?=[^*]+$)| [*✓✔✅]$| ?[(\[]correct[)\]]$", re.I)
_HEADING = re.compile(r"(?:options|choices|answer choices):?", re.I)


class Listed(NamedTuple):
    """Options as a file lists them.

    Attributes:
        labels: What the file calls them, if anything.
        marked: The right one's position, if the options themselves show it.
    """

    texts: Sequence[Any]
    labels: Sequence[Any] = ()
    marked: int | None = None


def as_text(value: Any) -> str:
    """A field's value as tidy text. A date or a list is refused."""
    if not isinstance(value, str):
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if not isinstance(value, int | float | None):
            raise ValueError(
                f"'{value!s:.60}' is a {type(value).__name__} where text should be. "
                "In a spreadsheet, format the cells as text and type it again"
            )
        value = "" if value is None else str(value)
    return str(value.encode(errors="replace").decode().replace("\r\n", "\n").strip())


def unpack(cell: str, name: str = "options") -> Any:
    """A list written in one cell: as JSON, as Python or NumPy prints them, or separated."""
    if cell[:1] in ("[", "{") and not split_label(cell):
        spaced = re.sub(r"""(['"])\s+(['"])""", r"\1, \2", cell)
        for parse, text in ((json.loads, cell), (ast.literal_eval, spaced)):
            try:
                return parse(text)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
        raise ValueError(f'the {name} cell is not a valid list. Write ["one", "two"]')
    separator = next((mark for mark in "\n|;" if mark in cell), None)
    return cell.split(separator) if separator else [cell]


def split_options(given: Any, scored: bool) -> Listed:
    """The options that one field lists. With `scored`, a mapping gives each text a 1 or a 0."""
    if isinstance(given, str) and len(given := unpack(given)) == 1 and isinstance(given, list):
        raise ValueError("separate the options with | or give each a column of its own")
    if isinstance(given, dict):
        return _from_mapping(given, scored)
    if not isinstance(given, list | tuple):
        raise ValueError("the options must be a list or a mapping")
    if given and all(isinstance(option, dict) for option in given):
        return _from_objects(given)
    return Listed(given)


def _from_mapping(given: dict[Any, Any], scored: bool) -> Listed:
    if isinstance(given.get("text"), list):
        return Listed(given["text"], given.get("label") or ())
    if isinstance(given.get("choices"), list):
        marks = given.get("labels") or []
        if len(marks) != len(given["choices"]):
            raise ValueError("'choices' and 'labels' must be lists of one length")
        return Listed(given["choices"], marked=_marked(marks))
    marks = list(given.values())
    are_texts = not all(len(str(key)) == 1 for key in given)
    if scored or (are_texts and all(mark in (0, 1) for mark in marks)):
        return Listed(list(given), marked=_marked(marks))
    return Listed(marks, list(given))


def _from_objects(given: Sequence[dict[str, Any]]) -> Listed:
    options = [{plain_name(key): value for key, value in each.items()} for each in given]

    def key_among(names: Sequence[str]) -> str:
        return next((name for name in names if any(name in each for each in options)), "")

    text, label, mark = map(key_among, (_TEXT_KEYS, _LABEL_KEYS, _MARK_KEYS))
    if not text:
        raise ValueError("each option needs a 'text'")
    return Listed(
        [each.get(text) for each in options],
        [each.get(label) for each in options] if label not in ("", text) else (),
        _marked([each.get(mark) for each in options]) if mark else None,
    )


def _marked(marks: Sequence[Any]) -> int:
    right = [at for at, mark in enumerate(marks) if str(mark).lower() in ("1", "1.0", "true")]
    if len(right) != 1:
        raise ValueError(f"{len(right)} options are marked right; exactly one must be")
    return right[0]


def with_mark(listed: Listed) -> Listed:
    """Options of which just one is marked in its text, by a star, a tick or "(correct)"."""
    texts = [as_text(text) for text in listed.texts]
    marked = [at for at, text in enumerate(texts) if _MARK.search(text)]
    if len(marked) != 1:
        return listed
    texts[marked[0]] = _MARK.sub("", texts[marked[0]])
    return Listed(texts, marked=marked[0])


def wrong_options(cells: list[Any]) -> list[str]:
    """The wrong options: one in each of several columns, or all in a single one."""
    if len(cells) == 1:
        cells = unpack(cells[0]) if isinstance(cells[0], str) else cells[0]
    if not isinstance(cells, list):
        cells = [cells]
    return [text for cell in cells if (text := as_text(cell))]


def two_sided(answer: str) -> tuple[str, str] | None:
    """The options that an answer of yes, no, true or false implies."""
    return next((pair for pair in _TWO_SIDED if answer.capitalize() in pair), None)


def ends_in_options(text: str) -> bool:
    """Whether a question's last lines seem to be its options."""
    return _first_option(text.split("\n")) is not None


def _first_option(lines: list[str]) -> int | None:
    for at in range(len(lines) - 2, 0, -1):
        if _is_option_a(lines[at]) or (_is_heading(lines[at - 1]) and lines[at][:2] == "- "):
            return at
    return None


def _is_option_a(line: str) -> bool:
    label = split_label(line.strip())
    return label is not None and label.name == "A"


def _is_heading(line: str) -> bool:
    return _HEADING.fullmatch(line.strip()) is not None


def options_in_text(text: str, answer: str) -> tuple[str, Listed]:
    """A question's text without the options that end it, and those options."""
    lines = text.split("\n")
    if (start := _first_option(lines)) is not None:
        listed = [line.strip().removeprefix("- ") for line in lines[start:] if line.strip()]
        if _is_option_a(lines[start]) and without_labels(listed)[0] == listed:
            raise ValueError("the question's last lines are not all options A, B, C, ...")
        stem = lines[: start - 1] if _is_heading(lines[start - 1]) else lines[:start]
        return "\n".join(stem).strip() or text, Listed(listed)
    if pair := two_sided(answer):
        return text, Listed(pair)
    raise ValueError(
        "it has no options. Put them in 'options', or in columns A, B, C, ..., or name yours with "
        "--columns options=NAME,NAME. A file cannot mix forms; if none has options, give --form"
    )


def tidy_options(listed: Listed) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The options as text, in the order of their letters and without them; and their labels."""
    options = [as_text(option) for option in listed.texts]
    labels = [as_text(label) for label in listed.labels]
    letters = [label.upper() for label in labels]
    if letters and listed.marked is None and sorted(letters) == list(LETTERS[: len(letters)]):
        if len(letters) != len(options):
            raise ValueError(f"it has {len(options)} options and {len(letters)} labels")
        options = [text for _, text in sorted(zip(letters, options, strict=True))]
    while options and not options[-1]:
        options.pop()
    if not 2 <= len(options) <= len(LETTERS):
        raise ValueError(f"a question needs 2 to 26 options, and this has {len(options)}")
    # Labels inside the options' texts would contradict the letters shown after shuffling.
    options, numbers = without_labels(options)
    if "" in options:
        raise ValueError(f"option {options.index('') + 1} is empty")
    if listed.marked is not None and listed.marked >= len(options):
        raise ValueError("the option that is marked right is empty")
    return tuple(options), tuple(labels or numbers)
