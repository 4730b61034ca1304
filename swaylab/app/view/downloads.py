"""Figures and files that the page links to. Each is made only when the browser asks for it."""

from __future__ import annotations

import io
import secrets
import tempfile
import threading
import warnings
import zipfile
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from functools import cache
from typing import NamedTuple

from ...results import Results
from ...runs import Run
from ..state.evidence import ANALYSING
from ..state.recipe import STUDY_FILE, Recipe

PATH = "/swaylab/files"
_MOST = 300  # Each keeps its results in memory.


class Download(NamedTuple):
    """A file on offer."""

    token: str
    name: str
    make: Callable[[], bytes]


_OFFERED: OrderedDict[Hashable, Download] = OrderedDict()
_LOCK = threading.Lock()


def _offer(source: Hashable, name: str, make: Callable[[], bytes]) -> str:
    """The address of a file, which is the same for as long as its source is."""
    key = source, name
    with _LOCK:
        offer = _OFFERED.setdefault(key, Download(secrets.token_urlsafe(12), name, make))
        _OFFERED.move_to_end(key)
        if len(_OFFERED) > _MOST:
            _OFFERED.popitem(last=False)
    return f"{PATH}/{offer.token}/{name}"


def find(token: str) -> Download | None:
    """The file at an address, unless it has expired."""
    with _LOCK:
        return next((offer for offer in _OFFERED.values() if offer.token == token), None)


def _zipped(files: Mapping[str, bytes | str]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def figure(results: Results, name: str, kind: str = "png") -> str:
    """The address of one of `Results.figure`."""

    @cache
    def make() -> bytes:
        buffer = io.BytesIO()
        with ANALYSING, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            results.figure(name).savefig(buffer, format=kind, dpi=130)
        return buffer.getvalue()

    return _offer(results, f"{name}.{kind}", make)


def tables(results: Results) -> str:
    """The address of all that `Results.export` writes."""

    def make() -> bytes:
        with ANALYSING, tempfile.TemporaryDirectory() as folder:
            return _zipped({file.name: file.read_bytes() for file in results.export(folder)})

    return _offer(results, "tables.zip", make)


def report(run: Run) -> str:
    """The address of a run's report."""

    def make() -> bytes:
        with ANALYSING:
            return run.report().read_bytes()

    return _offer(run, "report.html", make)


def study(recipe: Recipe) -> str:
    """The address of a study file, or of an archive of it with the files that it names."""
    files = {STUDY_FILE: recipe.study, **recipe.files}
    if recipe.files:
        return _offer(tuple(files.values()), "study.zip", lambda: _zipped(files))
    return _offer(recipe.study, STUDY_FILE, recipe.study.encode)
