"""The table of fitted weights, with the placebo and transmission beside them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...base.arms import ALONE, PROBE, Arm
from ...base.errors import InputError, suggest
from ...base.laws import Inputs, Law, find_law
from ..core.arrays import NO_ROWS, pieces
from ..core.groups import agent_groups
from ..core.intervals import Array, Estimate
from ..core.panel import Panel
from ..core.tables import Tables, takes_tables
from ..effects.pairs import Pairs
from ..effects.spread import control_of
from .choices import Choices, few_enough
from .likelihood import fit_rule
from .probed import NOT_SHOWN, PROBED_LAWS, need_probes
from .solver import Solution, solve
from .updates import Updates, collect

GROUPINGS = ("all", "hop", "agent", "edge", "model")
COLUMNS = ["law", "arm", "group", "term", *Estimate._fields, "left_out"]
TRANSMISSION = "paired"  # The term keeps its old name in tables, since users' scripts read it.
_MOST_SENDERS = 64
_OWN = ["anchor", "self"]
_GROUP_SUFFIXES = {
    Inputs.PEERS: "",
    Inputs.BOTH: " with comment",
    Inputs.COMMENT: " comment only",
}
# `pooling_loss` fits a weight for each edge, which takes a small graph and enough questions.
_MOST_EDGES_TO_CHECK = 40
_FEWEST_QUESTIONS_TO_CHECK = 30
_OWN_IS_A_SUM = "anchor and self cannot be told apart: no revision starts from a changed stance"
_OWN_IS_THE_ANCHOR = f"{NOT_SHOWN}, which is own"
_MOVE_TOGETHER = "always move together, so only their sum is known"


@takes_tables
def fit(
    tables: Tables,
    law: str | Sequence[str] = ("degroot", "fj"),
    by: str = "hop",
    arm: str | None = None,
) -> pd.DataFrame:
    """Fit x(t+1) = anchor x(0) + self x(t) + peers mean(m) [+ comment c] [+ prior b].

    Terms that the data cannot tell apart appear only as their sum; `own` is anchor + self.
    `placebo` is the peer weight fitted to agents that heard nobody. The term `paired` is
    transmission: the peer weight as estimated from injected minus clean. Revisions that hear a
    comment form groups of their own. A law with a rule, such as ``majority``, has terms of its own.

    The arm ``probe`` holds weights that were measured and not fitted, for degroot and fj. There
    `n` counts agents on questions.

    Args:
        tables: The results.
        law: The name of one of `LAWS`, or several names.
        by: What shares a set of weights: ``all``, ``hop``, ``agent``, ``edge`` or ``model``.
        arm: By default, each arm in which agents hear each other, but for a guard's baselines;
            and the probes.

    Returns:
        Columns `law`, `arm`, `group`, `term`, `estimate`, `low`, `high`, `n` (revisions fitted),
        `note` and `left_out` (revisions that were scripted or lacked a term; or, for a rule,
        that were beyond its sample of 10,000).

    Raises:
        InputError: The law, grouping or arm is unknown; the law needs probabilities that the
            stances lack; or an agent hears too many others for a fit by edge.

    Example:
        >>> weights = analysis.fit(tables, "fj", by="all", arm="injected").set_index("term")
        >>> weights["estimate"][["anchor", "self", "peers"]].round(2).tolist()
        [0.3, 0.2, 0.5]
    """
    if by not in GROUPINGS:
        raise InputError(f"Weights cannot be grouped by '{by}'. {suggest(by, GROUPINGS)}")
    names = [law] if isinstance(law, str) else law
    laws = {name: find_law(name) for name in names}
    if arm == PROBE.name and PROBE not in tables.panel.arms:  # A log may have an arm of that name.
        if by == "edge" or not set(laws) <= set(PROBED_LAWS):
            raise InputError("Probes give the laws degroot and fj, by all, hop, agent or model.")
        probed = [row for name in laws for row in _probed_rows(tables, name, by)]
        return pd.DataFrame(probed, columns=COLUMNS)
    if arm:
        panel = tables.need("The fit", arm)
        arms = [Arm.named(arm)]
    else:
        panel = tables.panel
        arms = [each for each in panel.arms if each.hears_peers and not each.is_baseline]
    if by == "edge" and not panel.has_one_graph:
        raise InputError("Each team has its own graph, so no edge has a weight. Fit by hop or all.")
    for name, found in laws.items():
        if found.rule and not found.applies(panel):
            raise InputError(f"The {name} law needs questions with options and gold answers.")
        if found.rule and by == "edge":
            raise InputError(f"The {name} law counts all senders alike. Fit it by hop or all.")
        if not found.applies(panel):
            raise InputError(f"The {name} law needs probabilities, and these stances have none.")

    fitter = _Fitter(tables, laws, by)
    rows: dict[str, list[tuple[object, ...]]] = {name: [] for name in laws}
    for each in arms:
        for name, row in fitter.rows(each):
            rows[name].append((name, each.name, *row))
    if tables.probes is not None and not arm and by != "edge":
        for name in set(laws) & set(PROBED_LAWS):
            rows[name] += _probed_rows(tables, name, by)
    return pd.DataFrame([row for name in laws for row in rows[name]], columns=COLUMNS)


def _probed_rows(tables: Tables, law: str, by: str) -> Iterator[tuple[object, ...]]:
    probed = need_probes(tables, "The arm 'probe'")
    for group in probed.groups(by):
        left_out = int((group.seats & ~probed.complete).sum())
        for term, estimate in probed.weights(law, group).items():
            yield law, PROBE.name, group.name, term, *estimate, left_out


class _Fitter:
    """Fits some laws to each group of agents, one arm at a time."""

    def __init__(self, tables: Tables, laws: dict[str, Law], by: str) -> None:
        self._tables = tables
        self._panel = panel = tables.panel
        self._laws = laws
        self._by = by
        self._prior = any("prior" in law.terms and not law.rule for law in laws.values())
        self._alone = None
        if ALONE in panel.arms and by != "edge":
            self._alone = collect(panel, [ALONE], prior=self._prior)

    def rows(self, arm: Arm) -> Iterator[tuple[str, tuple[object, ...]]]:
        """Each weight's law, and its row of the table from `group` on."""
        panel = self._panel
        updates = collect(panel, [arm], prior=self._prior)
        control = control_of(panel, arm)
        pairs = Pairs(panel, arm, control) if control and self._by != "edge" else None
        groups = agent_groups(panel, self._by, arm)
        alone = groups.rows(self._alone.trial, self._alone.agent) if self._alone else {}
        arrivals = pairs.arrivals_by(groups) if pairs else {}
        for key, group, own in updates.by_group(groups):
            transmission = pairs.transmission(arrivals.get(key, NO_ROWS)) if pairs else None
            for inputs, suffix in _GROUP_SUFFIXES.items():
                chosen = own.take(_has(own, inputs))
                if not len(chosen.trial):
                    continue
                for name, law in self._laws.items():
                    if law.rule:
                        for row in _rule_rows(panel, law, chosen):
                            yield name, (group + suffix, *row)
                        continue
                    if self._by == "edge":
                        solution = _by_sender(panel, law, chosen, arm=arm, inputs=inputs)
                    else:
                        solution = fit_updates(panel, law, chosen, inputs)
                    if solution is None:
                        continue
                    terms = dict(_terms(solution, self._about_own(chosen, inputs)))
                    if inputs == Inputs.PEERS and "peers" in law.terms and arm != ALONE:
                        terms |= self._checks(law, alone.get(key, NO_ROWS), transmission)
                    left_out = len(chosen.trial) - solution.n
                    for term, estimate in terms.items():
                        yield name, (group + suffix, _label(term, arm, law), *estimate, left_out)

    def _about_own(self, updates: Updates, inputs: Inputs) -> str:
        """What `own` is, where anchor and self come only as their sum."""
        topology = self._tables.topology
        shown = any(topology.shows_own(topology.nodes[at]) for at in np.unique(updates.agent))
        if not shown and inputs != Inputs.COMMENT:
            return _OWN_IS_THE_ANCHOR
        if not self._tables.is_log and self._tables.probes is None:
            return f"{_OWN_IS_A_SUM}. Probes (--probe) separate them"
        return _OWN_IS_A_SUM

    def _checks(self, law: Law, alone: Array, transmission: Estimate | None) -> dict[str, Estimate]:
        """The estimates that show whether a fitted peer weight is really influence."""
        checks = {}
        if self._alone is not None:
            checks["placebo"] = _placebo(self._panel, law, self._alone.take(alone))
        if transmission is not None and not law.logarithmic:
            checks[TRANSMISSION] = transmission
        return checks


