"""Recognising a stored model whose server now has another address."""

from __future__ import annotations

import shlex
from typing import Any

from ..study.grid import Grid


def moved_from(manifest: dict[str, Any], grid: Grid) -> dict[str, tuple[str, str]]:
    """For each model that a run holds only at another address: its identity there, and that."""
    stored = list(manifest.get("models", ()))
    models = {model.identity: model for setup in grid.setups for model in setup.models}
    found = {}
    for identity, model in models.items():
        if model.kind != "openai" or identity in stored:
            continue
        start = f"{model.name} at "
        extra = identity.removeprefix(start).partition(" ")[2]
        for old in stored:
            address, _, old_extra = old.removeprefix(start).partition(" ")
            if old.startswith(start) and old_extra == extra and old not in models:
                found[identity] = old, address
    return found


def same_as_advice(manifest: dict[str, Any], grid: Grid) -> str:
    """How to say that a server has only moved; empty if none seems to have."""
    addresses = sorted({address for _, address in moved_from(manifest, grid).values()})
    if not addresses:
        return ""
    how = f"give each model its earlier address as same_as ({', '.join(addresses)})"
    if len(addresses) == 1:
        how = f"add --same-as {shlex.quote(addresses[0])}"
    return f"If the server has only moved, {how}, and its stored calls still count."
