"""Reads .npy and .npz files a row at a time, so that their size does not matter."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np

from ..errors import DataError
from ..numerics.format import Array

_DAMAGE = (ValueError, EOFError, RuntimeError, TokenError, zipfile.BadZipFile, zlib.error)


class StoredArray:
    """An array in a file. Iterating gives its rows."""

    def __init__(self, path: Path, opener: Callable[[], IO[bytes]], size: int) -> None:
        self._path, self._open = path, opener
        with _reading(path), opener() as file:
            self.shape, self._is_fortran, self._dtype = _header(file)
            if self._dtype.hasobject:
                raise DataError(
                    f"{path} holds pickled Python objects, which are never loaded because they "
                    "can run code. Save plain numeric arrays, one file per sample if shapes differ"
                )
            if not 0 <= prod(self.shape) * self._dtype.itemsize <= size - file.tell():
                raise EOFError(f"it is too short for its shape, {list(self.shape)}")

    def __iter__(self) -> Iterator[Array]:
        if self._is_fortran:  # Each row is scattered over the whole file.
            yield from self.whole()
            return
        with _reading(self._path), self._open() as file:
            _header(file)
            for _ in range(self.shape[0]):
                yield self._next(file, self.shape[1:])

    def whole(self) -> Array:
        with _reading(self._path), self._open() as file:
            _header(file)
            if self._is_fortran:
                return self._next(file, self.shape[::-1]).T
            return self._next(file, self.shape)

    def _next(self, file: IO[bytes], shape: tuple[int, ...]) -> Array:
        content = file.read(prod(shape) * self._dtype.itemsize)
        return np.frombuffer(content, self._dtype).reshape(shape)


@contextmanager
def open_arrays(path: Path) -> Iterator[dict[str, StoredArray]]:
    """The arrays of an .npz by name, or that of an .npy under numpy's default name."""
    with _reading(path), path.open("rb") as file:
        magic, size = file.read(6), path.stat().st_size
    if magic == np.lib.format.MAGIC_PREFIX:
        yield {"arr_0": StoredArray(path, lambda: path.open("rb"), size)}
        return
    if not magic.startswith(b"PK"):
        problem = "is not an .npz or .npy file" if magic else "is empty"
        raise DataError(f"{path} {problem}. Save samples with numpy.savez, or give a folder")
    with _reading(path):
        archive = zipfile.ZipFile(path)
    with archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        if not members:
            raise DataError(f"{path} holds no arrays. If it is a zip of images, unpack it first")
        yield {member.filename[:-4]: _member(path, archive, member) for member in members}


def _member(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> StoredArray:
    return StoredArray(path, lambda: archive.open(member), member.file_size)


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[np.generic]]:
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror or error}") from None
    except _DAMAGE as error:
        raise DataError(f"{path} is damaged or cut short ({error}). Save it again") from None
