"""Tables as people save them: any separator, title rows, blank rows, xlsx or Parquet."""

from __future__ import annotations

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import InputError
from .files import MAX_FILE_BYTES, read_bytes, read_text

Row = tuple[int, list[Any]]  # A row's number in its file, and its cells.
_END = "end"
_SEARCHED = 50  # Rows in which a header is looked for.
# The export writes an apostrophe before text that a spreadsheet would run.
_GUARDED = re.compile(r"'(?=\s*[=+\-@])")


@dataclass(frozen=True)
class Sheet:
    """A table's rows. `header` is None if no row was recognised as one."""

    header: list[str] | None
    rows: list[Row]


def plain_name(name: object) -> str:
    """A column's name without case, spacing or punctuation: ``Option A`` is ``option_a``."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(name))
    return re.sub(r"[\W_]+", "_", spaced.lower()).strip("_")


def read_sheet(path: Path, is_header: Callable[[list[str]], bool]) -> Sheet:
    """Read a table. Its header is the first row whose plain names satisfy `is_header`."""
    data = read_bytes(path)
    if data.startswith(b"\xd0\xcf\x11\xe0") or path.suffix.lower() in (".ods", ".numbers"):
        raise InputError(f"{path} is an old, locked or foreign workbook. Save it as .xlsx or CSV.")
    if data.startswith(b"PAR1"):
        return _split(_parquet(path, data), is_header)
    if data.startswith(b"PK\x03\x04"):
        sheets = [_split(rows, is_header) for rows in _workbook(path, data)]
        sheets = [sheet for sheet in sheets if sheet.header] or [s for s in sheets if s.rows]
        if len(sheets) != 1:
            raise InputError(f"{path} has {len(sheets)} sheets with a table. Keep exactly one.")
        return sheets[0]
    text = read_text(path)
    # A quotation mark that is never closed swallows the rest of the file into one cell.
    *rows, (line, cells) = _rows(f"{text}\n{_END}", _separator(text, is_header))
    if cells != [_END]:
        raise InputError(f"{path}, line {line}: a quotation mark is never closed. Close it.")
    return _split(rows, is_header)


def _split(rows: list[Row], is_header: Callable[[list[str]], bool]) -> Sheet:
    rows = [row for row in rows if any(cell != "" for cell in row[1])]
    for index, (_, cells) in enumerate(rows[:_SEARCHED]):
        if is_header(names := [plain_name(cell) for cell in cells]):
            # Files joined end to end repeat their header.
            return Sheet(names, [row for row in rows[index + 1 :] if row[1] != cells])
    return Sheet(None, rows)


def _rows(text: str, separator: str) -> Iterator[Row]:
    csv.field_size_limit(MAX_FILE_BYTES)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        if not (line == 1 and cells and cells[0].startswith("sep=")):
            yield line, [_unguard(cell.strip()) for cell in cells]
        line = reader.line_num + 1


def _unguard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _GUARDED.match(cell) else cell


def _separator(text: str, is_header: Callable[[list[str]], bool]) -> str:
    def merit(separator: str) -> tuple[bool, float]:
        rows = [row for row in _rows(text[:100_000], separator) if any(row[1])]
        widths = [len(cells) for _, cells in rows[:_SEARCHED]] or [1]
        usual = max(set(widths), key=widths.count)
        headed = _split(rows[:_SEARCHED], is_header).header is not None
        return headed, (usual > 1) * widths.count(usual) / len(widths) + min(usual, 9) / 1000

    return max(",;\t|", key=merit)


def _cell(value: Any) -> Any:
    if value is None or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | dict | datetime.date | datetime.time):
        return value
    return str(value).replace("_x000D_", "").replace("\r\n", "\n").strip()


def _parquet(path: Path, data: bytes) -> list[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.read_table(io.BytesIO(data))
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path} is damaged Parquet ({error}). Write it again.") from error
    rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
    cells = ([_cell(value) for value in row] for row in rows)
    return list(enumerate([table.column_names, *cells]))


def _workbook(path: Path, data: bytes) -> list[list[Row]]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_FILE_BYTES:
                raise ValueError(f"it unpacks to over {MAX_FILE_BYTES >> 20} MB")
        book = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
        formulas = openpyxl.load_workbook(io.BytesIO(data))
    except Exception as error:  # openpyxl lets the errors of zipfile and XML parsers through.
        raise InputError(f"{path} is no readable workbook ({error}). Save it again.") from error
    sheets = []
    for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
        rows = []
        for number, cells in enumerate(sheet.iter_rows(), 1):
            for cell in cells:
                written = formulas[sheet.title][cell.coordinate].value
                if cell.data_type == "e" or (cell.value is None and written is not None):
                    raise InputError(
                        f"{path}, cell {cell.coordinate}: the formula {written} has no value. "
                        "Store the cell as text."
                    )
            rows.append((number, [_shown(cell) for cell in cells]))
        sheets.append(rows)
    return sheets


def _shown(cell: Any) -> Any:
    if isinstance(cell.value, int | float) and "%" in cell.number_format:
        return f"{cell.value * 100:.10g}%"
    return _cell(cell.value)
