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
from ..calls.database import FILE, migrate, open_database
from ..team.deciding import recount
from ..team.episode import Episode, Statement
from .manifest import READING
from .store import RunStore


def copy_and_reread(run: Path, out: Path, reader: Reader | None) -> None:
    """Copy a run to `out` with its stances and decisions read anew.

    Messages stay as they were delivered, and an agent that was skipped stays so.
    """
    if (out / FILE).exists():
        raise InputError(f"{out} already holds a run. Choose a new --out.")
    partial = out / ".partial"
    with closing(open_database(run, write=False)) as source:
        partial.mkdir(parents=True, exist_ok=True)
        with closing(open_database(partial, write=True)) as copy:
            source.backup(copy)
            migrate(copy)
            store, original = RunStore(copy), RunStore(source)
            manifest = store.manifest()
            designs = [cell["study"] for cell in manifest["cells"]]
            topologies = [Topology.from_dict(design["topology"]) for design in designs]
            for cell, *key in source.execute("SELECT cell, question, repeat, arm FROM episodes"):
                episode = original.load(cell, *key)
                assert episode
                _read_again(episode, original, designs[cell], topologies[cell], reader)
                store.save(cell, episode)
            rules = function_name(reader) if reader else "built-in"
            store.save_manifest(manifest | {"reread": rules, "reading": READING})
            copy.execute("PRAGMA journal_mode = DELETE")
    (partial / FILE).rename(out / FILE)
    partial.rmdir()


def _read_again(
    episode: Episode,
    store: RunStore,
    design: dict[str, Any],
    topology: Topology,
    reader: Reader | None,
) -> None:
    method = design["probabilities"]
    samples = design["samples"] if method == "samples" else 1
    answer_first = design["order"] == "answer-first"

    def read(said: Statement) -> Statement:
        calls = filter(None, map(store.calls.prompt, said.calls[:samples]))
        if replies := [reply for _, _, reply in calls]:
            options = episode.trial.shown.options
            stance = read_stance(replies, options, method, reader, answer_first=answer_first)
            return said._replace(stance=stance)
        return said

    episode.statements = [read(said) for said in episode.statements]
    episode.probes = [probe._replace(said=read(probe.said)) for probe in episode.probes]
    if episode.decision:
        recount(design, topology, episode)
