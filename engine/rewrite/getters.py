"""The attributes that every rule set has. Nothing else of a Python object is within reach."""

from collections.abc import Callable

import numpy as np

from ..ir.graph import INPUT, OUTPUT, Tensor
from ..language.contract import PRECISION
from ..numerics.dtypes import byte_size, limits
from ..numerics.format import Array, Format, Range
from ..numerics.histogram import Bins
from ..numerics.moments import SecondMoments
from ..numerics.statistics import Channels
from .values import Value, array

Getters = dict[str, Callable[[Value], Value]]


def _one_or_many(values: Array) -> Value:
    return values.reshape(-1)[0] if values.size == 1 else values


def _range(tensor: Tensor) -> Range | None:
    if tensor.data and not tensor.format:
        return tensor.data.extent()
    return tensor.range or (_representable(tensor.format) if tensor.format else None)


def _representable(format: Format) -> Range:
    low, high = format.limits or limits(format.dtype)
    scale, zero = format.scale, format.zero
    return Range(float(np.min(scale * (low - zero))), float(np.max(scale * (high - zero))))


TENSOR: Getters = {
    "name": lambda t: t.name,
    "dtype": lambda t: t.dtype,
    "shape": lambda t: t.shape,
    "signature": lambda t: t.shape_signature or t.shape,
    "rank": lambda t: len(t.shape),
    "size": lambda t: t.size,
    "bytes": lambda t: byte_size(t.dtype, t.size),
    "format": lambda t: t.format,
    "range": _range,
    "values": array,
    "const": lambda t: t.data is not None,
    "op": lambda t: t.producer,
    "readers": lambda t: tuple(t.readers),
    "uses": lambda t: len(t.readers),
    "is_input": lambda t: t.producer is not None and t.producer.kind == INPUT,
    "is_output": lambda t: any(reader.kind == OUTPUT for reader in t.readers),
    "is_variable": lambda t: t.is_variable,
    "is_sparse": lambda t: t.data is not None and t.data.is_sparse,
    "is_dynamic": lambda t: -1 in (t.shape_signature or ()),
    "measured": lambda t: bool(t.observed),
}
OPERATOR: Getters = {
    "name": lambda op: op.name,
    "kind": lambda op: op.kind,
    "inputs": lambda op: tuple(op.inputs),
    "outputs": lambda op: tuple(op.outputs),
    "intermediates": lambda op: tuple(op.intermediates),
    "version": lambda op: op.version,
    "rule": lambda op: op.rule,
    "has_own_precision": lambda op: PRECISION in op.settings,
    "graph": lambda op: op.graph,
}
FORMAT: Getters = {
    "dtype": lambda f: f.dtype,
    "scale": lambda f: _one_or_many(f.scale),
    "zero": lambda f: _one_or_many(f.zero),
    "axis": lambda f: f.axis,
    "block": lambda f: f.block,
    "range": _representable,
}
GRAPH: Getters = {
    "name": lambda graph: graph.name,
    "inputs": lambda graph: tuple(graph.inputs),
    "outputs": lambda graph: tuple(graph.outputs),
    "operators": lambda graph: tuple(graph.operators),
}
ARRAY: Getters = {"shape": np.shape, "rank": np.ndim, "size": np.size}
RECORDS = (Range, Channels, Bins, SecondMoments)

FIXED_NAMES = frozenset(
    {*TENSOR, *OPERATOR, *FORMAT, *GRAPH, *(name for kind in RECORDS for name in kind._fields)}
)
