"""Choosing formats, in the float32 arithmetic of the C++ quantizer."""

from dataclasses import replace

import numpy as np

from .codec import round_away
from .dtypes import bits, limits
from .format import Array, Format, Range, affine

# Kernels multiply two scales, and between these bounds the product is a normal float32.
MIN_SCALE, MAX_SCALE = 2.0**-63, 2.0**63

_INT8_STEPS = np.float32(127)
_INT32_MAX = 2**31 - 1


def asymmetric(range: Range, dtype: str) -> Format:
    """Spread the range, widened to hold zero, over all levels. Only the zero point is nudged."""
    low, high = -_magnitude(-range.min)[0], _magnitude(range.max)[0]
    half = 1 << bits(dtype) - 1
    scale = max((high - low) / np.float32(2 * half - 1), np.float32(MIN_SCALE))
    # An unsigned format is the signed one shifted, so both round a tie the same way.
    signed = int(round_away(np.float32(-half) - low / scale))
    return affine(dtype, scale, min(max(signed, -half), half - 1) + half + limits(dtype)[0])


def symmetric(
    absmax: Array | float, dtype: str, axis: int | None = None, steps: int | None = None
) -> Format:
    """Put `absmax` at `steps` levels from a zero point of 0. The default is the type's maximum."""
    lowest, highest = limits(dtype)
    steps = steps or highest
    span, count = _magnitude(absmax), np.float32(steps)
    if span.size == 1 and span[0] == 0:
        span[0] = count  # An all-zero tensor gets a scale of 1.
    span = np.maximum(span, count * np.float32(MIN_SCALE))
    scale = span / count
    # The C++ has one routine for bytes and another for wider types, a last digit apart.
    reciprocal = count / span if bits(dtype) <= 8 else _inverse(scale)
    narrow = max(lowest, -steps), min(highest, steps)
    return replace(affine(dtype, scale, 0, axis), limits=narrow, reciprocal=reciprocal)


def bias_format(scale: Array | float, dtype: str) -> Format:
    """The format of a bias whose scale, per tensor or per channel, is a product of two others."""
    scales = np.maximum(_magnitude(scale, MAX_SCALE**2), np.float32(MIN_SCALE**2))
    highest = limits(dtype)[1]
    format = affine(dtype, scales, 0, axis=0)
    return replace(format, limits=(-highest, highest), reciprocal=_inverse(scales))


def bias_guard(absmax: Array | float, bias: Array, input_scale: float) -> Array:
    """The absmax of int8 weights, raised where the bias would fill over half of an int32."""
    span = _magnitude(absmax)
    size = _magnitude(np.abs(bias)).astype(np.float64)
    if span.size == 1:
        size = size.max(initial=0, keepdims=True)
    step = np.float32(max(input_scale, MIN_SCALE))
    room = 0.5 * float(step) * (span / _INT8_STEPS).astype(np.float64) * _INT32_MAX
    raised = 2 * size / _INT32_MAX * float(_INT8_STEPS / step)
    return _magnitude(np.where(size >= room, raised, span))


def _magnitude(values: Array | float, ceiling: float = MAX_SCALE) -> Array:
    """A fresh float32 vector within [0, ceiling], with 0 for NaN."""
    wide = np.asarray(values, np.float64).reshape(-1)
    result: Array = np.minimum(np.fmax(wide, 0), ceiling).astype(np.float32)
    return result


def _inverse(scale: Array) -> Array:
    return (1 / scale.astype(np.float64)).astype(np.float32)
