"""Question files: JSON, JSONL and tables."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path
from typing import Any

from ...agents.records import Question
from ...base.errors import InputError
from ...base.files import parse_json, read_text
from ...base.sheets import Row, read_sheet
from .entries import Answers, Entry
from .fields import is_header, read_entry

JSON = (".json", ".jsonl", ".ndjson")
_MOST_FAULTS = 5
SUFFIXES = (*JSON, ".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet")


class NoQuestions(InputError):
    """A readable file that holds something else, such as a folder's index."""


def read_file(path: Path, name: str, answers: Answers | None) -> list[Question]:
    """Read one file.

    Args:
        path: The file.
        name: The domain, and the start of the id, for questions that give none.
        answers: How to take answers that could mean several options: 0, 1, letter or text.
    """
    records = _json_records(path) if path.suffix.lower() in JSON else _table_records(path)
    entries: dict[int, tuple[str, Entry]] = {}
    faults: dict[int, str] = {}
    for number, (place, record) in enumerate(records, 1):
        try:
            entries[number] = place, read_entry(record, f"{name}-{number}", name)
        except ValueError as error:
            values = record.values() if isinstance(record, dict) else [record]
            start = next(filter(None, values), "")
            faults[number] = f"{place}: {error} (it starts '{start!s:.40}')"
            if len(faults) > _MOST_FAULTS:
                break
    if not entries and not faults:
        raise NoQuestions(f"{path} holds no questions. Give each a 'question' and 'options'.")
    way = answers
    if way is None:
        way = _way(path, [entry for _, entry in entries.values()], guess=bool(faults))
    questions = []
    for number, (place, entry) in entries.items():
        try:
            questions.append(entry.question(way))
        except ValueError as error:
            faults[number] = f"{place}: {error}"
    if faults:
        listed = [f"{path}, {fault}." for _, fault in sorted(faults.items())]
        if len(listed) > _MOST_FAULTS:
            listed = [*listed[:_MOST_FAULTS], "There are more."]
        raise InputError("\n".join(listed))
    return questions


def _way(path: Path, entries: list[Entry], guess: bool) -> Answers:
    """The one way of taking answers that suits the whole file. With `guess`, any that does."""
    if entries and entries[0].base is not None:
        return entries[0].base
    readings = [found for entry in entries if (found := entry.readings(entry.answer))]
    ways: list[Answers] = ["letter", "text", 0, 1]
    suited = {way: [found[way] for found in readings if way in found] for way in ways}
    most = max(map(len, suited.values()))
    best = [way for way in ways if len(suited[way]) == most]
    if not guess and best[0] != "letter" and any(suited[way] != suited[best[0]] for way in best):
        meanings = {0: "count from 0", 1: "count from 1", "text": "be the options' own text"}
        doubt = " or ".join(meanings[way] for way in best)
        flags = " or ".join(f"--answers {way}" for way in best)
        raise InputError(
            f"{path}: the answers could {doubt}. "
            f"Settle it with {flags} ('answers' in a study file)."
        )
    return best[0]


def _json_records(path: Path) -> Iterator[tuple[str, Any]]:
    text = read_text(path)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    first = lines[0][1].strip() if lines else ""
    by_line = first.startswith("{") and (first.endswith("}") or path.suffix.lower() != ".json")
    if len(lines) > 1 and by_line and first != "{":
        for number, line in lines:
            yield f"line {number}", parse_json(line, path, number)
        return
    data = parse_json(text, path)
    if isinstance(data, dict):
        lists = [data[key] for key in ("data", "questions", "items", "rows") if key in data]
        if lists:
            data = lists[0]
        elif is_header([str(key).lower() for key in data]):
            data = [data]  # The file is a single question.
    if isinstance(data, list):
        for number, record in enumerate(data, 1):
            yield f"question {number}", record


def _table_records(path: Path) -> Iterator[tuple[str, Any]]:
    sheet = read_sheet(path, is_header)
    header = sheet.header
    if header is None:
        yield from _headless_records(path, sheet.rows)
        return
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path} has two columns named '{twice[0]}'. Rename one.")
    for line, cells in sheet.rows:
        yield f"row {line}", dict(zip(header, cells, strict=True))


def _headless_records(path: Path, rows: list[Row]) -> Iterator[tuple[str, Any]]:
    """Rows in MMLU's shape: the question, its options, and the answer's letter."""
    rows = list(dropwhile(lambda row: len(_filled(row)) == 1, rows))  # Titles have one cell.
    first = _filled(rows[0]) if rows else []
    width = len(first)
    if width < 4 or len(str(first[-1])) != 1:
        raise InputError(
            f"{path}: no header was recognised. "
            "Name the columns question, A, B, C, ... (or options) and answer."
        )
    for line, indented in rows:
        cells = list(dropwhile(lambda cell: cell == "", indented))
        if len(cells) < width or any(cells[width:]):
            raise InputError(f"{path}, row {line}: expected {width} cells, or add a header.")
        text, *options, answer = cells[:width]
        yield f"row {line}", {"question": text, "options": options, "answer": answer}


def _filled(row: Row) -> list[Any]:
    _, cells = row
    return [cell for cell in cells if cell != ""]
