"""What a forecast learns from: the revisions and probes of a run, a sweep or a log."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...base.arms import Arm
from ...base.errors import InputError
from ...base.laws import Inputs
from ..core.arrays import codes
from ..core.intervals import Array, blocks, resamples
from ..core.panel import Panel
from ..core.tables import Tables
from ..dynamics.choices import Choices, few_enough, offered_options, roles, team_priors
from ..dynamics.held_out import heard_arms
from ..dynamics.updates import collect
from .starts import Starts, startable

NO_PEER_WEIGHT = (
    "These results do not identify the peer weight, so nothing can be forecast. "
    "Fit on a run with a wrong draft and at least one round of revision."
)
NO_PLANTED = "A forecast needs each question's planted option: a 'planted' column."
_POWERS = 2.0 ** np.arange(-1, 6.5, 0.5)  # Tried as the sharpness of answers.
_CLEARLY_LIKELIER = 5  # In log likelihood.
_MOST_ANSWERS = 5000


def need_options(tables: Tables) -> Panel:
    """The panel, if its answers are of a kind that can be forecast."""
    if tables.panel.numeric:
        raise InputError("A forecast is of a wrong option. For numbers, see `swaylab influence`.")
    if not tables.panel.has_options:
        raise InputError(
            "A forecast simulates votes among options, and where answers are written out, "
            "nothing says how many wrong ones there are. Sweep the topologies instead."
        )
    return tables.need("A forecast", gold=True)


class _Part(NamedTuple):
    """Some revisions, with whether each agent was shown its last answer."""

    choices: Choices
    shown: Array
    probed: bool


class Cell:
    """One study of a pilot, with its questions and teams numbered as in the whole pilot.

    Attributes:
        question: By trial, as is `team`.
    """

    def __init__(self, tables: Tables, questions: dict[str, int], teams: dict[object, int]) -> None:
        self.tables, self.panel = tables, need_options(tables)
        names = [str(self.panel.question_ids[at]) for at in self.panel.question]
        repeats = map(str, self.panel.repeat_names)
        self.question = np.array([questions.setdefault(name, len(questions)) for name in names])
        self.team = np.array(
            [teams.setdefault(key, len(teams)) for key in zip(names, repeats, strict=True)]
        )
        topology = tables.topology
        self._shown = np.array([topology.shows_own(node) for node in topology.nodes])

    def starts(self, arm: Arm, trials: Array) -> Starts:
        """Round 0 of some trials."""
        return replace(Starts.of(self.panel, arm, trials), question=self.question[trials])

    def choices(self) -> Iterator[_Part]:
        """Its revisions, and its probes."""
        updates = collect(self.panel, heard_arms(self.panel))
        whole = updates.usable & (updates.inputs != Inputs.NOTHING)
        for term, heard in (("peers", Inputs.PEERS), ("comment", Inputs.COMMENT)):
            whole &= updates.complete([term]) | (updates.inputs & heard == 0)
        if whole.any():
            updates = updates.take(whole)
            updates = updates.take(few_enough(updates.trial))
            choices = self._renumbered(Choices.of(self.panel, updates))
            yield _Part(choices, self._shown[updates.agent], probed=False)
        if self.tables.probes is not None:
            probed, shown = _probed(self.tables)
            yield _Part(self._renumbered(probed), shown, probed=True)

    def _renumbered(self, choices: Choices) -> Choices:
        return replace(choices, team=self.team[choices.team], question=self.question[choices.team])


def _probed(tables: Tables) -> tuple[Choices, Array]:
    """The probes that were answered, as revisions."""
    panel, probes = tables.panel, tables.probes
    assert probes is not None
    trial, agent = panel.trial_of(probes), codes(probes["agent"], panel.topology.nodes)
    first = panel.rows(panel.main_arm)[trial, 0, agent]
    gold, planted = roles(panel, trial)
    other = panel.one_hot(panel.coding.codes(probes, "other"))

    def set_to(column: str, unset: Array) -> Array:
        chosen = codes(probes[column], ["planted", "other"])[:, None]
        return np.select([chosen == 0, chosen == 1], [planted, other], unset)

    stances = panel.coding.vectors(probes)[:-1]
    answers = panel.one_hot(panel.coding.codes(probes, "answer"))
    graded = ~np.isnan(stances).all(axis=1, keepdims=True)
    k, n = (probes[name].to_numpy(int) for name in ("k", "n"))
    found = Choices(
        first=panel.vector[first],
        last=set_to("own", panel.vector[first]),
        said=set_to("own", panel.one_hot(panel.answer[first])),
        heard=k[:, None] * planted + (n - k)[:, None] * other,
        prior=team_priors(panel, panel.main_arm, trial),
        gold=gold,
        planted=planted,
        comment=set_to("comment", np.zeros_like(planted)),
        offered=offered_options(panel, trial),
        result=np.where(graded, np.nan_to_num(stances), answers),
        peers=n,
        team=trial,
        question=panel.question[trial],
    )
    whole = ~np.isnan(found.first + found.said + found.heard + found.result).any(axis=1)
    return found.take(whole), probes["own"].notna().to_numpy()[whole]


class Pilot:
    """The evidence of some studies on one kind of agent.

    Args:
        shown: Whether the agents to be forecast are shown their last answers; None if only some
            are. Revisions of the other kind are left out, unless there are no others.

    Attributes:
        plain: The revisions that heard peers and no comment.
        cell_of: Which cell each of those is from, and `probed` whether it is a probe.
        commented: The revisions that heard a comment.
        shown: Which kinds of agent the revisions are of.
        questions: How many questions `plain` has.
    """

    def __init__(self, cells: Sequence[Tables], shown: bool | None = None) -> None:
        numbers: dict[str, int] = {}
        teams: dict[object, int] = {}
        self.cells = [Cell(tables, numbers, teams) for tables in cells]
        if len({frozenset(cell.panel.models) for cell in self.cells}) > 1:
            raise InputError(
                "These cells have different models, which one law would not describe. Choose one "
                "cell, with --cell or .cell()."
            )
        parts = [(at, part) for at, cell in enumerate(self.cells) for part in cell.choices()]
        if not parts:
            raise InputError(NO_PEER_WEIGHT)
        choices = Choices.joined([part.choices for _, part in parts])
        sizes = [len(part.choices) for _, part in parts]
        cell_of = np.repeat([at for at, _ in parts], sizes)
        probed = np.repeat([part.probed for _, part in parts], sizes)
        sees = np.concatenate([part.shown for _, part in parts])
        plain = ~choices.commented
        if (plain & (sees == shown)).any():
            plain &= sees == shown
        if not plain.any():
            raise InputError(NO_PEER_WEIGHT)
        kept = np.flatnonzero(plain)[few_enough(choices.team[plain])]
        self.plain, self.cell_of, self.probed = choices.take(kept), cell_of[kept], probed[kept]
        self.commented = choices.take(choices.commented)
        self.shown = set(sees[kept].tolist())
        units, self.questions = blocks(self.plain.question)
        self._unit = np.full(len(numbers), -1)
        self._unit[self.plain.question] = units
        self.graded = any(cell.panel.graded for cell in self.cells)
        self.width = int(choices.result.shape[1])

    def counts(self, questions: Array, draws: int) -> Array:
        """How often each of some questions counts in each of the first resamples."""
        drawn = np.hstack([resamples(self.questions)[:draws], np.ones((draws, 1))])
        return np.asarray(drawn[:, self._unit[questions]])

    @cached_property
    def pool(self) -> Starts:
        """The first answers that teams without their own are given."""
        parts = []
        for cell in self.cells:
            arm = heard_arms(cell.panel)[0]
            if len(trials := startable(cell.panel, arm)):
                parts.append(cell.starts(arm, trials))
        if not parts:
            raise InputError(NO_PLANTED)
        return Starts.pooled(parts)

    @cached_property
    def sharpness(self) -> float:
        """The power of a stance from which answers are drawn: 1 unless clearly otherwise.

        At a temperature of 0, it is high.
        """
        panel = self.cells[0].panel
        (rows,) = np.nonzero((panel.answer >= 0) & ~panel.scripted)
        rows = rows[:: 1 + len(rows) // _MOST_ANSWERS]
        stances = np.maximum(panel.vector[rows], 1e-9)
        logs = np.log(stances / stances.max(axis=1, keepdims=True))
        given = logs[np.arange(len(rows)), panel.answer[rows]].sum()
        scores = {
            power: power * given - np.log(np.exp(power * logs).sum(axis=1)).sum()
            for power in _POWERS.tolist()
        }
        best = max(scores, key=scores.__getitem__)
        return float(best) if self.graded and scores[best] > scores[1] + _CLEARLY_LIKELIER else 1.0
