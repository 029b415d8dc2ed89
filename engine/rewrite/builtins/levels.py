"""The levels that suit a tensor of weights: those it was trained on, or those with least error."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from ...ir.constant import Constant
from ...ir.graph import Tensor
from ...numerics.dtypes import bits, limits
from ...numerics.format import Array, Format, affine, blockwise
from ...numerics.grids import common_step, grid_steps
from ...numerics.offsets import best_levels
from ...numerics.scales import MIN_SCALE
from ..frame import Frame
from ..values import array, data_of
from .annotations import DType, Numbers
from .registry import builtin

T = TypeVar("T")

_GRID_TYPES = {"int2": (-2, 1), "int4": (-8, 7), "int8": (-127, 127)}  # Kernels may not meet -128.
_FLOAT16 = np.finfo(np.float16)


@builtin
def bits_(dtype: DType) -> int:
    """The width of a type."""
    return bits(dtype)


@builtin
def fitted_levels(
    weights: Tensor, dtype: DType, axis: int | None, stretches: Numbers, offset: bool
) -> Format:
    """The format with the least squared error by channel, with zero points if `offset`.

    It tries `stretches` times the scale that just clips nothing.
    """

    def search(rows: Array) -> Array:
        return best_levels(rows, limits(dtype), array(stretches), offset)

    scale, zero = np.concatenate(list(_by_channel(data_of(weights), axis, search)), axis=1)
    return affine(dtype, scale, zero, axis)


@builtin
def trained_grid(
    frame: Frame, weights: Tensor, most_bits: int, axis: int, block: int | None
) -> Format | None:
    """The narrowest format that holds float weights exactly, by channel or else by block; or none.

    Channels have equal scales if one step suits the whole tensor.
    """
    data, memo = data_of(weights), frame.context.memo
    key = trained_grid, data.origin, data.shape, most_bits, axis, block
    if key not in memo:
        types = [dtype for dtype in _GRID_TYPES if bits(dtype) <= most_bits]
        memo[key] = _channel_grid(data, types, axis) or (block and _block_grid(data, block)) or None
    found: Format | None = memo[key]
    return found


def _channel_grid(data: Constant, types: list[str], axis: int) -> Format | None:
    if _steps(data, axis, None, types[-1], glance=True) is None:
        return None
    for dtype in types:
        if (steps := _steps(data, axis, None, dtype)) is not None:
            common = common_step(steps, np.array(data.extent(), np.float32), _GRID_TYPES[dtype])
            scale = steps if common is None else np.broadcast_to(common, steps.shape)
            return affine(dtype, scale, 0, axis) if scale.min() >= MIN_SCALE else None
    return None


def _block_grid(data: Constant, block: int) -> Format | None:
    if data.shape[-1] % block or (steps := _steps(data, 0, block, "int4")) is None:
        return None
    if steps.min() < _FLOAT16.smallest_normal or steps.max() > _FLOAT16.max:
        return None
    return blockwise("int4", steps.astype(np.float16).reshape(data.length, -1), block)


def _steps(
    data: Constant, axis: int, block: int | None, dtype: str, glance: bool = False
) -> Array | None:
    """The step of each channel or block. A `glance` stops after the first two channels."""

    def find(rows: Array) -> Array | None:
        return grid_steps(rows.reshape(-1, block or rows.shape[1]), _GRID_TYPES[dtype])

    first = find(_channels(data.rows(0, 2) if axis == 0 else data.array(), axis)[:2])
    if first is None or glance:  # Ordinary weights get no further.
        return first
    parts = []
    for part in _by_channel(data, axis, find):
        if part is None:
            return None
        parts.append(part)
    steps = np.concatenate(parts)
    return np.where(steps > 0, steps, steps[steps > 0].min()) if steps.any() else None


def _by_channel(data: Constant, axis: int | None, function: Callable[[Array], T]) -> Iterator[T]:
    """The function's results for matrices with a channel in each row. Axis 0 is streamed."""
    if axis == 0:
        return data.map(lambda rows: function(_channels(rows, 0)))
    return iter([function(_channels(data.array(), axis))])


def _channels(values: Array, axis: int | None) -> Array:
    leading = values[None] if axis is None else np.moveaxis(values, axis, 0)
    return leading.reshape(len(leading), -1)
