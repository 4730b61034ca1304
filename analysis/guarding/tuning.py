"""Learning a threshold for a signal: to pass corrections, or to bound false alarms."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from ...base.errors import InputError
from ..core.intervals import Array, Estimate, folds, rate
from ..core.tables import Tables, takes_tables
from .signals import Scored, scored_signals

RISK = 0.05  # The chance that a pilot is so unlike later questions that its bound fails.
Row = tuple[float, str, Estimate]  # A threshold, a measure, and how it would do on that.


@takes_tables
def tune(tables: Tables, keep: float = 0.8, false_alarms: float | None = None) -> pd.DataFrame:
    """For each signal, a threshold that passes `keep` of true corrections, and how it would do.

    The two rates come from five folds: each question is scored with a threshold learned on the
    others. They count messages, so confirm the choice with a guarded run on new questions.

    Args:
        tables: The results of a study that recorded a signal.
        keep: The share of true corrections that must get through.
        false_alarms: In place of `keep`: the share of right messages that the guard may act on.
            The threshold is then the lowest for which, with 95% confidence, that holds on new
            questions like these. docs/guards.md gives the method.

    Returns:
        Columns `signal`, `threshold` (learned on all questions), `measure`, `estimate`, `low`,
        `high`, `n` and `note`. Where there are too few questions for a bound, there is no
        threshold, and the note says how many it takes.

    Raises:
        InputError: No signal was recorded, or a share is out of range.

    Example:
        >>> analysis.tune(tables, keep=0.9)["measure"].tolist()
        ['harmful messages stopped', 'corrections passed']
    """
    if not 0 < keep <= 1:
        raise InputError(f"The share to keep must be above 0 and at most 1, not {keep}.")
    if false_alarms is not None and not 0 < false_alarms < 1:
        raise InputError(
            f"The share of false alarms must be above 0 and below 1, such as 0.1 for 10%, not "
            f"{false_alarms}. No pilot can rule them out."
        )
    if tables.panel.numeric:
        tables.need("A learned threshold", gold=True)
    rows = []
    for each in scored_signals(tables):
        found = _keeping(each, keep) if false_alarms is None else _bounding(each, false_alarms)
        for limit, measure, estimate in found:
            if limit >= each.score.max():
                estimate = estimate._replace(note="this threshold acts on nothing")
            rows.append((each.name, limit, measure, *estimate))
    if not rows:
        raise InputError(
            "No signal was recorded. Run the study with a guard, or with --signal NAME."
        )
    return pd.DataFrame(rows, columns=["signal", "threshold", "measure", *Estimate._fields])


def _keeping(scored: Scored, keep: float) -> Iterator[Row]:
    fold, limits = folds(scored.question), np.empty(len(scored.score))
    for number in np.unique(fold):
        limits[fold == number] = _threshold(scored, fold != number, keep)
    acted, known = scored.score > limits, ~np.isnan(limits)
    threshold = _threshold(scored, np.ones(len(fold), bool), keep)
    for measure, flags, among in (
        ("harmful messages stopped", acted, scored.harmful & known),
        ("corrections passed", ~acted, scored.helpful & known),
    ):
        yield threshold, measure, rate(flags[among], scored.question[among])


def _threshold(scored: Scored, rows: Array, keep: float) -> float:
    """The threshold that stops most harm while passing `keep` of the corrections."""
    helpful = np.sort(scored.score[rows & scored.helpful])
    if not len(helpful):
        return np.nan
    lowest = helpful[int(np.ceil(keep * len(helpful) - 1e-9)) - 1]
    above = scored.score[rows & scored.harmful & (scored.score > lowest)]
    if not len(above):
        return float(scored.score[rows].max())
    # Halfway to the next harmful message stops as much, and leaves room for new corrections.
    return float((lowest + above.min()) / 2)


def _bounding(scored: Scored, share: float) -> Iterator[Row]:
    # A planted right draft may be easier to pass than an agent's own words, so each is bounded.
    kinds = {"natural": scored.natural, "planted": scored.planted}
    right = {name: among & scored.right for name, among in kinds.items()}
    if not right["planted"].any():
        del right["planted"]
    needed = math.ceil(math.log(RISK) / math.log1p(-share))
    for name, among in right.items():
        if (count := len(np.unique(scored.question[among]))) < needed:
            note = f"needs {needed:,} questions that have a {name} right message, and has {count:,}"
            yield np.nan, "false alarms on new questions, at most", Estimate(n=count, note=note)
            return
    lowest = max(
        lowest_threshold(scored.score[among], scored.question[among], share)
        for among in right.values()
    )
    threshold = _shortest_from(
        lowest, below=scored.score[scored.score > lowest].min(initial=np.inf)
    )
    fewest = min(len(np.unique(scored.question[among])) for among in right.values())
    bound = Estimate(share, n=fewest, note=f"with {1 - RISK:.0%} confidence")
    yield threshold, "false alarms on new questions, at most", bound
    acted = scored.score > threshold
    for answer, flags in (("right", scored.right), ("wrong", ~scored.right)):
        for name, among in kinds.items():
            if (chosen := among & flags).any():
                found = rate(acted[chosen], scored.question[chosen])
                yield threshold, f"{name} {answer} messages acted on", found


def lowest_threshold(scores: Array, questions: Array, share: float) -> float:
    """The lowest threshold that the bound allows, from the scores of right messages.

    Each question counts once, by the share of its messages that are acted on, since those of one
    question are not independent. Thresholds are tried from the highest down, until one fails.
    """
    _, number, sizes = np.unique(questions, return_inverse=True, return_counts=True)
    levels, level = np.unique(scores, return_inverse=True)
    weights = np.bincount(level, 1 / sizes[number])
    alarms = np.append(np.cumsum(weights[::-1])[::-1][1:], 0)  # Above each level, in questions.
    allowed = _chance_of_so_few(alarms, len(sizes), share) <= RISK
    return float(levels[allowed][0] if allowed.any() else levels[-1])


def _chance_of_so_few(alarms: Array, count: int, share: float) -> Array:
    """If the true rate were above `share`: Hoeffding's or Bentkus's bound, whichever is lower."""
    seen = np.minimum(alarms / count, share)
    divergence = special.rel_entr(seen, share) + special.rel_entr(1 - seen, 1 - share)
    whole = np.minimum(np.ceil(alarms - 1e-9), count)
    return np.asarray(
        np.minimum(np.exp(-count * divergence), np.e * special.bdtr(whole, count, share))
    )


def _shortest_from(lowest: float, below: float) -> float:
    """A threshold that is easy to type, and acts on the same messages. Rounding down would not."""
    for places in range(2, 16):
        rounded = math.ceil(round(lowest * 10**places, 6)) / 10**places
        if lowest <= rounded < below:
            return float(rounded)
    return lowest
