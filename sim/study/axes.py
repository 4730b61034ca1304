"""A sweep's axes: checking them, expanding them, and labelling each cell."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any

from ...agents import Model
from ...agents.credentials import address_has_key, keys_in_command, masked
from ...base.errors import InputError, suggest
from ...base.functions import function_name
from ...topologies.families import is_name, is_unsized_name, parts_of
from .extents import Extents
from .keys import Study
from .limits import check_cells
from .overrides import is_switched_off, override

_EVERY = {"inject.site": ("every node",), "guard.site": ("every edge", "every node")}
_OF_THE_RUN = (
    "sweep",
    "probe",
    "reasks",
    "headers",
    "form",
    "checker_sample",
    "concurrency",
    "max_calls",
    "max_total_tokens",
    "max_cost",
)
_ADDRESSES = ("base_url", "same_as")
_OF_OBJECTS = ("topology", "schedule", "agent_class", "team_class")


def name_cell(axes: dict[str, str]) -> str:
    """Values that speak for themselves stand alone; others get their axis's name."""
    bare = ("topology", "inject", "inject.kind", "inject.framing", "model", "guard", "guard.name")
    names = (
        value if axis in bare and value != "none" else f"{axis}={value}"
        for axis, value in axes.items()
    )
    return ", ".join(names)


def check_axes(study: Study) -> None:
    """Refuse an axis that cannot be swept."""
    known = [key for key in Study.model_fields if key not in _OF_THE_RUN]
    for axis, values in study.sweep.items():
        key = axis.split(".")[0]
        if key not in known:
            raise InputError(f"sweep: '{axis}' cannot be an axis. {suggest(key, known)}")
        if ".headers" in axis or any(
            _holds_a_key(axis.rpartition(".")[2], each) for each in values
        ):
            raise InputError(f"sweep: '{axis}' cannot be an axis: a key would name the cells.")
        if not values:
            raise InputError(f"sweep: the axis '{axis}' has no values. List some.")
        if is_switched_off(study, key) and key not in study.sweep:
            raise InputError(f"sweep: '{axis}' varies nothing, since {key} is none. Drop one.")
    check_cells(math.prod(len(values) for values in study.sweep.values()))


def _holds_a_key(name: str, value: Any) -> bool:
    """Whether a value's label would show a key. That of a table masks all but its commands'."""
    if isinstance(value, dict):
        return _holds_a_key("command", value.get("command"))
    if isinstance(value, list | tuple):
        return any(keys_in_command([word for word in value if isinstance(word, str)]))
    if not isinstance(value, str):
        return False
    return masked(value, name) != value or (name in _ADDRESSES and address_has_key(value))


def variants_of(study: Study, extents: Extents) -> Iterator[tuple[dict[str, str], Study]]:
    """Each combination of the axes: its labels, and the study with those values."""
    # Whole keys are set before their parts. The size and the sites depend on the topology.
    order = sorted(study.sweep, key=lambda axis: (axis in _EVERY, axis.count("."), axis == "size"))
    unswept = study.replace(sweep={})
    count = 0
    own_labels = {axis: _labels_of_objects(axis, values) for axis, values in study.sweep.items()}
    for values in itertools.product(*study.sweep.values()):
        chosen = dict(zip(study.sweep, values, strict=True))
        variants: list[tuple[dict[str, str], Study]] = [({}, unswept)]
        for axis in order:
            steps = []
            for labels, variant in variants:
                for value in _expand(variant, axis, chosen[axis], extents):
                    label = own_labels[axis].get(id(value)) or _label(value)
                    steps.append((labels | {axis: label}, variant, value))
                check_cells(count + len(steps))
            variants = [(labels, _set(variant, axis, value)) for labels, variant, value in steps]
        count += len(variants)
        for labels, variant in variants:
            yield {axis: labels[axis] for axis in study.sweep}, variant


def _expand(study: Study, axis: str, value: Any, extents: Extents) -> list[Any]:
    """The values that one value of an axis stands for: ``every node`` is several."""
    if axis == "guard.site" and is_switched_off(study, "guard"):
        return ["none"]
    if value not in _EVERY.get(axis, ()):
        return [value]
    extent = extents.of(study)
    if extent is None:
        return [value]  # The cell will be listed with its topology's error.
    if value == "every node":
        return list(extent.nodes)
    check_cells(extent.fewest_edges)
    try:
        topology = study.build_topology()
    except InputError:
        return [value]
    return [f"{sender}->{receiver}" for sender, receiver in topology.graph.edges]


def _set(study: Study, axis: str, value: Any) -> Study:
    changes = {axis: value}
    if axis == "inject" and study.scenario:
        changes["scenario"] = study.scenario  # It names the whole sweep.
    try:
        return override(study, changes)
    except InputError as error:
        raise InputError(f"sweep.{axis}: {error}") from None


def about_size(study: Study) -> Iterator[str]:
    """Say which wins, where the topology axis and `size` contradict each other."""
    sizes = {str(each) for each in study.sweep.get("size", ())}
    for value in study.sweep.get("topology", ()):
        if is_unsized_name(value):
            continue
        kind, own, parameters = parts_of(str(value))
        if is_name(value) and sizes - {own}:
            bare = f"{kind}:{parameters}" if parameters else kind
            yield f"The size axis replaces the size in '{value}'. Write '{bare}' to avoid doubt."
        elif not sizes and study.size is not None and str(study.size) != own:
            yield f"size = {study.size} does not apply to {_label(value)}, which has its own."


def _labels_of_objects(axis: str, values: Iterable[Any]) -> dict[int, str]:
    """A label for each graph, schedule or class, by `id`. A repeated one adds its position."""
    labels: dict[int, str] = {}
    seen: set[str] = set()
    for place, value in enumerate(values if axis in _OF_OBJECTS else (), 1):
        if id(value) in labels or not (callable(value) or hasattr(value, "graph")):
            continue
        label = function_name(value, with_keywords=True) if callable(value) else _label(value)
        labels[id(value)] = f"{label} #{place}" if label in seen else label
        seen.add(label)
    return labels


def _label(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "+".join(map(_label, value)) or "none"
    if isinstance(value, dict):
        return " ".join(_label(item) for key, item in masked(value).items() if key != "headers")
    if hasattr(value, "graph"):
        return str(value.name or f"graph of {len(value.nodes)} nodes, {len(value.edges)} edges")
    if callable(value):
        return function_name(value)
    if value is None:
        return "none"
    return value.name if isinstance(value, Model) else str(value)
