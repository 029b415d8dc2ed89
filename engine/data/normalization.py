"""The pixel normalization that a model's TFLITE_METADATA states for an input."""

import struct
from typing import Any, NamedTuple

import numpy as np

from ..ir.model import Model
from ..numerics.format import Array

# The metadata schema is not among LiteRT's bindings. These are the few fields on the way.
_SUBGRAPHS, _INPUTS, _PROCESS_UNITS = 3, 2, 4
_UNIT_TYPE, _UNIT_OPTIONS, _NORMALIZATION = 0, 1, 1
_MEAN, _STD = 0, 1


class Normalization(NamedTuple):
    """`input = (pixel - mean) / std`, with one value or one per channel."""

    mean: Array
    std: Array


def stated_normalization(model: Model, graph: int, port: int) -> Normalization | None:
    """None where the model states none, or its metadata cannot be read."""
    content = dict(model.metadata).get("TFLITE_METADATA")
    if not content:
        return None
    from flatbuffers.table import Table

    try:
        root = Table(content, struct.unpack_from("<I", content)[0])
        tensor = _tables(_tables(root, _SUBGRAPHS)[graph], _INPUTS)[port]
        for unit in _tables(tensor, _PROCESS_UNITS):
            if content[unit.Pos + _field(unit, _UNIT_TYPE)] == _NORMALIZATION:
                options = Table(content, unit.Indirect(unit.Pos + _field(unit, _UNIT_OPTIONS)))
                mean, std = _floats(options, _MEAN), _floats(options, _STD)
                if np.isfinite(mean).all() and (std > 0).all() and mean.size == std.size > 0:
                    return Normalization(mean, std)
    except (LookupError, struct.error, TypeError, ValueError):
        pass
    return None


def _field(table: Any, number: int) -> int:
    if offset := int(table.Offset(4 + 2 * number)):
        return offset
    raise KeyError(number)


def _tables(table: Any, number: int) -> list[Any]:
    offset = _field(table, number)
    start, length = table.Vector(offset), table.VectorLen(offset)
    return [type(table)(table.Bytes, table.Indirect(start + 4 * n)) for n in range(length)]


def _floats(table: Any, number: int) -> Array:
    offset = _field(table, number)
    return np.frombuffer(table.Bytes, "<f4", table.VectorLen(offset), table.Vector(offset))
