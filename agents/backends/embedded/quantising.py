"""Turning float32 matrices into 8-bit ones that lose little, whatever model they come from."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

# x86 processors without VNNI add pairs of 8-bit products in 16 bits. With weights up to 127 the
# sums overflow and SmolLM2-1.7B writes gibberish; 2 * 255 * 64 fits on every processor.
_WEIGHT_RANGE = 64


def quantise(matrix: Matrix) -> tuple[NDArray[np.int8], Matrix]:
    """A matrix in 8 bits, and what each row was multiplied by. It overwrites `matrix`."""
    largest = np.maximum(np.abs(matrix).max(axis=1), np.float32(1e-8))
    scales = _WEIGHT_RANGE / largest
    matrix *= scales[:, None]
    return np.rint(matrix, out=matrix).astype(np.int8), scales


def rotation(width: int) -> Callable[[Matrix], Matrix]:
    """A fixed rotation of the residual stream, applied to each row of a matrix.

    It leaves the exact model unchanged, and spreads the few huge channels that would otherwise
    use up the 8-bit range (Ashkboos et al., arXiv:2404.00456). Two small factors keep it cheap.
    """
    side = max(size for size in range(1, int(width**0.5) + 1) if width % size == 0)
    rng = np.random.RandomState(0)
    left, right = (
        np.linalg.qr(rng.normal(size=(size, size)))[0].astype(np.float32)
        for size in (side, width // side)
    )

    def turn(matrix: Matrix) -> Matrix:
        blocks = (matrix.reshape(-1, len(right)) @ right).reshape(-1, side, len(right))
        return np.asarray(left @ blocks).reshape(matrix.shape)

    return turn
