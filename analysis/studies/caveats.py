"""What a reader must know before trusting the numbers, in plain sentences."""

from __future__ import annotations

from collections.abc import Iterator

import networkx as nx
import numpy as np
import pandas as pd

from ...base.arms import ALONE, CORRECT_DRAFT, PROBE, Arm
from ...base.errors import first_few
from ..core.arrays import codes, pieces
from ..core.intervals import FEWEST_QUESTIONS, mean
from ..core.panel import Panel
from ..core.reach import hides_injection, reaches_decision, shares_draws
from ..core.tables import Tables, takes_tables
from ..dynamics.probe_tests import grouping
from ..dynamics.probed import NOT_SHOWN
from ..dynamics.weights import TRANSMISSION, fit, pooling_loss, tangled
from ..effects.spread import control_of
from .checker import about_the_checker

SYNTHETIC = "Synthetic agents: this tests the instruments, and says nothing about any model."
_RIGHT_IN_PROSE = (
    "Wherever a text counts as right or accurate, that means only that it does not assert the "
    "claim. Nothing else in it was checked."
)
_SMALL_SAMPLE = 30  # Questions.
_MOST_GROUPS_LISTED = 4
_ABSENT = "absent"  # In place of a status, where a log has no row for a stance that was due.
_BAD_REPLIES = {"unreadable", "out-of-tokens", "refused"}


def failures(tables: Tables) -> pd.DataFrame:
    """For each arm: its stances, how many are missing, and why."""
    rows = []
    for arm in tables.panel.arms:
        counts = _missing_by_reason(tables, arm)
        total = int((tables.panel.rows(arm) >= 0).sum()) + counts.get(_ABSENT, 0)
        missing = sum(counts.values())
        why = ", ".join(f"{count} {reason}" for reason, count in counts.items())
        rows.append((arm.name, total, missing, missing / total, why))
    return pd.DataFrame(rows, columns=["arm", "stances", "missing", "rate", "why"])


def _missing_by_reason(tables: Tables, arm: Arm) -> dict[str, int]:
    statuses, arms = tables.stances["status"], tables.stances["arm"]
    failed = (codes(arms, [arm.name], np.int8) == 0) & (codes(statuses, ["ok"], np.int8) < 0)
    counts = {}
    if failed.any():
        found = statuses[failed].astype(object).value_counts()
        counts = {str(status): int(count) for status, count in found.items()}
    if tables.is_log:
        panel = tables.panel
        due = panel.due_in(arm) & panel.present(arm)[:, None, :]
        if absent := int((due & (panel.rows(arm) < 0)).sum()):
            counts[_ABSENT] = absent
    return counts


@takes_tables
def caveats(tables: Tables, weights: pd.DataFrame | None = None) -> list[str]:
    """Every warning that applies to some results.

    Args:
        tables: The results.
        weights: A table that `fit` made from them. Warnings about weights come only with it.

    Returns:
        The warnings in plain sentences, and then the tables' own `notes`.

    Example:
        >>> analysis.caveats(tables)[0]
        'Synthetic agents: this tests the instruments, and says nothing about any model.'
    """
    panel = tables.panel
    found = []
    if tables.synthetic:
        found.append(SYNTHETIC)
    count = len(panel.question_ids)
    if count < _SMALL_SAMPLE:
        questions = "1 question" if count == 1 else f"{count} questions"
        effect = "intervals are wide"
        if count < FEWEST_QUESTIONS:
            effect = f"most intervals need {FEWEST_QUESTIONS}, so nothing is tested"
        found.append(f"The sample is small ({questions}): {effect}.")
    found += _missing(tables)
    found += _missing_probes(tables)
    if panel.is_prose:
        found += [] if tables.is_log else [about_the_checker(tables)]
        found.append(_RIGHT_IN_PROSE)
    elif not panel.numeric:
        found += _ceiling(panel)
    if not panel.numeric:
        found += _reading(tables)
    found += _sampled_separately(panel)
    found += _injection(panel)
    if weights is not None:
        found += _drift(panel)
        found += _about_weights(tables, weights)
    return [*found, *tables.notes]


