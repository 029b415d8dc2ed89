"""A probe for how often a tensor takes each value."""

from dataclasses import dataclass
from math import isfinite
from typing import NamedTuple

import numpy as np

from .format import Array
from .statistics import Accumulator, Probe, spread


class Bins(NamedTuple):
    """Ascending values, at most 0.4% from those they stand for, and how often each occurred."""

    values: Array
    counts: Array


@dataclass(frozen=True)
class Histogram(Probe):
    """Asks for `Bins`. The tails are counted exactly, the bulk of a big tensor by estimate."""

    def accumulator(self, samples: int) -> Accumulator:
        return _Histogram(samples)

    def footprint(self, shape: tuple[int, ...]) -> int:
        return 4 * _Histogram.BACKLOG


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
