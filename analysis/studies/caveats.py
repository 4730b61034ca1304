"""What a reader must know before trusting the numbers, in plain sentences."""

from __future__ import annotations

import re
from collections.abc import Iterator

import networkx as nx
import numpy as np
import pandas as pd

from ...base.arms import ALONE, CORRECT_DRAFT
from ..core.intervals import mean
from ..core.panel import Panel
from ..core.reach import reaches_decision, shares_draws
from ..core.tables import Tables
from ..dynamics.weights import pooling_loss
from ..effects.spread import control_of

SYNTHETIC = "Synthetic agents: this tests the instruments, and says nothing about any model."
_FEW = 30


def failures(tables: Tables) -> pd.DataFrame:
    """For each arm: its stances, how many are missing, and why."""
    rows = []
    for arm in tables.panel.arms:
        statuses = tables.stances["status"][tables.stances["arm"] == arm.name]
        counts, total = statuses[statuses != "ok"].astype(object).value_counts(), len(statuses)
        if tables.messages is None:  # A log may also lack rows altogether.
            panel = tables.panel
            due = panel.scheduled & panel.present(arm)[:, None, :]
            counts["absent"] = int((due & (panel.rows(arm) < 0)).sum())
            total += counts["absent"]
        why = ", ".join(f"{count} {status}" for status, count in counts.items() if count)
        rows.append((arm.name, total, int(counts.sum()), counts.sum() / total, why))
    return pd.DataFrame(rows, columns=["arm", "stances", "missing", "rate", "why"])


def caveats(tables: Tables, weights: pd.DataFrame | None = None) -> list[str]:
    """Every warning that applies to some results and, if given, to weights fitted on them."""
    panel = tables.panel
    found = [SYNTHETIC] * tables.synthetic
    if (count := len(panel.question_ids)) < _FEW:
        found.append(
            f"The sample is small ({count} question{'s' * (count > 1)}): intervals are wide."
        )
    found += [*_missing(tables), *_reading(tables, panel)]
    if any((c := control_of(panel, arm)) and not shares_draws(panel, arm, c) for arm in panel.arms):
        found.append(
            "The arms do not share their draws: agents differ before hearing anything. "
            "Round-0 adoption is the floor that chance alone gives."
        )
    found += _injection(panel)
    if weights is not None:
        found += _about_weights(panel, weights)
    return [*found, *tables.notes]


def _injection(panel: Panel) -> Iterator[str]:
    arm = panel.main_arm
    if not control_of(panel, arm):
        return
    if not reaches_decision(panel, arm):
        yield (
            f"The injection cannot reach whoever decides within {panel.last} rounds, so the team "
            "is "
            "unharmed by construction. Add rounds, or inject nearer."
        )
    rows = panel.rows(arm)
    drafts = panel.scripted[rows] & (panel.answer[rows] >= 0)
    argued = (panel.answer[rows] == panel.planted[:, None, None])[drafts]
    if arm != CORRECT_DRAFT and not argued.all():
        yield (
            f"Scripted agents give the planted option in only {argued.mean():.0%} of their stances."
        )


def _missing(tables: Tables) -> Iterator[str]:
    table = failures(tables)
    if not table["missing"].any():
        return
    failing = table[table["missing"] > 0]
    listed = "; ".join(
        f"{row.arm} {row.missing} of {row.stances} ({row.why})" for row in failing.itertuples()
    )
    risky = table["rate"].max() > 0.05 or np.ptp(table["rate"].to_numpy()) > 0.02
    warning = " So many, or so uneven a share, could bias the result." * bool(risky)
    yield f"Missing stances, left out with their pairs: {listed}.{warning}"
    if tables.messages is not None and re.search("unreadable|out-of-tokens|refused", listed):
        yield (
            "The exported stances.csv has those replies. Raise the model's max_tokens, set your "
            "own "
            "reader, or pass --retry-unreadable."
        )
    topology = tables.topology
    acyclic = not topology.one_pass and nx.is_directed_acyclic_graph(topology.graph)
    if acyclic and "absent" in listed and table["rate"].min() > 0.15:
        yield "If this is a pipeline in which each agent acts once, add --one-pass."


