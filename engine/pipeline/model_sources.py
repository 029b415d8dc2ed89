"""The forms in which a caller may give a model."""

import os
from pathlib import Path

from ..errors import ModelError
from ..tflite.bundle import Section
from ..tflite.source import Origin, located

PathLike = str | os.PathLike[str]
ModelSource = PathLike | bytes


def source_of(model: ModelSource) -> Path | bytes:
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model)
    if isinstance(model, str | os.PathLike):
        return Path(model)
    raise ModelError(
        f"a model cannot be of type {type(model).__name__}; give a .tflite file's path or bytes"
    )


def as_file(source: Origin, spare: Path) -> Path:
    """The model's own file or, for bytes or a bundle, `spare` with the model written to it."""
    if isinstance(source := located(source), Section):
        return source.save(spare)
    if isinstance(source, Path):
        return source
    spare.write_bytes(source)
    return spare


def paths_among(*arguments: object) -> list[Path]:
    return [Path(each) for each in arguments if isinstance(each, str | os.PathLike)]
