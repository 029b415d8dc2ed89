"""A model's bytes: copied from a file, and recognized before anything parses them."""

import io
import mmap
import os
import weakref
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import BinaryIO

from ..errors import ModelError
from .bundle import Bundle, Section, is_bundle
from .schema import IDENTIFIER
from .watch import unchanged

RESIDENT_BYTES = 1 << 24  # How much of a mapped file is read before its pages are given back.
_CHUNK = 1 << 20

_CONVERT = "Convert it to .tflite first"
_WITH_TENSORFLOW = f"{_CONVERT}, with tf.lite.TFLiteConverter."
_FROM_PYTORCH = f"{_CONVERT}, from its PyTorch model with litert-torch."
_SAVED_MODEL = "a TensorFlow saved model", _WITH_TENSORFLOW
_ARCHIVE = "a compressed archive", "Unpack it and pass the .tflite file inside."
_WEB_PAGE = "a web page", "Download the raw file instead of the page that shows it."
_MAGIC = {
    b"version https://git-lfs": ("a Git LFS pointer", "Run `git lfs pull` to fetch the model."),
    b"\x89HDF": ("a Keras HDF5 model", _WITH_TENSORFLOW),
    b"GGUF": ("a GGUF model", _FROM_PYTORCH),
    b"\x93NUMPY": ("a NumPy array", "Pass samples with --data, and a .tflite file as the model."),
    b"\x1f\x8b": _ARCHIVE,
    b"<!doctype": _WEB_PAGE,
    b"<!DOCTYPE": _WEB_PAGE,
    b"<html": _WEB_PAGE,
}
# A zip is known by the names of its first members.
_ZIP_MEMBERS = {
    b"metadata.json": ("a Keras model", _WITH_TENSORFLOW),
    b"config.json": ("a Keras model", _WITH_TENSORFLOW),
    b"data.pkl": ("a PyTorch checkpoint", _FROM_PYTORCH),
    b".npy": ("a NumPy archive", "Pass samples with --data, and a .tflite file as the model."),
}


Origin = Path | bytes | Section


def located(origin: Origin) -> Origin:
    """Where the model itself is. A bundle stands for its main model."""
    return Bundle(origin).main if not isinstance(origin, Section) and is_bundle(origin) else origin


def size_of(origin: Origin) -> int:
    if isinstance(model := located(origin), Section):
        return model.size
    return model.stat().st_size if isinstance(model, Path) else len(model)


class Source:
    """A private copy, since a mapping follows its file, and ends the process if that shrinks.

    A small model is held in memory. A large one is mapped from a file that has no name.
    """

    def __init__(self, origin: Origin) -> None:
        model = located(origin)
        whole = model.origin if isinstance(model, Section) else model
        self.name = "The model" if isinstance(whole, bytes) else str(whole)
        self._mapping: mmap.mmap | None = None
        extent = slice(None)
        if isinstance(model, Section):
            self.name, extent = model.title, slice(model.start, model.start + model.size)
        if isinstance(whole, bytes):
            self.data = memoryview(whole)[extent]
        else:
            with unchanged(whole):
                self.data = self._copy(_chunks(whole, model), whole)
        self._touched = 0
        _check_start(self.name, bytes(self.data[:4096]))

    def _copy(self, chunks: Iterator[bytes], path: Path) -> memoryview:
        start = bytearray()
        for chunk in chunks:
            start += chunk
            if len(start) > RESIDENT_BYTES:
                break
        else:
            return memoryview(bytes(start))
        _check_start(self.name, bytes(start[:4096]))  # Before gigabytes of something else.
        try:
            self._file = file = TemporaryFile()  # noqa: SIM115 (closed by the finalizer)
            weakref.finalize(self, file.close)
            with open(file.fileno(), "wb", closefd=False) as writer:
                writer.write(start)
                writer.writelines(chunks)
            self._mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError as error:
            raise ModelError(
                f"cannot write a working copy of {path} in {gettempdir()}: {error.strerror}. "
                "Make room there, or set TMPDIR to another folder"
            ) from None
        return memoryview(self._mapping)

    def open(self) -> BinaryIO:
        if self._mapping:
            return os.fdopen(os.dup(self._file.fileno()), "rb")
        whole = self.data.obj  # Bytes are shared, where a view of them would be copied.
        is_whole = isinstance(whole, bytes) and len(whole) == len(self.data)
        return io.BytesIO(whole if is_whole else self.data)

    def touch(self, size: int) -> None:
        """Note that bytes are about to be read. Released pages come back if they are read again."""
        self._touched += size
        if self._touched > RESIDENT_BYTES:
            self.release()
            self._touched = size

    def release(self) -> None:
        if self._mapping and hasattr(mmap, "MADV_DONTNEED"):  # Windows trims pages by itself.
            self._mapping.madvise(mmap.MADV_DONTNEED)


def _chunks(path: Path, model: Origin) -> Iterator[bytes]:
    """Of the file or, if the model is a section of it, of that section."""
    try:
        if (path / "saved_model.pb").exists():
            raise ModelError(f"{path} is {_SAVED_MODEL[0]} folder. {_SAVED_MODEL[1]}")
        if path.exists() and not path.is_file():
            what = "a folder" if path.is_dir() else "a pipe or device"
            raise ModelError(f"{path} is {what}. Pass the path of a .tflite file.")
        if isinstance(model, Section):
            yield from model.chunks()
        else:
            with path.open("rb") as file:
                yield from iter(lambda: file.read(_CHUNK), b"")
    except FileNotFoundError:
        raise ModelError(f"{path} does not exist. Check the path of the model.") from None
    except OSError as error:
        reason = error.strerror
        raise ModelError(f"Cannot read {path}: {reason}. Check its path and access.") from None


def _check_start(name: str, head: bytes) -> None:
    if not head:
        raise ModelError(f"{name} is empty. Download or convert it again.")
    if head[4:8] != IDENTIFIER:
        what, fix = _recognize(head)
        raise ModelError(f"{name} is {what}, not a .tflite model. {fix}")


def _recognize(head: bytes) -> tuple[str, str]:
    """What a file that starts with these bytes is, and what to do about it."""
    for magic, verdict in _MAGIC.items():
        if head.lstrip().startswith(magic):
            return verdict
    if b"PK\x03\x04" in head[:8]:  # MediaPipe bundles pad the start.
        return next((found for name, found in _ZIP_MEMBERS.items() if name in head), _ARCHIVE)
    if head[8:10] == b'{"':
        return "a safetensors file", _FROM_PYTORCH
    # Protocol buffers have no magic, but these start with a version number in field 1.
    if head[:3] == b"\x08\x01\x12":
        return _SAVED_MODEL
    if len(head) > 2 and head[0] == 0x08 and head[2] in b"\x12\x1a\x22\x28\x32\x3a\x42":
        return "an ONNX model", f"{_CONVERT}, for example with onnx2tf."
    if len(head) < 8:
        return f"only {len(head)} bytes long", "Download or convert it again."
    return "a file without the TFL3 identifier", "Check the path, or download or convert it again."
