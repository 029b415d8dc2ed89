"""Rounding weights so that their errors cancel in the layer's result (Frantar et al., 2022)."""

import numpy as np

from .format import Array

_LEAF = 16  # Columns that are rounded one by one, between matrix products.


def compensated(
    weights: Array, second: Array, scale: Array, limits: tuple[int, int], damping: float
) -> Array:
    """The integers for `weights[..., rows, columns]`, as int8.

    `second[..., columns, columns]` is E[x x^T] of the inputs, and `scale` broadcasts against the
    weights, so it may be per row or per block. Each column is rounded after taking on the errors
    of those before it. `damping` is the share of the mean variance that is put down to chance.
    """
    variances = second.diagonal(0, -2, -1)
    # The columns that matter most go first, while many others are left to make up for them.
    order = np.argsort(-variances.reshape(-1, variances.shape[-1]).sum(0), kind="stable")
    feedback = _feedback(second, order[::-1], damping)
    columns = np.swapaxes(weights, -1, -2)[..., order, :].astype(np.float32, copy=False)
    steps = np.swapaxes(np.asarray(scale, np.float32), -1, -2)
    steps = np.broadcast_to(steps if steps.shape[-2] == 1 else steps[..., order, :], columns.shape)
    targets = columns.copy()

    def settle(start: int, stop: int) -> None:
        """Turns these `targets` into integers, and these `columns` into their errors."""
        if stop - start > _LEAF:
            middle = (start + stop) // 2
            settle(start, middle)
            passed_on = feedback[..., middle:stop, start:middle] @ columns[..., start:middle, :]
            targets[..., middle:stop, :] += passed_on
            return settle(middle, stop)
        for k in range(start, stop):
            target, step = targets[..., k : k + 1, :], steps[..., k : k + 1, :]
            target += feedback[..., k : k + 1, start:k] @ columns[..., start:k, :]
            target /= step
            np.minimum(np.maximum(np.rint(target), limits[0]), limits[1], out=target)
            columns[..., k : k + 1, :] -= target * step

    settle(0, len(order))
    return np.swapaxes(targets.astype(np.int8)[..., np.argsort(order), :], -1, -2)


def covariance(second: Array, mean: Array) -> Array:
    """What is left of the second moments once a bias has made up for the mean error."""
    centred: Array = second - mean[..., :, None] * mean[..., None, :]
    return centred


def _feedback(second: Array, backwards: Array, damping: float) -> Array:
    """Row k says how much of each earlier column's error column k takes on.

    This is the unit triangle of an LDL factorization from the last column up, which gives GPTQ's
    result without inverting the matrix (Chee et al., 2023).
    """
    matrix = second.take(backwards, -1).take(backwards, -2).astype(np.float32, copy=False)
    diagonal = np.einsum("...ii->...i", matrix)
    matrix /= np.maximum(diagonal.mean(-1), np.float32(1e-30))[..., None, None]
    diagonal += np.float32(damping)
    try:
        lower = np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:  # Inputs that never vary leave only rounding noise here.
        return np.zeros_like(matrix)
    lower /= lower.diagonal(0, -2, -1)[..., None, :].copy()
    return np.ascontiguousarray(np.swapaxes(lower, -1, -2)[..., ::-1, ::-1])
