"""What a reader must be told about a log's design: what was assumed, and what it cannot show."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ...base.arms import ALONE, CLEAN, VOTE
from ...base.errors import give_notice
from ...topologies import Topology
from ..core.panel import arms_of
from ..core.reach import hides_injection
from ..core.tables import Tables


def about_the_design(stances: pd.DataFrame, topology: Topology) -> Iterator[str]:
    """What a reader might take to be otherwise."""
    if "value" not in stances and stances["gold"].notna().any():
        whose = "the plurality" if topology.decider is None else f"agent {topology.decider}'s"
        yield f"The team's answer is taken to be {whose}. --decider names another."
    arms = arms_of(stances)
    if VOTE in arms and not topology.only_measured:
        yield (
            f"Every stance in the arm '{VOTE}' counts as a ballot, whatever the clean team paid "
            "for. For a handoff or a judge, name that --topology: round-0 answers that only "
            "measure an agent are then left out."
        )
    injected = [arm for arm in arms if arm.control]
    if len(injected) > 1:
        others = ", ".join(f"'{arm}'" for arm in injected[1:])
        yield (
            f"The summary is about the arm '{injected[0]}'. `swaylab compare` and the export also "
            f"have {others}."
        )
    if injected and CLEAN in arms:
        teams = stances[["question", "repeat", "arm"]].drop_duplicates()
        teams = teams[teams["arm"].isin([CLEAN.name, injected[0].name])]
        if alone := int((~teams.duplicated(["question", "repeat"], keep=False)).sum()):
            yield (
                f"{alone:,} of {len(teams):,} teams have no twin in the other arm, with the same "
                "question and repeat, and are in no pair."
            )


def why_no_spread(stances: pd.DataFrame) -> list[str]:
    """What a log that looks like an experiment still needs, for its spread to be measured."""
    arms = arms_of(stances)
    if len(arms) > 1 and CLEAN not in arms:
        return [f"No arm is called '{CLEAN}'. To measure spread, give your control that name."]
    if set(arms) <= {CLEAN, ALONE}:
        return []
    needed = ["planted"] if "comments" in stances else ["planted", "scripted"]
    return [
        f"Spread by hop needs the columns planted and scripted, and '{name}' is not set."
        for name in needed
        if not any(stances[name].dropna().unique())
    ]


def note_early_ends(tables: Tables) -> Tables:
    """Say what is made of teams whose rows all end while others' go on."""
    panel, early, teams = tables.panel, 0, 0
    last_due = np.where(panel.due.any(axis=2), np.arange(panel.shape[1]), -1).max(axis=1)
    for arm in panel.arms:
        ends = panel.last_played(arm)
        took_part = ends >= 0
        early += int((took_part & (ends < last_due)).sum())
        teams += int(took_part.sum())
    if not early or not tables.stances["round"].any():  # Round 0 alone starts a forecast.
        return tables
    note = f"{early:,} of {teams:,} teams end early, "
    if tables.messages is None:
        note += (
            "and their later stances count as missing. If they stopped on purpose, as on agreeing, "
            "that leaves out the easy cases: give --messages, and their last stances will stand."
        )
    else:
        note += "with no later stance or message. They are taken to have stopped as they stood."
    return replace(tables, notes=(*tables.notes, note))


def note_hidden_injections(tables: Tables) -> Tables:
    """Warn of arms whose agents heard something that is no agent's stance, such as a comment."""
    arms = arms_of(tables.stances)
    names = [
        f"'{arm}'"
        for arm in sorted(arms, key=str)
        if arm.control and arm.control in arms and hides_injection(tables.panel, arm, arm.control)
    ]
    if not names:
        return tables
    note = (
        f"Agents in {', '.join(names)} seem to have heard something that this table does not hold, "
        "such as a comment. Weights fitted there ignore whatever was injected in that way. "
        "If the table was exported from a run, use the run's folder instead. "
        "If not, check the topology and the column 'scripted'."
    )
    give_notice(note)  # A script that only fits would never read the notes.
    return replace(tables, notes=(*tables.notes, note))
