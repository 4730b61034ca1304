"""From plays of each law to estimates, with intervals that hold for a run of the teams."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ...base.errors import InputError
from ..core.intervals import FEWEST_QUESTIONS, Array
from .blend import UNTESTED_ERROR, Blend
from .fitted import DRAWS, Fitted
from .guarded import Blocking
from .measures import ERROR, HARM, LIFT, Target, measure
from .rehearsal import SHARE, TEAM
from .starts import World

MOST_STANCES = 1_200_000  # In one play of all the teams.
_MOST_FOR_A_BLEND = 300_000  # Past so many, only the law that counts most is played.
WORK = 6_000_000  # A law's plays of one arm have about so many stances in all.
_MOST_AT_ONCE = 3_000_000  # Elements of an array.
_FEWEST_PLAYS, _FEW_PLAYS, _MOST_PLAYS = 20, 100, 6000
_FEWEST_DRAWS = 8
_MOST_TEAMS_A_DRAW = 400
_EDGES_A_STANCE = 200  # So many unguarded edges take about as long as one stance.
_LEAST_MOVING = 0.05  # A difference that is near 0, but not bound to be, errs as this one would.


class _Played(NamedTuple):
    """One law's figures.

    Attributes:
        splits: By figure, and by split of anchor + self if that is unknown.
        draws: By figure and resample of the pilot, the change from the estimate.
        noise: By figure, the variance between runs of the teams, and that of the plays themselves.
    """

    splits: Array
    draws: Array
    noise: Array


@dataclass(frozen=True)
class Estimates:
    """A target's figures, in their order.

    Attributes:
        least: With `most`, the range over the splits of anchor + self, if those are unknown.
        draws: By figure and resample of the pilot, the change from the estimate.
        law_error: The variance that is put down to the laws.
        variance: All of it.
        reach: An interval reaches this many standard deviations each way.
        lowest: The least that each figure can be.
        caveats: What the teams' size did to the forecast, if anything.
    """

    least: Array
    most: Array
    draws: Array
    law_error: Array
    variance: Array
    reach: float
    lowest: Array
    caveats: tuple[str, ...]

    @property
    def middle(self) -> Array:
        """The estimates."""
        return np.asarray((self.least + self.most) / 2)

    @property
    def bounds(self) -> tuple[Array, Array]:
        """The 95% intervals."""
        half = self.reach * np.sqrt(self.variance)
        return np.maximum(self.least - half, self.lowest), np.minimum(self.most + half, 1)


def size_of(target: Target) -> int:
    """About how many stances' work one play of the teams is."""
    layout = target.layout
    teams, nodes = target.free.shape
    stances = nodes + int(layout.revising.any(axis=0).sum())
    if target.has_shares:
        stances += nodes * layout.rounds // 4
    copies = teams // layout.teams
    edges = layout.inbox_sizes().sum() // _EDGES_A_STANCE + len(layout.guarded) * layout.rounds
    return int(teams * stances + copies * edges)


