"""A probe for how the inputs of a layer vary together."""

from dataclasses import dataclass
from math import prod
from typing import NamedTuple, Protocol

import numpy as np

from .format import Array
from .statistics import Accumulator, Probe, spread

MAX_COLUMNS = 8192  # The moments of wider rows would take more than 256 MiB.
_BATCH = 256  # Rows that wait for one product.
_NEIGHBOURLY, _LEVEL = 0.8, 0.7  # A correlation, and a mean in standard deviations.


class SecondMoments(NamedTuple):
    """E[x] and E[x x^T] over `count` rows, in float32."""

    count: int  # type: ignore[assignment]  # It hides tuple.count.
    mean: Array
    second: Array


class Products(Protocol):
    """Somewhere to sum x x^T over rows."""

    def add(self, rows: Array) -> None: ...

    def averaged(self, count: int, mean: Array) -> object:
        """What stands for the `SecondMoments`, or None if they are not finite."""


class _Products:
    def __init__(self) -> None:
        self._sum: Array | float = 0.0

    def add(self, rows: Array) -> None:
        self._sum += rows.mT @ rows

    def averaged(self, count: int, mean: Array) -> SecondMoments | None:
        second = np.divide(self._sum, np.float32(count))
        return SecondMoments(count, mean, second) if np.isfinite(second).all() else None


class Window(NamedTuple):
    """How a filter slides over an NHWC tensor. Each pair is (height, width)."""

    size: tuple[int, int]
    stride: tuple[int, int] = (1, 1)
    dilation: tuple[int, int] = (1, 1)
    same: bool = False


@dataclass(frozen=True)
class Moments(Probe):
    """Asks for the `SecondMoments` of the rows that a layer multiplies by its weights.

    Rows are a `window`'s patches, ordered (h, w, c), or else runs of `columns` values, by default
    the last axis. `grouped` keeps channels apart: the mean is [C, k] and the second [C, k, k].
    """

    window: Window | None = None
    columns: int | None = None
    grouped: bool = False
    mean_only: bool = False  # Far cheaper; `second` is then empty.

    def accumulator(self, samples: int, products: Products | None = None) -> Accumulator:
        return _Moments(self, samples, products or _Products())

    def footprint(self, shape: tuple[int, ...]) -> int:
        """A batch of rows. Sums are small, or else the runtime keeps them in a file."""
        return 4 * self.width(shape) * _BATCH

    @property
    def is_light(self) -> bool:
        """Whether its cost is in proportion to a row's length, and not to the square."""
        return self.grouped or self.mean_only

    def width(self, shape: tuple[int, ...]) -> int:
        """The length of a row, before any grouping."""
        last = shape[-1] if shape else 1
        return prod(self.window.size) * last if self.window else self.columns or last


class _Moments:
    """Draws rows from every array, and multiplies them in batches."""

    def __init__(self, probe: Moments, samples: int, products: Products) -> None:
        self._probe, self._samples, self._products = probe, max(samples, 1), products
        self._batch: Array = np.empty((0, 0), np.float32)
        self._sum: Array | float = 0.0
        self._filled = self._count = self._turn = 0
        self._groups = 1
        self._is_ragged = False

    def add(self, values: Array) -> None:
        probe, width = self._probe, self._probe.width(values.shape)
        if not values.size or (width > MAX_COLUMNS and not probe.is_light):
            return
        if not self._turn:
            self._batch = np.empty((64 if probe.mean_only else _BATCH, width), np.float32)
            self._groups = values.shape[-1] if probe.grouped else 1
        fits = values.ndim == 4 if probe.window else values.size % width == 0
        if not fits or width != self._batch.shape[1]:
            self._is_ragged = True
            return
        budget = 4096 if probe.is_light else _row_budget(width)
        quota = (self._turn + 1) * budget // self._samples - self._turn * budget // self._samples
        self._turn += 1
        if probe.window:
            drawn = _patches(values, probe.window, quota, self._turn)
        else:
            drawn = values.reshape(-1, width)[spread(values.size // width, quota, self._turn)]
        self._append(drawn[np.isfinite(drawn).all(1)])

    def _append(self, rows: Array) -> None:
        while len(rows):
            taken = min(len(rows), len(self._batch) - self._filled)
            self._batch[self._filled : self._filled + taken] = rows[:taken]
            self._filled, rows = self._filled + taken, rows[taken:]
            if self._filled == len(self._batch):
                self._multiply()

    def _multiply(self) -> None:
        rows = self._batch[: self._filled]
        if self._probe.grouped:
            rows = np.ascontiguousarray(
                rows.reshape(len(rows), -1, self._groups).transpose(2, 0, 1)
            )
        with np.errstate(over="ignore", invalid="ignore"):
            self._sum += rows.sum(-2, dtype=np.float64)
            self._products.add(rows[..., :0] if self._probe.mean_only else rows)
        self._count, self._filled = self._count + self._filled, 0

    def result(self) -> object:
        if self._filled:
            self._multiply()
        if not self._count or self._is_ragged:
            return None
        mean = np.divide(self._sum, self._count).astype(np.float32)
        return self._products.averaged(self._count, mean)


def assumed(taps: int, channels: int, grouped: bool) -> SecondMoments:
    """What `Moments` might find in an image's features, when there are none to measure.

    Neighbouring pixels are much alike, and rectified channels are all positive.
    """
    width = 1 if grouped else channels
    by_tap = _NEIGHBOURLY + (1 - _NEIGHBOURLY) * np.eye(taps, dtype=np.float32)
    second = np.kron(by_tap, np.eye(width, dtype=np.float32)) + _LEVEL**2
    mean = np.full(taps * width, _LEVEL, np.float32)
    if grouped:
        mean, second = np.tile(mean, (channels, 1)), np.tile(second, (channels, 1, 1))
    return SecondMoments(0, mean, second)


def _row_budget(width: int) -> int:
    """A product costs rows * width ** 2, but with far fewer rows than columns it says little."""
    return min(max(int(4e10) // max(width, 1) ** 2, 4096), 20000)


def _patches(values: Array, window: Window, count: int, turn: int) -> Array:
    """Some of the window's patches as rows, with zeros where it overhangs."""
    down, across = (_taps(values.shape[axis + 1], window, axis) for axis in (0, 1))
    grid = len(values), len(down), len(across)
    if not prod(grid):
        return np.empty((0, 0), np.float32)
    image, row, column = np.unravel_index(spread(prod(grid), count, turn), grid)
    y, x = down[row][:, :, None], across[column][:, None, :]
    inner_y, inner_x = y.clip(0, values.shape[1] - 1), x.clip(0, values.shape[2] - 1)
    patches: Array = values[image[:, None, None], inner_y, inner_x]
    patches[(y != inner_y) | (x != inner_x)] = 0
    return patches.reshape(len(image), prod(patches.shape[1:]))


def _taps(length: int, window: Window, axis: int) -> Array:
    """For each result along an axis, the positions that it reads."""
    size, stride, dilation = window.size[axis], window.stride[axis], window.dilation[axis]
    reach = (size - 1) * dilation + 1
    results = -(-length // stride) if window.same else (length - reach) // stride + 1
    before = max((results - 1) * stride + reach - length, 0) // 2 if window.same else 0
    return np.add.outer(np.arange(results) * stride - before, np.arange(size) * dilation)
