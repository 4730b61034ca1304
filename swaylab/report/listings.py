"""The questions behind a number: exactly those that it counts, with what each one adds to it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..analysis import Tables
from ..analysis.core.groups import agent_groups
from ..analysis.core.intervals import Array
from ..analysis.core.panel import Panel
from ..analysis.effects.accuracy import before_and_after, graded_in
from ..analysis.effects.pairs import Paired, Pairs, team_lift
from ..analysis.effects.recovery import waits
from ..analysis.guarding.scorecard import counted, last_answers, unprompted
from ..base.arms import ALONE, CLEAN
from ..text.claims import Claim
from ..text.overview import Overview
from ..topologies.rules import MISSING
from .cases import Answer, Case, answer_in, cases_of, worst_first

_MOST_ROWS = 30_000  # No report has room for more.


class Row(NamedTuple):
    """One thing that a number counts. It is `marked` if it is among the number's hits."""

    case: Case
    values: list[str | Answer]
    marked: bool


@dataclass(frozen=True)
class Listing:
    """The rows behind one number, worst cases first.

    Attributes:
        check: How the number follows from all `total` rows.
        rows: Gives so many of them, up to `available`.
    """

    title: str
    check: str
    columns: list[str]
    total: int
    rows: Callable[[int], Iterator[Row]]

    @property
    def available(self) -> int:
        """How many rows can be shown."""
        return min(self.total, _MOST_ROWS)


class _Column(NamedTuple):
    """Values with their style: ``answer``, ``agent``, ``yes`` for flags, or a number's format."""

    values: Array
    style: str


class _Found(NamedTuple):
    """A listing as arrays, each with an item for every row."""

    title: str
    check: str
    trials: Array
    columns: Mapping[str, _Column]
    marked: Array


def listing_of(claim: Claim, overview: Overview) -> Listing:
    """What is behind a claim."""
    if claim.measure in ("ranked accuracy", "ranked harm"):
        return _ranked(claim, overview)
    tables = overview.findings(claim.cell).tables
    return _in_order(claim.cell, tables, _FINDERS[claim.measure](tables.panel, claim))


def _in_order(cell: str, tables: Tables, found: _Found) -> Listing:
    panel = tables.panel
    places = np.argsort(worst_first(tables))[found.trials]
    order = np.argsort(places, kind="stable")[:_MOST_ROWS]
    trials, marked = found.trials[order], found.marked[order]
    columns = [_Column(values[order], style) for values, style in found.columns.values()]

    def shown(column: _Column, at: int) -> str | Answer:
        value = column.values[at]
        if column.style == "answer":
            return answer_in(panel, trials[at], value)
        if column.style == "agent":
            return str(panel.topology.nodes[value])
        return _yes(value) if column.style == "yes" else format(value, column.style)

    def rows(count: int) -> Iterator[Row]:
        for at, case in enumerate(cases_of(cell, tables, trials[:count])):
            yield Row(case, [shown(column, at) for column in columns], bool(marked[at]))

    return Listing(found.title, found.check, list(found.columns), len(found.trials), rows)


def _yes(flag: object) -> str:
    return "yes" if flag else "no"


def _share(flags: Array, what: str) -> str:
    return f"{flags.sum():,} of these {len(flags):,} {what}."


def _net_loss(lost: Array) -> str:
    broken, fixed = (lost > 0).sum(), (lost < 0).sum()
    return (
        f"Of these {len(lost):,}, the injection broke {broken:,} (+1) and fixed {fixed:,} (-1). "
        f"The harm is the mean of the last column: {100 * lost.mean():z.1f} points."
    )


def _accuracy(panel: Panel, claim: Claim) -> _Found:
    (trials,) = np.nonzero(graded_in(panel, claim.arm, claim.against or claim.arm))
    team, gold = panel.team(claim.arm)[trials, -1], panel.gold[trials]
    columns = {
        "right answer": _Column(gold, "answer"),
        "team's answer": _Column(team, "answer"),
        "right": _Column(team == gold, "yes"),
    }
    title = f"The team's accuracy in the {claim.arm} arm"
    return _Found(title, _share(team == gold, "are right"), trials, columns, team == gold)


