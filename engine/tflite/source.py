"""A model's bytes: read from a file, and recognized before anything parses them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import ModelError
from .bundle import Bundle, Section, is_bundle
from .on_disk import Stretch, load_tables
from .schema import IDENTIFIER
from .watch import Watch

RESIDENT_BYTES = 1 << 24  # A model up to this size is read whole.
_HEAD = 4096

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
    """The large buffers of a large file stay on disk, and `data` has gaps in their place."""

    def __init__(self, origin: Origin, whole: bool = False) -> None:
        model = located(origin)
        holder = model.origin if isinstance(model, Section) else model
        self.name = "The model" if isinstance(holder, bytes) else str(holder)
        self.on_disk: dict[int, Stretch] = {}  # By the buffer's number.
        start = 0
        if isinstance(model, Section):
            self.name, start = model.title, model.start
        if isinstance(holder, bytes):
            self.data = memoryview(holder)[start : start + size_of(model)]
            _check_start(self.name, bytes(self.data[:_HEAD]))
            return
        with _explained(holder):
            watch = Watch(holder)
            stretch = Stretch(holder.absolute(), start, size_of(model), watch)
            _check_start(self.name, stretch[:_HEAD].tobytes())
            if whole or stretch.size <= RESIDENT_BYTES:
                self.data = stretch[:].data.toreadonly()
            else:
                self.data, self.on_disk = load_tables(stretch)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        if (path / "saved_model.pb").exists():
            raise ModelError(f"{path} is {_SAVED_MODEL[0]} folder. {_SAVED_MODEL[1]}")
        if path.exists() and not path.is_file():
            what = "a folder" if path.is_dir() else "a pipe or device"
            raise ModelError(f"{path} is {what}. Pass the path of a .tflite file.")
        yield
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