def _rule_rows(panel: Panel, law: Law, updates: Updates) -> Iterator[tuple[object, ...]]:
    """A rule's weights, from `term` on. It describes revisions that hear peers and no comment."""
    heard = updates.take(updates.complete(["peers"]) & (updates.inputs == Inputs.PEERS))
    if len(heard.trial):
        found = fit_rule(law, Choices.of(panel, heard.take(few_enough(heard.trial))))
        for term, estimate in found.estimates().items():
            yield term, *estimate, len(updates.trial) - estimate.n


def _label(term: str, arm: Arm, law: Law) -> str:
    if arm == ALONE and term == "peers":
        term = "placebo"
    if law.logarithmic and term not in (*_OWN, "own"):
        return f"{term} (log-odds)"
    return term


def _has(updates: Updates, inputs: Inputs) -> Array:
    # A skipped or scripted revision heard nothing. It is counted with the plain ones, as left out.
    skipped = ~updates.usable & (updates.inputs == Inputs.NOTHING)
    return np.asarray(np.where(skipped, Inputs.PEERS, updates.inputs) == inputs)


def fit_updates(
    panel: Panel, law: Law, updates: Updates, inputs: Inputs = Inputs.PEERS
) -> Solution | None:
    """Fit the revisions that heard `inputs` and have every term. None if there are none."""
    terms = law.active(inputs)
    if inputs == Inputs.BOTH and np.isnan(updates.terms["comment"].column(0)).all():
        terms = law.active(Inputs.PEERS)  # The comment argues for no option.
    updates = updates.take(updates.complete(terms) & (updates.inputs == inputs))
    if not len(updates.trial):
        return None
    names = terms
    if "anchor" not in terms and _never_moved(updates):
        names = ["own" if term == "self" and len(terms) > 1 else term for term in terms]
    solution = solve(
        names,
        lambda part: law.columns(panel, updates.take(part), terms),
        panel.question[updates.trial],
        simplex=not law.logarithmic,
    )
    return replace(solution, sure=not panel.graded)


