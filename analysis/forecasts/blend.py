"""How much each law counts in a forecast, and how far the blend has missed on the pilot."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import special

from ...base.errors import InputError, first_few, suggest
from ...base.laws import LAWS, SPREAD
from ..core.intervals import FEWEST_QUESTIONS, Array
from ..dynamics.solver import solve
from .fitted import Fitted
from .pilot import Pilot
from .rehearsal import SHARE, TEAM, Outcomes, Rehearsal

AUTO = "auto"
_CANDIDATES = ("fj", "majority", "log-linear")
_FAR_WORSE = 2  # A law with this many times the best one's error on single revisions is left out.
_LEAST_WEIGHT = 0.05
_CLEARLY = 0.1  # The share of resamples in which a law may get less than it is said to earn.
# Pilots are too small to show a law's error below this, so it is taken to be no less. Like every
# such error here, it is a standard deviation for a share of one half, and less for other shares.
_LEAST_LAW_ERROR = 0.03
UNTESTED_ERROR = 0.1  # Added where the pilot does not bear a forecast out, or cannot.
_WORSE = 1.25  # Laws that were asked for are doubted at this many times another's error.
_TINY = 1e-9


def laws_to_try(law: str | Sequence[str], pilot: Pilot) -> list[str]:
    """The laws that a choice stands for."""
    names = list(dict.fromkeys([law] if isinstance(law, str) else law))
    panels = [cell.panel for cell in pilot.cells]
    if names in ([], [AUTO]):
        return [name for name in _CANDIDATES if all(map(LAWS[name].applies, panels))]
    for name in names:
        if name == AUTO:
            raise InputError(f"The law '{AUTO}' chooses by itself. Give it alone, or name laws.")
        if name not in LAWS:
            raise InputError(f"No law is called '{name}'. {suggest(name, [AUTO, *LAWS])}")
        if not all(map(LAWS[name].applies, panels)):
            raise InputError(f"The {name} law needs probabilities, and these stances have none.")
    return names


def mixed_models(pilot: Pilot) -> str:
    """A warning if the pilot's agents are of several models; otherwise nothing."""
    models = [str(name) for name in pilot.cells[0].panel.models]
    if len(models) < 2:
        return ""
    return (
        f"The pilot mixes models ({first_few(models, 3)}), and the forecast gives every agent "
        "their average. A node's own lift may be far from that."
    )


class Blend:
    """Some laws, each with a weight from its error on parts of the pilot that were held out.

    Attributes:
        laws: Those that count, by name.
        weights: For `SHARE`, which is for all figures about agents, and for `TEAM`: by law.
        error: For the same two, the blend's own error, beyond the noise of any sample.
        held_out: What was held out, in words.
        doubts: Why these laws may not describe the pilot's agents, in sentences.
    """

    def __init__(self, pilot: Pilot, names: Sequence[str]) -> None:
        self.pilot, self._asked = pilot, names
        # The usual laws are tried in any case, to tell whether those that were asked for fit.
        tried = list(dict.fromkeys([*names, *laws_to_try(AUTO, pilot)]))
        laws = [Fitted(LAWS[name], pilot) for name in tried]
        rehearsal = Rehearsal(pilot, laws)
        self.held_out, self._outcomes = rehearsal.held_out, rehearsal.outcomes
        self._by_condition = rehearsal.by_condition
        errors = ((rehearsal.steps - pilot.plain.result) ** 2).mean(axis=(1, 2, 3))
        asked = errors[: len(names)]
        (close,) = np.nonzero(asked <= _FAR_WORSE * asked.min() + _TINY)
        varies = np.array([SPREAD in fitted.law.terms for fitted in laws])
        self._shares = {measure: np.zeros(len(laws)) for measure in (SHARE, TEAM)}
        for measure, shares in self._shares.items():
            draws = _stack(rehearsal, pilot, measure, close)
            shares[close] = _settled(draws, favoured=varies[close] & (measure == TEAM))
        (used,) = np.nonzero(self._shares[SHARE] + self._shares[TEAM])
        self.laws = {tried[at]: laws[at] for at in used}
        self.weights = {measure: shares[used] for measure, shares in self._shares.items()}

        self.doubts = []
        if asked.min() > _WORSE * errors.min() + _TINY:
            self.doubts.append(
                f"On held-out revisions, {tried[errors.argmin()]} predicts better than "
                f"{' or '.join(names)}: its error is {errors.min():.2g}, against "
                f"{asked.min():.2g}. The intervals are widened, but may still not hold."
            )
        if mixed := mixed_models(pilot):
            self.doubts.append(f"{mixed} The intervals are widened, but may still not hold.")
        widening = UNTESTED_ERROR if self.doubts else 0
        self.error = {
            measure: max(self._own_error(measure), _LEAST_LAW_ERROR) + widening
            for measure in (SHARE, TEAM)
        }

    def _blended(self, measure: str) -> Array:
        """By division, team and round."""
        return np.tensordot(self._shares[measure], self._outcomes[measure].predicted, 1)

    def _own_error(self, measure: str) -> float:
        """What is left of the misses on held-out conditions, once their noise is taken out."""
        if measure not in self._outcomes:
            return 0.0
        outcomes, excess = self._outcomes[measure], []
        conditions = outcomes.condition if self._by_condition else 0 * outcomes.condition
        for predicted, parts in zip(self._blended(measure), conditions, strict=True):
            for part in np.unique(parts):
                ends = np.flatnonzero(~np.isnan(outcomes.observed[parts == part]).all(axis=0))
                if not len(ends):
                    continue
                seen, forecast, noise = _miss(outcomes, predicted, parts == part, ends[-1])
                if not np.isnan(noise):
                    scale = max(4 * forecast * (1 - forecast), 0.25)
                    excess.append(((seen - forecast) ** 2 - noise) / scale)
        return float(np.sqrt(np.mean(excess).clip(min=0))) if excess else 0.0

    def shift(self, measure: str, number: int) -> tuple[float, float]:
        """What to add to a round's log-odds for the blend's miss on the pilot, and its variance.

        Only the part of a miss that stands out from the pilot's noise is made good.
        """
        if measure not in self._outcomes or not number:
            return 0.0, 0.0
        outcomes = self._outcomes[measure]
        at = min(number, outcomes.observed.shape[1]) - 1
        everyone = np.ones(len(outcomes.weight), bool)
        seen, forecast, noise = _miss(outcomes, self._blended(measure).mean(axis=0), everyone, at)
        if not (seen - forecast) ** 2 > noise or not 0.01 < forecast < 0.99:
            return 0.0, 0.0
        kept = 1 - noise / (seen - forecast) ** 2
        aim = np.clip(forecast + kept * (seen - forecast), 0.005, 0.995)
        variance = kept**2 * noise / (forecast * (1 - forecast)) ** 2
        return float(special.logit(aim) - special.logit(forecast)), float(variance)

    def describe(self) -> str:
        """The laws and their weights, in a sentence."""
        if len(self._asked) == 1:
            return f"The law is {next(iter(self.laws))}, as asked."
        why = f"by their errors on held-out {self.held_out}"
        if len(self.laws) == 1:
            return f"Of the laws, {why}, {next(iter(self.laws))} alone counts."
        agents, team = (
            ", ".join(f"{w:.0%} {name}" for name, w in zip(self.laws, weights, strict=True) if w)
            for weights in self.weights.values()
        )
        return f"The laws are blended {why}: for agents {agents}; for the team {team}."


