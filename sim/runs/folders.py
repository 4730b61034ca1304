"""Which folder a run goes to, and which stored replies it may trust.

A user's function may read anything, so no look at its code shows that it still behaves as it did.
Its stored results are used only on the user's word: a version, or a folder given as `out`.
"""

from __future__ import annotations

import itertools
import json
import re
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...base.errors import InputError
from ...base.hashing import digest
from ..calls.database import FILE, holds_a_run, open_database
from ..calls.dispatch import models_of
from ..calls.stored import Lender
from ..study.design import question_values
from ..study.grid import Grid
from .moved import moved_from, same_as_advice
from .store import RunStore

_MOST_RELATED = 100  # Each is held open, and a script that is run in a loop leaves many.
# Default folders that this process began and has not finished, with the functions that played.
_UNFINISHED: dict[Path, list[object]] = {}


@dataclass(frozen=True)
class Destination:
    """Where a run is written, and what it draws on.

    Attributes:
        reuse: Runs that the user named, all of whose calls may be used.
        earlier: Default folders of like studies. Their calls are used too, except those of
            functions that have no version.
        notices: What the user must be told about stored replies.
    """

    folder: Path
    reuse: tuple[Path, ...] = ()
    earlier: tuple[Path, ...] = ()
    notices: tuple[str, ...] = ()


def choose_destination(grid: Grid, out: Path | None, reuse: Sequence[Path] = ()) -> Destination:
    """The folder `out`, or else one under ``runs/``. Nothing is written."""
    notices = []
    for run in reuse:
        notices += _about_stored(grid, run, agents_only=True)
        if advice := same_as_advice(manifest_in(run), grid):
            notices.append(f"{run} holds calls to another address, which are not reused. {advice}")
    if out is not None:
        notices += _about_stored(grid, out)
        return Destination(out, tuple(reuse), notices=tuple(notices))

    first = default_folder(grid)
    if not holds_a_run(first) and not reuse:
        notices += _about_a_move(grid, first)
    if not grid.user_code:
        return Destination(first, tuple(reuse), notices=tuple(notices))
    numbered = (Path(f"{first}-{number}") for number in itertools.count(2))
    taken: list[Path] = []
    for folder in itertools.chain([first], numbered):
        if not holds_a_run(folder):
            break
        taken.append(folder)
    if resumed := next((each for each in taken if _may_resume(grid, each)), None):
        folder = resumed
        notices += _about_stored(grid, folder)
    elif taken and not reuse:
        notices.append(_starting_afresh(grid, taken[-1], folder))
    return Destination(folder, tuple(reuse), _related_runs(grid, folder), tuple(notices))


def _about_a_move(grid: Grid, folder: Path) -> list[str]:
    """Point to a default folder that holds this very study at another address."""
    if not any(model.kind == "openai" for setup in grid.setups for model in setup.models):
        return []
    for file in _neighbours(grid, folder)[:_MOST_RELATED]:
        with suppress(InputError, sqlite3.Error):
            manifest = manifest_in(file)
            earlier = {name: old for name, (old, _) in moved_from(manifest, grid).items()}
            if earlier and _named_for(grid, earlier) == file.parent:
                advice = same_as_advice(manifest, grid)
                return [f"{file.parent} holds this study at another address. {advice}"]
    return []


def _neighbours(grid: Grid, folder: Path) -> list[Path]:
    """The files of the default folders of this topology, latest first."""
    files = folder.parent.glob(f"{_label(grid)}-*/{FILE}")
    return sorted(files, key=lambda file: file.stat().st_mtime, reverse=True)


def _related_runs(grid: Grid, folder: Path) -> tuple[Path, ...]:
    """The latest default folders of this topology that hold calls of one of the study's models.

    Editing a function gives a study a new folder. The other models' calls should not be lost to it.
    """
    wanted = set()
    for setup in grid.setups:
        models = [*setup.models, setup.embedder] if setup.guards else setup.models
        wanted |= {model.identity for model in models if not model.unversioned}
    related = []
    for file in _neighbours(grid, folder) if wanted else []:
        with suppress(InputError, sqlite3.Error):  # A damaged neighbour only lends nothing.
            if file.parent != folder and wanted & set(manifest_in(file).get("models", ())):
                related.append(file.parent)
        if len(related) == _MOST_RELATED:
            break
    return tuple(related)


