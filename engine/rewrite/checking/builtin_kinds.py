"""The kinds that builtins take and give, read from their Python annotations."""

from types import NoneType, UnionType
from typing import Annotated, Union, get_args, get_origin

from ...ir.graph import Graph, Operator, Tensor
from ...numerics.format import Format, Range
from ...numerics.histogram import Bins
from ...numerics.moments import SecondMoments
from ..builtins.annotations import Leaves, SameItems
from ..builtins.measurements import Request
from . import kinds as k
from .attribute_kinds import Attributes
from .kinds import Kind, kind, list_of, union

_CLASSES: dict[object, Kind] = {
    Tensor: k.TENSOR,
    Operator: k.OPERATOR,
    Graph: k.GRAPH,
    Format: k.FORMAT,
    Range: k.VALUE_RANGE,
    Request: k.STATISTIC,
    Bins: kind("measurement"),
    SecondMoments: kind("measurement"),
    NoneType: k.NONE,
    bool: k.FLAG,
    int: k.NUMBER,
    float: k.NUMBER,
    str: k.TEXT,
}


def taken(attributes: Attributes, annotation: object) -> Kind:
    """Python takes a flag for a number, and a number for a flag."""
    found = _annotated(attributes, annotation)
    return found | k.NUMBER | k.FLAG if found & (k.NUMBER | k.FLAG) else found


def given(attributes: Attributes, annotation: object, first_argument: Kind) -> Kind:
    if annotation == Leaves:
        return list_of(k.leaves_of(first_argument))
    if annotation == SameItems:
        return list_of(k.item_of(first_argument))
    return _annotated(attributes, annotation)


def _annotated(attributes: Attributes, annotation: object) -> Kind:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return union(map(attributes.named, parts[1:]))
    if origin in (Union, UnionType):
        return union(_annotated(attributes, part) for part in parts)
    if origin is tuple:
        return list_of(union(_annotated(attributes, part) for part in parts if part is not ...))
    return _CLASSES.get(annotation, k.ANY)