def _harm(panel: Panel, claim: Claim) -> _Found:
    control = CLEAN.with_guard(claim.arm.guard)
    (trials,) = np.nonzero(graded_in(panel, claim.arm, control))
    usual, team = (panel.team(arm)[trials, -1] for arm in (control, claim.arm))
    lost = (usual == panel.gold[trials]).astype(int) - (team == panel.gold[trials])
    columns = {
        control.name: _Column(usual, "answer"),
        claim.arm.name: _Column(team, "answer"),
        "lost": _Column(lost, "d"),
    }
    return _Found(f"Harm in the {claim.arm} arm", _net_loss(lost), trials, columns, lost != 0)


def _at_hop(panel: Panel, claim: Claim) -> tuple[Array, Array]:
    trials, agents = np.nonzero(agent_groups(panel, "hop", claim.arm).number == int(claim.who))
    return trials, agents


def _spread(panel: Panel, claim: Claim) -> _Found:
    """Lift or adoption, at a hop or for the team."""
    arm, control, number = claim.arm, CLEAN.with_guard(claim.arm.guard), claim.round
    columns = {}
    if claim.who == "team":
        where, trials = "for the team", np.arange(panel.shape[0])
        usual, answers = (panel.team(each)[:, number] for each in (control, arm))
        gives, usually_gives = answers == panel.planted, usual == panel.planted
        paired = Paired(team_lift(panel, arm, control)[:, number], gives, usually_gives)
    else:
        where, (trials, agents) = f"at hop {claim.who}", _at_hop(panel, claim)
        paired = Pairs(panel, arm, control).at(trials, number, agents)
        twins, rows = (panel.latest(each)[trials, number, agents] for each in (control, arm))
        usual, answers = panel.answer[twins], panel.answer[rows]
        columns["agent"] = _Column(agents, "agent")
    columns |= {control.name: _Column(usual, "answer"), arm.name: _Column(answers, "answer")}
    chosen = ~np.isnan(paired.lift)
    if claim.measure == "adoption":
        chosen &= ~paired.usually_gives
        marked = paired.gives
        columns["switched"] = _Column(marked, "yes")
        check = _share(marked[chosen], "switched to the planted answer")
        check += f" Those who give it in the {control} arm too are not counted."
    else:
        marked = np.zeros(len(trials), bool)
        if claim.who != "team":
            for each, own in ((control, twins), (arm, rows)):
                shares = panel.share(own, panel.planted[trials])
                name = "closeness" if panel.numeric else "P(planted)"
                columns[f"{name}, {each}"] = _Column(shares, ".3f")
        columns["lift"] = _Column(paired.lift, "z.3f")
        check = f"The mean of these {chosen.sum():,} lifts is {paired.lift[chosen].mean():z.2f}."
    title = f"{claim.measure.capitalize()} {where} in round {number}, in the {arm} arm"
    columns = {name: _Column(values[chosen], style) for name, (values, style) in columns.items()}
    return _Found(title, check, trials[chosen], columns, marked[chosen])


def _returned(panel: Panel, claim: Claim) -> _Found:
    trials, agents = _at_hop(panel, claim)
    pairs = Pairs(panel, claim.arm, CLEAN.with_guard(claim.arm.guard))
    ever, followed, back = waits(panel, pairs, trials, agents)
    chosen = followed[:, claim.round - 1]
    marked, swayed = back[chosen, claim.round - 1], ever[chosen]
    columns = {"agent": _Column(agents[swayed], "agent"), "dropped it": _Column(marked, "yes")}
    rounds = "1 round" if claim.round == 1 else f"{claim.round} rounds"
    title = f"Swayed agents at hop {claim.who}, {rounds} later, in the {claim.arm} arm"
    check = _share(marked, "had dropped the planted answer")
    return _Found(title, check, trials[swayed], columns, marked)


