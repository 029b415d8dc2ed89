"""The layout of each schema table, learned from LiteRT's generated bindings.

The bindings are too slow for large graphs and check no bounds. So each accessor is called once
on a stand-in for a buffer, which notes what is asked of it; `decoder` and `encoder` do the rest.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from types import SimpleNamespace
from typing import Any

from ai_edge_litert import schema_py_generated as bindings

# A table's fields by snake_case name. Absent fields are left out, a vector of numbers is an
# array, and a union is a pair of a table's name and its record.
Record = dict[str, Any]

_UNIONS = {
    "details": "QuantizationDetails",
    "array_segments": "SparseIndexVector",
    "array_indices": "SparseIndexVector",
    "builtin_options": "BuiltinOptions",
    "builtin_options_2": "BuiltinOptions2",
}


class Kind(Enum):
    NUMBER = auto()
    NUMBERS = auto()
    STRING = auto()
    TABLE = auto()
    TABLES = auto()
    UNION = auto()  # Its tag is a byte in the slot before.


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    slot: int
    kind: Kind
    of: str  # A `struct` code, or the name of a table or union.
    default: Any


@dataclass(frozen=True, slots=True)
class Layout:
    fields: dict[str, Field]
    slots: int  # Deprecated fields have a slot too.


@cache
def layout(table: str) -> Layout:
    defaults = vars(getattr(bindings, f"{table}T")())
    fields = [_probe(table, attribute, default) for attribute, default in defaults.items()]
    slots: list[int] = []
    getattr(bindings, f"{table}Start")(SimpleNamespace(StartObject=slots.append))
    tags = {field.slot - 1 for field in fields if field.kind is Kind.UNION}
    return Layout({field.name: field for field in fields if field.slot not in tags}, slots[0])


@cache
def enum_values(enum: str) -> dict[str, int]:
    members = vars(getattr(bindings, enum)).items()
    return {name: value for name, value in members if not name.startswith("_")}


@cache
def enum_names(enum: str) -> dict[int, str]:
    return {value: name for name, value in enum_values(enum).items()}


class _Spy:
    """Stands in for `flatbuffers.table.Table`, whose method names it must keep."""

    Bytes, Pos = b"", 0

    def __init__(self) -> None:
        self.calls: dict[str, Any] = {}

    def __getattr__(self, method: str) -> Any:
        def note(first: object, *_: object) -> int:
            self.calls[method] = first
            return 1

        return note


def _probe(table: str, attribute: str, default: Any) -> Field:
    name = re.sub(r"(?=[A-Z])|(?<=Options)(?=2)", "_", attribute).lower()
    view = getattr(bindings, table)()
    view._tab = spy = _Spy()
    accessor = attribute[0].upper() + attribute[1:]
    is_vector = hasattr(view, f"{accessor}Length")
    result = getattr(view, accessor)(*[0] * is_vector)
    if "Get" in spy.calls:
        kind = Kind.NUMBERS if is_vector else Kind.NUMBER
        of = spy.calls["Get"].packer_type.format[-1]
    elif "String" in spy.calls:
        kind, of = Kind.STRING, ""
    elif "Union" in spy.calls:
        kind, of = Kind.UNION, _UNIONS[name]
    else:
        kind, of = Kind.TABLES if is_vector else Kind.TABLE, type(result).__name__
    return Field(name, spy.calls["Offset"] // 2 - 2, kind, of, default)
