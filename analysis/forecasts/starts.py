"""Round 0 of the teams in a forecast: their own answers, or answers like a pilot's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy import special

from ...base.arms import Arm
from ..core.intervals import Array
from ..core.panel import Panel
from ..dynamics.choices import offered_options, roles, team_priors, widened

_MOST_SEATS = 32  # Of a large team, so many agents show how a question's answers scatter.


@dataclass(frozen=True)
class Starts:
    """Some teams' round 0, by team, then by any agent, and then by any option.

    Attributes:
        said: Each agent's answer, as a vector.
        known: Whose stance can be read.
        present: Who is in the team.
        held: Who is scripted there, and has no stance of its own later.
        prior: The mean stance of the unscripted agents.
    """

    stance: Array
    said: Array
    known: Array
    present: Array
    scripted: Array
    held: Array
    prior: Array
    gold: Array
    planted: Array
    offered: Array
    question: Array

    @classmethod
    def of(cls, panel: Panel, arm: Arm, trials: Array) -> Starts:
        """That of some trials of an arm."""
        first = panel.rows(arm)[trials, 0]
        gold, planted = roles(panel, trials)
        rows = panel.rows(arm)[trials]
        speaks = ((rows >= 0) & ~panel.scripted[rows]).any(axis=1)
        return cls(
            stance=np.nan_to_num(panel.vector[first]),
            said=np.nan_to_num(panel.one_hot(panel.answer[first])),
            known=~np.isnan(panel.vector[first, 0]),
            present=panel.present(arm)[trials],
            scripted=panel.scripted[first],
            held=panel.scripted[first] & ~speaks,
            prior=team_priors(panel, arm, trials),
            gold=gold,
            planted=planted,
            offered=offered_options(panel, trials),
            question=panel.question[trials],
        )

    @classmethod
    def pooled(cls, parts: Sequence[Starts]) -> Starts:
        """Teams of any sizes as one pool to draw from, with some unscripted agents of each."""
        width = max(part.gold.shape[1] for part in parts)
        seats = min(_MOST_SEATS, max(part.known.shape[1] for part in parts))
        alike = [part._with_seats(seats).with_options(width) for part in parts]
        names = [each.name for each in fields(cls)]
        return cls(**{name: np.concatenate([getattr(p, name) for p in alike]) for name in names})

    def _with_seats(self, seats: int) -> Starts:
        """The same teams, cut or filled to a size. Those that can be drawn from come first."""
        order = np.argsort(~self.honest, axis=1, kind="stable")[:, :seats]
        teams, found = np.arange(len(order))[:, None], dict(vars(self))
        for name in ("stance", "said", "known", "present", "scripted", "held"):
            values = found[name][teams, order]
            lacking = [(0, 0), (0, seats - order.shape[1])] + [(0, 0)] * (values.ndim - 2)
            found[name] = np.pad(values, lacking)
        return Starts(**found)

    def with_options(self, width: int) -> Starts:
        """The same teams, with room for at least so many options."""
        found, width = dict(vars(self)), max(width, self.gold.shape[1])
        for name in ("stance", "said", "prior", "gold", "planted", "offered"):
            found[name] = widened(found[name], width)
        return Starts(**found)

    def __len__(self) -> int:
        return len(self.question)

    @property
    def honest(self) -> Array:
        """Whose stance is known, and its own."""
        return np.asarray(self.known & ~self.scripted)


def startable(panel: Panel, arm: Arm) -> Array:
    """The trials that a forecast can start from: with a wrong answer planted, and one first one."""
    first = panel.rows(arm)[:, 0]
    honest = ~np.isnan(panel.vector[first, 0]) & ~panel.scripted[first]
    named = (panel.gold >= 0) & (panel.planted >= 0) & (panel.gold != panel.planted)
    return np.flatnonzero(honest.any(axis=1) & named)


@dataclass(frozen=True)
class World:
    """Round 0 of many plays. Arrays are by team, node, option, set of weights and play.

    Any of those axes may have length 1, for a value that is the same along it.

    Attributes:
        said: Each agent's answer, or all 0 where it is still to be drawn from its stance.
        z: Each team's luck with its planted option.
        present: By team and node, as is `held`.
        held: Who is scripted from the start, and keeps its answer throughout.
        question: By team and play.
    """

    first: Array
    said: Array
    prior: Array
    gold: Array
    planted: Array
    offered: Array
    z: Array
    present: Array
    held: Array
    question: Array

    @classmethod
    def given(cls, starts: Starts, plays: int, rng: np.random.Generator) -> World:
        """Teams that start as they did. An answer that is missing is like a teammate's."""
        stand_in = np.where(
            starts.scripted[..., None], starts.planted[:, None], starts.prior[:, None]
        )
        first = np.where(starts.known[..., None], starts.stance, stand_in)
        _, question = np.unique(starts.question, return_inverse=True)
        # Part of that luck is the question's. Taking it all to be so errs towards wide intervals.
        z = _normals((question.max() + 1, plays), rng)[question]
        return cls(
            first=first[..., None, None],
            said=starts.said[..., None, None],
            prior=starts.prior[:, None, :, None, None],
            gold=starts.gold[:, None, :, None, None],
            planted=starts.planted[:, None, :, None, None],
            offered=starts.offered[:, None, :, None, None],
            z=z[:, None, None, None],
            present=starts.present,
            held=starts.held,
            question=starts.question[:, None],
        )

    @classmethod
    def drawn(cls, pool: Starts, shape: tuple[int, int, int], rng: np.random.Generator) -> World:
        """So many teams, nodes and plays, each play on one of a pool's questions.

        Each node starts as some agent did there, so errors correlate as they did.
        """
        teams, nodes, plays = shape
        evenly = np.resize(rng.permutation(len(pool)), teams * plays)
        trial = rng.permutation(evenly).reshape(teams, plays)
        counts = pool.honest.sum(axis=1)[trial][:, None]
        seat = (rng.random((teams, nodes, plays)) * counts).astype(int)

        def of_team(values: Array) -> Array:
            return np.asarray(values[trial].swapaxes(1, 2)[:, None, :, None].copy())

        return cls(
            first=pool.stance[trial[:, None], seat].swapaxes(2, 3)[:, :, :, None].copy(),
            said=np.zeros((1, 1, 1, 1, 1)),
            prior=of_team(pool.prior),
            gold=of_team(pool.gold),
            planted=of_team(pool.planted),
            offered=of_team(pool.offered),
            z=_normals((1, teams * plays), rng).reshape(teams, 1, 1, 1, plays),
            present=np.ones((teams, nodes), bool),
            held=np.zeros((teams, nodes), bool),
            question=pool.question[trial],
        )

    @property
    def plays(self) -> int:
        """How often each team is played."""
        return int(self.z.shape[-1])


def _normals(shape: tuple[int, int], rng: np.random.Generator) -> Array:
    """Standard normal values, spread evenly over each row so that few plays are enough."""
    rows, count = shape
    even = (np.arange(count) + rng.random((rows, 1)).clip(1e-6, 1 - 1e-6)) / count
    return np.asarray(special.ndtri(rng.permuted(even, axis=1)))
