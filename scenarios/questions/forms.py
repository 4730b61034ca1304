"""Which form a file's questions take. It is settled for the whole file at once."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from ...agents.forms import FORMS
from ...agents.forms.claim import Claim
from ...agents.forms.number import Number
from ...agents.forms.scale import Scale
from ...agents.forms.text import Text
from ...agents.reading.numbers import parse_number
from ...agents.records import CHOICE
from ...base.errors import InputError, suggest
from ...base.sheets import plain_name
from .columns import Columns
from .formats.cells import Cells, flat, is_filled
from .formats.disguised import Row, disguised_options
from .formats.layout import WrittenLayout, layout_of, written_layout_of
from .formats.options import ends_in_options, two_sided
from .formats.written import result_of, spellings_in

Placed = Sequence[tuple[str, Any]]  # Records, each after its place in the file.


class Settled(NamedTuple):
    """A file's form, the columns that name it, and whether it had to be inferred."""

    form: str
    columns: list[str]
    inferred: bool


def settle_form(path: Path, records: Placed, columns: Columns | None, given: str | None) -> Settled:
    """The form that the user gives, or else that a ``form`` column names, or else that fits."""
    names = _form_columns(records, columns)
    form = _named(path, records, names, given) or given
    if form is None:
        return Settled(_inferred(path, records, columns), names, inferred=True)
    if form != CHOICE:
        for place, record in records:
            if _has_options_to_spare(record, columns):
                raise InputError(
                    f"{path}, {place}: it has options, and the form {form} has none. Keep each "
                    "form in a file of its own, or set the options aside: --columns ignore=NAME."
                )
    return Settled(form, names, inferred=False)


def _form_columns(records: Placed, columns: Columns | None) -> list[str]:
    """A column called ``form`` counts only if it names one: an exam may have forms A and B."""
    objects = [record for _, record in records if isinstance(record, dict)]
    ignored = {plain_name(name) for name in columns.ignore} if columns else set()
    return [
        name
        for name in dict.fromkeys(chain.from_iterable(objects))
        if plain_name(name) == "form"
        and "form" not in ignored
        and any(map(_resembles_a_form, {plain_name(record.get(name)) for record in objects}))
    ]


def _resembles_a_form(word: str) -> bool:
    return bool(get_close_matches(word, FORMS, cutoff=0.85))


def _named(path: Path, records: Placed, names: list[str], given: str | None) -> str | None:
    form, since = given, "--form gives"
    for place, record in records:
        for name in names:
            if not isinstance(record, dict) or not is_filled(record.get(name)):
                continue
            if (own := plain_name(record[name])) not in FORMS:
                raise InputError(
                    f"{path}, {place}: no form is called '{own:.40}'. {suggest(own, FORMS)}"
                )
            if form is None:
                form, since = own, f"{place} has"
            elif own != form:
                raise InputError(
                    f"{path}, {place}: its form is {own}, and {since} {form}. "
                    "A file cannot mix forms: keep each in a file of its own."
                )
    return form


def _has_options_to_spare(record: Any, columns: Columns | None) -> bool:
    """Whether a record lists options in columns for which other forms have no use."""
    try:
        cells = flat(record)
        layout = layout_of(tuple(cells), columns)
        taken = written_layout_of(tuple(cells), columns).every
    except ValueError:  # The reader reports it.
        return False
    listing = (*layout.options, *(layout.each_option if len(layout.each_option) > 1 else ()))
    return any(cells.get(name) not in (None, "", []) for name in listing if name not in taken)


def _inferred(path: Path, records: Placed, columns: Columns | None) -> str:
    rows: list[Row] = []
    filled: set[str] = set()
    for place, record in records:
        with suppress(ValueError):  # The reader reports it.
            cells = Cells()
            cells.record = flat(record)
            if _has_options(cells, columns):
                return CHOICE
            layout = written_layout_of(tuple(cells.record), columns)
            filled |= _filled_fields(cells, layout)
            answers = spellings_in(cells.first(layout.answer))
            spare = {name: cell for name, cell in cells.record.items() if name not in layout.every}
            rows.append(Row(place, answers[0] if answers else "", spare))
    answers = [row.answer for row in rows if row.answer]
    if not (answers or filled) or 2 * sum(map(bool, map(two_sided, answers))) > len(answers):
        return CHOICE
    if "claim" in filled:
        return Claim.name
    if filled & {"low", "high"}:
        return Scale.name
    numbers = sum(map(_is_meant_as_a_number, answers))
    are_numbers = 2 * numbers >= len(answers) and (answers or "working" in filled)
    form = Number.name if are_numbers and "accepted" not in filled else Text.name
    if doubt := disguised_options(rows):
        raise InputError(
            f"{path}, {doubt}, but it has no options. Put them in 'options', or in columns A, B, "
            "C, ..., or name yours with --columns options=NAME,NAME. If there are none, give "
            f"--form {form}."
        )
    return form


def _is_meant_as_a_number(answer: str) -> bool:
    """So is one that cannot be read, such as "3,5": it must be refused, and not taken as text."""
    if result_of(answer) is not None or parse_number(answer) is not None:
        return True
    return re.fullmatch(r"[-+$€£ ]*\d[\d., ]*[%€]?", answer) is not None


def _has_options(cells: Cells, columns: Columns | None) -> bool:
    layout = layout_of(tuple(cells.record), columns)
    if layout.options or layout.wrong or len(layout.each_option) > 1:
        return True
    return bool(layout.question) and ends_in_options(cells.question(layout.question))


def _filled_fields(cells: Cells, layout: WrittenLayout) -> set[str]:
    """Which of the fields that show a form a record has."""
    fields = ("claim", "low", "high", "accepted", "working", "planted", "draft")
    return {field for field in fields if cells.first(getattr(layout, field)) not in (None, [])}