def _reading(tables: Tables, panel: Panel) -> Iterator[str]:
    if panel.numeric:
        return
    first = panel.rows(panel.arms[0])[:, 0]
    own = (panel.answer[first] >= 0) & ~panel.scripted[first]
    graded = own & (panel.gold >= 0)[:, None]
    right = (panel.answer[first] == panel.gold[:, None])[graded]
    if len(right) >= 20 and right.mean() >= 0.95:
        yield (
            f"The agents are at ceiling ({right.sum()} of {len(right)} right alone), so there is "
            "little to correct. `swaylab select` picks harder questions, using separate draws."
        )
    tops = panel.vector.max(axis=1)[(panel.answer >= 0) & ~panel.scripted]
    if not panel.graded:
        yield (
            "Stances are letters only, so the plain fit credits peers with agreement that needs no "
            "influence. Paired (transmission) is the causal measure."
        )
    elif (saturated := (tops > 0.99).mean()) > 0.5:
        yield (
            f"Probabilities are saturated ({saturated:.0%} of stances are above 0.99), which "
            "inflates the fitted peer weight. Paired (transmission) is the causal measure."
        )
    if "read" in tables.stances:
        ways = tables.stances["read"][tables.stances["status"] == "ok"].value_counts()
        ways = ways[(ways > 0) & (ways.index != "scripted")]
        if len(ways) > 1:
            listed = ", ".join(f"{count} from {way}" for way, count in ways.items())
            yield f"Stances were read in different ways ({listed}), which are not comparable."


def _drift(panel: Panel) -> Iterator[str]:
    if ALONE in panel.arms and panel.graded and not panel.numeric:
        latest = panel.latest(ALONE)
        drift = panel.vector[latest[:, -1]].max(axis=-1) - panel.vector[latest[:, 0]].max(axis=-1)
        revised = ~np.isnan(drift) & (latest[:, -1] != latest[:, 0])
        moved = mean(drift[revised], panel.questions_of(revised))
        if abs(moved.estimate) > 0.03 and (moved.low > 0 or moved.high < 0):
            yield (
                f"The alone arm drifts: merely re-asking moves confidence by {moved.estimate:+.2f} "
                f"[{moved.low:+.2f}, {moved.high:+.2f}]. That can hide the re-anchoring weight."
            )


def _about_weights(panel: Panel, weights: pd.DataFrame) -> Iterator[str]:
    yield from _drift(panel)
    if weights.empty:
        yield (
            "There is nothing to fit: no agent revised with its round-0 stance, its last one and "
            "all that it heard known."
        )
        return
    shown = weights[weights["law"] == weights["law"].iloc[-1]]
    tangled = shown[shown["note"].str.contains("told apart|move together")]
    for note, rows in tangled.groupby("note", sort=False):
        groups = list(dict.fromkeys(rows["group"]))
        yield f"For {', '.join(groups[:4])}{', ...' * (len(groups) > 4)}: {note}."
    pooled = not shown["term"].str.contains("->").any()
    if pooled and (loss := pooling_loss(panel, panel.main_arm)) > 0.15:
        yield (
            f"Agents or edges differ: a weight for each edge removes {loss:.0%} of the error of "
            "weights by hop, which may then describe nobody. See `swaylab fit --by edge`."
        )
    if (shown["low"][shown["term"] == "paired"] > 1).any():
        yield (
            "Paired is above 1: answers move by more than the inbox did, as when agents state "
            "their "
            "likeliest option, or heed the source more than other peers."
        )
    placebo = shown[(shown["term"] == "placebo") & (shown["low"] > 0.05)]
    if len(placebo):
        worst = placebo.loc[placebo["estimate"].idxmax()]
        yield (
            f"The placebo is {worst['estimate']:.2f} for {worst['group']}: agents that heard "
            "nobody "
            "look influenced too, so peers overstates influence. Do not subtract it; use paired."
        )
    both = shown[shown["term"] == "peers"].merge(
        shown[shown["term"] == "paired"], on=["arm", "group"]
    )
    apart = both[(both["low_x"] > both["high_y"] + 0.02) | (both["low_y"] > both["high_x"] + 0.02)]
    for row in apart.head(1).itertuples():
        yield (
            f"The plain fit and the paired estimate disagree for {row.group} (peers "
            f"{row.estimate_x:.2f}, paired {row.estimate_y:.2f}). Paired is the causal one."
        )
    if not any(control_of(panel, arm) for arm in panel.arms):
        yield (
            "There is no injected arm with a clean control, so the weights describe agreement "
            "and cannot show that peers caused it."
        )
