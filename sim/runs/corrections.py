"""Results that release 1 stored by a rule since changed, and bringing them in line on resuming.

No correction needs a call that is not stored, except where an agent should have heard otherwise.
"""

from __future__ import annotations

from typing import Any

from ...agents.credentials import MASK, masked_identity
from ...base.arms import GUARD
from ...topologies import Topology
from ..team.deciding import recount
from .store import RunStore

# A manifest lists, under "mended", the corrections that its results already have.
_BLOCK_ALL_ACTS = "block-all takes its action"
_DECISIVE_BALLOTS = "a leader stands if missing ballots could not change it"
CORRECTIONS = (_BLOCK_ALL_ACTS, _DECISIVE_BALLOTS)


def mask_keys(store: RunStore) -> bool:
    """Take any key out of the names of the calls' models, and say whether there was one."""
    if not any(MASK in name for name in store.manifest().get("models", ())):
        return False
    store.connection.create_function("masked", 1, masked_identity)
    query = "UPDATE calls SET model = masked(model) WHERE model != masked(model)"
    return store.connection.execute(query).rowcount > 0


def correct(store: RunStore) -> None:
    """Apply the corrections that a stored run lacks, so that old and new episodes agree."""
    manifest = store.manifest()
    mask_keys(store)
    for cell in wrongly_blocked(manifest):
        store.forget_guarded(cell, GUARD)
    if manifest and _DECISIVE_BALLOTS not in manifest.get("mended", ()):
        for cell, entry in enumerate(manifest["cells"]):
            topology = Topology.from_dict(entry["study"]["topology"])
            for episode in store.undecided(cell):
                recount(entry["study"], topology, episode)
                store.save(cell, episode)


def wrongly_blocked(manifest: dict[str, Any]) -> list[int]:
    """The cells in which block-all blocked messages that it was only to flag or escalate."""
    if _BLOCK_ALL_ACTS in manifest.get("mended", ()):
        return []
    guards = [cell["study"]["guard"] for cell in manifest.get("cells", ())]
    return [
        number
        for number, guard in enumerate(guards)
        if guard and guard["name"] == "block-all" and guard["action"] != "block"
    ]
