"""What `value.name` may read. Nothing else of a Python object is within a rule's reach."""

from collections.abc import Callable

import numpy as np

from ..ir.graph import INPUT, OUTPUT, Graph, Operator, Tensor
from ..numerics.dtypes import limits
from ..numerics.format import Array, Format, Range
from ..numerics.histogram import Bins
from ..numerics.moments import SecondMoments
from ..numerics.statistics import Channels
from ..tflite.schema import option_defaults
from .frame import Context, Miss, Unmeasured, Value
from .values import Precision, array, show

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


_TENSOR: Getters = {
    "name": lambda t: t.name,
    "dtype": lambda t: t.dtype,
    "shape": lambda t: t.shape,
    "signature": lambda t: t.shape_signature or t.shape,
    "rank": lambda t: len(t.shape),
    "size": lambda t: t.size,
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
_OPERATOR: Getters = {
    "name": lambda op: op.name,
    "kind": lambda op: op.kind,
    "inputs": lambda op: tuple(op.inputs),
    "outputs": lambda op: tuple(op.outputs),
    "intermediates": lambda op: tuple(op.intermediates),
    "version": lambda op: op.version,
    "rule": lambda op: op.rule,
    "graph": lambda op: op.graph,
}
_FORMAT: Getters = {
    "dtype": lambda f: f.dtype,
    "scale": lambda f: _one_or_many(f.scale),
    "zero": lambda f: _one_or_many(f.zero),
    "axis": lambda f: f.axis,
    "block": lambda f: f.block,
    "range": _representable,
}
_GRAPH: Getters = {
    "name": lambda graph: graph.name,
    "inputs": lambda graph: tuple(graph.inputs),
    "outputs": lambda graph: tuple(graph.outputs),
    "operators": lambda graph: tuple(graph.operators),
}
_ARRAY: Getters = {"shape": np.shape, "rank": np.ndim, "size": np.size}
_RECORDS = (Range, Channels, Bins, SecondMoments)

FIXED_NAMES = frozenset(
    {*_TENSOR, *_OPERATOR, *_FORMAT, *_GRAPH, *(name for kind in _RECORDS for name in kind._fields)}
)


def attribute(context: Context, owner: Value, name: str) -> Value:
    kind = type(owner)
    if kind is Tensor:
        return _of_tensor(context, owner, name)
    if kind is Operator:
        return _of_operator(context, owner, name)
    if kind is tuple:
        return tuple(attribute(context, item, name) for item in owner)
    if kind is Precision:
        return owner.fields.get(name)
    if owner is None:
        raise Miss(f"none has no `{name}`")
    if kind in _RECORDS and name in kind._fields:
        return getattr(owner, name)
    is_numeric = isinstance(owner, np.ndarray | np.generic | int | float)
    getters = (
        _FORMAT
        if isinstance(owner, Format)
        else _GRAPH
        if kind is Graph
        else _ARRAY
        if is_numeric
        else {}
    )
    if name not in getters:
        raise TypeError(f"{show(owner)} has no `{name}`")
    return getters[name](owner)


def _of_tensor(context: Context, tensor: Tensor, name: str) -> Value:
    if getter := _TENSOR.get(name):
        value = getter(tensor)
        if value is None and name == "range" and context.planning:
            raise Unmeasured(name)
        return value
    if name not in context.program.marks:
        raise TypeError(f"a tensor has no `{name}`")
    return tensor.marks.get(name, context.program.marks[name])


def _of_operator(context: Context, operator: Operator, name: str) -> Value:
    """A port, setting, property or option. One that this kind of operator lacks is none."""
    program = context.program
    if getter := _OPERATOR.get(name):
        return getter(operator)
    if port := program.catalogue.ports(operator.kind).get(name):
        return port.of(operator)
    if name in program.setting_names:
        return context.setting(name, operator)
    if name in program.property_names:
        return program.property(context, operator, name)
    return option(operator, name)


def option(operator: Operator, name: str) -> Value:
    if name in operator.options:
        return operator.options[name]
    return defaults_of(operator.kind).get(name)


def defaults_of(kind: str) -> dict[str, Value]:
    return {"index": 0} if kind in (INPUT, OUTPUT) else option_defaults(kind)
