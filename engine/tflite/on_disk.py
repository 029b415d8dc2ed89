"""Leaves a large model's weights in its file, to be read a piece at a time.

They are not mapped, since a mapping follows its file, and ends the process if that shrinks.
"""

import mmap
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..numerics.format import Array
from . import faults
from .layout import layout
from .watch import Watch

LEAST_BYTES = 1 << 14  # A smaller buffer is loaded with the tables around it.


@dataclass(frozen=True)
class Stretch:
    """Bytes of a file. Slicing reads them."""

    path: Path
    start: int
    size: int
    watch: Watch

    def __getitem__(self, part: slice) -> Array:
        first, last, _ = part.indices(self.size)
        octets = np.empty(max(last - first, 0), np.uint8)
        with self.watch.explaining_failures(), self.path.open("rb") as file:
            file.seek(self.start + first)
            file.readinto(octets.data)
        self.watch.check()
        return octets


def load_tables(whole: Stretch) -> tuple[memoryview, dict[int, Stretch]]:
    """A model's bytes, with gaps that take no memory, and the buffers that belong there."""
    image, done = memoryview(mmap.mmap(-1, whole.size)), 0
    with whole.path.open("rb") as file:
        gaps: dict[int, tuple[int, int]] = {}
        with suppress(struct.error):  # The decoder will say what is wrong with the file.
            gaps.update(_Finder(file, whole).large_buffers())
        for start, size in [*sorted(gaps.values()), (whole.size, 0)]:
            if start > done:
                file.seek(whole.start + done)
                file.readinto(image[done:start])
            done = max(done, start + size)
    whole.watch.check()
    return image, {
        index: Stretch(whole.path, whole.start + start, size, whole.watch)
        for index, (start, size) in gaps.items()
    }


class _Finder:
    """Follows the few offsets that lead from the root to each buffer."""

    def __init__(self, file: BinaryIO, whole: Stretch) -> None:
        self._file, self._whole = file, whole

    def large_buffers(self) -> Iterator[tuple[int, tuple[int, int]]]:
        if not (field := self._field(self._follow(0), "Model", "buffers")):
            return
        vector = self._follow(field)
        for index in range(min(self._number("I", vector), faults.MAX_LIST_LENGTH)):
            start, size = self._extent(self._follow(vector + 4 + 4 * index))
            if size >= LEAST_BYTES and start > 1:
                yield index, (min(start, self._whole.size), size)

    def _extent(self, buffer: int) -> tuple[int, int]:
        if field := self._field(buffer, "Buffer", "data"):
            return self._follow(field) + 4, self._number("I", self._follow(field))
        start, size = (self._field(buffer, "Buffer", name) for name in ("offset", "size"))
        return (self._number("Q", start), self._number("Q", size)) if start and size else (0, 0)

    def _field(self, table: int, kind: str, name: str) -> int:
        """Its place, or 0 if it is absent."""
        vtable, slot = table - self._number("i", table), 4 + 2 * layout(kind).fields[name].slot
        place = self._number("H", vtable + slot) if slot < self._number("H", vtable) else 0
        return place and table + place

    def _follow(self, pointer: int) -> int:
        return pointer + self._number("I", pointer)

    def _number(self, code: str, place: int) -> int:
        self._file.seek(self._whole.start + max(place, 0))
        [number] = struct.unpack(f"<{code}", self._file.read(struct.calcsize(f"<{code}")))
        return int(number)