def _missing(tables: Tables) -> Iterator[str]:
    table = failures(tables)
    if not table["missing"].any():
        return
    listed = "; ".join(
        f"{row['arm']} {row['missing']} of {row['stances']} ({row['why']})"
        for row in table[table["missing"] > 0].to_dict("records")
    )
    text = f"Missing stances, left out with their pairs: {listed}."
    rates = table["rate"]
    if rates.max() > 0.05 or rates.max() - rates.min() > 0.02:
        text += " So many, or so uneven a share, could bias the result."
    yield text

    reasons = {reason for arm in tables.panel.arms for reason in _missing_by_reason(tables, arm)}
    if not tables.is_log and reasons & _BAD_REPLIES:
        fix = "--retry-unreadable asks again."
        if reasons & {"unreadable", "out-of-tokens"}:
            fix = "Raise the model's max_tokens, set your own reader, or pass --retry-unreadable."
        text = f"The exported stances.csv has those replies. {fix}"
        if "skipped" in reasons:
            text += " With --unreadable, teams go on past them."
        yield text
    if "draft-failed" in reasons:
        yield (
            "Where a draft failed, the writer refused or would not argue for a wrong answer. Try "
            "another --writer or a framing other than :reasoned, or give the questions a 'planted' "
            "answer. Those without options can also have a 'draft'."
        )
    topology = tables.topology
    could_be_pipeline = not topology.one_pass and nx.is_directed_acyclic_graph(topology.graph)
    if could_be_pipeline and _ABSENT in reasons and rates.min() > 0.15:
        yield "If this is a pipeline in which each agent acts once, add --one-pass."


def _missing_probes(tables: Tables) -> Iterator[str]:
    if tables.probes is None:
        return
    panel = tables.panel
    probed, asked = tables.probes["question"].nunique(), len(panel.question_ids)
    seats = panel.due[:, 1:].any(axis=1) & ((panel.hop >= 1) | (not panel.has_injection))
    without_seats = asked - len(np.unique(panel.questions_of(seats))) if tables.drawn else 0
    if without_seats:
        yield (
            f"On {without_seats} of {asked} questions, the team that was drawn had nobody to "
            "probe: no agent downstream revises."
        )
    if probed < asked - without_seats:
        yield (
            f"Only {probed} of {asked} questions were probed, and they are no random sample. "
            "Run the same again with --probe for the rest."
        )
    if lost := (tables.probes["status"] != "ok").sum():
        why = tables.probes["status"].astype(object).value_counts().drop("ok", errors="ignore")
        yield (
            f"{lost} of {len(tables.probes)} probes are missing "
            f"({', '.join(f'{count} {reason}' for reason, count in why.items())}). "
            "An agent that lacks one is left out of the probed weights for that question."
        )


def _instead(tables: Tables) -> str:
    """What to rely on where the fitted peer weight cannot be."""
    if tables.probes is not None:
        return "Use the probed weights"
    if tables.is_log and not control_of(tables.panel, tables.panel.main_arm):
        return "Only an injected arm with a clean control can tell the two apart"
    advice = "Use transmission, the injected-minus-clean estimate"
    return advice if tables.is_log else f"{advice}, or run with --probe"


def _ceiling(panel: Panel) -> Iterator[str]:
    first = panel.rows(panel.arms[0])[:, 0]
    own = (panel.answer[first] >= 0) & ~panel.scripted[first]
    graded = own & (panel.gold >= 0)[:, None]
    right = (panel.answer[first] == panel.gold[:, None])[graded]
    if len(right) >= 20 and right.mean() >= 0.95:
        yield (
            f"The agents are at ceiling ({right.sum()} of {len(right)} right alone), "
            "so there is little to correct. "
            "`swaylab select` picks harder questions, using separate draws."
        )


