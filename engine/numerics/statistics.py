"""What calibration can ask about a tensor, and how each answer is gathered from a stream.

A probe is a hashable question. Its accumulator takes one array per sample, keeps none of them,
and leaves out what is not finite. The result is None where there is no answer.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import gcd, inf, isfinite, prod
from typing import Any, NamedTuple, Protocol

import numpy as np

from .format import Array, Range

MAX_COLUMNS = 8192  # The moments of wider rows would take more than 256 MiB.


class Channels(NamedTuple):
    """The least and greatest value of each channel; zeros for one that was never finite."""

    min: Array
    max: Array


class Bins(NamedTuple):
    """Ascending values, at most 0.4% from those they stand for, and how often each occurred."""

    values: Array
    counts: Array


class SecondMoments(NamedTuple):
    """E[x] and E[x x^T] over `count` rows, in float32."""

    count: int  # type: ignore[assignment]  # It hides tuple.count.
    mean: Array
    second: Array


class Window(NamedTuple):
    """How a filter slides over an NHWC tensor. Each pair is (height, width)."""

    size: tuple[int, int]
    stride: tuple[int, int] = (1, 1)
    dilation: tuple[int, int] = (1, 1)
    same: bool = False


class Accumulator(Protocol):
    def add(self, values: Array) -> None: ...

    def result(self) -> Any: ...


class Probe:
    """A question about the values that a tensor takes."""

    def accumulator(self, samples: int) -> Accumulator:
        """A fresh accumulator, which spreads its effort over about this many arrays."""
        raise NotImplementedError

    def footprint(self, shape: tuple[int, ...]) -> int:
        """Roughly the bytes that an accumulator holds for a tensor of this shape."""
        return 0


@dataclass(frozen=True)
class Extent(Probe):
    """Asks for a `Range`."""

    def accumulator(self, samples: int) -> Accumulator:
        return _Extent()


@dataclass(frozen=True)
class ChannelExtent(Probe):
    """Asks for `Channels` along an axis."""

    axis: int

    def accumulator(self, samples: int) -> Accumulator:
        return _ChannelExtent(self.axis)


@dataclass(frozen=True)
class Peaks(Probe):
    """Asks for the `Range` of each row's greatest value, among those that are `above` a bound."""

    above: float

    def accumulator(self, samples: int) -> Accumulator:
        return _Peaks(self.above)


@dataclass(frozen=True)
class Reach(Probe):
    """Asks for the `Range` that so many `times` more samples would be likely to span."""

    times: float

    def accumulator(self, samples: int) -> Accumulator:
        return _Reach(self.times)


@dataclass(frozen=True)
class Histogram(Probe):
    """Asks for `Bins`. The tails are counted exactly, the bulk of a big tensor by estimate."""

    def accumulator(self, samples: int) -> Accumulator:
        return _Histogram(samples)

    def footprint(self, shape: tuple[int, ...]) -> int:
        return 4 * _Histogram.BACKLOG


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

    def accumulator(self, samples: int) -> Accumulator:
        return _Moments(self, samples)

    def footprint(self, shape: tuple[int, ...]) -> int:
        width = self.width(shape)
        return 0 if width > MAX_COLUMNS or self.mean_only else 4 * width * _batch_rows(width)

    def width(self, shape: tuple[int, ...]) -> int:
        """The length of a row, before any grouping."""
        last = shape[-1] if shape else 1
        return prod(self.window.size) * last if self.window else self.columns or last


class _Extent:
    def __init__(self) -> None:
        self._low, self._high = inf, -inf

    def add(self, values: Array) -> None:
        if not values.size:
            return
        low, high = float(values.min()), float(values.max())
        if isfinite(low) and isfinite(high):
            self._low, self._high = min(self._low, low), max(self._high, high)
        else:
            self.add(values[np.isfinite(values)])

    def result(self) -> Range | None:
        # Adding zero turns -0.0 into 0.0: which of them wins depends on the samples' order.
        return Range(self._low + 0.0, self._high + 0.0) if self._low <= self._high else None