def _miss(
    outcomes: Outcomes, predicted: Array, teams: Array, at: int
) -> tuple[float, float, float]:
    """Some teams' observed and predicted means in one round, and the variance of the gap."""
    teams = teams & ~np.isnan(outcomes.observed[:, at])
    questions = np.unique(outcomes.question[teams], return_inverse=True)[1]
    count = len(np.unique(questions))
    if count < FEWEST_QUESTIONS:
        return np.nan, np.nan, np.nan
    weight = outcomes.weight[teams] / outcomes.weight[teams].sum()
    seen, forecast = outcomes.observed[teams, at], predicted[teams, at]
    gaps = seen - forecast
    by_question = np.bincount(questions, weight * (gaps - weight @ gaps))
    noise = by_question @ by_question * count / (count - 1)
    return float(weight @ seen), float(weight @ forecast), float(noise)


def _stack(rehearsal: Rehearsal, pilot: Pilot, measure: str, laws: Array) -> Array:
    """The weights that best predict what was held out, in each resample of questions.

    That is teams' outcomes, and the planted option's probability in any probes.
    """
    if len(laws) == 1:
        return np.ones((1, 1))
    plain, rows, questions = pilot.plain, [], []
    by_step = pilot.probed if measure in rehearsal.outcomes else np.ones(len(plain), bool)
    planted = (rehearsal.steps[laws] * plain.planted).sum(axis=-1)[..., by_step]
    seen = (plain.result * plain.planted).sum(axis=-1)[by_step]
    for way in range(planted.shape[1]):
        rows.append(np.vstack([planted[:, way], seen]))
        questions.append(plain.question[by_step])
        if measure in rehearsal.outcomes:
            outcomes = rehearsal.outcomes[measure]
            known = ~np.isnan(outcomes.observed)
            rows.append(
                np.vstack([outcomes.predicted[laws, way][:, known], outcomes.observed[known]])
            )
            questions.append(outcomes.question[np.nonzero(known)[0]])
    columns = np.hstack(rows)[..., None]
    if not columns.size:
        return np.full((1, len(laws)), 1 / len(laws))
    names = list(map(str, laws))
    solution = solve(
        names, lambda part: list(columns[:, part]), np.concatenate(questions), simplex=True
    )
    return solution.draws


def _settled(draws: Array, favoured: Array) -> Array:
    """One set of weights from those of the resamples: their mean, unless some laws are favoured.

    Real teams tend to end all for an error or all against, which a law with no variation between
    teams cannot give. So for a vote such a law keeps only the weight that it clearly earns.
    """
    weights = draws.mean(axis=0)
    if favoured.any() and not favoured.all():
        weights[~favoured] = np.quantile(draws[:, ~favoured], _CLEARLY, axis=0)
        weights[favoured] += (1 - weights.sum()) / favoured.sum()
    weights[weights < _LEAST_WEIGHT] = 0
    return np.asarray(weights / weights.sum())
