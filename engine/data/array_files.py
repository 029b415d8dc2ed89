"""Reads .npy and .npz files a row at a time, so that their size does not matter."""

import lzma
import pickle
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
from . import limits

PICKLED = (
    "holds pickled Python objects, which are never loaded because they can run code. "
    "Save plain numeric arrays with numpy.savez, one file per sample if shapes differ"
)

_BAD_HEADER = ValueError, SyntaxError, TypeError, TokenError
_BAD_ARCHIVE = EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError


class StoredArray:
    """An array in a file. Iterating gives its rows."""

    def __init__(self, path: Path, opener: Callable[[], IO[bytes]], size: int) -> None:
        self._path, self._open = path, opener
        with _reading(path), opener() as file:
            self.shape, self._is_fortran, self.dtype = _header(file)
            self.nbytes = prod(self.shape) * self.dtype.itemsize
            is_short = self.nbytes > size - file.tell() and not self.dtype.hasobject
            if is_short or min(self.shape, default=0) < 0:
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
        size = prod(shape) * self.dtype.itemsize
        if size > limits.MAX_WHOLE_BYTES:
            what = "an array in Fortran order" if self._is_fortran else "a sample"
            raise DataError(
                f"{self._path} holds {what} over the limit of {limits.MAX_WHOLE_BYTES >> 30} GiB. "
                "Save smaller ones, in C order"
            )
        return np.frombuffer(file.read(size), self.dtype).reshape(shape)


@contextmanager
def open_arrays(path: Path) -> Iterator[dict[str, StoredArray]]:
    """The arrays of an .npz by name, or that of an .npy under numpy's default name."""
    with _reading(path):
        if path.exists() and not path.is_file():
            raise DataError(f"{path} is a pipe or device. Save the samples to a file first")
        with path.open("rb") as file:
            magic, size = file.read(32), path.stat().st_size
    if magic.startswith(np.lib.format.MAGIC_PREFIX):
        yield {"arr_0": StoredArray(path, lambda: path.open("rb"), size)}
        return
    if magic.startswith(b"version https://git-lfs"):
        raise DataError(f"{path} is a Git LFS pointer. Run `git lfs pull` to fetch the data")
    if magic.startswith(pickle.PROTO):
        raise DataError(f"{path} {PICKLED}")
    if not magic.startswith(b"PK"):
        problem = "is not an .npz or .npy file" if magic else "is empty"
        raise DataError(
            f"{path} {problem}. Save samples with numpy.savez, or as PNG, JPEG, CSV or WAV"
        )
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
    except (*_BAD_HEADER, *_BAD_ARCHIVE) as error:
        raise DataError(f"{path} is damaged or cut short ({error}). Save it again") from None
