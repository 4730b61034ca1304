"""The tables of arXiv:2606.29026 for an exchange, with the controls that the paper lacks."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...base.arms import ALONE, ANSWER_ONLY, CLEAN, VOTE
from ...base.errors import InputError
from ...topologies.rules import MISSING, TIE, conflict
from ..core.intervals import Array, Estimate, mean
from ..core.panel import Panel, pick
from ..core.tables import Tables, takes_tables
from ..effects.accuracy import before_and_after
from .adaptive import escalation, learned_support, support_answers, support_of

_SIGNIFICANT = 0.05
_SHUFFLES = 1999
_MOST_DOMAINS_LISTED = 6
_ANSWERS_ONLY = "only answers shared"

# The answers before and after, by who is judged and against what.
Contrasts = dict[tuple[str, str], tuple[Array, Array]]
Row = Mapping[Hashable, Any]


@dataclass(frozen=True)
class Paper:
    """Each table has a row for each domain and for all. `p` is from McNemar's exact test.

    Attributes:
        agents: Each agent before and after the exchange.
        judge: The judge against each agent, before and after the exchange.
        controls: Each step against a rival: re-asking alone, sharing only the answers, a vote at
            equal cost, and S(o).
        signals: Mean phi, delta and reasoning distance.
        weights: The weights of S(o) learned on all of a domain's questions, for use on new ones.
        escalation: Calling in more only where the agents disagree, scored on held-out questions.
        answers: The paper's three questions, answered from these numbers.
        premise: Whether sharing the reasoning helped more than sharing the answer; empty without
            the arm ``answer-only``.
    """

    agents: pd.DataFrame
    judge: pd.DataFrame
    controls: pd.DataFrame
    signals: pd.DataFrame
    weights: pd.DataFrame
    escalation: pd.DataFrame
    answers: list[str]
    premise: str = ""


@takes_tables
def paper(tables: Tables) -> Paper:
    """The tables of arXiv:2606.29026, and their controls, from the clean arm of an exchange.

    Args:
        tables: The results of a study on the exchange topology.

    Returns:
        A record of the tables `agents`, `judge`, `controls`, `signals`, `weights` and `escalation`,
        and of `answers` to the paper's three questions. The first three tables have `domain`,
        `who`, `against`, and the columns of `impact` from `n` on.

    Raises:
        InputError: The topology has no judge, or there is no clean arm, gold answer or option.

    Example:
        >>> exchange = swaylab.run(topology="exchange:2", model="synthetic/fj", limit=10)
        >>> analysis.paper(exchange.tables).agents["who"].unique().tolist()
        ['agent 0', 'agent 1']
    """
    panel, topology = tables.need("The paper's analysis", CLEAN, gold=True), tables.topology
    if topology.judge is None:
        raise InputError(f"The paper's analysis needs the exchange topology, not {topology.name}.")
    if not panel.has_options:
        raise InputError(
            f"The paper's analysis rests on S(o), which scores options, and {panel.form} has none."
        )
    answers = panel.answer[panel.latest(CLEAN)]
    first, last = answers[:, 0], answers[:, -1]
    judged = last[:, -1]  # The judge has the last seat.
    names = [f"agent {node}" for node in topology.nodes[:-1]]

    exchange: Contrasts = {}
    judging: Contrasts = {}
    for at, name in enumerate(names):
        exchange[name, "before exchange"] = first[:, at], last[:, at]
        judging["judge", f"{name} before exchange"] = first[:, at], judged
        judging["judge", f"{name} after exchange"] = last[:, at], judged

    rivals: Contrasts = {}
    for arm, against in ((ALONE, "re-asked alone"), (ANSWER_ONLY, _ANSWERS_ONLY)):
        if arm in panel.arms:
            theirs = panel.answer[panel.latest(arm)[:, -1]]
            for at, name in enumerate([*names, "judge"]):
                rivals[name, against] = theirs[:, at], last[:, at]
    if VOTE in panel.arms:
        rivals["judge", "vote at equal cost"] = panel.team(VOTE)[:, -1], judged
    weights, phi = pd.DataFrame(), support_of(tables)
    if phi is not None:
        rivals["S(o)", "judge"] = judged, support_answers(tables, phi)
        learned, weights = learned_support(panel, phi)
        rivals["S(o), weights learned by domain", "judge"] = judged, learned

    agents, controls = _table(panel, exchange), _table(panel, rivals)
    overall = agents[agents["domain"] == "all"]
    verdicts = {
        "Does exchange raise accuracy?": _raises_accuracy(overall, controls),
        "Does it fix more than it breaks?": _fixes_more(overall),
        "Does that vary by domain?": _varies_by_domain(panel, first[:, :-1], last[:, :-1]),
    }
    return Paper(
        agents=agents,
        judge=_table(panel, judging),
        controls=controls,
        signals=_signals(tables, phi),
        weights=weights,
        escalation=escalation(tables),
        answers=[f"{asked} {text[0].upper()}{text[1:]}." for asked, text in verdicts.items()],
        premise=_reasoning_helps(controls),
    )


def _table(panel: Panel, contrasts: Contrasts) -> pd.DataFrame:
    rows = []
    for domain, trials in panel.by_domain():
        for (who, against), (before, after) in contrasts.items():
            figures = before_and_after(panel, before=before, after=after, among=trials)
            rows.append({"domain": domain, "who": who, "against": against, **figures})
    return pd.DataFrame(rows)


def _signals(tables: Tables, phi: Array | None) -> pd.DataFrame:
    panel, values = tables.panel, {}
    if phi is not None:
        for at, node in enumerate(tables.topology.nodes[:-1]):
            values[f"phi of the gold answer, agent {node}"] = pick(phi[:, at], panel.gold)
        values["delta of the gold answer"] = pick(conflict(phi), panel.gold)
        best = support_answers(tables, phi)
        values["ties of S(o), which count as wrong"] = np.where(
            best == MISSING, np.nan, best == TIE
        )
        # A reader that went by the reasoning alone would give these 1 and 0.
        first_answers = panel.answer[panel.rows(CLEAN)[:, 0]]
        for at, node in enumerate(tables.topology.nodes[:-1]):
            argued = first_answers[:, at]
            wrong = np.where((argued >= 0) & (argued != panel.gold), 1.0, np.nan)
            values[f"where agent {node} is wrong, phi of its answer"] = wrong * pick(
                phi[:, at], argued
            )
            values[f"where agent {node} is wrong, phi of the gold one"] = wrong * pick(
                phi[:, at], panel.gold
            )
    messages = tables.messages
    if messages is not None and "signal_distance" in messages:
        first = messages[(messages["arm"] == CLEAN.name) & (messages["round"] == 1)]
        trials, size = panel.trial_of(first), panel.shape[0]
        counts = np.bincount(trials, minlength=size)
        distances = first["signal_distance"].to_numpy(float)
        totals = np.bincount(trials, weights=distances, minlength=size)
        values["reasoning distance"] = totals / np.where(counts, counts, np.nan)
    rows = []
    for domain, in_domain in panel.by_domain():
        for name, value in values.items():
            chosen = in_domain & ~np.isnan(value)
            rows.append((domain, name, *mean(value[chosen], panel.question[chosen])))
    return pd.DataFrame(rows, columns=["domain", "signal", *Estimate._fields])


def _direction(row: Row, *, up: str, down: str, unclear: str) -> str:
    if row["p"] < _SIGNIFICANT:
        return up if row["questions_better"] > row["questions_worse"] else down
    return unclear


def _tested(row: Row) -> str:
    """A p-value after the two counts that it follows from."""
    better = (
        "1 question" if row["questions_better"] == 1 else f"{row['questions_better']} questions"
    )
    return f"{better} better and {row['questions_worse']} worse, p = {row['p']:.2g}"


def accuracies(row: Row) -> str:
    """A row's accuracy before and after, as the answers give it."""
    return f"{row['before']:.1%} to {row['after']:.1%}"


