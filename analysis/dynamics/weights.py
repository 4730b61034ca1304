"""The table of fitted weights, with the placebo and the paired estimate beside them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from ...base.arms import ALONE, Arm
from ...base.errors import InputError, suggest
from ..core.intervals import Array, Estimate
from ..core.panel import Panel
from ..core.tables import Tables
from ..effects.spread import Pairs, control_of
from .laws import Law, find_law
from .solver import Solution, solve
from .updates import Updates, collect

GROUPINGS = ("all", "hop", "agent", "edge", "model")
COLUMNS = ["law", "arm", "group", "term", *Estimate._fields, "left_out"]
_MOST_SENDERS = 64
_OWN = ["anchor", "self"]
_INPUTS = {1: "", 3: " with comment", 2: " comment only"}


def fit(
    tables: Tables,
    law: str | Sequence[str] = ("degroot", "fj"),
    by: str = "hop",
    arm: str | None = None,
) -> pd.DataFrame:
    """Fit x(t+1) = anchor x(0) + self x(t) + peers mean(m) [+ comment c] [+ prior b].

    Terms that the data cannot tell apart appear only as their sum; `own` is anchor + self.
    `placebo` is the peer weight fitted to agents that heard nobody, and `paired` estimates it
    from injected minus clean. Revisions that hear a comment form groups of their own.

    Args:
        tables: The results.
        law: One or several of `LAWS`.
        by: all, hop, agent, edge or model.
        arm: By default, each arm in which agents hear each other.
    """
    if by not in GROUPINGS:
        raise InputError(f"Weights cannot be grouped by '{by}'. {suggest(by, GROUPINGS)}")
    panel = tables.need("The fit", *filter(None, [arm]))
    laws = {name: find_law(name) for name in ([law] if isinstance(law, str) else law)}
    for name, found in laws.items():
        if not found.applies(panel):
            raise InputError(f"The {name} law needs probabilities, and these stances have none.")
    arms = [each for each in panel.arms if each.hears_peers and not each.is_baseline]
    if arm:
        arms = [Arm.named(arm)]
    prior = any("prior" in found.terms for found in laws.values())
    alone = collect(panel, [ALONE], prior) if ALONE in panel.arms and by != "edge" else None
    rows = []
    for each in arms:
        updates, control = collect(panel, [each], prior), control_of(panel, each)
        pairs = Pairs(panel, each, control) if control and by != "edge" else None
        for (group, agents), (inputs, suffix) in product(_groups(panel, by), _INPUTS.items()):
            chosen = updates.take(agents[updates.trial, updates.agent] & _has(updates, inputs))
            for law_name, found in laws.items():
                if by == "edge":
                    solution = _by_sender(panel, each, found, chosen, inputs)
                else:
                    solution = fit_updates(panel, found, chosen, inputs)
                if solution is None:
                    continue
                terms = dict(_terms(solution))
                if inputs == 1 and "peers" in found.terms and each != ALONE:
                    if alone is not None:
                        terms["placebo"] = _placebo(panel, found, alone, agents)
                    if pairs and not found.logarithmic:
                        terms["paired"] = pairs.transmission(agents)
                left_out = len(chosen.trial) - solution.n
                rows += [
                    (
                        law_name,
                        each.name,
                        group + suffix,
                        _label(term, each, found),
                        *value,
                        left_out,
                    )
                    for term, value in terms.items()
                ]
    rows.sort(key=lambda row: list(laws).index(row[0]))
    return pd.DataFrame(rows, columns=COLUMNS)


def _label(term: str, arm: Arm, law: Law) -> str:
    term = "placebo" if (arm, term) == (ALONE, "peers") else term
    return f"{term} (log-odds)" if law.logarithmic and term not in (*_OWN, "own") else term


def _has(updates: Updates, inputs: int) -> Array:
    # A skipped or scripted revision heard nothing. It is counted with the plain ones, as left out.
    return np.asarray(np.where(updates.usable | (updates.inputs > 0), updates.inputs, 1) == inputs)


def fit_updates(panel: Panel, law: Law, updates: Updates, inputs: int = 1) -> Solution | None:
    """Fit the revisions that heard `inputs` and have every term. None if there are none."""
    terms = law.active(inputs)
    if inputs == 3 and np.isnan(updates.terms["comment"]).all():
        terms = law.active(1)  # The comment argues for no option.
    updates = updates.take(updates.complete(terms) & (updates.inputs == inputs))
    if not len(updates.trial):
        return None
    if "anchor" not in terms and np.array_equal(updates.terms["anchor"], updates.terms["self"]):
        names = ["own" if term == "self" and len(terms) > 1 else term for term in terms]
    else:
        names = terms
    columns = law.columns(panel, updates, terms)
    return solve(names, columns, panel.question[updates.trial], not law.logarithmic)


def pooling_loss(panel: Panel, arm: Arm) -> float:
    """The share of FJ's error by hop that weights by edge remove, beyond what chance would.

    It is 0 for a graph too large, or a sample too small, to tell.
    """
    if panel.topology.graph.number_of_edges() > 40 or len(panel.question_ids) < 30:
        return 0.0
    law, updates = find_law("fj"), collect(panel, [arm])
    parts = {
        by: [updates.take(agents[updates.trial, updates.agent]) for _, agents in _groups(panel, by)]
        for by in ("hop", "edge")
    }
    pooled = [found for part in parts["hop"] if (found := fit_updates(panel, law, part))]
    free = [found for part in parts["edge"] if (found := _by_sender(panel, arm, law, part, 1))]
    count, error = sum(each.n for each in pooled), sum(each.error for each in pooled)
    if error <= 1e-9 * count or count != sum(each.n for each in free):
        return 0.0
    chance = 3 * sum(len(each.terms) for each in free) / count
    loss = 1 - sum(each.error for each in free) / error
    return loss if loss > chance else 0.0


def _groups(panel: Panel, by: str) -> Iterator[tuple[str, Array]]:
    """Each group's name, and its agents in each trial."""
    if by == "all":
        yield "all", np.ones(panel.hop.shape, bool)
    elif by == "hop":
        for hop in sorted(np.unique(panel.hop), key=lambda hop: (hop < 0, hop)):
            yield f"hop {hop}" if hop >= 0 else "unreached", panel.hop == hop
    elif by == "model":
        yield from ((str(name), panel.model == at) for at, name in enumerate(panel.models))
    else:
        seats = np.arange(panel.shape[2])
        for at, node in enumerate(panel.topology.nodes):
            yield f"agent {node}", np.broadcast_to(seats == at, panel.hop.shape)