def open_lenders(
    grid: Grid, destination: Destination, stack: ExitStack, retry_unreadable: bool = False
) -> list[Lender]:
    """Open the runs whose calls may be used. They close with `stack`."""
    unversioned = {code.identity for code in grid.user_code if code.identity and not code.version}
    lenders = []
    for folder in (*destination.reuse, *destination.earlier):
        connection = stack.enter_context(closing(open_database(folder, write=False)))
        if folder in destination.reuse:
            lenders.append(Lender(connection))
        else:
            turned_down = RunStore(connection).turned_down() if retry_unreadable else []
            lenders.append(
                Lender(connection, withheld_models=unversioned, withheld_keys=set(turned_down))
            )
    return lenders


def extra_tries(grid: Grid, runs: Iterable[sqlite3.Connection], retry_unreadable: bool) -> int:
    """The draws to allow beyond `reasks`: those that some runs may hold, and more on retrying."""
    stored = [int(RunStore(run).manifest().get("extra_tries", 0)) for run in runs]
    more = max(1, grid.study.reasks) if retry_unreadable else 0
    return max(stored, default=0) + more


def default_folder(grid: Grid) -> Path:
    """A folder that is the same for the same study, however many questions it asks."""
    # Release 1 named the folder for identities that had their keys in them.
    models = models_of(grid.setups).values()
    with_keys = {model.identity: model.keyed_as for model in models if model.keyed_as}
    if with_keys and holds_a_run(folder := _named_for(grid, with_keys)):
        return folder
    return _named_for(grid, {})


def _named_for(grid: Grid, identities: Mapping[str, str]) -> Path:
    """The default folder of a study, had some of its models these other identities."""
    values = question_values(grid.questions[0])
    question = f"Question({', '.join(f'{key}={value!r}' for key, value in values.items())})"
    designs = [cell.design for cell in grid.cells]
    for own, other in identities.items():
        designs = json.loads(json.dumps(designs).replace(json.dumps(own), json.dumps(other)))
    return Path("runs", f"{_label(grid)}-{digest(designs, question)[:8]}")


def _label(grid: Grid) -> str:
    return "sweep" if grid.study.sweep else re.sub(r"\W+", "-", grid.cells[0].setup.topology.name)


def mark_unfinished(grid: Grid, folder: Path) -> None:
    """Let this process resume a folder with these very functions, though they have no version."""
    _UNFINISHED[folder.resolve()] = [code.function for code in grid.user_code]


def mark_finished(folder: Path) -> None:
    """Undo `mark_unfinished`."""
    _UNFINISHED.pop(folder.resolve(), None)


def manifest_in(folder: Path) -> dict[str, Any]:
    """The manifest of a run that holds replies; empty for any other folder."""
    if not holds_a_run(folder):
        return {}
    with closing(open_database(folder, write=False)) as connection:
        store = RunStore(connection)
        return {} if store.is_blank() else store.manifest()


def manifest_of(folder: Path) -> dict[str, Any]:
    """The manifest of what must be a run."""
    with closing(open_database(folder, write=False)) as connection:
        return RunStore(connection).manifest()


def _may_resume(grid: Grid, folder: Path) -> bool:
    if all(code.version for code in grid.user_code):
        stored = manifest_in(folder).get("code", {})
        return all(stored.get(code.label, code.version) == code.version for code in grid.user_code)
    return _UNFINISHED.get(folder.resolve()) == [code.function for code in grid.user_code]


def _about_stored(grid: Grid, folder: Path, agents_only: bool = False) -> list[str]:
    """Say which stored results are taken on trust."""
    if not grid.user_code or not (manifest := manifest_in(folder)):
        return []
    notices = []
    for code in grid.user_code:
        stored_version = manifest.get("code", {}).get(code.label)  # Release 1 recorded none.
        if code.identity:
            if not code.version and code.identity in manifest["models"]:
                notices.append(
                    f"Stored replies of {code.label} in {folder} are being used. If it, or "
                    "anything that it reads, has changed since, they are stale: use a new folder."
                )
        elif not agents_only and (not code.version or stored_version != code.version):
            doubt = (
                "Its file has changed" if code.version and stored_version else "It may have changed"
            )
            notices.append(
                f"Stored results of {code.label} in {folder} are being used. {doubt} since. To "
                f"apply it afresh without paying again, use a new folder with --reuse {folder}."
            )
    return notices


def _starting_afresh(grid: Grid, last: Path, folder: Path) -> str:
    unversioned = [code for code in grid.user_code if not code.version]
    names = ", ".join(code.label for code in unversioned or grid.user_code)
    text = (
        f"{last} holds an earlier run, but {names} may have changed since, so this one goes to "
        f"{folder}. Language models' stored calls are not paid for again. To resume the earlier "
        f"run instead, give {last} as out."
    )
    if any(code.identity for code in unversioned):
        text += (
            " To have a function's replies reused, give it a version: "
            "Model(name='python/mine-v1', function=...)."
        )
    return text
