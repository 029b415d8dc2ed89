"""Foreseeing what quantization will lose."""

import numpy as np

from ...ir.graph import Tensor
from ...numerics.dtypes import bits
from ...numerics.noise import relative_noise
from ..values import array, data_of
from .annotations import DType, Numbers
from .registry import builtin

_RUNS, _RUN_ELEMENTS = 8, 1 << 14  # So much of a constant stands for the whole.


@builtin
def rounding_noise(
    weights: Tensor, dtype: DType, block: int | None, energy: Numbers = None
) -> float:
    """The share of a layer's result, by power, that rounding in blocks or rows would make noise.

    `energy` is the mean square of the input to each index of the last axis.
    """
    data = data_of(weights)
    spans, columns = data.spans(_RUN_ELEMENTS), data.size // data.length
    runs = [data.rows(*span) for span in spans[:: -(-len(spans) // _RUNS)]]
    rows = np.concatenate(runs).reshape(-1, columns)
    fitting = block if block and columns % block == 0 else columns
    return relative_noise(rows, fitting, 2 ** bits(dtype), array(1 if energy is None else energy))