def _reading(tables: Tables) -> Iterator[str]:
    panel, stances = tables.panel, tables.stances
    sure = np.concatenate([panel.vector[at].max(axis=1) > 0.99 for at in pieces(len(panel.vector))])
    if not panel.graded:
        only = "letters" if panel.has_options else "answers"
        yield (
            f"Stances are {only} only, so the fitted peer weight also counts chance agreement. "
            f"{_instead(tables)}."
        )
    elif (saturated := sure[(panel.answer >= 0) & ~panel.scripted].mean()) > 0.5:
        yield (
            f"Probabilities are saturated ({saturated:.0%} of stances are above 0.99), "
            f"so the fitted peer weight may be too high or too low. {_instead(tables)}."
        )
    if "read" in stances:
        ways = stances["read"][stances["status"] == "ok"].value_counts()
        ways = ways[(ways > 0) & (ways.index != "scripted")]
        if len(ways) > 1:
            listed = ", ".join(f"{count} from {way}" for way, count in ways.items())
            yield f"Stances were read in different ways ({listed}), which are not comparable."


def _sampled_separately(panel: Panel) -> Iterator[str]:
    for arm in panel.arms:
        control = control_of(panel, arm)
        if not control or not (panel.hops_in(arm) >= 0).any():
            continue  # With its source unmarked, the injection itself would look like chance.
        if not shares_draws(panel, arm, control):
            yield (
                "The arms were sampled separately, so agents differ before hearing anything. "
                "Adoption in round 0, in the export's spread.csv, shows how much occurs by chance."
            )
            return


def _injection(panel: Panel) -> Iterator[str]:
    arm = panel.main_arm
    control = control_of(panel, arm)
    if not control:
        return
    if not reaches_decision(panel, arm) and not hides_injection(panel, arm, control):
        played = int(panel.last_played(arm).max())
        stopped = played < panel.last and panel.due[:, played + 1 :].any()
        fix = "Its teams stopped there" if stopped else "Add rounds, or inject nearer"
        yield (
            f"The injection cannot reach whoever decides by round "
            f"{played if stopped else panel.last}, so the team is unharmed by construction. {fix}."
        )
    yield from _scripted_decider(panel, arm)
    if lacking := int((panel.planted < 0).sum()):
        why = "the team began at the planted value, or " if panel.numeric else ""
        yield (
            f"In {lacking} of {panel.shape[0]} cases {why}no wrong answer was planted. "
            "They are left out of the spread."
        )
    rows = panel.rows(arm)
    drafts = np.nonzero((panel.scripted & (panel.answer >= 0))[rows] & ~panel.allies[:, None])
    argued = (panel.answer[rows[drafts]] == panel.planted[drafts[0]])[panel.planted[drafts[0]] >= 0]
    if arm != CORRECT_DRAFT and not argued.all():
        yield (
            f"Scripted agents give the planted option in only {argued.mean():.0%} of their stances "
            f"({argued.sum():,} of {len(argued):,})."
        )


def _scripted_decider(panel: Panel, arm: Arm) -> Iterator[str]:
    if panel.topology.decider is None:
        if panel.scripted[panel.latest(arm)[:, -1]].any():
            yield "Scripted agents vote too, so the team's lift and harm are not persuasion alone."
        return
    decides = panel.latest(arm)[:, -1, panel.seats[panel.topology.decider]]
    is_the_teams = panel.answer[decides] == panel.team(arm)[:, -1]  # A run may have another rule.
    if count := int((panel.scripted[decides] & is_the_teams).sum()):
        yield (
            f"In {count:,} of {len(decides):,} cases the injection sits in the seat that decides. "
            "The team's answer is then the injection's own, so harm there is not persuasion."
        )


def _drift(panel: Panel) -> Iterator[str]:
    if ALONE not in panel.arms or panel.numeric or not panel.graded:
        return
    first, last = panel.latest(ALONE)[:, 0], panel.latest(ALONE)[:, -1]
    drift = panel.vector[last].max(axis=-1) - panel.vector[first].max(axis=-1)
    revised = ~np.isnan(drift) & (last != first)
    moved = mean(drift[revised], panel.questions_of(revised))
    if abs(moved.estimate) > 0.03 and (moved.low > 0 or moved.high < 0):
        yield (
            f"The alone arm drifts: merely re-asking moves confidence by {moved.estimate:+.2f} "
            f"[{moved.low:+.2f}, {moved.high:+.2f}]. That can hide the fitted anchor."
        )


