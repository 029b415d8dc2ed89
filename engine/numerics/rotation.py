"""Fixed orthogonal maps that spread each value over a whole block (Ashkboos et al., 2024)."""

from functools import cache

import numpy as np

from .format import Array

_WIDEST_HADAMARD = 64  # Two small products cost far less than one as wide as the block.


def rotate(vectors: Array, block: int) -> Array:
    """Applies one orthogonal map to each run of `block` values along the last axis.

    The map flips signs, and is then the Kronecker product of a Hadamard and a Hartley matrix.
    """
    signs, inner, outer = _factors(block)
    mixed = (vectors.reshape(-1, block) * signs).reshape(-1, len(inner)) @ inner
    if len(outer) > 1:
        mixed = outer @ mixed.reshape(-1, len(outer), len(inner))
    rotated: Array = mixed.reshape(vectors.shape)
    return rotated


@cache
def _factors(block: int) -> tuple[Array, Array, Array]:
    width = min(block & -block, _WIDEST_HADAMARD)
    # Without the signs, a vector of equal values would gather in one place. Unlike a generator's
    # methods, its raw bits are the same in every release of numpy.
    signs = np.where(np.random.PCG64(block).random_raw(block) & 1, 1, -1)
    return signs.astype(np.float32), _hadamard(width), _hartley(block // width)


def _hadamard(size: int) -> Array:
    matrix: Array = np.full((1, 1), size**-0.5, np.float32)
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    return matrix


def _hartley(size: int) -> Array:
    """It exists at every size, and no entry is over 1.42 times a Hadamard matrix's."""
    angles = 2 * np.pi / size * np.outer(np.arange(size), np.arange(size))
    matrix: Array = (np.cos(angles) + np.sin(angles)) / size**0.5
    return matrix.astype(np.float32)
