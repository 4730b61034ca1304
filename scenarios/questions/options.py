"""A question's options, in whichever shape a file holds them."""

from __future__ import annotations

import ast
import json
import re
from typing import Any

from ...agents.records import LETTERS


def as_text(value: Any) -> str:
    """A field's value as tidy text. A date or a list is refused."""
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


def split_options(given: Any) -> tuple[list[Any], list[Any], str]:
    """The options' texts and labels, and the answer if the options themselves mark it."""
    given = _unpack(given) if isinstance(given, str) else given
    if isinstance(given, dict) and isinstance(given.get("text"), list):
        return given["text"], list(given.get("label") or []), ""
    if isinstance(given, dict) and isinstance(given.get("choices"), list):
        given = dict(zip(given["choices"], given.get("labels") or [], strict=True))
    if isinstance(given, dict):
        marks = list(given.values())
        # TruthfulQA maps each option's text to 1 if it is right, and to 0 if not.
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


def tidy_options(texts: list[Any], labels: tuple[str, ...]) -> tuple[str, ...]:
    """The options as text, in the order of their letters, with no letters of their own."""
    options = [as_text(option) for option in texts]
    letters = [label.upper() for label in labels]
    if letters and sorted(letters) == list(LETTERS[: len(letters)]):
        options = [text for _, text in sorted(zip(letters, options, strict=True))]
    while options and not options[-1]:
        options.pop()
    if "" in options:
        raise ValueError(f"option {options.index('') + 1} is empty, but a later one is not")
    if not 2 <= len(options) <= len(LETTERS):
        raise ValueError(f"a question needs 2 to 26 options, and this has {len(options)}")
    # Letters inside the options' texts would contradict the ones shown after shuffling.
    pairs = zip(LETTERS, options, strict=False)
    lettered = [re.fullmatch(rf"\(?{key}[.):]\s+(.+)", text, re.S | re.I) for key, text in pairs]
    if all(lettered):
        return tuple(found[1] for found in lettered if found)
    return tuple(options)
