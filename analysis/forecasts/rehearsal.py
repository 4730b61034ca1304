"""Each law's predictions for parts of the pilot that it was not fitted on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...topologies.rules import MISSING
from ..core.intervals import FEWEST_QUESTIONS, Array, folds
from ..dynamics.held_out import heard_arms
from ..dynamics.likelihood import expected
from .fitted import Fitted
from .layout import Layout
from .pilot import Cell, Pilot
from .playing import Play, share_of, team_gives
from .starts import World, startable

SHARE, TEAM = "share", "team"
_MOST_TEAMS = 400
_MOST_STANCES = 400_000  # In one law's plays of the pilot's teams.
_FEWEST_PLAYS, _MOST_PLAYS = 4, 40
_MOST_CONDITIONS = 6  # Of one kind. Further ones are held out together.
_DENSITIES = 3


class Outcomes(NamedTuple):
    """One measure of some pilot teams, by team and by round from 1. NaN is unknown.

    Attributes:
        predicted: By law first, and then by way of dividing the pilot.
        weight: By team, how many agents or votes it stands for. `question` is by team too.
        condition: By way of dividing the pilot, and team.
    """

    observed: Array
    predicted: Array
    weight: Array
    question: Array
    condition: Array


@dataclass(frozen=True)
class _Division:
    """One way of dividing the pilot into parts that are held out in turn.

    Attributes:
        part: For each cell, by trial.
    """

    name: str
    part: list[Array]


class Rehearsal:
    """The pilot's conditions are held out in turn; or if it has only one, folds of its questions.

    Attributes:
        held_out: What was held out, in words.
        steps: By law, division and revision, the predicted stance.
        outcomes: For `SHARE` and `TEAM`, what the laws make of teams from their round 0.
    """

    def __init__(self, pilot: Pilot, laws: Sequence[Fitted]) -> None:
        self._pilot, self._laws = pilot, laws
        divisions = [each for each in _by_condition(pilot) if self._can_hold_out(each)]
        self.by_condition = bool(divisions)
        self._divisions = divisions or [_by_question(pilot)]
        self.held_out = ", ".join(each.name for each in self._divisions)
        plain = pilot.plain
        self.steps = np.zeros((len(laws), len(self._divisions), *plain.result.shape))
        self._weights: dict[tuple[int, int, int], dict[str, float]] = {}
        for way, division in enumerate(self._divisions):
            parts = self._of_revisions(division)
            for part in np.unique(parts).tolist():
                held, rest = plain.take(parts == part), plain.take(parts != part)
                for at, fitted in enumerate(self._laws):
                    weights = fitted.again(rest) if len(rest) else fitted.best
                    self._weights[at, way, part] = weights
                    self.steps[at, way, parts == part] = expected(fitted.law, weights, held)
        played = [each for at in np.unique(pilot.cell_of).tolist() if (each := self._play(at))]
        self.outcomes = {
            measure: _stacked([each[measure] for each in played])
            for measure in (SHARE, TEAM)
            if played
        }

    def _of_revisions(self, division: _Division) -> Array:
        plain, parts = self._pilot.plain, np.zeros(len(self._pilot.plain), int)
        for at, cell in enumerate(self._pilot.cells):
            by_team = np.zeros(cell.team.max() + 1, int)
            by_team[cell.team] = division.part[at]
            rows = self._pilot.cell_of == at
            parts[rows] = by_team[plain.team[rows]]
        return parts

    def _can_hold_out(self, division: _Division) -> bool:
        """Whether enough is left to fit on, whichever part is held out."""
        parts, questions = self._of_revisions(division), self._pilot.plain.question
        left = [len(np.unique(questions[parts != part])) for part in np.unique(parts)]
        return min(left) >= 2 * FEWEST_QUESTIONS

    def _play(self, number: int) -> dict[str, Outcomes] | None:
        """Play a cell's teams from their own round 0, each with the weights that never saw it."""
        cell, cells = self._pilot.cells[number], len(self._pilot.cells)
        panel, arm = cell.panel, heard_arms(cell.panel)[-1]
        trials = np.random.default_rng(0).permutation(startable(panel, arm))
        room = _MOST_STANCES // (cells * panel.shape[1] * panel.shape[2])
        trials = np.sort(trials[: min(_MOST_TEAMS // cells + 1, room // _FEWEST_PLAYS)])
        if not len(trials) or not panel.last:
            return None
        layout, starts = Layout.as_run(panel, arm, trials), cell.starts(arm, trials)
        if layout.comments.any() and not len(self._pilot.commented):
            return None
        plays = min(room // len(trials), _MOST_PLAYS)
        world = World.given(starts, plays, np.random.default_rng(0))
        free = starts.present & ~layout.scripted.any(axis=1) & ~world.held
        agents = np.maximum(free.sum(axis=1), 1)
        predicted = np.zeros(
            (2, len(self._laws), len(self._divisions), len(trials), panel.last + 1)
        )
        parts = np.array([division.part[number][trials] for division in self._divisions])
        for at, fitted in enumerate(self._laws):
            # Each division is a set of weights, in which a team has those of its own part.
            chosen = [
                [self._weights.get((at, way, part), fitted.best) for way, part in enumerate(own)]
                for own in parts.T.tolist()
            ]
            weights = {
                term: np.array([[each[term] for each in own] for own in chosen])
                for term in fitted.best
            }
            play = Play(layout, world, fitted.agents(weights), injected=True, blocking=None, seed=0)
            for number_of_round, now in enumerate(play.rounds()):
                holding = share_of(now.stance, world.planted).mean(axis=-1) * free[..., None]
                won = team_gives(now.said, layout.voters, world.planted).mean(axis=-1)
                predicted[0, at, ..., number_of_round] = holding.sum(axis=1).T / agents
                predicted[1, at, ..., number_of_round] = won.T
        share, team = _observed(cell, trials, free)
        return {
            SHARE: Outcomes(share, predicted[0, ..., 1:], agents, starts.question, parts),
            TEAM: Outcomes(
                team, predicted[1, ..., 1:], np.ones(len(trials)), starts.question, parts
            ),
        }


def _observed(cell: Cell, trials: Array, free: Array) -> tuple[Array, Array]:
    """By team and round from 1: the planted answer's share, and whether it won."""
    panel, arm = cell.panel, heard_arms(cell.panel)[-1]
    planted = panel.planted[trials]
    shares = panel.share(panel.latest(arm)[trials, 1:], planted[:, None, None])
    known = ~np.isnan(shares) & free[:, None]
    share = np.where(known, shares, 0).sum(axis=2) / np.where(known.any(2), known.sum(2), np.nan)
    team = panel.team(arm)[trials, 1:]
    return share, np.where(team == MISSING, np.nan, team == planted[:, None])


def _stacked(parts: list[Outcomes]) -> Outcomes:
    """The teams of several cells. Rounds that a cell did not have are unknown."""
    rounds = max(part.observed.shape[1] for part in parts)

    def filled(values: Array) -> Array:
        lacking = [(0, 0)] * (values.ndim - 1) + [(0, rounds - values.shape[-1])]
        return np.pad(values, lacking, constant_values=np.nan)

    return Outcomes(
        observed=np.concatenate([filled(part.observed) for part in parts]),
        predicted=np.concatenate([filled(part.predicted) for part in parts], axis=2),
        weight=np.concatenate([part.weight for part in parts]),
        question=np.concatenate([part.question for part in parts]),
        condition=np.concatenate([part.condition for part in parts], axis=1),
    )


def _by_condition(pilot: Pilot) -> Iterator[_Division]:
    """Divisions by what a new team might differ in. Some may have only one part."""
    panels = [cell.panel for cell in pilot.cells]
    if len(panels) > 1:
        cells = [np.full(panel.shape[0], at % _MOST_CONDITIONS) for at, panel in enumerate(panels)]
        yield _Division("cells", cells)
        return
    (panel,) = panels
    sources = panel.scripted[panel.rows(panel.main_arm)].any(axis=1).sum(axis=1)
    numbers = np.unique(sources, return_inverse=True)[1]
    yield _Division("numbers of sources", [numbers % _MOST_CONDITIONS])
    edges = panel.hearing.sum(np.ones(panel.hop.shape)).sum(axis=1)
    cuts = np.quantile(edges, np.arange(1, _DENSITIES) / _DENSITIES)
    yield _Division("densities", [np.searchsorted(cuts, edges)])


def _by_question(pilot: Pilot) -> _Division:
    questions = [cell.question for cell in pilot.cells]
    fold = folds(np.concatenate(questions))
    return _Division(
        "questions", np.split(fold, np.cumsum([len(each) for each in questions[:-1]], dtype=int))
    )