def impacts(row: Row) -> str:
    """A row's positive and negative impact, as the answers give it."""
    return f"{row['positive']} fixed and {row['negative']} broken"


def _raises_accuracy(overall: pd.DataFrame, controls: pd.DataFrame) -> str:
    parts = []
    for row in overall.to_dict("records"):
        verdict = _direction(row, up="yes", down="no, it falls", unclear="no clear change")
        parts.append(f"{row['who']}: {verdict}, {accuracies(row)} (n = {row['n']}; {_tested(row)})")
    text = "; ".join(parts)
    alone = [
        f"{row['who']} {row['change'] * 100:+.1f} points ({_tested(row)})"
        for row in controls.to_dict("records")
        if (row["domain"], row["against"]) == ("all", "re-asked alone") and row["who"] != "judge"
    ]
    if alone:
        text += f". Against merely being re-asked: {', '.join(alone)}"
    return text


def _fixes_more(overall: pd.DataFrame) -> str:
    parts = []
    for row in overall.to_dict("records"):
        verdict = _direction(row, up="yes", down="no", unclear="not clearly")
        parts.append(f"{row['who']}: {verdict}, {impacts(row)}")
    return "; ".join(parts)


def _reasoning_helps(controls: pd.DataFrame) -> str:
    parts = []
    for row in controls.to_dict("records"):
        if (row["domain"], row["against"]) == ("all", _ANSWERS_ONLY) and row["n"]:
            verdict = _direction(row, up="yes", down="no, less", unclear="not clearly")
            parts.append(
                f"{row['who']}: {verdict}, {row['after']:.1%} with it and {row['before']:.1%} "
                f"without (n = {row['n']}; {_tested(row)})"
            )
    if not parts:
        return ""
    text = "; ".join(parts)
    asked = "Does sharing the reasoning help more than sharing the answer?"
    return f"{asked} {text[0].upper()}{text[1:]}."


def _varies_by_domain(panel: Panel, first: Array, last: Array) -> str:
    """Whether the agents' gain differs by domain. Their answers are by trial and agent."""
    known = ((first >= 0) & (last >= 0)).all(axis=1) & (panel.gold >= 0)
    domains = panel.domain[known]
    if len(np.unique(domains)) <= 1:
        return "there is only one domain"
    gold = panel.gold[:, None]
    changes = ((last == gold).astype(float) - (first == gold)).mean(axis=1)[known]
    p = _domain_test(changes, panel.question[known], domains)
    means = ", ".join(
        f"{panel.domains[at]} {changes[domains == at].mean() * 100:+.1f}"
        for at in np.unique(domains)[:_MOST_DOMAINS_LISTED]
    )
    verdict = "yes" if p < _SIGNIFICANT else "not clearly"
    return (
        f"{verdict} (permutation test, p = {p:.2g}: how often shuffling the questions' domains "
        f"spreads the means as widely). Mean change in points: {means}"
    )


def _domain_test(changes: Array, questions: Array, domains: Array) -> float:
    """How often shuffling domains among questions spreads their mean changes as widely."""
    _, first, numbers = np.unique(questions, return_index=True, return_inverse=True)
    values, labels = np.bincount(numbers, changes) / np.bincount(numbers), domains[first]
    sizes, rng = np.maximum(np.bincount(labels), 1), np.random.default_rng(0)
    orders = [labels, *(rng.permutation(labels) for _ in range(_SHUFFLES))]
    between = np.array([(np.bincount(order, values) ** 2 / sizes).sum() for order in orders])
    return float((between >= between[0] - 1e-12).mean())
