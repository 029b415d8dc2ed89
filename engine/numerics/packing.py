"""Elements as a file stores them. Sub-byte types fill each byte from its low bits."""

from itertools import pairwise
from typing import Protocol

import numpy as np

from .dtypes import bits, numpy_type
from .format import Array


class Octets(Protocol):
    """An array of bytes, or whatever gives one when it is sliced."""

    @property
    def size(self) -> int: ...

    def __getitem__(self, part: slice, /) -> Array: ...


def pack(values: Array, dtype: str) -> Array:
    """The bytes of these elements, flattened with no padding between rows."""
    octets = np.ascontiguousarray(values, numpy_type(dtype)).reshape(-1).view(np.uint8)
    width = bits(dtype)
    if width >= 8:
        return octets
    share = 8 // width
    if octets.size % share:
        octets = np.pad(octets, (0, -octets.size % share))
    # One word holds the elements of one byte, and shifts slide them together.
    words = octets.view(f"<u{share}") & int.from_bytes(bytes([(1 << width) - 1] * share))
    words |= words >> 8 - width
    if share == 4:
        words |= words >> 12
    packed: Array = words.astype(np.uint8)
    return packed


def unpack(octets: Octets, dtype: str, start: int, stop: int) -> Array:
    """Elements `start` to `stop` of packed bytes. For whole-byte types this is a view."""
    width, element = bits(dtype), numpy_type(dtype)
    if width >= 8:
        return octets[start * width // 8 : stop * width // 8].view(element)
    share = 8 // width
    source = octets[start // share : -(-stop // share)]
    fields = np.empty((source.size, share), np.uint8)
    for place in range(share):
        np.left_shift(source, 8 - width * (place + 1), out=fields[:, place])
    values = fields.reshape(-1).view(element)
    values >>= 8 - width  # Extends the sign of a signed type.
    return values[start % share :][: stop - start]


def unpack_strings(octets: Array) -> Array:
    """The elements of a string tensor, as bytes objects."""
    spans = pairwise(string_offsets(octets).tolist())
    return np.array([octets[start:stop].tobytes() for start, stop in spans], object)


def string_offsets(octets: Array) -> Array:
    """Where each string starts and the last one ends. A count precedes these, and text follows."""
    words = octets[: octets.size // 4 * 4].view("<i4")
    if not words.size or not 0 <= words[0] <= words.size - 2:
        raise ValueError("its string count does not fit its data")
    offsets = words[1 : words[0] + 2]
    if offsets[0] < 0 or offsets[-1] > octets.size or (offsets[1:] < offsets[:-1]).any():
        raise ValueError("its string offsets do not fit its data")
    return offsets
