"""Keeps large second moments in files, so that only the matrix in use is in memory."""

import mmap
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from ..numerics.format import Array
from ..numerics.moments import SecondMoments

FILED_FROM = 512  # Columns. Narrower matrices stay in memory, and go back through the pipe.
_PANEL = 512  # Rows of a matrix that are brought up to date at once.


class Filed(NamedTuple):
    """What the child sends in place of `SecondMoments` whose matrix is in a file."""

    rows: int
    mean: Array
    path: Path


class FiledProducts:
    """The child's side: `Products` that are summed in a file, one panel of rows after another."""

    def __init__(self, path: Path) -> None:
        self._path, self._width = path, 0

    def add(self, rows: Array) -> None:
        is_first, self._width = not self._width, rows.shape[1]
        with self._path.open("w+b" if is_first else "r+b") as file:
            for start in range(0, self._width, _PANEL):
                panel = rows[:, start : start + _PANEL].T @ rows
                if not is_first:
                    panel += np.frombuffer(file.read(panel.nbytes), np.float32).reshape(panel.shape)
                    file.seek(-panel.nbytes, 1)
                file.write(panel.data)

    def averaged(self, count: int, mean: Array) -> Filed | None:
        with self._path.open("r+b") as file:
            while octets := file.read(4 * _PANEL * self._width):
                panel = np.frombuffer(octets, np.float32) / np.float32(count)
                if not np.isfinite(panel).all():
                    return None
                file.seek(-len(octets), 1)
                file.write(panel.data)
        return Filed(count, mean, self._path)


class MappedMoments(SecondMoments):
    """The parent's side. To ask for one's matrix gives back the pages of the last one asked for."""

    _resident: ClassVar[list[mmap.mmap]] = []
    _mapping: mmap.mmap

    @classmethod
    def of(cls, filed: Filed) -> "MappedMoments":
        with filed.path.open("rb") as file:
            mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        second = np.frombuffer(mapping, np.float32).reshape(len(filed.mean), -1)
        moments = cls(filed.rows, filed.mean, second)
        moments._mapping = mapping
        return moments

    @property
    def second(self) -> Array:
        if self._resident != [self._mapping]:
            for mapping in self._resident:
                if hasattr(mmap, "MADV_DONTNEED"):  # Windows trims pages by itself.
                    mapping.madvise(mmap.MADV_DONTNEED)
            self._resident[:] = [self._mapping]
        return self[2]
