"""Choosing a scale for each row of weights, and perhaps a zero point, by plain squared error."""

import numpy as np

from .format import Array
from .scales import MIN_SCALE


def best_levels(rows: Array, limits: tuple[int, int], stretches: Array, offset: bool) -> Array:
    """A scale and a zero point for each row, as [2, rows]. Without `offset` the latter are 0.

    It tries `stretches` times the least scale that clips nothing.
    """
    least, most = map(np.float32, limits)
    low, high = rows.min(1, initial=0)[:, None], rows.max(1, initial=0)[:, None]
    snug = high / (most - least) - low / (most - least)
    snug = np.maximum(snug if offset else np.maximum(high / most, low / least), MIN_SCALE)
    zero = np.rint(least - low / snug).clip(least, most) if offset else np.zeros_like(snug)
    errors = []
    for stretch in (stretches := stretches.astype(np.float32)):
        steps = rows / (snug * stretch)
        steps -= np.rint(steps).clip(least - zero, most - zero)
        errors.append(np.einsum("ij,ij->i", steps, steps) * stretch**2)
    scale = np.maximum(snug[:, 0] * stretches[np.argmin(errors, axis=0)], MIN_SCALE)
    return np.stack([scale, zero[:, 0]])
