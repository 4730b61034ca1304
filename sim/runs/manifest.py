"""What a run records about itself, and refusing to mix two studies in one folder."""

from __future__ import annotations

import json
import platform
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from ...agents import Model, Question
from ...base.errors import InputError, give_notice
from ...base.hashing import digest
from ...scenarios.questions.sets import BUNDLED
from ..calls.database import DRAWN_FORMAT, FORMAT, PIPELINE_FORMAT
from ..calls.dispatch import models_of
from ..study.design import question_values
from ..study.grid import Grid
from ..study.keys import Study
from .corrections import CORRECTIONS
from .moved import same_as_advice
from .store import RunStore

_PACKAGES = ("swaylab", "mesa", "networkx", "openai", "ctranslate2", "numpy", "pandas", "scipy")
# The version of the rules by which a run's questions and replies were first read.
FIRST_READING, READING = 1, 2


def reading_of(manifest: dict[str, Any]) -> int:
    """The oldest rules by which anything in a run was read."""
    return int(manifest.get("reading", FIRST_READING))


def describe(grid: Grid) -> dict[str, Any]:
    """The manifest of a run of this study."""
    cells = [
        {
            "name": cell.name,
            "axes": cell.axes,
            "scenario": cell.setup.study.scenario or " ".join(map(str, cell.setup.study.inject)),
            "questions": len(cell.setup.questions),
            "repeats": cell.setup.study.repeats,
            "probe": bool(cell.setup.probe_seats),
            "study": cell.design,
        }
        for cell in grid.cells
    ]
    manifest = begin_manifest(grid.study, grid.questions, models_of(grid.setups)) | {
        "code": {code.label: code.version for code in grid.user_code},
        "notes": grid.notes,
        "skipped": grid.skipped,
        "cells": cells,
    }
    if any(setup.teams.drawn for setup in grid.setups):
        manifest["format"] = DRAWN_FORMAT
    return dict(json.loads(json.dumps(manifest)))


def begin_manifest(
    study: Study, questions: list[Question], models: dict[str, Model]
) -> dict[str, Any]:
    """What every run records, whoever plays its agents."""
    sources = [getattr(source, "path", "given in Python") for source in study.questions]
    return {
        "format": FORMAT,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"python": platform.python_version()}
        | {name: metadata.version(name) for name in _PACKAGES},
        "sources": list(dict.fromkeys(sources)) or [BUNDLED],
        "data_hash": digest([list(question_values(each).values()) for each in questions]),
        "models": {name: recorded_model(model) for name, model in models.items()},
        "code": {},
        "mended": list(CORRECTIONS),
        "reading": READING,
        "adapted": {},
        "revisions": {},
        "unlisted": {},
    }


def recorded_model(model: Model) -> dict[str, Any]:
    """A model's settings, with the prices that apply to it."""
    settings = model.model_dump(mode="json")
    if (prices := model.prices) and prices.source:
        settings |= {"price_in": prices.prompt, "price_out": prices.reply}
        settings["prices_from"] = prices.source
    return settings


def carry_over(stored: dict[str, Any], manifest: dict[str, Any]) -> None:
    """Keep in a new manifest what the run has learned so far."""
    if not stored:
        return
    kept = ("created", "adapted", "revisions", "unlisted", "rates")
    manifest |= {key: stored[key] for key in kept if key in stored}
    manifest["reading"] = reading_of(stored)
    for name, model in manifest["models"].items():
        carry_prices(stored["models"].get(name, {}), model)
    versions = stored.get("earlier_versions", [])
    if stored["versions"] != manifest["versions"]:
        versions = [*versions, stored["versions"]]
    if versions:
        manifest["earlier_versions"] = versions
    for label, version in manifest["code"].items():
        if stored.get("code", {}).get(label, version) != version:
            manifest["code"][label] = "several"  # Its results come from more than one version.


def carry_prices(stored: dict[str, Any], model: dict[str, Any]) -> None:
    """A run has one pair of prices for each model: the latest that were known."""
    before, now = ((each.get("price_in"), each.get("price_out")) for each in (stored, model))
    if None in before or before == now:
        return
    if None in now:
        model |= {key: stored[key] for key in stored if key.startswith("price")}
    else:
        give_notice(
            f"The prices of {model['name']} were {before[0]:g} and {before[1]:g}, and are now "
            f"{now[0]:g} and {now[1]:g}. The run's tables use these for its earlier calls too."
        )


def differences(store: RunStore, manifest: dict[str, Any], asked: list[Question]) -> list[str]:
    """How a study differs from the stored one. More questions or repeats are no difference."""
    stored = store.manifest()
    if not stored:
        return []
    was_a_pipeline = stored["format"] == PIPELINE_FORMAT
    if was_a_pipeline != (manifest["format"] == PIPELINE_FORMAT):
        return ["it is of a pipeline" if was_a_pipeline else "it is of a simulated team"]
    if "reread" in stored:
        return ["its replies were read again by another reader"]
    old = [cell["name"] for cell in stored["cells"]]
    new = [cell["name"] for cell in manifest["cells"]]
    if old != new and max(len(old), len(new)) > 1:
        return [f"cells: were {_short(old)}, now {_short(new)}"]
    found: list[str] = []
    for before, after in zip(stored["cells"], manifest["cells"], strict=True):
        found += _changes(before["study"], after["study"], "")
        for key in ("repeats", "questions"):
            if after[key] < before[key]:
                found.append(f"{key}: was {before[key]}, now only {after[key]}")
    questions = {question.id: question for question in asked}
    for question in store.questions():
        if questions.get(question.id) != question:
            change = "has changed" if question.id in questions else "is no longer asked"
            found.append(f"question '{question.id}' {change}")
            break
    return list(dict.fromkeys(found))


def refuse_changes(store: RunStore, manifest: dict[str, Any], grid: Grid, out: Path) -> None:
    """Raise if results of this study would mix with those of another."""
    if found := differences(store, manifest, grid.questions):
        raise another_study(out, found, same_as_advice(store.manifest(), grid))


def another_study(out: Path, found: list[str], advice: str = "") -> InputError:
    """The error for a folder that holds a study with some differences. See `same_as_advice`."""
    listed = "".join(f"\n  {line}" for line in found[:6])
    fix = (
        f"Choose another --out. With --reuse {out}, calls that the two share are not paid for "
        "again."
    )
    if advice:
        fix = f"{advice} If it is another server, choose another --out."
    return InputError(f"{out} holds a different study:{listed}\n{fix}")


def _changes(old: Any, new: Any, path: str) -> Iterator[str]:
    if old == new:
        return
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new) == 1:
        yield from _changes(old[0], new[0], path)
    elif isinstance(old, dict) and isinstance(new, dict):
        if path == "topology" and old["name"] != new["name"]:
            yield f"topology: was {old['name']}, now {new['name']}"
        elif path == "topology" and len(old["schedule"]) != len(new["schedule"]):
            yield f"rounds: was {len(old['schedule'])}, now {len(new['schedule'])}"
        elif path == "agents":  # Many agents usually change alike.
            for node in old.keys() & new.keys():
                yield from _agent(old[node], new[node])
        elif path != "hops":
            for key in old | new:
                yield from _changes(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    else:
        yield f"{path}: was {_short(old)}, now {_short(new)}"


def _agent(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for key in ("identity", "max_tokens", "system", "context"):
        for change in _changes(old[key], new[key], key.replace("identity", "model")):
            edited = key == "identity" and old["model"] == new["model"]
            if edited and new["model"].startswith("python/"):
                change += " (its code, or a value that it reads, has changed)"
            yield change


def _short(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 120 else f"{text[:117]}..."
