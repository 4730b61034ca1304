"""Tables as people save them: any separator, title rows, blank rows, xlsx or Parquet."""

from __future__ import annotations

import csv
import datetime
import io
import math
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import InputError
from .files import MAX_FILE_BYTES, read_bytes, read_text, suffix_of

Row = tuple[int, list[Any]]  # A row's number in its file, and its cells.
IsHeader = Callable[[list[str]], bool]  # Takes a row as it is written.
_END = "end"  # A last row that we add, to see whether it is still a row after parsing.
_SEARCHED = 50  # Rows in which a header is looked for.
# The bytes with which files of each format begin.
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_PARQUET = b"PAR1"
_ZIP = b"PK\x03\x04"
# The export writes an apostrophe before text that a spreadsheet would run.
_GUARDED = re.compile(r"'(?=\s*[=+\-@])")


@dataclass(frozen=True)
class Sheet:
    """A table's rows.

    Attributes:
        header: The columns' names as written, or None if no row was recognised as a header.
        rows: Under a header, each has exactly one cell for each column.
    """

    header: list[str] | None
    rows: list[Row]


def plain_name(name: object) -> str:
    """A column's name without case, spacing or punctuation: ``Option A`` is ``option_a``."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", unicodedata.normalize("NFKC", str(name)))
    return re.sub(r"[\W_]+", "_", spaced.lower()).strip("_")


def plain_names(cells: list[str]) -> list[str]:
    """The plain name of each cell of a row."""
    return [plain_name(cell) for cell in cells]


def read_sheet(path: Path, is_header: IsHeader) -> Sheet:
    """Read a table. Its header is the first row that satisfies `is_header`."""
    if (sheet := read_binary_sheet(path, is_header)) is not None:
        return sheet
    return parse_sheet(read_text(path), path, is_header)


def read_binary_sheet(path: Path, is_header: IsHeader) -> Sheet | None:
    """Like `read_sheet` for a workbook or Parquet; None for a file of text."""
    data = read_bytes(path)
    if data.startswith(_OLD_OFFICE) or suffix_of(path) in (".ods", ".numbers"):
        raise InputError(f"{path} is an old, locked or foreign workbook. Save it as .xlsx or CSV.")
    if data.startswith(_PARQUET):
        return _fitted(_split(_parquet(path, data), is_header), path)
    if not data.startswith(_ZIP):
        return None
    sheets = [_split(rows, is_header) for rows in _workbook(path, data)]
    sheets = [sheet for sheet in sheets if sheet.header] or [s for s in sheets if s.rows]
    if len(sheets) != 1:
        raise InputError(f"{path} has {len(sheets)} sheets with a table. Keep exactly one.")
    return _fitted(sheets[0], path)


def parse_sheet(text: str, path: Path, is_header: IsHeader) -> Sheet:
    """Like `read_sheet` for the text of a file."""
    # A quotation mark that is never closed swallows the rest of the file into one cell.
    *rows, (line, cells) = _rows(f"{text}\n{_END}", _separator(text, is_header))
    if cells != [_END]:
        raise InputError(f"{path}, line {line}: a quotation mark is never closed. Close it.")
    return _fitted(_split(rows, is_header), path)


def _fitted(sheet: Sheet, path: Path) -> Sheet:
    if sheet.header is None:
        return sheet
    return Sheet(sheet.header, [_fit(row, sheet.header, path) for row in sheet.rows])


def _fit(row: Row, header: list[str], path: Path) -> Row:
    """Give a row the header's width, refusing one whose cells may have slipped."""
    line, cells = row
    width = len(header)
    if len(cells) == width:
        return row
    if any(cell != "" for cell in cells[width:]):
        raise InputError(
            f"{path}, row {line} has more cells than the header ({len(cells)}, not {width}). "
            "Put quotation marks around cells that contain the separator."
        )
    # A header that ends in a separator has an unnamed last column, which rows may leave out.
    if len(cells) < width and header[-1]:
        raise InputError(
            f"{path}, row {line} has fewer cells than the header ({len(cells)}, not {width}). "
            "Complete it."
        )
    return line, cells[:width] + [""] * (width - len(cells))


def _split(rows: list[Row], is_header: IsHeader) -> Sheet:
    rows = [row for row in rows if any(cell != "" for cell in row[1])]
    for index, (_, cells) in enumerate(rows[:_SEARCHED]):
        if is_header(names := [str(cell) for cell in cells]):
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


def _separator(text: str, is_header: IsHeader) -> str:
    """The separator that reveals a header, or else gives the most rows of one width."""

    def merit(separator: str) -> tuple[bool, float]:
        rows = [row for row in _rows(text[:100_000], separator) if any(row[1])]
        widths = [len(cells) for _, cells in rows[:_SEARCHED]] or [1]
        usual = max(set(widths), key=widths.count)
        headed = _split(rows[:_SEARCHED], is_header).header is not None
        regularity = widths.count(usual) / len(widths) if usual > 1 else 0.0
        return headed, regularity + min(usual, 9) / 1000  # More columns only break a tie.

    return max(",;\t|", key=merit)


def _cell(value: Any) -> Any:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | dict | datetime.date | datetime.time):
        return value
    return str(value).replace("_x000D_", "").replace("\r\n", "\n").strip()


def check_parquet_size(path: Path, data: bytes) -> None:
    """Refuse Parquet that says it unpacks to more than the limit."""
    import pyarrow.parquet

    about = pyarrow.parquet.read_metadata(io.BytesIO(data))
    groups = map(about.row_group, range(about.num_row_groups))
    if sum(group.total_byte_size for group in groups) > MAX_FILE_BYTES:
        raise InputError(
            f"{path} unpacks to over the limit of {MAX_FILE_BYTES >> 20} MB. Split it."
        )


def _parquet(path: Path, data: bytes) -> list[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        check_parquet_size(path, data)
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
    for sheet in book.worksheets:
        if sheet.sheet_state != "visible":
            continue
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
