"""What the child needs to know of a model in order to feed it and to read it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..numerics.format import Array, Format


class Port(NamedTuple):
    """An input or output. LiteRT finds it by number in subgraph 0, and elsewhere by name."""

    number: int
    name: str
    format: Format | None


class Call(NamedTuple):
    """One way to run a model. Ports are in the order of the model that the samples are for."""

    key: str | None
    graph: int
    inputs: list[Port]
    outputs: list[Port]


class Spot(NamedTuple):
    """A tensor in a model whose tensor names are unique."""

    graph: int
    name: str
    format: Format | None


@dataclass(frozen=True)
class Program:
    path: str
    calls: list[Call]  # By `Sample.entry`.
    engine: str  # xnnpack, cpu, micro, or trace: the CPU kernels, keeping every tensor.
    lanes: int = 1  # How many interpreters run samples side by side.
    threads: int = 1  # For each of them.
    has_resources: bool = False  # State that only a new interpreter forgets.
    has_inner_variables: bool = False  # The same, as LiteRT resets only those of subgraph 0.


def to_real(stored: Array, format: Format | None, dtype: type = np.float32) -> Array:
    """The numbers that a tensor's contents stand for; the same array where nothing changes."""
    values: Array = stored.astype(dtype, copy=False)
    if format is None:
        return values
    shape = [-1 if axis == format.axis else 1 for axis in range(stored.ndim)]
    values = (values - format.zero.reshape(shape).astype(dtype)) * format.scale.reshape(shape)
    return np.asarray(values)


def to_stored(real: Array, format: Format | None, dtype: type) -> Array:
    """What an application would feed an input of this type."""
    if format is not None:
        limits = np.iinfo(dtype)
        real = np.clip(np.round(real / format.scale[0]) + format.zero[0], limits.min, limits.max)
    return np.asarray(real, dtype, order="C")