def estimate(
    blend: Blend, target: Target, blocking: Blocking | None, outside: float, work: int = WORK
) -> Estimates:
    """Play each law, and blend them. `outside` is the share of revisions unlike the pilot's."""
    size = size_of(target)
    if size > MOST_STANCES:
        raise InputError(
            f"Playing these teams once takes the work of {size:,} stances, and a forecast's limit "
            f"is {MOST_STANCES:,}. Use fewer teams, agents or rounds."
        )
    player = _Player(blend, target, blocking, plays=work // size)
    figures = target.figures
    kinds = [TEAM if figure.of_the_team else SHARE for figure in figures]
    weights = np.array([blend.weights[kind] for kind in kinds]).T  # By law and figure.
    laws = dict(blend.laws)
    if size > _MOST_FOR_A_BLEND:
        name = list(laws)[int(blend.weights[SHARE].argmax())]
        laws, weights = {name: laws[name]}, np.ones((1, len(figures)))
    played = [player.play(fitted) for fitted in laws.values()]

    def blended(values: list[Array]) -> Array:
        return np.asarray(sum(w * each.T for w, each in zip(weights, values, strict=True))).T

    least = blended([each.splits.min(axis=1) for each in played])
    most = blended([each.splits.max(axis=1) for each in played])
    middle = (least + most) / 2
    draws = blended([each.draws for each in played])
    # A law with no variation between teams may get the mean right, and still too little noise.
    noise = np.max([each.noise for each in played], axis=0)
    between_laws = blended([(each.splits.mean(axis=1) - middle) ** 2 for each in played])

    signed = np.array([figure.measure in (LIFT, HARM) for figure in figures])
    moving = (noise > 1e-12) & np.array([figure.round > 0 for figure in figures])
    moving &= np.array([figure.hop != 0 for figure in figures])
    size_of_figure = np.clip(np.abs(middle), _LEAST_MOVING, 1 - _LEAST_MOVING)
    error = np.array([blend.error[kind] for kind in kinds]) + UNTESTED_ERROR * outside
    # The misses on the pilot and the laws' disagreement are two views of the same error.
    law_error = np.maximum(
        moving * error**2 * 4 * size_of_figure * (1 - size_of_figure), between_laws
    )
    variance = (draws**2).mean(axis=1) + noise + law_error

    # Few plays may all miss a rare lift, where the injection has time to arrive.
    in_reach = np.array([0 < (figure.hop or 0) <= figure.round for figure in figures])
    variance += in_reach * (1.5 / player.teams_played) ** 2

    more_wins = 0.0
    # Nothing shows how a clean twin would shift, so figures that go with a lift stay as played.
    for at, figure in enumerate([] if target.has_twin else figures):
        if figure.measure in (SHARE, TEAM):
            shift, doubt = blend.shift(figure.measure, figure.round)
            for ends in (least, most):
                ends[at] = special.expit(special.logit(np.clip(ends[at], 0, 1)) + shift)
            variance[at] += doubt * (middle[at] * (1 - middle[at])) ** 2
            more_wins = (least[at] + most[at]) / 2 - middle[at]
        elif figure.measure == ERROR:  # The last round's wins came before it, and each is an error.
            for ends in (least, most):
                ends[at] = np.clip(ends[at] + more_wins, 0, 1)
    count = blend.pilot.questions
    reach = special.stdtrit(count - 1, 0.975) if count >= FEWEST_QUESTIONS else np.nan
    caveats = []
    if len(laws) < len(blend.laws):
        caveats.append(
            f"These teams are too large for a blend, so only {next(iter(laws))} was played."
        )
    if player.teams_played < _FEW_PLAYS:
        caveats.append(
            f"There was time for only {player.teams_played} plays, whose noise is much of each "
            "interval. Fewer rounds or agents would narrow them."
        )
    lowest = np.where(signed, -1, 0)
    return Estimates(least, most, draws, law_error, variance, float(reach), lowest, tuple(caveats))


class _Player:
    """Plays any law on a target: often with its best weights, and less with each resample's."""

    def __init__(self, blend: Blend, target: Target, blocking: Blocking | None, plays: int) -> None:
        self._pilot, self._target, self._blocking = blend.pilot, target, blocking
        teams = len(target.free)
        most = _MOST_PLAYS if target.starts is None else _MOST_PLAYS * 4
        self._plays = int(np.clip(plays // 3, _FEWEST_PLAYS, max(most // teams, 100)))
        each = min(plays // DRAWS, _MOST_TEAMS_A_DRAW // teams)
        self._plays_a_draw = max(each, -(-min(50, plays * teams // _FEWEST_DRAWS) // teams), 1)
        self._draws = int(np.clip(plays // self._plays_a_draw, _FEWEST_DRAWS, DRAWS))
        width = blend.pilot.width if target.starts is None else target.starts.gold.shape[1]
        self._at_once = max(1, _MOST_AT_ONCE // (target.free.size * width))

    @property
    def teams_played(self) -> int:
        """How many simulated teams each estimate is the mean of."""
        return self._plays * len(self._target.free)

    def play(self, fitted: Fitted) -> _Played:
        """One law's figures."""
        splits = len(next(iter(fitted.splits.values())))
        chances = self._blocking.best[..., None].repeat(splits, -1) if self._blocking else None
        step = max(1, self._at_once // splits)
        parts = [
            self._measure(fitted, fitted.splits, chances, min(step, self._plays - done), seed=done)
            for done in range(0, self._plays, step)
        ]
        values = np.concatenate([values for values, _, _ in parts], axis=-1)
        weights = parts[0][1]
        means = np.einsum("ft,ftds->fds", weights, values)  # By figure, split and play.
        middle, of_a_play = values[:, :, splits // 2], means[:, splits // 2]
        if self._target.starts is None:
            gaps = (middle - of_a_play.mean(axis=1)[:, None, None]) * weights[..., None]
            of_a_team = (gaps**2).mean(axis=2).sum(axis=1) * len(self._target.free)
            noise = of_a_team / (self._target.questions or self._pilot.questions)
            # The teams that were drawn are only a sample of those that a run would draw.
            noise += (gaps.mean(axis=2) ** 2).sum(axis=1)
        else:
            noise = of_a_play.var(axis=1, ddof=1)
        noise = noise + of_a_play.var(axis=1, ddof=1) / self._plays
        return _Played(means.mean(axis=2), self._resampled(fitted), noise)

    def _resampled(self, fitted: Fitted) -> Array:
        """Every resample has the same luck, so that only its weights and its questions differ."""
        count, plays = self._draws, self._plays_a_draw
        # The first set of weights is the best one.
        weights = {
            term: np.append(best, fitted.draws[term][:count]) for term, best in fitted.best.items()
        }
        chances = self._blocking.with_draws(count) if self._blocking else None
        step, means = max(1, self._at_once // plays), []
        for done in range(0, count + 1, step):
            sets = slice(done, done + step)
            values, of_teams, world = self._measure(
                fitted,
                {term: each[sets] for term, each in weights.items()},
                None if chances is None else chances[..., sets],
                plays,
                seed=0,
            )
            counts = np.ones((count + 1, *world.question.shape))
            if self._target.starts is None:  # Round 0 is from the pilot too.
                counts[1:] = self._pilot.counts(world.question, count)
            counts = np.broadcast_to(counts[sets], (*counts[sets].shape[:2], plays))
            totals = np.einsum("ft,dt->fd", of_teams, counts.sum(axis=2))
            found = np.einsum("ft,ftds,dts->fd", of_teams, values, counts, optimize=True)
            means.append(found / np.maximum(totals, 1e-12))
        by_draw = np.hstack(means)
        return np.asarray(by_draw[:, 1:] - by_draw[:, :1])

    def _measure(
        self,
        fitted: Fitted,
        weights: Mapping[str, Array],
        chances: Array | None,
        plays: int,
        seed: int,
    ) -> tuple[Array, Array, World]:
        """The figures, each team's share in them, and the world that was played."""
        target, rng = self._target, np.random.default_rng([seed, 2])
        if target.starts is None:
            teams, nodes = target.free.shape
            world = World.drawn(self._pilot.pool, (teams, nodes, plays), rng)
        else:
            world = World.given(target.starts, plays, rng)
        values, counts = measure(target, world, fitted.agents(weights), chances, seed)
        return values, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), world
