"""The records that a question file holds, whether it is JSON, a table or plain text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import dropwhile
from pathlib import Path
from typing import Any

from ....base.errors import InputError, first_few
from ....base.files import JSON_SUFFIXES, json_lines, parse_json, read_text, suffix_of
from ....base.sheets import (
    IsHeader,
    Row,
    Sheet,
    parse_sheet,
    plain_name,
    read_binary_sheet,
    read_sheet,
)
from ..columns import Columns, given_columns
from .blocks import block_records, has_blocks, refuse_gift
from .layout import is_header, layout_of, written_layout_of

# A record, after its place in the file.
Records = Iterator[tuple[str, Any]]
_LISTS = ("data", "questions", "items", "rows", "examples", "samples", "results")
_TABLE_SUFFIXES = (".csv", ".tsv")
_ID = re.compile(r"[\w#.-]{0,40}\d[\w#.-]{0,40}")


def read_records(path: Path, columns: Columns | None) -> Records:
    """Each record of a file, with its place."""
    heads = partial(is_header, columns=columns)
    if suffix_of(path) in JSON_SUFFIXES:
        return _json_records(read_text(path), path, heads)
    sheet = read_binary_sheet(path, heads)
    if sheet is None:
        text = read_text(path)
        if suffix_of(path) not in _TABLE_SUFFIXES and not _starts_as_table(text, columns):
            refuse_gift(text, path)
            if has_blocks(text):
                return block_records(text, path)
        sheet = parse_sheet(text, path, heads)
    return _table_records(sheet, path, columns)


def read_named_records(path: Path, heads: IsHeader) -> Records:
    """The same for a file of something else, as JSON or as a table with a header."""
    if suffix_of(path) in JSON_SUFFIXES:
        yield from _json_records(read_text(path), path, heads)
    elif (sheet := read_sheet(path, heads)).header:
        _refuse_twins(sheet.header, path)
        for line, cells in sheet.rows:
            yield f"row {line}", dict(zip(sheet.header, cells, strict=True))


def _refuse_twins(header: list[str], path: Path) -> None:
    names = [plain_name(name) for name in header]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path} has two columns named '{twice[0]}'. Rename one.")


def _starts_as_table(text: str, columns: Columns | None) -> bool:
    lines = text[:10_000].split("\n")[:10]
    return any(is_header(line.split(mark), columns) for line in lines for mark in ",;\t|")


def _json_records(text: str, path: Path, heads: IsHeader) -> Records:
    if lines := json_lines(text, path):
        for number, record in lines:
            yield f"line {number}", record
        return
    data, shared = parse_json(text, path), {}
    if isinstance(data, dict):
        if prefix := data.get("task_prefix"):  # BIG-bench gives a task's instructions once.
            shared = {"task_prefix": prefix}
        lists = [data[key] for key in _LISTS if isinstance(data.get(key), list)]
        if lists:
            data = lists[0]
        elif heads(list(data)) or isinstance(data.get("question"), dict):
            data = [data]  # The file is a single question.
    if isinstance(data, list):
        for number, record in enumerate(data, 1):
            yield f"question {number}", shared | record if isinstance(record, dict) else record


def _table_records(sheet: Sheet, path: Path, columns: Columns | None) -> Records:
    if sheet.header is None:
        yield from _headless_records(path, sheet.rows, columns)
        return
    _refuse_twins(sheet.header, path)
    # A header that ends in a separator has an unnamed column, which holds nothing to ignore.
    blank = [at for at, name in enumerate(sheet.header) if not name]
    unnamed = any(cells[at] != "" for _, cells in sheet.rows for at in blank)
    layout = layout_of(tuple(sheet.header), columns)
    written = written_layout_of(tuple(sheet.header), columns)
    content = (
        *(layout.question or written.question),
        *layout.options,
        *layout.each_option,
        *layout.wrong,
        *(layout.answer or written.answer),
        *written.claim,
    )
    for line, cells in sheet.rows:
        record = dict(zip(sheet.header, cells, strict=True))
        if all(record.get(name) == "" for name in content):
            continue  # A template numbers more rows than were filled in.
        if not unnamed:
            record.pop("", None)
        yield f"row {line}", record


def _headless_records(path: Path, rows: list[Row], columns: Columns | None) -> Records:
    """Rows by the user's numbers, or else in MMLU's shape: question, options, answer."""
    rows = list(dropwhile(lambda row: len(_filled(row)) == 1, rows))  # Titles have one cell.
    first = _filled(rows[0]) if rows else []
    given = [column for wanted in given_columns(columns).values() for column in wanted]
    if given and all(isinstance(column, int) for column in given):
        for line, cells in rows:
            yield f"row {line}", {f"{at}": cell for at, cell in enumerate(cells, 1)}
        return
    width = len(first)
    if given or width < 4 or len(str(first[-1])) != 1:
        raise InputError(_no_header(path, first, columns))
    has_id = _starts_with_id(path, [_filled(row) for row in rows])
    for line, indented in rows:
        cells = list(dropwhile(lambda cell: cell == "", indented))
        if len(cells) < width or any(cells[width:]):
            raise InputError(f"{path}, row {line}: expected {width} cells, or add a header.")
        identifier = {"id": cells.pop(0)} if has_id else {}
        text, *options, answer = cells[: width - len(identifier)]
        yield f"row {line}", {**identifier, "question": text, "options": options, "answer": answer}


def _no_header(path: Path, first: list[Any], columns: Columns | None) -> str:
    found = f" in '{first_few([f'{cell!s:.30}' for cell in first], 8)}'" if first else ""
    try:
        layout_of(tuple(map(str, first)), columns)
    except ValueError as error:
        return f"{path}: {error}"
    return (
        f"{path}: no header was recognised{found}. Name the columns question, "
        "A, B, C, ... (or options) and answer, or say which is which: --columns question=NAME "
        "options=NAME,NAME answer=NAME. With no header, give their numbers. Without "
        "options, a question needs an answer, a claim, or a low and a high."
    )


def _starts_with_id(path: Path, rows: list[list[Any]]) -> bool:
    """Whether an id stands before each question. Any other column there is refused."""
    pairs = [(str(cells[0]), str(cells[1])) for cells in rows if len(cells) > 1]
    ids = {first for first, _ in pairs if _ID.fullmatch(first)}
    if len(ids) == len(pairs) and any(re.search(r"[^\W\d]", second) for _, second in pairs):
        return True
    asked = [
        sum(cell.endswith(("?", "？")) for cell in cells) for cells in zip(*pairs, strict=True)
    ]
    if asked[1] > asked[0] or all(first.isdecimal() for first, _ in pairs):
        raise InputError(
            f"{path} has no header, and its first column does not look like the question. "
            "Add a header, or number the columns: --columns question=2 options=3,4,5 answer=6."
        )
    return False


def _filled(row: Row) -> list[Any]:
    _, cells = row
    return [cell for cell in cells if cell != ""]