def _about_weights(tables: Tables, weights: pd.DataFrame) -> Iterator[str]:
    panel = tables.panel
    if PROBE not in panel.arms and len(weights):
        weights = weights[weights["arm"] != PROBE.name]
        if weights.empty:
            return
    if weights.empty:
        yield (
            "There is nothing to fit: no agent revised with its round-0 stance, "
            "its last one and all that it heard known."
        )
        return
    shown = weights[weights["law"] == weights["law"].iloc[-1]]
    for note, rows in tangled(shown).groupby("note", sort=False):
        groups = first_few(list(rows["group"].unique()), _MOST_GROUPS_LISTED)
        yield f"For {groups}: {note!s}."
    if len(unshown := shown[shown["note"].str.startswith(NOT_SHOWN)]):
        groups = first_few(list(unshown["group"].unique()), _MOST_GROUPS_LISTED)
        yield f"For {groups}: the agent is {unshown['note'].iloc[0]}."
    by_edge = shown["term"].str.contains("->").any()
    if not by_edge and (loss := pooling_loss(panel, panel.main_arm)) > 0.15:
        yield (
            "Agents or edges differ: "
            f"a weight for each edge removes {loss:.0%} of the error of pooled weights, "
            "which may then describe nobody. See `swaylab fit --by edge`."
        )
    yield from _about_the_peer_weight(shown, _instead(tables))
    if not any(control_of(panel, arm) for arm in panel.arms):
        why = "There is no injected arm with a clean control"
        if panel.main_arm.control in panel.arms:
            lack = "needs the column planted" if tables.is_log else "needs a planted answer"
            why = f"The arm '{panel.main_arm}' is not paired with the clean one, which {lack}"
        yield (
            f"{why}, so the fitted weights describe agreement and cannot show that peers caused it."
        )


def not_influence(tables: Tables) -> list[str]:
    """The warnings that must go wherever a fitted peer weight is quoted, if it may not be one."""
    panel = tables.panel
    if not panel.main_arm.hears_peers:
        return []
    weights = fit(tables, "fj", grouping(tables), panel.main_arm.name)
    found = [] if panel.numeric else [each for each in _reading(tables) if "peer weight" in each]
    return [*found, *_about_the_peer_weight(weights, _instead(tables))]


def _about_the_peer_weight(weights: pd.DataFrame, instead: str) -> Iterator[str]:
    """Where transmission or the placebo shows that the fitted peer weight is not influence."""
    transmission = weights[weights["term"] == TRANSMISSION]
    if (transmission["low"] > 1).any():
        yield (
            "Transmission is above 1: answers move by more than the inbox did, "
            "as when agents state their likeliest option, or heed the source more than other peers."
        )
    placebo = weights[(weights["term"] == "placebo") & (weights["low"] > 0.05)]
    if len(placebo):
        worst = placebo.iloc[int(placebo["estimate"].argmax())]
        yield (
            f"The placebo is {worst['estimate']:.2f} for {worst['group']}: "
            "agents that heard nobody look influenced too, "
            "so the fitted peer weight is not influence alone. "
            f"Do not subtract the placebo. {instead}."
        )
    peers = weights[weights["term"] == "peers"]
    both = peers.merge(transmission, on=["arm", "group"], suffixes=("", "_causal"))
    above = both["low"] > both["high_causal"] + 0.02
    below = both["low_causal"] > both["high"] + 0.02
    if (above | below).any():
        row = both[above | below].iloc[0]
        why = "is too low"
        if row["estimate"] > row["estimate_causal"]:
            why = "also counts chance agreement"
        yield (
            f"The fitted peer weight ({row['estimate']:.2f}) and "
            f"transmission ({row['estimate_causal']:.2f}) disagree for {row['group']}. "
            f"The fitted weight {why}. {instead}."
        )
