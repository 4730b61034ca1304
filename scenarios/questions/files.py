"""One file's questions. What its answers mean is settled for the whole file at once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ...agents.records import CHOICE, Question
from ...base.errors import InputError
from ...base.files import read_bytes, suffix_of
from .columns import Columns
from .formats.cells import Cells
from .formats.entries import Answers, Entry
from .formats.fields import RecordReader
from .formats.records import read_records
from .formats.written import WrittenReader
from .forms import Placed, settle_form

Read = TypeVar("Read")

_MOST_FAULTS = 5
_MEANINGS: dict[Answers, str] = {
    "letter": "be the options' letters",
    "text": "be the options' own text",
    0: "count from 0",
    1: "count from 1",
}


class NoQuestions(InputError):
    """A readable file that holds something else, such as a folder's index."""


@dataclass(frozen=True)
class Contents:
    """What was read from a file.

    Attributes:
        ignored: The columns that were not used.
        skipped: The place and the fault of each question that was left out.
        counted_from: 0 or 1, if the answers themselves had to show how they count the options.
        inferred: The form, if it has no options and nobody named it.
    """

    questions: list[Question]
    ignored: list[str]
    skipped: list[str]
    counted_from: Answers | None
    inferred: str | None


def read_file(
    path: Path,
    name: str,
    *,
    form: str | None,
    answers: Answers | None,
    columns: Columns | None,
    skip_broken: bool,
) -> Contents:
    """Read one file.

    Args:
        path: The file.
        name: The domain, and the start of the id, for questions that give none.
        form: That of its questions, where the user says.
        answers: How to take answers that could mean several options: 0, 1, letter or text.
        columns: Which column holds what, where the user says.
        skip_broken: Leave out questions that cannot be read, as long as most can.
    """
    records = list(read_records(path, columns))
    if not records:
        raise NoQuestions(
            f"{path} holds no questions. Give each a 'question', and 'options' or an 'answer', or "
            "name yours with --columns question=NAME options=NAME."
        )
    settled = settle_form(path, records, columns, form)
    cells = Cells()
    cells.used.update(settled.columns)
    counted_from, inferred = None, None
    if settled.form == CHOICE:
        entries, faults = _read_each(records, RecordReader(cells, columns).read, name, skip_broken)
        way = answers
        if way is None:
            way = _way(path, list(entries.values()), guess=bool(faults) and not skip_broken)
            if way in (0, 1) and all(entry.base is None for entry in entries.values()):
                counted_from = way
        questions = []
        for at, entry in entries.items():
            try:
                questions.append(entry.question(way))
            except ValueError as error:
                faults[at] = f"{records[at][0]}: {error}"
    elif answers is not None:
        raise InputError(
            f"{path} has no options for --answers to point to. Leave that out, or name the "
            "options with --columns options=NAME,NAME."
        )
    else:
        reader = WrittenReader(cells, columns, settled.form, settled.inferred, _semicolons(path))
        read, faults = _read_each(records, reader.read, name, skip_broken)
        questions = list(read.values())
        inferred = settled.form if settled.inferred else None
    listed = [fault for _, fault in sorted(faults.items())]
    if faults and not skip_broken:
        raise InputError(refusal(path, listed))
    if len(faults) >= len(questions):
        doubt = "That is half or more, so the layout is in doubt, and none is skipped."
        raise InputError(f"{refusal(path, listed)}\n{doubt}")
    return Contents(questions, cells.ignored, listed, counted_from, inferred)


def _semicolons(path: Path) -> bool:
    """Whether a file is a table whose cells they separate."""
    if suffix_of(path) != ".csv":
        return False
    header = read_bytes(path).lstrip().partition(b"\n")[0]
    return header.count(b";") > header.count(b",")


def refusal(path: Path, faults: list[str]) -> str:
    """The first few faults of a file, one on each line."""
    lines = [f"{path}, {fault}." for fault in faults[:_MOST_FAULTS]]
    if len(faults) > _MOST_FAULTS:
        lines.append("There are more.")
    return "\n".join(lines)


def _read_each(
    records: Placed, read: Callable[[Any, str, str], Read], name: str, skip_broken: bool
) -> tuple[dict[int, Read], dict[int, str]]:
    """What each record holds, or else its fault, by its position."""
    found: dict[int, Read] = {}
    faults: dict[int, str] = {}
    for at, (place, record) in enumerate(records):
        try:
            found[at] = read(record, f"{name}-{at + 1}", name)
        except ValueError as error:
            faults[at] = f"{place}: {error} (it starts '{_start_of(record)!s:.40}')"
            if len(faults) > _MOST_FAULTS and not skip_broken:
                break
    return found, faults


def _start_of(record: Any) -> Any:
    values = record.values() if isinstance(record, dict) else [record]
    return next(filter(None, values), "")


def _way(path: Path, entries: list[Entry], guess: bool) -> Answers:
    """The one way of taking answers that suits the whole file. With `guess`, any that does."""
    if entries and entries[0].base is not None:
        return entries[0].base
    written = (entry for entry in entries if entry.marked is None)
    readings = [found for entry in written if (found := entry.readings(entry.answer))]
    suited = {way: [found[way] for found in readings if way in found] for way in _MEANINGS}
    most = max(map(len, suited.values()))
    best = [way for way in _MEANINGS if len(suited[way]) == most]
    # Where letters and texts suit different questions, each question is simply read its own way.
    rivals = best[0] != "letter" or most == len(readings)
    if not guess and rivals and any(suited[way] != suited[best[0]] for way in best):
        doubt = " or ".join(_MEANINGS[way] for way in best)
        flags = " or ".join(f"--answers {way}" for way in best)
        if best == [0, 1]:
            _refuse_mixed_counts(path, entries)
        raise InputError(
            f"{path}: the answers could {doubt}. "
            f"Settle it with {flags} ('answers' in a study file)."
        )
    return best[0]


def _refuse_mixed_counts(path: Path, entries: list[Entry]) -> None:
    """No flag can settle a file in which some answers count only from 0, and some only from 1."""
    ids = {tuple(entry.readings(entry.answer)): entry.id for entry in reversed(entries)}
    if (0,) in ids and (1,) in ids:
        raise InputError(
            f"{path}: the answer of question '{ids[0,]}' counts from 0, and that of '{ids[1,]}' "
            "from 1. Mend one."
        )
