"""Finding the step of which weights are whole multiples, as after training on a grid."""

import numpy as np

from .format import Array

_SLACK = 2.0**-20  # Of a group's peak: a few roundings of float32, as from a folded normalization.
_PROBES = 8  # Values of a group that screen every candidate step, before one is tried on all.
_BATCH = 1024  # Groups screened at once.


def grid_steps(groups: Array, limits: tuple[int, int]) -> Array | None:
    """For each row, the coarsest step of which its values are multiples within `limits`.

    A row of zeros gets 0. If any row has no such step, the result is None.
    """
    found = []
    for start in range(0, len(groups), _BATCH):
        if (steps := _steps(groups[start : start + _BATCH], limits)) is None:
            return None
        found.append(steps)
    return np.concatenate(found)


def common_step(steps: Array, peaks: Array, limits: tuple[int, int]) -> Array | None:
    """One step that divides all these, if the signed `peaks` then stay within `limits`."""
    return grid_steps(np.concatenate([steps, peaks])[None], limits)


def _steps(groups: Array, limits: tuple[int, int]) -> Array | None:
    peaks = np.abs(groups).max(1)
    if not np.isfinite(peaks).all():
        return None
    shares = groups / np.where(peaks > 0, peaks, 1)[:, None]
    # The peak lies on some level, though not always on the last. Each level is a candidate.
    levels = np.arange(1, max(-limits[0], limits[1]) + 1, dtype=np.float32)
    fits = _is_whole(shares[:, None, :_PROBES], levels[:, None])
    fits &= np.rint(shares.max(1)[:, None] * levels) <= limits[1]
    fits &= np.rint(shares.min(1)[:, None] * levels) >= limits[0]
    pending = np.arange(len(groups))
    while pending.size:
        if not fits[pending].any(1).all():
            return None
        first = fits[pending].argmax(1)
        fits[pending, first] = holds = _is_whole(shares[pending], levels[first, None])
        pending = pending[~holds]
    return _polished(groups, peaks / levels[fits.argmax(1)])


def _is_whole(shares: Array, levels: Array) -> Array:
    multiples = shares * levels
    return np.asarray((np.abs(multiples - np.rint(multiples)) <= levels * _SLACK).all(-1))


def _polished(groups: Array, steps: Array) -> Array:
    """A peak divided by its level may miss the step by a last digit, so its neighbours compete."""
    integers = np.rint(groups / np.where(steps > 0, steps, 1)[:, None])
    tried = np.stack([steps, np.nextafter(steps, 0), np.nextafter(steps, np.inf)])
    misses = [np.count_nonzero(integers * each[:, None] != groups, axis=1) for each in tried]
    return np.take_along_axis(tried, np.argmin(misses, axis=0)[None], 0).reshape(-1)
