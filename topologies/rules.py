"""Pure rules that turn stances into a team's answer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray


def plurality(ballots: Iterable[str]) -> str | None:
    """The most frequent ballot, or None for a tie or no ballots."""
    top = Counter(ballots).most_common(2)
    if not top or (len(top) == 2 and top[0][1] == top[1][1]):
        return None
    return top[0][0]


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
    """S(o) = l1 * phi(o, r1) + ... + lK * phi(o, rK) - l_delta * delta(o), for every option.

    Args:
        support: phi, with the K reasonings on the second-last axis and options on the last.
        weights: K weights and then delta's. The default is 1 for each reasoning and 0.5.
    """
    phi = np.asarray(support, float)
    *each, penalty = weights or [*[1.0] * phi.shape[-2], 0.5]
    return np.asarray(np.einsum("k,...ko->...o", each, phi) - penalty * conflict(phi))


def best_option(scores: ArrayLike) -> int | None:
    """The position of the highest score, or None for a tie."""
    values = np.asarray(scores, float)
    (best,) = np.nonzero(values >= values.max() - 1e-12)
    return int(best[0]) if len(best) == 1 else None


def disagreement(probabilities: ArrayLike) -> float:
    """The mean total variation between pairs of agents: 0 if all agree, 1 if none overlap."""
    return float(conflict(probabilities).sum() / 2)
