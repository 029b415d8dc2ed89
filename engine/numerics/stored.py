"""Between the numbers that a running model stores and the real values that they stand for."""

import numpy as np

from .format import Array, Format


def to_real(stored: Array, format: Format | None, dtype: type = np.float32) -> Array:
    """The numbers that a tensor's contents stand for; the same array where nothing changes."""
    values: Array = stored.astype(dtype, copy=False)
    if format is None:
        return values
    shape = [-1 if axis == format.axis else 1 for axis in range(stored.ndim)]
    values = (values - format.zero.reshape(shape).astype(dtype)) * format.scale.reshape(shape)
    return np.asarray(values)


def to_stored(real: Array, format: Format | None, dtype: type) -> Array:
    """What an application would feed an input of this type."""
    if format is not None:
        limits = np.iinfo(dtype)
        real = np.clip(np.round(real / format.scale[0]) + format.zero[0], limits.min, limits.max)
    return np.asarray(real, dtype, order="C")
