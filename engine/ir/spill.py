"""Keeps constants that are costly to compute in a temporary file, and so out of memory."""

import tempfile
import threading
import weakref
from math import prod

import numpy as np

from ..numerics.dtypes import bits, byte_size
from ..numerics.format import Array
from ..numerics.packing import pack, unpack
from .constant import Constant, derived


class Spill:
    """One unnamed file for many constants. It is deleted with the last of them."""

    def __init__(self) -> None:
        file = tempfile.TemporaryFile()  # noqa: SIM115 (closed by the finalizer)
        weakref.finalize(self, file.close)
        self._file, self._lock = file, threading.Lock()
        self._end = 0

    def reserve(self, dtype: str, shape: tuple[int, ...]) -> "Reservation":
        """Room for a constant."""
        start, self._end = self._end, self._end + byte_size(dtype, prod(shape))
        return Reservation(self, start, dtype, shape)

    def write(self, place: int, octets: Array) -> None:
        with self._lock:
            self._file.seek(place)
            self._file.write(octets.data)
            self._file.flush()

    def read(self, start: int, stop: int) -> Array:
        with self._lock:
            self._file.seek(start)
            return np.frombuffer(self._file.read(stop - start), np.uint8)


class Reservation:
    """A constant's place in a spill. Its rows are appended in runs that fill whole bytes."""

    def __init__(self, spill: Spill, start: int, dtype: str, shape: tuple[int, ...]) -> None:
        self._spill, self._start, self._end = spill, start, start
        self._dtype, self._shape = dtype, shape

    def append(self, rows: Array) -> None:
        octets = pack(rows, self._dtype)
        self._spill.write(self._end, octets)
        self._end += octets.size

    def constant(self) -> Constant:
        return derived(self._dtype, self._shape, self._rows)

    def _rows(self, start: int, stop: int) -> Array:
        dtype, width = self._dtype, prod(self._shape[1:])
        first, skipped = divmod(start * width * bits(dtype), 8)
        octets = self._spill.read(self._start + first, self._start + byte_size(dtype, stop * width))
        skipped //= bits(dtype)
        return unpack(octets, dtype, skipped, skipped + (stop - start) * width)