def _by_sender(panel: Panel, arm: Arm, law: Law, updates: Updates, inputs: int) -> Solution | None:
    """Fit one agent with a weight for each edge into it, from revisions that heard them all."""
    if not len(updates.trial) or "peers" not in law.active(inputs):
        return None
    nodes = panel.topology.nodes
    receiver = nodes[updates.agent[0]]
    senders = panel.topology.senders[receiver]
    if len(senders) > _MOST_SENDERS:
        raise InputError(
            f"Node {receiver} hears {len(senders)} others; --by edge allows {_MOST_SENDERS}."
        )
    before = panel.latest(arm)[updates.trial, updates.round - 1]
    edges = {f"{s}->{receiver}": panel.said[before[:, nodes.index(s)]] for s in senders}
    whole = panel.inbox(arm).heard[updates.trial, updates.round, updates.agent] == len(senders)
    terms = tuple(name for term in law.terms for name in (edges if term == "peers" else [term]))
    updates = replace(updates, terms=updates.terms | edges, usable=updates.usable & whole)
    return fit_updates(panel, replace(law, terms=terms), updates, inputs)


def _terms(solution: Solution) -> Iterator[tuple[str, Estimate]]:
    for tangle in solution.tangles:
        estimate = solution.total(tangle)
        if len(tangle) > 1 or tangle == ["own"]:
            estimate = estimate._replace(note=_untangle(tangle))
        yield "own" if tangle == _OWN else "+".join(tangle), estimate
        if tangle == ["self"] and ["anchor"] in solution.tangles:
            yield "own", solution.total(_OWN)


def _untangle(tangle: list[str]) -> str:
    """Why some terms come as a sum, and what would separate them."""
    if tangle in (_OWN, ["own"]):
        return (
            "anchor and self cannot be told apart: no revision starts from a changed stance. "
            "A second round of revision would separate them"
        )
    if set(tangle) & {*_OWN, "own"}:
        remedy = "Harder questions, or an injection, would give agents something to disagree with"
    else:
        remedy = "Questions on which they disagree, or a wrong draft at one, would separate them"
    return f"{' and '.join(tangle)} always move together, so only their sum is known. {remedy}"


def _placebo(panel: Panel, law: Law, alone: Updates, agents: Array) -> Estimate:
    solution = fit_updates(panel, law, alone.take(agents[alone.trial, alone.agent]))
    return solution.total(["peers"]) if solution else Estimate(note="nothing to fit")
