"""Sparse tensors: a tree with one level per dimension, each level dense or compressed."""

from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np

from .format import Array


class Compressed(NamedTuple):
    """A level at which node `n` has the children `indices[segments[n]:segments[n + 1]]`."""

    segments: Array
    indices: Array


@dataclass(frozen=True, eq=False)
class Sparsity:
    """Dimensions past the tensor's rank run inside the blocks of those that `block_map` lists."""

    order: tuple[int, ...]  # The dimension that each level walks.
    block_map: tuple[int, ...]
    levels: tuple[int | Compressed, ...]  # A dense level is just its size.

    def count(self, shape: tuple[int, ...]) -> int:
        """How many values are stored. Raises ValueError unless the layout fits the shape."""
        nodes = 1
        for level, (size, _) in zip(self.levels, self._walk(shape), strict=True):
            if isinstance(level, int):
                if level != size:
                    raise ValueError("a dense level does not match its shape")
                nodes *= size
                continue
            segments, indices = level
            if segments.size != nodes + 1 or segments[0] != 0 or segments[-1] != indices.size:
                raise ValueError("its sparse segments do not match its indices")
            if (segments[1:] < segments[:-1]).any() or ((indices < 0) | (indices >= size)).any():
                raise ValueError("a sparse index is out of range")
            nodes = indices.size
        return nodes

    def densify(self, values: Array, shape: tuple[int, ...]) -> Array:
        """The whole tensor, with 0 wherever no value is stored."""
        places = np.zeros(1, np.int64)
        for level, (size, stride) in zip(self.levels, self._walk(shape), strict=True):
            if isinstance(level, int):
                places = (places[:, None] + np.arange(size) * stride).reshape(-1)
            else:
                parents = np.repeat(places, np.diff(level.segments))
                places = parents + level.indices.astype(np.int64) * stride
        dense = np.zeros(prod(shape), values.dtype)
        dense[places] = values
        return dense.reshape(shape)

    def _walk(self, shape: tuple[int, ...]) -> list[tuple[int, int]]:
        """Each level's size, and its stride in the dense tensor."""
        rank = len(shape)
        dimensions = list(range(rank + len(self.block_map)))
        if len(self.levels) != len(dimensions) or sorted(self.order) != dimensions:
            raise ValueError("its sparse levels do not match its rank")
        if len(set(self.block_map) & set(range(rank))) != len(self.block_map):
            raise ValueError("its sparse blocks name a wrong dimension")
        walk = [(size, prod(shape[axis + 1 :])) for axis, size in enumerate(shape)]
        for inner, axis in enumerate(self.block_map, rank):
            block, (size, stride) = self.levels[self.order.index(inner)], walk[axis]
            if not isinstance(block, int) or block < 1 or size % block:
                raise ValueError("its sparse blocks do not divide its shape")
            walk[axis] = size // block, stride * block
            walk.append((block, stride))
        return [walk[dimension] for dimension in self.order]
