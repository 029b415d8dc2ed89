"""The element types of the schema, by their lower-case names."""

from functools import cache
from typing import Any

import numpy as np

# The numpy type that holds one unpacked element, and its width in a file. Floats that numpy
# lacks are held as their bit patterns. A width of 0 means that elements have no fixed size.
_TYPES: dict[str, tuple[str, int]] = {
    "float32": ("float32", 32),
    "float16": ("float16", 16),
    "float64": ("float64", 64),
    "bfloat16": ("uint16", 16),
    "float8_e4m3fn": ("uint8", 8),
    "float8_e5m2": ("uint8", 8),
    "int2": ("int8", 2),
    "int4": ("int8", 4),
    "int8": ("int8", 8),
    "int16": ("int16", 16),
    "int32": ("int32", 32),
    "int64": ("int64", 64),
    "uint4": ("uint8", 4),
    "uint8": ("uint8", 8),
    "uint16": ("uint16", 16),
    "uint32": ("uint32", 32),
    "uint64": ("uint64", 64),
    "bool": ("bool", 8),
    "complex64": ("complex64", 64),
    "complex128": ("complex128", 128),
    "string": ("object", 0),
    "resource": ("object", 0),
    "variant": ("object", 0),
}

DTYPES = tuple(_TYPES)
INTEGERS = frozenset(dtype for dtype in DTYPES if "int" in dtype)


@cache
def numpy_type(dtype: str) -> np.dtype[Any]:
    """The type of an unpacked element: int8 for int4, for example."""
    return np.dtype(_TYPES[dtype][0])


def bits(dtype: str) -> int:
    """The width of an element in a file; 0 for strings, resources and variants."""
    return _TYPES[dtype][1]


def byte_size(dtype: str, count: int) -> int:
    """The bytes that this many packed elements fill."""
    return (count * _TYPES[dtype][1] + 7) // 8


@cache
def limits(dtype: str) -> tuple[int, int]:
    """The least and greatest value of an integer type."""
    if dtype not in INTEGERS:
        raise ValueError(f"{dtype} is not an integer type")
    levels = 1 << bits(dtype)
    return (0, levels - 1) if dtype.startswith("u") else (-levels // 2, levels // 2 - 1)
