"""What calibration can ask about a tensor, and how each answer is gathered from a stream.

A probe is a hashable question. Its accumulator takes one array per sample, keeps none of them,
and leaves out what is not finite. The result is None where there is no answer.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import gcd, inf, isfinite
from typing import Any, NamedTuple, Protocol

import numpy as np

from .format import Array, Range


class Channels(NamedTuple):
    """The least and greatest value of each channel; zeros for one that was never finite."""

    min: Array
    max: Array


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
class Count(Probe):
    """Asks how many arrays there were."""

    def accumulator(self, samples: int) -> Accumulator:
        return _Count()


class _Count:
    def __init__(self) -> None:
        self._arrays = 0

    def add(self, values: Array) -> None:
        self._arrays += 1

    def result(self) -> int:
        return self._arrays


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
