"""Changing keys of a study. Flags, keywords, `extends` and a sweep's axes all come here."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

from ...base.files import MAX_NESTING, check_depth, too_deep
from ...base.settings import Settings
from ...topologies.families import is_unsized_name

Record = TypeVar("Record", bound=Settings)
# The keys that "none" switches off, given for the key or for any part of it.
_NONE: dict[str, Any] = {"guard": None, "inject": ()}
# Keys of a study that a model may also set for itself, and the keys that hold models.
_OF_EVERY_MODEL = ("max_tokens", "reasoning_effort", "timeout")
_WITH_MODELS = ("model", "agents", "writer", "checker")


def override(study: Record, changes: Mapping[str, Any], keep_parts: bool = False) -> Record:
    """A copy of a study with some keys changed.

    A change wins over whatever in the study would undo it:

    - It fixes its key, so axes that vary the key are dropped.
    - A topology that has a size of its own, such as ``star:6`` or a graph, drops `size`, also
      as an axis.
    - New injections drop `scenario`, which named the old ones.
    - `max_tokens`, `reasoning_effort` and `timeout` replace those that models set for themselves.

    Keys that are changed together do not override each other.

    Args:
        study: What was set before.
        changes: New values. A dotted key, such as ``inject.site``, sets a part of one.
        keep_parts: Keep the axes that vary a part of a changed key, as ``inject.site`` does
            of ``inject``. They then apply to its new value.
    """
    keys, changes = keys_of(study), dict(changes)
    for name, value in changes.items():
        if name.count(".") >= MAX_NESTING:
            raise too_deep(f"The key '{name:.20}...'")
        check_depth(value, name)
    if "topology" in changes and not is_unsized_name(changes["topology"]):
        changes.setdefault("size", None)

    if "inject" in changes:
        changes.setdefault("scenario", None)

    if replaced := [key for key in _OF_EVERY_MODEL if changes.get(key) is not None]:
        keys |= {key: _without(keys[key], replaced) for key in _WITH_MODELS if key in keys}

    def is_fixed(axis: str) -> bool:
        key = axis.partition(".")[0]
        if key not in changes:
            return axis in changes
        switched_off = key in _NONE and (_says_none(changes[key]) or not changes[key])
        return axis == key or switched_off or not keep_parts

    if "sweep" in keys:
        keys["sweep"] = {axis: each for axis, each in keys["sweep"].items() if not is_fixed(axis)}
    parts = {}
    for name, value in changes.items():
        key = name.partition(".")[0]
        if key in _NONE and _says_none(value):
            keys[key] = _NONE[key]
        elif name == key:
            keys[key] = value
        else:
            parts[name] = value
    study = type(study)(**keys)
    for name in sorted(parts, key=lambda name: name.count(".")):
        study = _set_part(study, name, parts[name])
    return study


def _without(value: Any, names: list[str]) -> Any:
    """Models, or whatever holds them, without some of their own settings."""
    if isinstance(value, tuple):
        return [_without(item, names) for item in value]
    if isinstance(value, Settings):
        value = keys_of(value)
    if isinstance(value, dict):
        nested = ("model", "extra")
        return {
            key: _without(item, names) if key in nested or isinstance(item, Settings) else item
            for key, item in value.items()
            if key not in names
        }
    return value


def _says_none(value: Any) -> bool:
    if isinstance(value, list | tuple) and len(value) == 1:  # As a flag gives it.
        value = value[0]
    return isinstance(value, str) and value == "none"


def is_switched_off(study: Settings, key: str) -> bool:
    """Whether a study was told to have no guard or injection, and did not just leave it out."""
    return key in _NONE and key in study.model_fields_set and not getattr(study, key)


def _set_part(study: Record, name: str, value: Any) -> Record:
    key, *path = name.split(".")
    if is_switched_off(study, key):
        return study  # It has no part to set.
    whole = getattr(study, key, None)
    if key in _NONE and not whole:
        whole = None  # The part is the first key of a new guard or injection.
    return type(study)(**keys_of(study) | {key: _with_part(whole, path, value)})


def keys_of(record: Settings) -> dict[str, Any]:
    """The keys that were given to a record, without its defaults."""
    return {key: getattr(record, key) for key in record.model_fields_set}


def _with_part(whole: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    if isinstance(whole, tuple):
        return [_with_part(item, path, value) for item in whole]
    if isinstance(whole, Settings):
        whole = keys_of(whole)
    parts = {str(key): item for key, item in whole.items()} if isinstance(whole, dict) else {}
    return parts | {path[0]: _with_part(parts.get(path[0]), path[1:], value)}
