"""Reading the files that users give us: decoding, and limits on size and nesting."""

from __future__ import annotations

import codecs
import json
import re
from pathlib import Path
from typing import Any

from .errors import InputError

MAX_FILE_BYTES = 512 * 2**20
MAX_NESTING = 64

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_bytes(path: Path) -> bytes:
    """Read a whole file, refusing one that is absent, empty or past the size limit."""
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Check the path.")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB. Split it.")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    if not data.strip():
        raise InputError(f"{path} is empty.")
    return data


def read_text(path: Path) -> str:
    """Read a text file in any encoding that Windows or a spreadsheet saves, with plain newlines."""
    data = read_bytes(path)
    encodings = [name for mark, name in _MARKS if data.startswith(mark)][:1]
    if not encodings and data[:200].count(0) > len(data[:200]) // 4:
        encodings = ["utf-16-le" if data[1:200:2].count(0) > data[:200:2].count(0) else "utf-16-be"]
    for encoding in encodings or ["utf-8", "cp1252"]:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        # Any bytes pass as cp1252, but its languages never string four accented letters together,
        # and a file that holds UTF-8 sequences too has been pasted together from two encodings.
        foreign = encoding == "cp1252" and re.search(
            rb"[\xc0-\xff]{4}|[\x81-\xff]{6}|[\xc2\xc3][\x80-\xbf]|\xe2\x80", data
        )
        if "\0" not in text and not foreign:
            return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")


def check_nesting(text: str, place: object) -> None:
    """Refuse JSON or TOML whose brackets nest deeper than the limit."""
    depth = 0
    for bracket in re.findall(r"[\[\]{}]", re.sub(r'"(?:[^"\\\n]++|\\.)*+"', "", text)):
        depth += 1 if bracket in "[{" else -1
        if depth > MAX_NESTING:
            raise InputError(f"{place} nests deeper than the limit of {MAX_NESTING} levels.")


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    """Parse JSON that starts on `first_line` of `path`, naming the line of any fault."""
    check_nesting(text, path)
    try:
        return json.loads(text)
    except ValueError as error:
        line = first_line - 1 + getattr(error, "lineno", 1)
        reason = getattr(error, "msg", "a number is too long")
        raise InputError(f"{path}, line {line}: not valid JSON ({reason}). Fix it.") from error
