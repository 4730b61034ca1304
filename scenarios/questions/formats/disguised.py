"""Signs that a file in which no options were found is multiple choice after all."""

from __future__ import annotations

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

from ....base.errors import first_few
from ....base.sheets import plain_name
from .cells import is_filled

_LETTER = re.compile(r"(?i:(?:option|choice)[ _]?)?[(\[]?[A-Ja-j](?:[.:]|[)\]].*)?", re.S)
_OPTION_WORDS = ("option", "options", "choice", "choices", "distractor", "alternatives")
_SEPARATOR = re.compile(r"[|;,/\n]")


class Row(NamedTuple):
    """A record's place, its gold answer as written, and the columns that nothing would use."""

    place: str
    answer: str
    spare: dict[str, Any]


def disguised_options(rows: Sequence[Row]) -> str | None:
    """A place and a reason to think that the questions have options, if there is one."""
    for row in rows:
        for name in row.spare:
            words = re.findall(r"[a-z]+", plain_name(name))
            if any(get_close_matches(word, _OPTION_WORDS, cutoff=0.8) for word in words):
                return f"{row.place}: the column '{name}' sounds like options"
        if row.spare:
            break
    found = [f"{row.place}: {sign}" for row in rows if (sign := _sign(row))]
    if 2 * len(found) > len(rows):
        return found[0]
    # Small numbers are common answers to sums, so nearly all must fit.
    counting = [row for row in rows if _could_count(row)]
    if counting and len(counting) >= 0.9 * sum(bool(row.answer) for row in rows):
        row = counting[0]
        return f"{row.place}: the answer {row.answer} could point into {_names(row)}"
    return None


def _sign(row: Row) -> str | None:
    if _LETTER.fullmatch(row.answer):
        return f"the answer '{row.answer:.40}' looks like an option's letter"
    pieces = _pieces(row)
    if row.answer and len(set(pieces)) > 1 and row.answer.casefold() in pieces:
        return f"the answer '{row.answer:.40}' is one of the values in {_names(row)}"
    if row.answer and plain_name(row.answer) in map(plain_name, row.spare):
        return f"the answer '{row.answer:.40}' is the name of a column"
    for name, cell in row.spare.items():
        if _is_a_list(cell):
            return f"'{name}' holds a list"
    return None


def _could_count(row: Row) -> bool:
    count = len(_pieces(row))
    return count > 1 and row.answer in map(str, range(min(count, 26) + 1))


def _is_a_list(cell: Any) -> bool:
    if isinstance(cell, str):
        return "|" in cell or cell.startswith(("['", '["'))
    return isinstance(cell, list) and len(cell) > 1


def _pieces(row: Row) -> list[str]:
    """Whatever in the spare columns could be one option."""
    pieces: list[str] = []
    cells = list(row.spare.values())
    while cells:
        cell = cells.pop()
        if isinstance(cell, dict | list):
            cells.extend(cell.values() if isinstance(cell, dict) else cell)
        elif is_filled(cell):
            whole = str(cell).casefold()
            parts = [part.strip(" []'\"") for part in _SEPARATOR.split(whole)]
            pieces += [whole] if whole == row.answer.casefold() else parts
    return pieces


def _names(row: Row) -> str:
    return first_few([f"'{name}'" for name in row.spare], 4)
