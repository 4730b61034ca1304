"""The questions and the graph that a tab has loaded, and the files that it has sent."""

from __future__ import annotations

import hashlib
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import networkx as nx

from ...agents import Question
from ...base.cache import cache_folder
from ...base.errors import InputError, Notice
from ...base.files import replacing
from ...base.hashing import digest
from ...scenarios.questions.sets import is_bundled
from ...sim import Study
from ...sim.study.design import question_values
from ...sim.study.setup import choose_questions
from ...topologies import topology
from .choices import Choice

_READING = threading.Lock()  # Python's warnings are caught for the whole process.


@dataclass(frozen=True)
class Questions:
    """A set of questions as it was when it was loaded, with the reader's warnings."""

    all: list[Question]
    notes: list[str]

    @cached_property
    def stamp(self) -> str:
        """Differs between any two sets."""
        return digest([question_values(question) for question in self.all])

    @cached_property
    def examples(self) -> list[Question]:
        """One question of each kind that a study may refuse."""
        kinds = {_kind(each): each for each in reversed(self.all)}
        return list(kinds.values())


def _kind(question: Question) -> tuple[bool, ...]:
    optional = (
        question.answer,
        question.planted,
        question.bounds,
        question.draft,
        question.working,
    )
    return *map(bool, optional), len(set(question.options)) > 1


@dataclass(frozen=True)
class Graph:
    """A graph as it was when it was loaded, with a sentence on how its file was read."""

    graph: nx.Graph[Any]
    notes: list[str]


def load_questions(choice: Choice) -> Questions:
    """Read the questions that a choice names."""
    with _noting() as notes:
        found = choose_questions(Study(**choice.reading_keys()), notes)
    return Questions(found, notes)


def load_graph(path: str) -> Graph:
    """Read a graph file."""
    if not Path(path).is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    with _noting() as notes:
        built = topology(Path(path))
    graph = built.graph.copy()
    graph.name = built.name
    return Graph(graph, [built.reading, *notes])


@contextmanager
def _noting() -> Iterator[list[str]]:
    notes: list[str] = []
    with _READING, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Notice)
        yield notes
    notes += [str(each.message) for each in caught if issubclass(each.category, Notice)]


def full_path(typed: str) -> str:
    """A path as it was typed or pasted, made independent of the working folder."""
    typed = typed.strip().strip("\"'")
    if is_bundled(typed):
        return typed
    try:
        return str(Path(typed).expanduser().absolute()) if typed else ""
    except RuntimeError:
        raise InputError(f"{typed} starts at nobody's home folder. Check the path.") from None


def keep_upload(name: str, data: bytes) -> Path:
    """Keep a file that the browser sent, under its own name, where a command can find it later."""
    name = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", name).lstrip(".")[-80:] or "file"
    path = _uploads() / hashlib.sha256(data).hexdigest()[:12] / name
    with replacing(path) as partial:
        partial.write_bytes(data)
    return path


def without_upload_folders(text: str) -> str:
    """Text in which each uploaded file goes by the name that its user knows."""
    return re.sub(rf"{re.escape(str(_uploads()))}[\\/][0-9a-f]{{12}}[\\/]", "", text)


def _uploads() -> Path:
    return cache_folder().absolute() / "uploads"
