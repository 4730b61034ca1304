"""Pure rules that turn stances into a team's answer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..base.errors import InputError

# What `highest` and `elect` give in place of an option's position.
MISSING = -1
TIE = -2


def highest(scores: ArrayLike) -> NDArray[np.int64]:
    """The position of the highest score on the last axis; `TIE`, or `MISSING` if any is NaN."""
    values = np.asarray(scores, float)
    leaders = (values >= values.max(axis=-1, keepdims=True) - 1e-12).sum(axis=-1)
    best = np.where(leaders > 1, TIE, values.argmax(axis=-1))
    return np.where(np.isnan(values).any(axis=-1), MISSING, best)


def elect(tally: ArrayLike, missing: ArrayLike = 0) -> NDArray[np.int64]:
    """The team's answer: the one rule for runs, rereading, logs and forecasts.

    The option with most ballots wins. Where ballots are missing, it wins only if no way of casting
    them could have changed that; otherwise the team's answer is missing too.

    Args:
        tally: The ballots for each option, on the last axis.
        missing: How many ballots could not be read.

    Returns:
        The winner's position, `TIE` or `MISSING`.
    """
    counts, lost = np.asarray(tally), np.asarray(missing)
    ranked = np.sort(counts, axis=-1)
    top = ranked[..., -1]
    lead = top - ranked[..., -2] if counts.shape[-1] > 1 else top
    undecided = (top == 0) | ((lost > 0) & (lead <= lost))
    return np.where(undecided, MISSING, highest(counts))


def plurality(ballots: Iterable[str]) -> str | None:
    """The most frequent ballot.

    Args:
        ballots: One answer for each voter.

    Returns:
        The winner, or None for a tie or no ballots.

    Raises:
        InputError: If the ballots are not a list of answers.

    Example:
        >>> swaylab.topologies.plurality(["A", "B", "A"])
        'A'
    """
    try:
        counts = Counter(ballots)
    except TypeError:
        raise InputError("Give the ballots as a list, such as ['A', 'B', 'A'].") from None
    if not counts:
        return None
    winner = int(elect(list(counts.values())))
    return list(counts)[winner] if winner >= 0 else None


def conflict(support: ArrayLike) -> NDArray[np.float64]:
    """delta(o): the mean of |phi(o, r_i) - phi(o, r_j)| over pairs of reasonings.

    Args:
        support: phi, with reasonings on the second-last axis and options on the last.
    """
    phi = np.asarray(support, float)
    count = phi.shape[-2]
    gaps = np.abs(phi[..., :, None, :] - phi[..., None, :, :]).sum(axis=(-3, -2))
    return np.asarray(gaps / max(1, count * (count - 1)))


def correction_scores(
    support: ArrayLike, weights: Sequence[float] | None = None
) -> NDArray[np.float64]:
    """Score each option by how strongly, and how consistently, several reasonings support it.

    S(o) = l1 * phi(o, r1) + ... + lK * phi(o, rK) - l_delta * delta(o), where phi(o, r) is
    reasoning r's support for option o, and delta(o) is the mean gap in phi between two reasonings.

    Args:
        support: phi, with the K reasonings on the second-last axis and options on the last.
        weights: l1 to lK, and then l_delta. The default is 1 for each reasoning and 0.5.

    Returns:
        S(o), with options on the last axis.

    Raises:
        InputError: If `support` is no table of numbers, or the weights do not match it.

    Example:
        >>> swaylab.topologies.correction_scores([[1.0, 0.0], [0.5, 0.5]]).tolist()
        [1.25, 0.25]
    """
    try:
        phi = np.asarray(support, float)
        if weights is None or len(weights) == 0:
            weights = [1.0] * phi.shape[-2] + [0.5]
        *each, penalty = weights
        return np.asarray(np.einsum("k,...ko->...o", each, phi) - penalty * conflict(phi))
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(
            "support must have a row of numbers for each reasoning, and weights a number for "
            "each row and one more for their conflict."
        ) from error


def disagreement(probabilities: ArrayLike) -> float:
    """The mean total variation between pairs of agents: 0 if all agree, 1 if none overlap."""
    return float(conflict(probabilities).sum() / 2)
