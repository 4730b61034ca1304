"""Users' files: decoding them, limits on size and nesting, and replacing them whole."""

from __future__ import annotations

import errno
import gzip
import json
import os
import re
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import charset_normalizer

from .errors import InputError, give_notice

MAX_FILE_BYTES = 512 * 2**20
MAX_NESTING = 64

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_GZIP = b"\x1f\x8b"
# A run of strings and other text. A quotation mark that is never closed opens no string.
_NOT_A_BRACKET = re.compile(r'(?:[^\[\]{}"]++|"(?:[^"\\\n]++|\\.)*+"|")++')
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


def unzipped_name(path: Path) -> Path:
    """A file's path without any ``.gz``, so that its suffix says what it holds."""
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def suffix_of(path: Path) -> str:
    """Such as ``.csv``, also for ``LOG.CSV.gz``."""
    return unzipped_name(path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    """Read a whole file, gzipped or not, refusing one that is absent, empty or past the limit."""
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. Check the path.")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB. Split it.")
        with path.open("rb") as file:
            zipped = file.read(len(_GZIP)) == _GZIP
        data = _unzip(path) if zipped else path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    if not data or data.isspace():
        raise InputError(f"{path} is empty.")
    return data


def _unzip(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            # Seeking keeps nothing, so a small file that unpacks without end takes no memory.
            if file.seek(MAX_FILE_BYTES + 1) > MAX_FILE_BYTES:
                raise InputError(
                    f"{path} unpacks to over the limit of {MAX_FILE_BYTES >> 20} MB. Split it."
                )
            file.seek(0)
            return file.read()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is damaged gzip ({error}). Fetch or write it again.") from error


def read_text(path: Path) -> str:
    """Read a text file in any encoding that Windows or a spreadsheet saves, with plain newlines."""
    matches = charset_normalizer.from_bytes(
        read_bytes(path),
        cp_isolation=_ENCODINGS,
        # Otherwise a question that mentions "charset=cp1252" decides how its file is read.
        preemptive_behaviour=False,
        # More and stricter samples than by default, since most of a table is ASCII in any encoding.
        steps=64,
        threshold=0.1,
    )
    # The best comes first, but may be Windows-1252's reading of a euro sign in good UTF-8.
    match = min(matches, key=lambda each: each.encoding != "utf_8", default=None)
    if match is None or "\0" in str(match):
        raise InputError(
            f"{path} is not recognised as UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
        )
    text = str(match).lstrip("\ufeff").rstrip("\x1a")  # A byte-order mark, and DOS's end of file.
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if match.encoding != "utf_8" and not match.bom:
        # Almost any bytes are valid Windows-1252, so only the user can tell that it was right.
        sample = re.search(r".{0,20}[^\x00-\x7f].{0,20}", text)
        give_notice(
            f"{path} was read as {match.encoding}, which is a guess: "
            f"{sample[0] if sample else text[:40]!r}. If that looks wrong, save it as UTF-8 with a "
            "byte-order mark (BOM)."
        )
    return text


def check_nesting(text: str, place: object, most: int = MAX_NESTING) -> None:
    """Refuse JSON, TOML or DOT whose brackets nest deeper than the limit."""
    if text.count("[") + text.count("{") <= most:
        return
    depth = 0
    for bracket in _NOT_A_BRACKET.sub("", text):
        depth += 1 if bracket in "[{" else -1
        if depth > most:
            raise too_deep(place, most)


def check_depth(value: object, place: object) -> None:
    """Refuse lists and mappings that nest deeper than the limit, as one that holds itself does."""
    level = [value]
    for _ in range(MAX_NESTING + 1):
        holders = {id(each): each for each in level if isinstance(each, dict | list | tuple)}
        if not holders:
            return
        level = []
        for holder in holders.values():
            level += holder.values() if isinstance(holder, dict) else holder
    raise too_deep(place)


def too_deep(place: object, most: int = MAX_NESTING) -> InputError:
    """The refusal of something that nests too deeply."""
    return InputError(f"{place} nests deeper than the limit of {most} levels. Flatten it.")


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    """Parse JSON that starts on `first_line` of `path`, naming the line of any fault."""
    check_nesting(text, path)
    try:
        return json.loads(text)
    except ValueError as error:
        line = first_line - 1 + getattr(error, "lineno", 1)
        reason = getattr(error, "msg", "a number is too long")
        raise InputError(f"{path}, line {line}: not valid JSON ({reason}). Fix it.") from error


def json_lines(text: str, path: Path) -> Iterator[tuple[int, Any]] | None:
    """Each line's number and value, if a file has one JSON object on each of several lines."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    first = lines[0][1].strip() if lines else ""
    by_line = first.startswith("{") and (first.endswith("}") or suffix_of(path) != ".json")
    if len(lines) < 2 or not by_line or first == "{":
        return None
    return ((number, parse_json(line, path, number)) for number, line in lines)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` only if the block ends well.

    Otherwise `path` stays as it was, and nothing is left beside it. Its folder is made if need be.
    Nest several, and no file is replaced before all are written.
    """
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if path.exists() and not path.is_file():
        yield path  # A pipe or a device holds nothing to lose, and must stay what it is.
        return
    if path.exists() and not os.access(path, os.W_OK):  # Renaming would override its protection.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    target = Path(os.path.realpath(path))  # A link stays a link.
    partial = target.with_name(f".partial-{secrets.token_hex(6)}")
    try:
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())  # Some disks say only now that they are full.
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):
            partial.unlink()