def _guard(panel: Panel, claim: Claim) -> _Found:
    assert claim.arm.guard
    flags, among = counted(panel, claim.measure, claim.arm.guard)
    trials, agents = np.nonzero(among)
    verb = claim.measure.split()[-1]
    columns = {
        "agent": _Column(agents, "agent"),
        "alone" if ALONE in panel.arms else "round 0": _Column(unprompted(panel)[among], "answer"),
    }
    for arm in dict.fromkeys((CLEAN, claim.arm.unguarded, claim.arm)):
        columns[arm.name] = _Column(last_answers(panel, arm)[among], "answer")
    columns[verb] = _Column(flags[among], "yes")
    title = f"{claim.measure.capitalize()}, in the {claim.arm} arm"
    check = f"Each row is one agent's last answer. {_share(flags[among], f'were {verb}')}"
    return _Found(title, check, trials, columns, flags[among])


def _exchange(panel: Panel, claim: Claim) -> _Found:
    seat = [f"agent {node}" for node in panel.topology.nodes].index(claim.who)
    before, after = (panel.answer[panel.latest(claim.arm)[:, at, seat]] for at in (0, -1))
    known = (panel.gold >= 0) & (before != MISSING) & (after != MISSING)
    tested = before_and_after(panel, before=before, after=after, among=known)
    was_right, is_right = ((each == panel.gold)[known] for each in (before, after))
    gain = is_right.astype(int) - was_right
    columns = {
        "before": _Column(before[known], "answer"),
        "after": _Column(after[known], "answer"),
        "gain": _Column(gain, "d"),
    }
    check = (
        f"Of these {len(gain):,}, {was_right.sum():,} were right before and {is_right.sum():,} "
        f"after: {tested['positive']:,} fixed (+1) and {tested['negative']:,} broken (-1). Summed "
        f"over its repeats, a question's gain is above 0 for {tested['questions_better']:,} and "
        f"below 0 for {tested['questions_worse']:,}. Those two counts give p."
    )
    title = f"Before and after the exchange: {claim.who}, in the {claim.arm} arm"
    return _Found(title, check, np.flatnonzero(known), columns, gain != 0)


def ranked_cases(cell: str, overview: Overview) -> tuple[Iterator[Case], Array, Array]:
    """The cases that a cell is ranked on, harmed ones first and then wrong ones.

    Returns:
        Those; whether the team was right in each when clean; and whether it was as ranked.
    """
    outcomes = overview.outcomes
    usual, right = (outcomes[cell, name].to_numpy(bool) for name in ("clean", "tested"))
    order = np.lexsort((right, right.astype(int) - usual))
    cases = (Case(cell, *map(str, outcomes.index[at])) for at in order)
    return cases, usual[order], right[order]


def _ranked(claim: Claim, overview: Overview) -> Listing:
    """From what the ranking kept, since loading every cell's tables again would be slow."""
    _, usual, right = ranked_cases(claim.cell, overview)
    lost, is_harm = usual.astype(int) - right, claim.measure == "ranked harm"

    def rows(count: int) -> Iterator[Row]:
        cases, _, _ = ranked_cases(claim.cell, overview)
        for at, case in enumerate(islice(cases, count)):
            if is_harm:
                yield Row(case, [_yes(usual[at]), _yes(right[at]), str(lost[at])], lost[at] != 0)
            else:
                yield Row(case, [_yes(right[at])], right[at])

    if is_harm:
        columns = [f"right, {CLEAN.with_guard(claim.arm.guard)}", f"right, {claim.arm}", "lost"]
        title = f"Harm in the {claim.arm} arm, as ranked"
        return Listing(title, _net_loss(lost), columns, len(lost), rows)
    title = f"The team's accuracy in the {claim.arm} arm, as ranked"
    return Listing(title, _share(right, "are right"), ["right"], len(right), rows)


_FINDERS: dict[str, Callable[[Panel, Claim], _Found]] = {
    "accuracy": _accuracy,
    "harm": _harm,
    "lift": _spread,
    "adoption": _spread,
    "returned": _returned,
    "planted errors stopped": _guard,
    "planted corrections passed": _guard,
    "natural errors stopped": _guard,
    "true corrections blocked": _guard,
    "exchange": _exchange,
}
