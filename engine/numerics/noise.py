"""Estimates, without rounding anything, how much noise few bits would add to a layer's result."""

from dataclasses import dataclass

import numpy as np

from .format import Array
from .statistics import Accumulator, Probe


@dataclass(frozen=True)
class TypicalEnergy(Probe):
    """Asks for the mean square of each channel of the last axis, in a row of the typical size.

    Rows count alike and their sizes are averaged geometrically, because a language model gives a
    few tokens activations so large that they would hide all the others.
    """

    def accumulator(self, samples: int) -> Accumulator:
        return _TypicalEnergy()


class _TypicalEnergy:
    def __init__(self) -> None:
        self._profile: Array | None = None
        self._logarithms, self._rows = 0.0, 0

    def add(self, values: Array) -> None:
        if not values.size or not values.ndim:
            return
        squares = np.square(values.reshape(-1, values.shape[-1]), dtype=np.float64)
        levels = squares.mean(1)
        usable = np.isfinite(levels) & (levels > 0)
        profile = (squares[usable] / levels[usable, None]).sum(0)
        if self._profile is not None and self._profile.shape != profile.shape:
            profile, self._profile = np.array([profile.mean() + self._profile.mean()]), None
        self._profile = profile if self._profile is None else self._profile + profile
        self._logarithms += float(np.log(levels[usable]).sum())
        self._rows += int(usable.sum())

    def result(self) -> Array | None:
        if self._profile is None or not self._rows:
            return None
        energy: Array = self._profile / self._rows * np.exp(self._logarithms / self._rows)
        return energy


def relative_noise(rows: Array, block: int, levels: int, energy: Array) -> float:
    """The power of the rounding error in `rows @ x`, over that of the product.

    Each block spreads `levels` steps over its largest magnitude, either way. The inputs `x` are
    taken to be independent, with `energy` repeated along a row as their mean squares.
    """
    squares = np.square(rows, dtype=np.float64)
    steps = 4 * squares.reshape(len(rows), -1, block).max(2).repeat(block, 1) / levels**2
    # A weight far below one step is rounded to zero, and loses no more than itself.
    errors = np.minimum(steps / 12, 3 * squares)
    weighing = np.resize(energy, rows.shape[1])
    signal = float((squares.sum(0) * weighing).sum())
    return float((errors.sum(0) * weighing).sum()) / signal if 0 < signal < np.inf else 0.0