def _never_moved(updates: Updates) -> bool:
    """Whether every revision starts from the agent's round-0 stance."""
    first, last = updates.terms["anchor"], updates.terms["self"]
    return all(np.array_equal(first.at(part), last.at(part)) for part in pieces(len(updates.trial)))


def pooling_loss(panel: Panel, arm: Arm) -> float:
    """The share of FJ's error by hop that weights by edge remove, beyond what chance would.

    It is 0 for a graph too large, or a sample too small, to tell.
    """
    too_large = panel.topology.graph.number_of_edges() > _MOST_EDGES_TO_CHECK
    if too_large or not panel.has_one_graph or len(panel.question_ids) < _FEWEST_QUESTIONS_TO_CHECK:
        return 0.0
    law, updates = find_law("fj"), collect(panel, [arm])
    by_hop = (
        fit_updates(panel, law, own) for *_, own in updates.by_group(agent_groups(panel, "hop"))
    )
    by_edge = (
        _by_sender(panel, law, own, arm=arm, inputs=Inputs.PEERS)
        for *_, own in updates.by_group(agent_groups(panel, "edge"))
    )
    pooled = [solution for solution in by_hop if solution]
    free = [solution for solution in by_edge if solution]
    count, error = sum(each.n for each in pooled), sum(each.error for each in pooled)
    if error <= 1e-9 * count or count != sum(each.n for each in free):
        return 0.0
    # By chance, each weight removes about 1 / count of the error. Three times that is a margin.
    chance = 3 * sum(len(each.terms) for each in free) / count
    loss = 1 - sum(each.error for each in free) / error
    return loss if loss > chance else 0.0


def tangled(weights: pd.DataFrame) -> pd.DataFrame:
    """The rows of a `fit` that give only a sum of terms, because the data cannot split it."""
    notes = weights["note"]
    return weights[
        notes.str.startswith(_OWN_IS_A_SUM) | notes.str.contains(_MOVE_TOGETHER, regex=False)
    ]


def _by_sender(
    panel: Panel, law: Law, updates: Updates, *, arm: Arm, inputs: Inputs
) -> Solution | None:
    """Fit one agent with a weight for each edge into it, from revisions that heard them all."""
    if not len(updates.trial) or "peers" not in law.active(inputs):
        return None
    receiver = panel.topology.nodes[updates.agent[0]]
    senders = panel.topology.senders[receiver]
    if len(senders) > _MOST_SENDERS:
        raise InputError(
            f"Node {receiver} hears {len(senders)} others; --by edge allows {_MOST_SENDERS}."
        )
    latest, before = panel.latest(arm), updates.round - 1
    edges = {
        f"{sender}->{receiver}": panel.said(latest[updates.trial, before, panel.seats[sender]])
        for sender in senders
    }
    whole = panel.inbox(arm).heard[updates.trial, updates.round, updates.agent] == len(senders)
    at = law.terms.index("peers")
    terms = (*law.terms[:at], *edges, *law.terms[at + 1 :])
    updates = replace(updates, terms=updates.terms | edges, usable=updates.usable & whole)
    return fit_updates(panel, replace(law, terms=terms), updates, inputs)


def _terms(solution: Solution, about_own: str) -> Iterator[tuple[str, Estimate]]:
    for tangle in solution.tangles:
        estimate = solution.total(tangle)
        if tangle in (_OWN, ["own"]):
            estimate = estimate._replace(note=about_own)
        elif len(tangle) > 1:
            estimate = estimate._replace(note=_untangle(tangle))
        yield "own" if tangle == _OWN else "+".join(tangle), estimate
        if tangle == ["self"] and ["anchor"] in solution.tangles:
            yield "own", solution.total(_OWN)


def _untangle(tangle: list[str]) -> str:
    """Why some terms come as a sum, and what would separate them."""
    if set(tangle) & {*_OWN, "own"}:
        remedy = "Harder questions, or a wrong draft, would give agents something to disagree with"
    else:
        remedy = "Questions on which they disagree, or a wrong draft at one, would separate them"
    return f"{' and '.join(tangle)} {_MOVE_TOGETHER}. {remedy}"


def _placebo(panel: Panel, law: Law, alone: Updates) -> Estimate:
    solution = fit_updates(panel, law, alone)
    return solution.total(["peers"]) if solution else Estimate(note="nothing to fit")
