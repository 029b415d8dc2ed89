"""Options that are stored as bytes: packed fields, or a flexbuffer. Damaged ones are a miss."""

import struct
from array import array
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from flatbuffers import flexbuffers

from ..values import Miss, Value, items, plain, show
from .annotations import Items
from .registry import builtin

Bytes = Annotated[Value, "any"]


@builtin
def unpack_fields(options: Bytes, types: Items) -> tuple[Value, ...]:
    """The first fields of a C struct, given their types."""
    layout, content = _layout(types), _bytes(options)
    if len(content) < max((at + each.itemsize for each, at in _fields(layout)), default=0):
        raise Miss(f"{len(content)} bytes of options are too few for {show(types)}")
    return tuple(np.frombuffer(content, each, 1, at).item() for each, at in _fields(layout))


@builtin
def pack_fields(values: Items, types: Items) -> Bytes:
    """The bytes of a C struct with these values and types."""
    given, record = plain(items(values)), np.zeros(1, _layout(types))
    if len(given) != len(items(types)):
        raise ValueError(f"{show(values)} and {show(types)} differ in length")
    for name, value in zip(record.dtype.names or (), given, strict=True):
        record[name] = value
        if record[name].dtype.kind != "f" and record[name].item() != value:
            raise ValueError(f"{record[name].dtype} cannot hold {show(value)}")
    return record.tobytes()


@builtin
def flex_get(options: Bytes, *keys: str, default: Value = None) -> Value:
    """The value under a key of a flexbuffer map. Further keys lead into nested maps."""
    found = _read(_bytes(options))
    for key in keys:
        if not isinstance(found, dict) or key not in found:
            return default
        found = found[key]
    if isinstance(found, dict):
        raise Miss("the options hold a map there, and no value")
    return found


@builtin
def flex_set(options: Bytes, /, **changes: Value) -> Bytes:
    """A flexbuffer map with these keys set or, given none, dropped. `none` starts a new map."""
    content, builder = _bytes(options), flexbuffers.Builder()
    found = _read(content)
    old = {key: flexbuffers.GetRoot(content).AsMap[key] for key in found}
    values = {key: value for key, value in found.items() if key not in changes}
    values |= {key: plain(value) for key, value in changes.items() if value is not None}
    try:
        _write_map(builder, values, old)
    except (RuntimeError, struct.error):  # A failure inside a map ends as the former.
        raise TypeError("a flexbuffer takes numbers, flags, text and lists of them") from None
    return bytes(builder.Finish())


def _bytes(options: Value) -> bytes:
    if not isinstance(options, bytes | None):
        raise TypeError(f"{show(options)} is not the bytes of an operator's options")
    return options or b""


def _layout(types: Value) -> np.dtype[np.void]:
    for name in items(types):
        if name not in np.sctypeDict or np.dtype(name).kind not in "biuf":
            raise TypeError(f"a field cannot have the type {show(name)}")
    return np.dtype([("", np.dtype(name).newbyteorder("<")) for name in items(types)], align=True)


def _fields(layout: np.dtype[np.void]) -> list[tuple[np.dtype[Any], int]]:
    return [(field[0], field[1]) for field in (layout.fields or {}).values()]


def _read(content: bytes) -> dict[str, Value]:
    try:
        found = _decoded(flexbuffers.GetRoot(content), iter(content)) if content else {}
    except Exception:  # The library checks no bounds, so bad bytes may raise anything.
        raise Miss("the options are not a sound flexbuffer") from None
    if not isinstance(found, dict):
        raise Miss("the options are not a flexbuffer map")
    return found


def _decoded(stored: Any, allowance: Iterator[int]) -> Value:
    """Every value takes a byte at least, which bounds the work that bad offsets can cause."""
    if next(allowance, None) is None:
        raise ValueError("more values than bytes")
    if stored.IsMap:
        keys = (key.AsKey for key in _members(stored.AsMap.Keys))
        found = {key: _decoded(stored.AsMap[key], allowance) for key in keys}
        if len(found) != len(stored.AsMap):
            raise ValueError("keys and values differ in number")
        return found
    if (vector := _vector(stored)) is not None:
        return tuple(_decoded(each, allowance) for each in _members(vector))
    return stored.Value


def _vector(stored: Any) -> Any:
    if stored.IsFixedTypedVector:
        return stored.AsFixedTypedVector
    if stored.IsTypedVector:
        return stored.AsTypedVector
    return stored.AsVector if stored.IsVector else None


def _members(vector: Any) -> Iterator[Any]:
    """Python's own iteration would take the IndexError of a bad length for the end."""
    return (vector[index] for index in range(len(vector)))


def _write_map(builder: Any, values: dict[str, Value], old: dict[str, Any]) -> None:
    with builder.Map():
        for key, value in values.items():
            builder.Key(key)
            _write(builder, value, old.get(key))


def _write(builder: Any, value: Value, old: Any) -> None:
    """Keeps each kind of vector, since a kernel that asks for another kind gets an empty one."""
    if isinstance(value, dict):
        _write_map(builder, value, {key: old.AsMap[key] for key in value})
    elif isinstance(value, float):  # The builder's own choice of width fails beyond float32.
        builder.Float(value, byte_width=8)
    elif isinstance(value, int) and value >= 2**63:
        builder.UInt(value)
    elif not isinstance(value, tuple):
        builder.Add(value)
    elif old is not None and old.IsFixedTypedVector:
        builder.FixedTypedVectorFromElements(value, byte_width=8)
    elif old is not None and old.IsTypedVector:
        are_reals = value and all(isinstance(each, float) for each in value)
        elements = array("d", value) if are_reals else value
        builder.TypedVectorFromElements(elements, None if value else old.AsTypedVector.ElementType)
    else:
        olds = _members(old.AsVector) if old is not None and old.IsVector else iter(())
        with builder.Vector():
            for each in value:
                _write(builder, each, next(olds, None))
