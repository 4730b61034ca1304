"""What a stored design says of its schedule, memory, drawn teams and subclasses, in words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ..base.arms import VOTE

Design = dict[str, Any]
_TOO_LONG = ("prompt-too-long", "prompt-cut")
_SCHEDULES = {"turns": "in turns", "gossip": "gossip"}


def protocol_words(design: Design) -> str:
    """A few words for a title; none where all is as usual."""
    words = [design[key] for key in ("team_class", "agent_class") if key in design]
    if schedule := design.get("schedule"):
        words.append(_SCHEDULES.get(schedule, f"schedule {schedule}"))
    if "memory" in design:
        words.append(f"memory {design['memory']}")
    return ", ".join(words)


def protocol_caveats(
    design: Design, stances: pd.DataFrame, probes: pd.DataFrame | None
) -> Iterator[str]:
    """What a reader must know about them."""
    if "memory" in design:
        yield from _about_memory(design, stances)
    if design.get("schedule") == "turns":
        yield "Agents speak in turn, so each round here is one agent's turn."
    if design.get("drawn") and design["inject"]:
        yield (
            "Each question and repeat draws its own team, the same in every arm, and hops are "
            "counted in each. So deeper hops come from only some of the teams."
        )
    kinds = {each["kind"] for each in design["inject"]}
    if "adversary" in kinds and design["topology"]["decider"] is None:
        yield "Adversaries' own ballots count in the team's answer. Figures by hop leave them out."
    if "ally" in kinds:
        yield (
            "The ally is part of the injection, and the clean arm has none. So lift and harm are "
            "those of the error and the ally together, and the ally's own ballot counts."
        )
    if VOTE.name in design["arms"] and not design["temperature"]:
        yield (
            "At temperature 0 a model gives the same ballot again and again, so the vote gains "
            "nothing from its further calls. For a fair control, raise the temperature."
        )
    if names := [design[key] for key in ("team_class", "agent_class") if key in design]:
        text = (
            f"Played by {' and '.join(names)}. Hops and the team's picture are those of the "
            "study's graph, while the fit uses the messages that were heard"
        )
        if probes is not None:
            text += ", and probes measure the model by itself"
        yield f"{text}."
        yield from _about_stopping(design, stances)


def _about_stopping(design: Design, stances: pd.DataFrame) -> Iterator[str]:
    planned = len(design["topology"]["schedule"])
    ends = stances.groupby(["arm", "question", "repeat"], observed=True)["round"].max()
    early = [
        f"{arm} {(own < planned).sum():,} of {len(own):,} (mean last round {own.mean():.1f})"
        for arm, own in ends.groupby(level="arm", observed=True)
        if (own < planned).any()
    ]
    if early:
        yield (
            f"Some teams spoke last before round {planned}, and later rounds show them as they "
            f"then stood: {'; '.join(early)}."
        )


def _about_memory(design: Design, stances: pd.DataFrame) -> Iterator[str]:
    if any(seat["model"].startswith("synthetic/") for seat in design["agents"].values()):
        yield "Synthetic agents read no prompt, so memory changes nothing for them."
    too_long = stances[stances["status"].isin(_TOO_LONG)]
    if design["memory"] == "full" and len(too_long):
        yield (
            f"The conversation outgrew the model's context in {len(too_long):,} stances, first in "
            f"round {too_long['round'].min()}. Those are missing, since a reply to only a part of "
            "it is never used. Give the model a longer context, or use fewer rounds, shorter "
            "replies or --memory reasoning."
        )
