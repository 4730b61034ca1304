"""Noticing that a program has been edited since its trials were played."""

from __future__ import annotations

import hashlib
import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..study.setup import PipelineSetup

_SUFFIXES = (
    ".py",
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".sh",
    ".j2",
    ".jinja",
    ".prompt",
    ".yaml",
    ".yml",
)
_TEXTS = (".txt", ".md")  # These may be prompts, or logs that the program writes.
_NOT_ENTERED = ("__pycache__", "node_modules", "site-packages", "runs", "tests", "build")
_MOST_FILES, _MOST_FOLDERS = 2_000, 2_000


def fingerprints(setups: Iterable[PipelineSetup], run: Path) -> dict[str, str]:
    """A hash of each source and text file around the program, by its path from the run's folder."""
    roots: dict[Path, None] = {}
    files: list[Path] = []
    for setup in setups:
        named = [setup.folder / word for word in setup.pipeline.command if word.endswith(_SUFFIXES)]
        files += named
        roots |= dict.fromkeys([*(file.parent for file in named), setup.folder])
        functions = (setup.study.guard.name if setup.study.guard else None, setup.study.reader)
        files += [Path(str(each).rpartition(":")[0]) for each in functions if ".py:" in str(each)]
    files += itertools.islice((file for root in roots for file in _sources_in(root)), _MOST_FILES)
    hashed = {os.path.relpath(file.resolve(), run.resolve()): _hash(file) for file in files}
    return {path: found for path, found in hashed.items() if found}


def without_logs(hashes: dict[str, str], run: Path) -> dict[str, str]:
    """Some fingerprints, less the text files that the program has written to since."""
    return {
        path: found
        for path, found in hashes.items()
        if not path.endswith(_TEXTS) or _hash(_place(path, run)) == found
    }


def _place(path: str, run: Path) -> Path:
    return Path(os.path.normpath(run.resolve() / path))


def edited_since(stored: dict[str, str], run: Path) -> list[str]:
    """The names of the files that have changed; none if the run has been moved away from them."""
    now = {path: _hash(_place(path, run)) for path in stored}
    if not any(now.values()):
        return []
    return [Path(path).name for path in stored if now[path] != stored[path]]


def _sources_in(root: Path) -> Iterator[Path]:
    for folder, inner, names in itertools.islice(os.walk(root), _MOST_FOLDERS):
        inner[:] = sorted(
            name
            for name in inner
            if not name.startswith(".")
            and name not in _NOT_ENTERED
            and not Path(folder, name, "pyvenv.cfg").exists()
        )
        yield from (
            Path(folder, name) for name in sorted(names) if name.endswith((*_SUFFIXES, *_TEXTS))
        )


def _hash(file: Path) -> str:
    try:
        return hashlib.sha256(file.read_bytes()).hexdigest()[:16] if file.is_file() else ""
    except OSError:
        return ""
