"""What a stored design says of its schedule, memory, drawn teams and subclasses, in words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pandas as pd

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
        yield "Adversaries' own ballots count in the team's answer. Hops count only the others."
    if "ally" in kinds:
        yield (
            "The ally is part of the injection, and the clean arm has none. So lift and harm are "
            "those of the error and the ally together, and the ally's own ballot counts."
        )
    if names := [design[key] for key in ("team_class", "agent_class") if key in design]:
        text = (
            f"Hops and the team's picture take no account of what {' or '.join(names)} chose not "
            "to hear. The fit uses the messages that were heard"
        )
        if probes is not None:
            text += ", and probes measure the model by itself, without that class"
        yield f"{text}."


def _about_memory(design: Design, stances: pd.DataFrame) -> Iterator[str]:
    if any(seat["model"].startswith("synthetic/") for seat in design["agents"].values()):
        yield "Synthetic agents read no prompt, so memory changes nothing for them."
    too_long = stances[stances["status"].isin(_TOO_LONG)]
    if design["memory"] == "full" and len(too_long):
        yield (
            f"The conversation outgrew the model's context in {len(too_long):,} stances, first in "
            f"round {too_long['round'].min()}. Those are missing: nothing was cut to fit. Give the "
            "model a longer context, or use fewer rounds, shorter replies or --memory reasoning."
        )
