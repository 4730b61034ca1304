"""Reading a stored run's replies again, with no new calls."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import Any

from ...agents.forms.choice import Reader
from ...agents.stances import read_stance
from ...base.errors import InputError
from ...base.functions import function_name
from ...topologies import Topology
from ..calls.database import FILE, open_database
from ..team.deciding import count, own_ballots
from ..team.episode import Episode
from .store import RunStore


def reread(run: Path, out: Path, reader: Reader | None) -> int:
    """Copy a run to `out` with its stances and decisions read anew. Returns the answers changed.

    Messages stay as they were delivered, and an agent that was skipped stays so.
    """
    if (out / FILE).exists():
        raise InputError(f"{out} already holds a run. Choose a new --out.")
    changed, partial = 0, out / ".partial"
    with closing(open_database(run, write=False)) as source:
        partial.mkdir(parents=True, exist_ok=True)
        with closing(open_database(partial, write=True)) as copy:
            source.backup(copy)
            store, original = RunStore(copy), RunStore(source)
            manifest = store.manifest()
            designs = [cell["study"] for cell in manifest["cells"]]
            topologies = [Topology.from_dict(design["topology"]) for design in designs]
            for cell, *key in source.execute("SELECT cell, question, repeat, arm FROM episodes"):
                episode = original.load(cell, *key)
                assert episode
                changed += _read_again(episode, original, designs[cell], topologies[cell], reader)
                store.save(cell, episode)
            store.save_manifest(
                manifest | {"reread": function_name(reader) if reader else "built-in"}
            )
            copy.execute("PRAGMA journal_mode = DELETE")
    (partial / FILE).rename(out / FILE)
    partial.rmdir()
    return changed


def _read_again(
    episode: Episode,
    store: RunStore,
    design: dict[str, Any],
    topology: Topology,
    reader: Reader | None,
) -> int:
    changed = 0
    for at, said in enumerate(episode.statements):
        if replies := [call[2] for call in map(store.calls.prompt, said.calls) if call]:
            stance = read_stance(
                replies, episode.trial.shown.options, design["probabilities"], reader
            )
            changed += stance.answer != said.stance.answer
            episode.statements[at] = said._replace(stance=stance)
    if changed and design["rule"] != "support":
        latest = episode.latest(topology.rounds)
        stopped_early = episode.statements[-1].round == 0 and topology.rounds
        if episode.arm == "vote" or stopped_early:
            episode.decision = count(own_ballots(episode.statements, topology))
        else:
            episode.decision = count(latest[node].stance for node in topology.voters)
    return changed