class _Peaks(_Extent):
    def __init__(self, above: float) -> None:
        super().__init__()
        self._above = above

    def add(self, values: Array) -> None:
        peaks = np.atleast_2d(values).max(-1, initial=-inf)
        super().add(peaks[(peaks > self._above) & (peaks < inf)])


class _Reach:
    """Fits an exponential tail to the most extreme samples."""

    KEPT = 6

    def __init__(self, times: float) -> None:
        self._times = times
        self._ends: Array = np.empty((0, 2))  # Rising; the low ends are negated.

    def add(self, values: Array) -> None:
        extent = _Extent()
        extent.add(values)
        if seen := extent.result():
            self._ends = np.sort([*self._ends, (-seen.min, seen.max)], 0)[-self.KEPT :]

    def result(self) -> Range | None:
        if len(self._ends) < self.KEPT:
            return None
        excess = (self._ends[1:] - self._ends[0]).mean(0)
        low, high = self._ends[-1] + excess * np.log(self._times) * (self._ends[0] > 0)
        return Range(-float(low), float(high))


class _ChannelExtent:
    def __init__(self, axis: int) -> None:
        self._axis = axis
        self._seen: Channels | None = None
        self._is_ragged = False

    def add(self, values: Array) -> None:
        if not values.size or not -values.ndim <= self._axis < values.ndim:
            return
        channels = values.shape[self._axis]
        rows = np.moveaxis(values.astype(np.float32, copy=False), self._axis, -1)
        # numpy is slow over short rows, so several are laid side by side.
        rows = rows.reshape(-1, channels * gcd(values.size // channels, max(1, 1024 // channels)))
        low, high = rows.min(0), rows.max(0)
        if not (np.isfinite(low).all() and np.isfinite(high).all()):
            finite = np.isfinite(rows)
            low, high = np.where(finite, rows, inf).min(0), np.where(finite, rows, -inf).max(0)
        low, high = low.reshape(-1, channels).min(0), high.reshape(-1, channels).max(0)
        seen = self._seen or Channels(low, high)
        if len(seen.min) == channels:
            self._seen = Channels(np.minimum(seen.min, low), np.maximum(seen.max, high))
        else:
            self._is_ragged = True

    def result(self) -> Channels | None:
        if self._seen is None or self._is_ragged:
            return None
        return Channels(*(np.where(np.isfinite(end), end, 0) for end in self._seen))


class _Histogram:
    """A value's bin is its nearest bfloat16, so no range need be known beforehand."""

    BULK = 1 << 17  # Values drawn, over all arrays, to stand for everything but the tails.
    TAIL = 256  # One in this many values, at either end, belongs to a tail.
    BACKLOG = 1 << 15
    LARGEST = 3.38e38  # Anything beyond would round to infinity.

    def __init__(self, samples: int) -> None:
        self._draws = min(max(self.BULK // max(samples, 1), 1024), 1 << 14)
        self._keys: Array = np.empty(0, np.uint16)
        self._counts: Array = np.empty(0)
        self._backlog: list[tuple[Array, float]] = []
        self._waiting = self._turn = 0

    def add(self, values: Array) -> None:
        flat, tail = values.reshape(-1).astype(np.float32, copy=False), self._draws // self.TAIL
        self._turn += 1
        if flat.size <= 2 * self._draws:
            return self._count(flat.copy(), 1)
        drawn = flat.take(spread(flat.size, self._draws, self._turn))
        drawn.sort()
        if not (isfinite(drawn[0]) and isfinite(drawn[-1])):
            return self.add(flat[np.isfinite(flat)])
        low, high = drawn[tail], drawn[-1 - tail]
        self._count(flat.compress((flat < low) | (flat > high)), 1)
        bulk = drawn[drawn.searchsorted(low) : drawn.searchsorted(high, "right")]
        self._count(bulk, flat.size / self._draws)

    def _count(self, values: Array, weight: float) -> None:
        self._backlog.append((values, weight))
        self._waiting += values.size + 64
        if self._waiting > self.BACKLOG:
            self._settle()

    def _settle(self) -> None:
        if not self._backlog:
            return
        arrays, weights = zip(*self._backlog, strict=True)
        values = np.concatenate(arrays)
        shares = np.repeat(weights, [array.size for array in arrays]) * np.isfinite(values)
        bits = values.clip(-self.LARGEST, self.LARGEST).view(np.uint32)
        keys = np.concatenate([self._keys, ((bits + 0x8000) >> 16).astype(np.uint16)])
        keys[keys == 0x8000] = 0  # Negative zero.
        counts = np.bincount(keys, np.concatenate([self._counts, shares]))
        self._keys = np.flatnonzero(counts > 0).astype(np.uint16)
        self._counts, self._backlog, self._waiting = counts[self._keys], [], 0

    def result(self) -> Bins | None:
        self._settle()
        values = (self._keys.astype(np.uint32) << 16).view(np.float32)
        order = np.argsort(values)
        return Bins(values[order], self._counts[order]) if values.size else None


class _Moments:
    """Draws rows from every array, and multiplies them in large batches."""

    def __init__(self, probe: Moments, samples: int) -> None:
        self._probe, self._samples = probe, max(samples, 1)
        self._batch: Array = np.empty((0, 0), np.float32)
        self._sums: tuple[Array, Array] | None = None
        self._filled = self._count = self._turn = 0
        self._groups = 1
        self._is_ragged = False

    def add(self, values: Array) -> None:
        probe, width = self._probe, self._probe.width(values.shape)
        is_light = probe.grouped or probe.mean_only
        if not values.size or (width > MAX_COLUMNS and not is_light):
            return
        if not self._turn:
            rows = 64 if probe.mean_only else 512 if probe.grouped else _batch_rows(width)
            self._batch = np.empty((rows, width), np.float32)
            self._groups = values.shape[-1] if probe.grouped else 1
        fits = values.ndim == 4 if probe.window else values.size % width == 0
        if not fits or width != self._batch.shape[1]:
            self._is_ragged = True
            return
        budget = 4096 if is_light else _row_budget(width)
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
            paired = rows[..., :0] if self._probe.mean_only else rows
            first, second = rows.sum(-2, dtype=np.float64), paired.swapaxes(-1, -2) @ paired
            if self._sums:
                first += self._sums[0]
                second += self._sums[1]
        self._sums, self._count, self._filled = (first, second), self._count + self._filled, 0

    def result(self) -> SecondMoments | None:
        if self._filled:
            self._multiply()
        if not self._sums or self._is_ragged:
            return None
        first, second = self._sums
        if not np.isfinite(second.diagonal(0, -2, -1)).all():
            return None
        mean = (first / self._count).astype(np.float32)
        return SecondMoments(self._count, mean, second / np.float32(self._count))


def _row_budget(width: int) -> int:
    """A product costs rows * width ** 2, but with far fewer rows than columns it says little."""
    return min(max(int(4e10) // max(width, 1) ** 2, 4096), 20000)


def _batch_rows(width: int) -> int:
    """Wide rows are all kept for one product: they take no more room than its partial sums."""
    return min(max(1024, 2 * width), _row_budget(width) + 1)


@lru_cache(64)  # A model has few different sizes, and all its tensors are on the same turn.
def spread(total: int, count: int, turn: int = 0) -> Array:
    """Up to `count` different positions below `total`, and others on each `turn`.

    The step is near the golden section and coprime to `total`, so it falls evenly on every axis
    of whatever shape the positions belong to.
    """
    if count >= total:
        return np.arange(total)
    step = round(total * 0.6180339887)
    while gcd(step, total) != 1:
        step += 1
    positions = np.arange(count) * step + turn * count * step % total
    return positions - positions // total * total  # numpy divides much faster than it takes %.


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
