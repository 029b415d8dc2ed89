"""How stored integers stand for real numbers."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Range(NamedTuple):
    """The least and greatest value of a tensor."""

    min: float
    max: float


@dataclass(frozen=True, eq=False)
class Format:
    """`real = scale * (stored - zero)`, for a whole tensor, per channel or per block.

    Two formats are equal when a file would store the same record for them.
    """

    dtype: str
    scale: Array  # float32: one value, one per channel, or [rows, columns / block]
    zero: Array  # int64: one per scale; for blocks, a single 0
    axis: int | None = None
    block: int | None = None

    # These steer encoding only, and no file records them.
    limits: tuple[int, int] | None = None  # Narrower than the type's own, such as +-127.
    reciprocal: Array | None = field(default=None, repr=False)  # Multiply by it; do not divide.

    @cached_property
    def _record(self) -> tuple[object, ...]:
        return self.dtype, self.axis, self.block, self.scale.tobytes(), self.zero.tobytes()

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Format) and self._record == other._record)

    def __hash__(self) -> int:
        return hash(self._record)


def affine(dtype: str, scale: object, zero: object = 0, axis: int | None = None) -> Format:
    """A format from plain numbers. A single scale is per tensor, whatever the axis."""
    scales = np.asarray(scale, np.float32).reshape(-1)
    zeros = np.broadcast_to(np.asarray(zero, np.int64).reshape(-1), scales.shape)
    return Format(dtype, scales, zeros, axis if scales.size > 1 else None)
