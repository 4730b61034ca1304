"""Results go to stdout and everything else to stderr, both as inert text."""

from __future__ import annotations

import json
import os
import sys
import warnings as python_warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TextIO

from ..base.errors import Notice
from ..text.prose import paragraphs, printable

if TYPE_CHECKING:
    import pandas as pd


def say(*parts: str | pd.DataFrame) -> None:
    """Print texts and tables, with a blank line between them."""
    _write(printable("\n\n".join(_as_text(part) for part in parts if len(part))), sys.stdout)


def _write(text: str, stream: TextIO | None) -> None:
    """Print, unless nobody is reading. That must not change what a command does, or its status."""
    if stream is None:
        return
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:  # The reader, such as head, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _as_text(part: str | pd.DataFrame) -> str:
    if isinstance(part, str):
        return part
    from ..text.display import as_text  # Commands that print no table start without pandas.

    return as_text(part)


def warnings(caveats: Iterable[str]) -> str:
    """Caveats as a block of text."""
    return paragraphs(caveats, "! ")


def say_json(table: pd.DataFrame, caveats: Iterable[str] = ()) -> None:
    """Print a table as a list of rows, with null for blanks. Caveats go to stderr."""
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    _write(json.dumps(rows, indent=1, default=lambda number: number.item()), sys.stdout)
    if text := warnings(caveats):
        complain(text)


def complain(text: str, status: int = 0) -> int:
    """Print to stderr, and hand back an exit status."""
    _write(printable(text), sys.stderr)
    return status


@contextmanager
def notices_as_caveats() -> Iterator[None]:
    """Print each `Notice` on stderr as a caveat, and not in the form of Python's warnings."""
    usual = python_warnings.showwarning

    def show(message: Any, category: type[Warning], *place: Any, **rest: Any) -> None:
        if issubclass(category, Notice):
            complain(warnings([str(message)]))
        else:
            usual(message, category, *place, **rest)

    with python_warnings.catch_warnings():
        python_warnings.simplefilter("always", Notice)
        python_warnings.showwarning = show
        yield
