"""The scale, mean and deviation that turn stored values into a model's inputs."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ..errors import DataError
from ..numerics.format import Array

Numbers = float | Sequence[float] | None


class Scaling(NamedTuple):
    scale: Array
    mean: Array
    std: Array

    @classmethod
    def of(cls, scale: Numbers, mean: Numbers, std: Numbers, channels: int) -> Self:
        given = ("scale", scale, 1), ("mean", mean, 0), ("std", std, 1)
        return cls(*(_per_channel(*each, channels) for each in given))

    def applied(self, values: Array) -> Array:
        """The channels are the last axis."""
        scaled: Array = (values * self.scale - self.mean) / self.std
        return scaled


def _per_channel(name: str, given: Numbers, neutral: int, channels: int) -> Array:
    values = np.asarray(neutral if given is None else given, np.float32).reshape(-1)
    if values.size not in (1, channels):
        raise DataError(
            f"the {name} has {values.size} values; give one, or one for each of the "
            f"model's {channels} channels"
        )
    if not np.isfinite(values).all() or (neutral and not values.all()):
        raise DataError(f"the {name} cannot be {given}")
    return values
