"""The functions that only an example may call: its inputs, constants and state."""

import numpy as np

from ...ir.constant import Stored, literal
from ...ir.graph import Tensor
from ...language.source import unknown
from ...numerics.dtypes import DTYPES, numpy_type
from ...numerics.format import Array, Format, Range
from ...numerics.packing import pack
from ...numerics.sparse import Compressed, Sparsity
from ...rewrite.builtins.formats import encode
from ...rewrite.values import Value, array, items, show, tensor

SAMPLES = 16
MAX_ELEMENTS = 1 << 22  # Of one input or random constant.


class Leaves:
    """Serves one graph. Each draw has a seed of its own, so a new size moves no other values."""

    FUNCTIONS = ("input", "random", "constant", "sparse", "variable", "blank", "ranged")

    def __init__(self) -> None:
        self.samples: dict[Tensor, Array] = {}  # By input, along axis 0.
        self._draws = 0

    def input(
        self, shape: Value, low: Value = None, high: Value = 1, dtype: Value = "float32"
    ) -> Tensor:
        """A graph input, whose samples lie from `low` to `high`. A size of -1 is dynamic."""
        made = self.blank(shape, dtype)
        self.samples[made] = self._draw(made, low, high, SAMPLES)
        return made

    def random(
        self, shape: Value, low: Value = None, high: Value = 1, dtype: Value = "float32"
    ) -> Tensor:
        """A constant with seeded values from `low` to `high`."""
        return self.constant(self._draw(self.blank(shape, dtype), low, high, 1)[0], dtype)

    def constant(self, values: Value, dtype: Value = None) -> Tensor:
        """A constant that several operators can share, or one of another type or format."""
        if isinstance(dtype, Format):
            return encode(array(values).astype(np.float32), dtype)
        if dtype is None:
            return tensor(array(values))
        made = self.blank(array(values).shape, dtype)
        made.data = literal(array(values), dtype)
        return made

    def sparse(self, values: Value) -> Tensor:
        """A constant that stores only the values that are not zero."""
        source = tensor(values)
        if not source.data or not source.shape:
            raise TypeError(f"{show(values)} is not a constant with an axis")
        rows = source.data.array().reshape(-1, source.shape[-1])
        segments = np.cumsum([0, *np.count_nonzero(rows, axis=1)], dtype=np.int32)
        last = Compressed(segments, rows.nonzero()[1].astype(np.int32))
        layout = Sparsity(tuple(range(len(source.shape))), (), (*source.shape[:-1], last))
        made = self.blank(source.shape, source.format or source.dtype)
        made.data = Stored(made.dtype, made.shape, pack(rows[rows != 0], made.dtype), layout)
        return made

    def variable(self, shape: Value, dtype: Value = "float32") -> Tensor:
        """A state tensor, which starts at zero."""
        made = self.blank(shape, dtype)
        made.is_variable = True
        return made

    def blank(self, shape: Value = (), dtype: Value = "float32") -> Tensor:
        """A tensor with no values, as for an operator's `intermediates`."""
        sizes = tuple(int(size) for size in items(shape))
        format = dtype if isinstance(dtype, Format) else None
        if not format and dtype not in DTYPES:
            raise ValueError(unknown("type", show(dtype), DTYPES))
        stored = tuple(map(abs, sizes))
        made = Tensor("", format.dtype if format else dtype, stored, format, has_rank=True)
        made.shape_signature = sizes if -1 in sizes else None
        if made.size > MAX_ELEMENTS:
            raise ValueError(f"a tensor of an example may hold {MAX_ELEMENTS:,} values at most")
        return made

    def ranged(self, value: Value, low: float, high: float) -> Tensor:
        """The tensor, with this range stored in the model."""
        made = tensor(value)
        made.range = Range(float(low), float(high))
        return made

    def _draw(self, like: Tensor, low: Value, high: Value, count: int) -> Array:
        """Reals start at -1 unless told, and whole numbers at 0."""
        self._draws += 1
        generator, shape = np.random.default_rng(self._draws), (count, *like.shape)
        if not like.format and "float" not in like.dtype:
            whole = generator.integers(low or 0, high, shape, endpoint=True)
            return whole.astype(numpy_type(like.dtype))
        low = -1 if low is None else low
        values = generator.uniform(low, high, shape).astype(np.float32)
        if count > 1 and values.size:  # So that the calibrated range is the one written.
            values.flat[0], values.flat[-1] = low, high
        return values
