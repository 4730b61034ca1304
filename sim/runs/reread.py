"""Reading a stored run's replies again, with no new calls."""

from __future__ import annotations

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from ...agents import Prompts, Stance
from ...agents.forms import FORMS, form_of
from ...agents.forms.form import TOLERANCE, Reader, Rules
from ...agents.records import CHOICE
from ...base.errors import BackendError, InputError
from ...base.files import replacing
from ...base.functions import function_name
from ...topologies import Topology
from ..calls.database import FILE, migrate, open_database
from ..team.deciding import recount
from ..team.episode import Episode, Statement
from .corrections import mask_keys
from .manifest import READING
from .store import RunStore


def copy_and_reread(run: Path, out: Path, reader: Reader | None) -> None:
    """Copy a run to `out` with its stances and decisions read anew.

    Messages stay as they were delivered, and an agent that was skipped stays so.
    """
    if (out / FILE).exists():
        raise InputError(f"{out} already holds a run. Choose a new --out.")
    with closing(open_database(run, write=False)) as source:
        for cell in RunStore(source).manifest().get("cells", ()):
            if why := FORMS[cell["study"].get("form", CHOICE)].lacks.get("reader"):
                raise InputError(
                    f"{run} cannot be read again without calls: {why}. Run the study with another "
                    f"--checker and --reuse {run}, and only the readings are paid for."
                )
    with closing(open_database(run, write=False)) as source, replacing(out / FILE) as partial:
        try:
            with closing(sqlite3.connect(partial)) as copy:
                # A copy that fails is thrown away, so it needs no journal to leave behind.
                copy.execute("PRAGMA journal_mode = OFF")
                source.backup(copy)
                copy.execute("PRAGMA journal_mode = OFF")  # The backup brings the source's mode.
                migrate(copy)
                had_keys = mask_keys(RunStore(copy))
                _read_all_again(RunStore(source), RunStore(copy), reader)
                if had_keys:
                    copy.commit()
                    copy.execute("VACUUM")  # Freed pages would still hold them.
        except sqlite3.OperationalError as error:
            raise BackendError(
                f"{run} could not be copied to {out} ({error}). It is as it was. Free some disk "
                "space, or choose another --out."
            ) from error


def _read_all_again(original: RunStore, copy: RunStore, reader: Reader | None) -> None:
    manifest = copy.manifest()
    designs = [cell["study"] for cell in manifest["cells"]]
    topologies = [Topology.from_dict(design["topology"]) for design in designs]
    query = "SELECT cell, question, repeat, arm FROM episodes"
    for cell, *key in original.connection.execute(query):
        episode = original.load(cell, *key)
        assert episode
        _read_again(episode, original, designs[cell], topologies[cell], reader)
        copy.save(cell, episode)
    rules = function_name(reader) if reader else "built-in"
    copy.save_manifest(manifest | {"reread": rules, "reading": READING})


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
    rules = Rules(Prompts(), method, reader, answer_first, design.get("tolerance", TOLERANCE))
    key = episode.trial.key

    def read(said: Statement) -> Statement:
        if said.stance.scripted:  # An adversary's stays as its peers heard it.
            return said
        calls = filter(None, map(store.calls.prompt, said.calls[:samples]))
        if replies := [reply for _, _, reply in calls]:
            try:  # Where it takes the checker, the stance stays as that read it.
                next(form_of(key).read(replies, key, rules))
            except StopIteration as done:
                stance: Stance = done.value
                return said._replace(stance=stance)
        return said

    episode.statements = [read(said) for said in episode.statements]
    episode.probes = [probe._replace(said=read(probe.said)) for probe in episode.probes]
    if episode.decision:
        recount(design, topology, episode)
