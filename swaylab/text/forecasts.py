"""Forecasts and rankings as tables of text, with their keys."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from ..analysis import Tables
from ..analysis.forecasts.coverage import span
from ..analysis.forecasts.linear import SPLIT
from ..analysis.forecasts.measures import AGENTS, CLEAN_ERROR, ERROR, LIFT
from ..analysis.forecasts.rehearsal import SHARE, TEAM
from ..scenarios import Injection
from ..topologies import Topology
from ..topologies.timing import TOGETHER
from .display import POINTS, shown

_KEYS = {
    SHARE: "Share: of the unscripted agents, those who give the planted answer.",
    TEAM: "Wins: how often that is the team's answer. Scripted agents vote, and a tie is no win.",
    LIFT: "Lift: the rise in the planted answer's probability by the last round, injected minus "
    "clean.",
    ERROR: "Error: how often the team's answer is not the right one.",
    CLEAN_ERROR: "Clean error: the same with nothing injected.",
}
# A pilot's own caveats with these words are about what a forecast does not use, or were said when
# it was run.
_BESIDE_THE_POINT = (
    "Spread by hop needs",
    "No arm is called",
    "The summary is about",
    "--decider names another",
    "Agents see none of that",
    "the fitted weights describe agreement",
)


def as_a_pilot(tables: Tables) -> list[str]:
    """Which other teams some results can be asked about, if any."""
    panel = tables.panel
    if not (panel.has_options and panel.has_gold and panel.main_arm.hears_peers):
        return []
    heard = panel.inbox(panel.main_arm).heard
    if not heard.any() or not (panel.planted >= 0).any():
        return []
    least = int(heard.min(where=heard > 0, initial=heard.max()))
    return [
        f"As a pilot, this shows how agents act when they hear {span(least, int(heard.max()))}. "
        "With no calls, `swaylab forecast` predicts the spread in other teams whose agents do, and "
        "`swaylab rank` ranks them. For other inboxes, `swaylab plan --for` writes a pilot."
    ]


def about(injections: Sequence[Injection], start: object) -> str:
    """What is injected, and into which teams, in a few words."""
    injected = " and ".join(
        f"a one-off {each}" if each.kind != "comment" and not each.persists else str(each)
        for each in injections
    )
    if start is None:
        return injected
    return f"{injected} in the teams of {start}" if injected else f"the teams of {start}"


def about_the_graph(topology: Topology) -> str:
    """Such as ``star:4 (2 rounds, node 0 decides)``."""
    rounds = "1 round" if topology.rounds == 1 else f"{topology.rounds} rounds"
    rule = "a plurality" if topology.decider is None else f"node {topology.decider}"
    timing = "" if topology.timing == TOGETHER else f" of {topology.timing}"
    return f"{topology.name} ({rounds}{timing}, {rule} decides)"


def forecast_table(table: pd.DataFrame) -> pd.DataFrame:
    """A forecast, a check of one, or a ranking of sites."""
    if "measure" not in table:
        return pd.DataFrame({"node": table["node"], "deciders' lift": _estimates(table)})
    by_round = table["measure"].isin([SHARE, TEAM]).any()
    view = table[["node", "hop", "measure", *(["round"] if by_round else [])]].copy()
    view["measure"] = view["measure"].replace(TEAM, "wins")
    if view["hop"].isna().all():
        del view["hop"]
    view["forecast"] = _estimates(table)
    if "observed" in table:
        view["observed"] = [shown(row, name="observed") for row in table.to_dict("records")]
        view = view.assign(n=table["n"], miss=[f"{miss:+z.2f}" for miss in table["miss"]])
    return view.rename(columns={"node": "who"}) if (table["node"] == AGENTS).any() else view


def _estimates(table: pd.DataFrame) -> list[str]:
    return [_estimate(row) for row in table.to_dict("records")]


def _estimate(row: Any) -> str:
    if SPLIT not in row["note"]:
        return shown(row)
    # The weights were not all identified, so there is a range and no single estimate.
    ends = f" [{row['low']:.2f}, {row['high']:.2f}]" if pd.notna(row["low"]) else ""
    return f"{row['split_low']:.2f} to {row['split_high']:.2f}{ends}"


def ranking_table(table: pd.DataFrame) -> pd.DataFrame:
    """Candidates, with a mark on those that lie outside the pilot."""
    return pd.DataFrame(
        {
            "graph": f"{row['graph']}*" if row["outside"] else row["graph"],
            "guard at": row["guard"] or "none",
            "harm, points": shown(row, POINTS, "harm"),
            "team wrong": shown(row, ".0%", "error"),
            "rounds": row["rounds"],
            "calls": f"{row['calls']:.1f}",
            "worth running": "yes" if row["worth_running"] else f"no: {row['beaten_by']} beats it",
        }
        for row in table.to_dict("records")
    )


def key(table: pd.DataFrame) -> list[str]:
    """What the measures of any of those tables mean."""
    if "measure" in table:
        return [" ".join(_KEYS[name] for name in dict.fromkeys(table["measure"]))]
    if "graph" not in table:
        return ["The most harmful site is first, going by the mean lift of those who decide."]
    mark = " * Outside what the pilot saw." if table["outside"].any() else ""
    return [
        "Harm: the accuracy lost against the same graph with no injection and no guard. Calls: for "
        "one question. A candidate is worth running unless another, for no more calls, has nine "
        "chances in ten of less harm. Graphs differ with nothing injected too, so also read how "
        f"often the team is wrong.{mark}"
    ]


def about_ranges(table: pd.DataFrame) -> list[str]:
    """Why some figures are ranges, or have no interval."""
    notes = {part for note in table.get("note", ()) for part in note.split("; ")}
    return [
        f"{note[0].upper()}{note[1:]}."
        for note in sorted(notes)
        if note == SPLIT or note.startswith("too few")
    ]


def that_matter(caveats: Iterable[str]) -> list[str]:
    """Those of a pilot's caveats that bear on a forecast from it."""
    return [each for each in caveats if not any(words in each for words in _BESIDE_THE_POINT)]
