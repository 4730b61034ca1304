"""From a stored cell back to the keys of a study, checked by setting that study up again."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from ...agents import Model, Prompts, Question
from ...agents.credentials import MASK
from ...agents.forms import form_of
from ...base.arms import Arm
from ...base.errors import InputError
from ...base.settings import Settings
from ...guards.guard import Guard
from ...scenarios import Injection
from ...topologies import Topology, topology
from ...topologies.families import FAMILIES
from ...topologies.timing import TURNS
from .design import design_of
from .keys import Study
from .setup import Setup

_WRITTEN_AS_THEY_ARE = (
    "shuffle seed rule support_weights escalate_above order probabilities samples temperature "
    "unreadable tolerance hide_stem memory schedule"
)
_NO_FILE = "No study file can be rebuilt for this run"


def recover(
    cell: dict[str, Any], manifest: dict[str, Any], questions: list[Question]
) -> dict[str, Any]:
    """Keys that give a cell's design, but for its questions. A topology with no name is a graph.

    Raises:
        InputError: No study file gives that design.
    """
    design = cell["study"]
    if manifest.get("code") or design["functions"]:
        raise InputError(f"{_NO_FILE}, since Python functions played a part in it.")
    if "reread" in manifest:
        raise InputError(f"{_NO_FILE}, since it is a copy whose replies were read again.")
    keys = _models(design, manifest) | _scenario(design)
    keys |= _not_default(Study, {key: design.get(key) for key in _WRITTEN_AS_THEY_ARE.split()})
    keys |= _not_default(Study, {"repeats": cell["repeats"], "probe": cell.get("probe")})
    form = form_of(questions[0])
    prompts = _not_default(Prompts, design["prompts"]).items()
    if changed := {name: text for name, text in prompts if text != form.prompts.get(name)}:
        keys["prompts"] = changed
    if "form" in design:
        keys |= {key: design[key] for key in ("form", "order", "passage_for") if key in design}
    stored = Topology.from_dict(design["topology"])
    # The stored schedule may also hold a judge's round, and one that was put first for a comment.
    counts = [stored.rounds, stored.rounds - 1, stored.rounds - 2]
    if design.get("schedule") == TURNS:
        counts = [max(len(stored.revisions(node)) for node in stored.nodes)]
    for rounds in (None, *counts):
        with suppress(InputError):
            found = _team(stored, rounds) | keys
            if json.loads(json.dumps(design_of(Setup(Study(**found), questions)))) == design:
                return found
    raise InputError(f"{_NO_FILE}: it has settings that its manifest does not give in full.")


def _not_default(kind: type[Settings], values: dict[str, Any]) -> dict[str, Any]:
    usual = {
        key: field.get_default(call_default_factory=True)
        for key, field in kind.model_fields.items()
    }
    return {
        key: value
        for key, value in values.items()
        if key in usual and value not in (None, [], usual[key])
    }


def _team(stored: Topology, rounds: int | None) -> dict[str, Any]:
    graph = stored.graph.copy()
    graph.name = stored.name
    named = stored.name.partition(":")[0] in FAMILIES and ":" in stored.name
    keys: dict[str, Any] = {"topology": stored.name if named else graph}
    usual = topology(keys["topology"])
    if not usual.redraw and set(usual.graph.edges) != set(graph.edges):
        keys["two_way"] = True
    if usual.one_pass != stored.one_pass:
        keys["one_pass"] = stored.one_pass
    if stored.sees_own == stored.one_pass:
        keys["sees_own"] = stored.sees_own
    if rounds is not None:
        keys["rounds"] = rounds
    if Study(**keys).build_topology().decider != stored.decider:
        keys["decider"] = "plurality" if stored.decider is None else stored.decider
    return keys


def _models(design: dict[str, Any], manifest: dict[str, Any]) -> dict[str, Any]:
    def model(identity: str) -> Any:
        settings = _not_default(Model, manifest["models"].get(identity, {}))
        if "prices_from" in manifest["models"].get(identity, {}):  # They were looked up.
            settings = {key: value for key, value in settings.items() if "price" not in key}
        settings = {key: v for key, v in settings.items() if key != "headers" and v != MASK}
        return settings["name"] if list(settings) == ["name"] else settings

    seats = design["agents"]
    identities = [seat["identity"] for seat in seats.values()]
    alike = len(set(identities)) == 1
    keys = {"model": model(identities[0]) if alike else [model(each) for each in identities]}
    for role in ("writer", "checker"):
        if design[role] and not (alike and design[role]["identity"] == identities[0]):
            keys[role] = model(design[role]["identity"])
    if str(design["embedder"]).startswith("openai/"):
        keys["embedder"] = model(design["embedder"])
    usual = {"system": design["prompts"]["system"], "context": ""}
    own = {
        node: {key: seat[key] for key, value in usual.items() if seat[key] != value}
        for node, seat in seats.items()
    }
    if agents := {node: seat for node, seat in own.items() if seat}:
        keys["agents"] = agents
    return keys


def _scenario(design: dict[str, Any]) -> dict[str, Any]:
    arms = [Arm.named(name) for name in design["arms"]]
    keys: dict[str, Any] = {"arms": [arm.name for arm in arms if not arm.guard]}
    if design["inject"]:
        keys["inject"] = [
            {"kind": each["kind"]} | _not_default(Injection, each) for each in design["inject"]
        ]
    if design["guard"]:
        keys["guard"] = _not_default(Guard, design["guard"])
        if not any(arm.is_baseline for arm in arms):
            keys["baselines"] = False
    if design["signals"]:
        keys["signals"] = [_not_default(Guard, each) for each in design["signals"]]
    return keys
