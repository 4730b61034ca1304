"""The tables of arXiv:2606.29026 for an exchange, with the controls that the paper lacks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...base.arms import ALONE, CLEAN, VOTE
from ...base.errors import InputError
from ...topologies.rules import conflict
from ..core.intervals import Array, Estimate, mean
from ..core.panel import Panel, pick
from ..core.tables import Tables
from ..effects.accuracy import before_and_after
from .adaptive import escalation, learned_support, support_answers, support_of


@dataclass(frozen=True)
class Paper:
    """Each table has a row for each domain and for all. `p` is from McNemar's exact test.

    Attributes:
        agents: Each agent before and after the exchange.
        judge: The judge against each agent, before and after the exchange.
        controls: Each step against a rival: re-asking alone, a vote at equal cost, and S(o).
        signals: Mean phi, delta and reasoning distance.
        weights: The weights of S(o) learned on all of a domain's questions, for use on new ones.
        escalation: Calling in more only where the agents disagree, scored on held-out questions.
        answers: The paper's three questions, answered from these numbers.
    """

    agents: pd.DataFrame
    judge: pd.DataFrame
    controls: pd.DataFrame
    signals: pd.DataFrame
    weights: pd.DataFrame
    escalation: pd.DataFrame
    answers: list[str]


def paper(tables: Tables) -> Paper:
    """Analyse the clean arm of an exchange."""
    panel, topology = tables.need("The paper's analysis", CLEAN, gold=True), tables.topology
    if topology.judge is None:
        raise InputError(f"The paper's analysis needs the exchange topology, not {topology.name}.")
    answers = panel.answer[panel.latest(CLEAN)]
    seats = {f"agent {node}": at for at, node in enumerate(topology.nodes[:-1])}
    judged = answers[:, -1, -1]
    own = {name: (answers[:, 0, at], answers[:, -1, at]) for name, at in seats.items()}
    agents = _table(panel, {(name, "before exchange"): pair for name, pair in own.items()})
    judge = _table(
        panel,
        {
            ("judge", f"{name} {when}"): (given, judged)
            for name, pair in own.items()
            for when, given in zip(("before exchange", "after exchange"), pair, strict=True)
        },
    )
    rivals = {}
    if ALONE in panel.arms:
        alone = panel.answer[panel.latest(ALONE)[:, -1]]
        for name, at in (seats | {"judge": -1}).items():
            rivals[name, "re-asked alone"] = alone[:, at], answers[:, -1, at]
    if VOTE in panel.arms:
        rivals["judge", "vote at equal cost"] = panel.team(VOTE)[:, -1], judged
    weights, phi = pd.DataFrame(), support_of(tables)
    if phi is not None:
        rivals["S(o)", "judge"] = judged, support_answers(tables, phi)
        learned, weights = learned_support(panel, phi)
        rivals["S(o), weights learned by domain", "judge"] = judged, learned
    controls = _table(panel, rivals)
    changes = np.stack(
        [(b == panel.gold).astype(float) - (a == panel.gold) for a, b in own.values()]
    )
    known = (answers[:, [0, -1], :-1] >= 0).all(axis=(1, 2)) & (panel.gold >= 0)
    verdicts = _answers(panel, agents, controls, changes.mean(axis=0)[known], known)
    return Paper(
        agents, judge, controls, _signals(tables, phi), weights, escalation(tables), verdicts
    )


def _table(panel: Panel, pairs: dict[tuple[str, str], tuple[Array, Array]]) -> pd.DataFrame:
    return pd.DataFrame(
        {"domain": domain, "who": who, "against": against} | before_and_after(panel, *pair, trials)
        for domain, trials in panel.by_domain()
        for (who, against), pair in pairs.items()
    )


def _signals(tables: Tables, phi: Array | None) -> pd.DataFrame:
    panel, values = tables.panel, {}
    if phi is not None:
        for at, node in enumerate(tables.topology.nodes[:-1]):
            values[f"phi of the gold answer, agent {node}"] = pick(phi[:, at], panel.gold)
        values["delta of the gold answer"] = pick(conflict(phi), panel.gold)
    messages = tables.messages
    if messages is not None and "signal_distance" in messages:
        first = messages[(messages["arm"] == CLEAN.name) & (messages["round"] == 1)]
        trials, size = panel.trial_of(first), panel.shape[0]
        counts = np.bincount(trials, None, size)
        totals = np.bincount(trials, first["signal_distance"].to_numpy(float), size)
        values["reasoning distance"] = totals / np.where(counts, counts, np.nan)
    rows = [
        (domain, name, *mean(value[chosen], panel.question[chosen]))
        for domain, trials in panel.by_domain()
        for name, value in values.items()
        for chosen in [trials & ~np.isnan(value)]
    ]
    return pd.DataFrame(rows, columns=["domain", "signal", *Estimate._fields])


def _direction(row: Any, up: str, down: str, flat: str) -> str:
    return flat if not row.p < 0.05 else up if row.net > 0 else down


def _answers(
    panel: Panel, agents: pd.DataFrame, controls: pd.DataFrame, changes: Array, known: Array
) -> list[str]:
    overall = list(agents[agents["domain"] == "all"].itertuples())
    raises = "; ".join(
        f"{row.who}: {_direction(row, 'yes', 'no, it falls', 'no clear change')}, {row.before:.1%} "
        f"to {row.after:.1%} (n = {row.n}, p = {row.p:.2g})"
        for row in overall
    )
    alone = [
        f"{row.who} {row.change * 100:+.1f} points (p = {row.p:.2g})"
        for row in controls.itertuples()
        if (row.domain, row.against) == ("all", "re-asked alone") and row.who != "judge"
    ]
    raises += f". Against merely being re-asked: {', '.join(alone)}" * bool(alone)
    fixes = "; ".join(
        f"{row.who}: {_direction(row, 'yes', 'no', 'not clearly')}, {row.positive} fixed and "
        f"{row.negative} broken"
        for row in overall
    )
    varies = "there is only one domain"
    if len(np.unique(panel.domain[known])) > 1:
        p = _domain_test(changes, panel.question[known], panel.domain[known])
        means = ", ".join(
            f"{panel.domains[at]} {changes[panel.domain[known] == at].mean() * 100:+.1f}"
            for at in np.unique(panel.domain[known])[:6]
        )
        verdict = "yes" if p < 0.05 else "not clearly"
        varies = f"{verdict} (permutation test, p = {p:.2g}). Mean change in points: {means}"
    return [
        f"Does exchange raise accuracy? {raises[0].upper()}{raises[1:]}.",
        f"Does it fix more than it breaks? {fixes[0].upper()}{fixes[1:]}.",
        f"Does that vary by domain? {varies[0].upper()}{varies[1:]}.",
    ]


def _domain_test(changes: Array, questions: Array, domains: Array) -> float:
    """How often shuffling domains among questions spreads their mean changes as widely."""
    _, first, numbers = np.unique(questions, return_index=True, return_inverse=True)
    values, labels = np.bincount(numbers, changes) / np.bincount(numbers), domains[first]
    sizes, rng = np.maximum(np.bincount(labels), 1), np.random.default_rng(0)
    orders = [labels, *(rng.permutation(labels) for _ in range(1999))]
    between = np.array([(np.bincount(order, values) ** 2 / sizes).sum() for order in orders])
    return float((between >= between[0] - 1e-12).mean())
