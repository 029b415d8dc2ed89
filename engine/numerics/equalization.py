"""Factors that even out the ranges of channels (Nagel et al., 2019; Xiao et al., 2022)."""

from collections.abc import Sequence

import numpy as np

from .format import Array

MAX_GAIN = 4096.0
_FAINTEST = 1e-4  # A reader's weights count as at least this share of its largest.


def gains(
    peaks: Sequence[Array], weights: Sequence[Array], strength: float, ceilings: Sequence[float]
) -> Array:
    """A factor for each channel, by which some tensors grow and their readers' weights shrink.

    `peaks` and `weights` give each tensor's and each reader's largest magnitude by channel; a
    shorter one has the first channels. At a `strength` of 1 the activations come out even, at 0
    the weights. No tensor's range grows, and a channel that reaches its tensor's ceiling is left
    as it is, since the ceiling cannot move.
    """
    width = max(map(len, [*peaks, *weights]))
    need = _shares(peaks, width)
    use = np.maximum(_shares(weights, width), _FAINTEST) if weights else np.ones(width)
    is_live = need > 0
    if not is_live.any():
        return np.ones(width, np.float32)
    need[~is_live] = 1
    gain = need**-strength * use ** (1 - strength)
    gain /= np.max((gain * need)[is_live])
    # No sample reached a dead channel, so it keeps the reach that it had.
    gain[~is_live] = np.minimum(gain[~is_live], 1)
    for peak, ceiling in zip(peaks, ceilings, strict=True):
        gain[: len(peak)][peak >= ceiling] = 1
    bounded: Array = np.clip(gain, 1 / MAX_GAIN, MAX_GAIN).astype(np.float32)
    return bounded


def _shares(magnitudes: Sequence[Array], width: int) -> Array:
    """For each channel, the most that it fills of any one tensor's range."""
    shares = np.zeros(width)
    for each in magnitudes:
        part = shares[: len(each)]
        np.maximum(part, each / max(float(each.max()), 1e-30), out=part)
    return shares
