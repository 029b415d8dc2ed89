"""From real numbers to stored ones and back, rounding as the runtimes do."""

import numpy as np
from numpy.typing import ArrayLike

from .dtypes import bits, limits, numpy_type
from .format import Array, Format

FLOAT16_MAX = 65504.0

_CACHED_ELEMENTS = 1 << 17  # Larger temporaries leave the cache, and get fresh pages each time.
_SIGN_BIT = np.uint32(1 << 31)
# Adding a full half would carry 0.49999997 up to 1.
_ALMOST_HALF = np.nextafter(np.float32(0.5), np.float32(0)).view(np.uint32)


def round_away(values: ArrayLike) -> Array:
    """Round to whole numbers with halves away from zero, keeping the float type."""
    fraction, whole = np.modf(values)
    result: Array = whole + np.trunc(fraction + fraction)
    return result


def quantize(values: ArrayLike, format: Format) -> Array:
    """The stored values, unpacked. Infinities saturate and NaN becomes the zero point."""
    low, high = format.limits or limits(format.dtype)
    with np.errstate(all="ignore"):
        real = np.asarray(values, np.float32)
        grouped = _grouped(real, format)
        to_steps = np.divide if format.reciprocal is None else np.multiply
        factors = format.scale if format.reciprocal is None else format.reciprocal
        factors = _spread(factors, format, grouped)
        stored = np.empty(grouped.shape, numpy_type(format.dtype))
        if bits(format.dtype) <= 16 and not format.zero.any():
            rows = max(_CACHED_ELEMENTS * len(grouped) // max(grouped.size, 1), 1)
            for part in (slice(start, start + rows) for start in range(0, len(grouped), rows)):
                steps = to_steps(grouped[part], factors[part] if len(factors) > 1 else factors)
                stored[part] = _round_narrow(steps, low, high)
        else:
            zero = _spread(format.zero, format, grouped)
            stored[:] = _round_wide(to_steps(grouped, factors), zero, low, high)
        return stored.reshape(real.shape)


def dequantize(stored: ArrayLike, format: Format) -> Array:
    """The float32 values that unpacked stored ones stand for."""
    integers = np.asarray(stored)
    grouped = _grouped(integers, format)
    # The runtime multiplies in double. Up to 16 bits that is exact, so float32 rounds alike.
    real: Array = grouped.astype(np.float32 if bits(format.dtype) <= 16 else np.float64)
    if format.zero.any():
        real -= _spread(format.zero, format, grouped).astype(real.dtype)
    with np.errstate(all="ignore"):
        real *= _spread(format.scale, format, grouped)
        return real.astype(np.float32, copy=False).reshape(integers.shape)


def to_float16(values: ArrayLike) -> Array:
    """The nearest finite float16 values."""
    return np.asarray(np.clip(values, -FLOAT16_MAX, FLOAT16_MAX), np.float16)


def _grouped(values: Array, format: Format) -> Array:
    """The values with one block to a row, and never without an axis."""
    return values.reshape(-1, format.block) if format.block else np.atleast_1d(values)


def _spread(parameters: Array, format: Format, grouped: Array) -> Array:
    """Scales or zero points, shaped to broadcast against grouped values."""
    shape = [1] * grouped.ndim
    shape[0 if format.block else format.axis or 0] = parameters.size
    return parameters.reshape(shape)


def _round_narrow(steps: Array, low: int, high: int) -> Array:
    """The path of weights: vectorized passes in place, after which a cast truncates."""
    steps.clip(np.float32(low), np.float32(high), out=steps)
    nudge = steps.view(np.uint32) & _SIGN_BIT
    nudge |= _ALMOST_HALF
    steps += nudge.view(np.float32)
    return steps


def _round_wide(steps: Array, zero: Array, low: int, high: int) -> Array:
    whole = round_away(steps).astype(np.float64)
    whole[np.isnan(whole)] = 0
    whole += zero
    # The limits of int64 are not doubles, so they are put in after the cast.
    return np.where(whole >= high, high, np.where(whole <= low, low, whole.astype(np.int64)))
