"""Which folder a pipeline's run goes to, and what it must forget before it goes on."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from ...base.errors import InputError, first_few, give_notice
from ...base.functions import file_version
from ...base.hashing import digest
from ...sim.calls.database import FILE, PIPELINE_FORMAT, open_database
from ...sim.calls.dispatch import models_of
from ...sim.calls.stored import CallStore, Lender
from ...sim.runs.manifest import another_study, begin_manifest, carry_over, differences
from ...sim.runs.store import open_for_writing
from ...sim.study.design import question_values
from ..study.plan import Plan
from .sources import edited_since, fingerprints
from .store import TrialStore

TAP_FOLDER = Path("runs", "pipeline-tap")
_MOST_RELATED = 100  # Each is held open.


def default_folder(plan: Plan) -> Path:
    """A folder that is the same for the same study on the same cases."""
    questions = [question_values(each) for each in plan.questions]
    designs = [cell.design for cell in plan.cells]
    return Path("runs", f"pipeline-{digest(designs, questions, plan.study.repeats)[:8]}")


def _describe(plan: Plan) -> dict[str, Any]:
    cells = [
        {
            "name": cell.name,
            "axes": cell.axes,
            "scenario": cell.setup.study.scenario or " ".join(map(str, cell.setup.study.inject)),
            "questions": len(plan.questions),
            "repeats": plan.study.repeats,
            "study": cell.design,
            "played_as": cell.played_as,
        }
        for cell in plan.cells
    ]
    manifest = begin_manifest(plan.study, plan.questions, models_of(plan.setups))
    manifest |= {"format": PIPELINE_FORMAT, "notes": plan.notes, "skipped": {}, "cells": cells}
    if readers := [setup.study.reader for setup in plan.setups if setup.study.reader]:
        manifest["readers"] = [file_version(reader) for reader in readers]
    return dict(json.loads(json.dumps(manifest)))


def _lenders(
    plan: Plan, folder: Path, reuse: Sequence[Path], related: bool, stack: ExitStack
) -> list[Lender]:
    """The runs whose calls may be used. A call is known by its whole request.

    Only a Python function can have changed since, so its calls come only from named runs.
    """

    def opened(place: Path) -> sqlite3.Connection:
        return stack.enter_context(closing(open_database(place, write=False)))

    lenders = [Lender(opened(each)) for each in reuse]
    functions = {name for name, model in models_of(plan.setups).items() if model.kind == "python"}
    files = Path("runs").glob(f"pipeline-*/{FILE}" if related else f"{TAP_FOLDER.name}/{FILE}")
    for file in sorted(files, key=lambda file: -file.stat().st_mtime)[:_MOST_RELATED]:
        with suppress(InputError, sqlite3.Error):  # A damaged neighbour only lends nothing.
            if file.parent != folder:
                lenders.append(Lender(opened(file), withheld_models=functions))
    return lenders


def open_store(
    plan: Plan, out: Path | None, reuse: Sequence[Path], retry_crashes: bool, stack: ExitStack
) -> tuple[Path, TrialStore, dict[str, Any]]:
    """Lock the run's folder, and bring it in line with the study."""
    folder, manifest = out or default_folder(plan), _describe(plan)
    lenders = _lenders(plan, folder, reuse, out is None, stack)
    store = TrialStore(open_for_writing(folder, stack).connection)
    stored = store.manifest()
    is_bound = store.has_episodes() or (
        stored.get("format") != PIPELINE_FORMAT and not store.is_blank()
    )
    if is_bound and (found := differences(store, manifest, plan.questions)):
        server = stored["cells"][0]["study"].get("server")
        moved = any(line.startswith("server:") for line in found)
        advice = f"If the server has only moved, add --same-as {server}." if moved else ""
        raise another_study(folder, found, advice)
    store.prepare()
    store.calls = CallStore(store.connection, lenders)
    if retry_crashes or not is_bound:
        store.forget_crashes()
    if is_bound:
        _forget_what_is_stale(plan, store, folder, manifest)
    else:
        store.connection.execute("DELETE FROM questions")
    carry_over(stored, manifest)
    manifest["models"] = stored.get("models", {}) | manifest["models"]
    if not store.has_episodes():
        store.save_sources(fingerprints(plan.setups, folder))
    store.save_questions(plan.questions)
    store.save_manifest(manifest)
    return folder, store, manifest


def _forget_what_is_stale(
    plan: Plan, store: TrialStore, folder: Path, manifest: dict[str, Any]
) -> None:
    if edited := edited_since(store.sources(), folder):
        store.forget_trials()
        give_notice(
            f"{first_few(edited, 3)} changed since the trials in {folder}, so they are played "
            "again. Only calls that have changed are paid for."
        )
    # A function that comes from no file of its own may have changed unseen.
    readers = manifest.get("readers", [])
    if None in readers or readers != store.manifest().get("readers", readers):
        store.forget_trials()
    guards = [setup.study.guard for setup in plan.setups]
    unseen = any(each and not each.built_in and not file_version(each.name) for each in guards)
    before, now = (
        [cell["played_as"] for cell in each["cells"]] for each in (store.manifest(), manifest)
    )
    if unseen or before != now:
        names = [name for cell in before for arm, name in cell.items() if arm.endswith("+guard")]
        store.forget_guarded_trials(names)
