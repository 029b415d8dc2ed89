"""Integer to integer conversion with the fixed-point arithmetic of TFLite Micro."""

import math

import numpy as np
from numpy.typing import ArrayLike

from .codec import dequantize, quantize
from .dtypes import bits, limits, numpy_type
from .format import Array, Format


def split_multiplier(real: float) -> tuple[int, int]:
    """A 31-bit mantissa and an exponent, such that `real` is about `mantissa * 2^(exponent-31)`."""
    fraction, exponent = math.frexp(real)
    mantissa = math.floor(fraction * 2**31 + 0.5)
    if mantissa == 2**31:
        mantissa, exponent = 2**30, exponent + 1
    return (mantissa, exponent) if exponent >= -31 else (0, 0)


def multiply(values: Array, mantissa: int, exponent: int) -> Array:
    """Scale int32 values, rounding twice: the high half of a product, then a right shift.

    As in the kernels, a left shift that leaves 32 bits wraps around.
    """
    shifted = (values << max(exponent, 0)).astype(np.int64)
    high = (shifted * mantissa + (1 << 30)) >> 31
    right = max(-exponent, 0)
    result: Array = np.sign(high) * ((np.abs(high) + (1 << right >> 1)) >> right)
    return result.astype(np.int32)


def requantize(stored: ArrayLike, source: Format, target: Format) -> Array:
    """What QUANTIZE makes of integers. Formats that no kernel converts go by way of float."""
    if not (_has_kernel(source) and _has_kernel(target)):
        return quantize(dequantize(stored, source), target)
    integers = np.asarray(stored)
    centred = integers.reshape(-1).astype(np.int32) - source.zero.astype(np.int32)
    ratio = float(source.scale[0]) / float(target.scale[0])
    result = multiply(centred, *split_multiplier(ratio)) + target.zero.astype(np.int32)
    clipped: Array = result.clip(*(target.limits or limits(target.dtype)))
    return clipped.astype(numpy_type(target.dtype)).reshape(integers.shape)


def _has_kernel(format: Format) -> bool:
    return format.scale.shape == (1,) and format.scale[0] > 0 and bits(format.dtype) <= 32
