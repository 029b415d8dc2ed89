"""What a file holds, by its extension."""

from enum import Enum
from pathlib import Path

from .folders import ARRAY_SUFFIXES


class FileKind(Enum):
    ARRAYS = "arrays"
    IMAGES = "images"
    AUDIO = "audio"
    TABLES = "tables"
    LISTS = "lists"


_KINDS = {
    **dict.fromkeys(ARRAY_SUFFIXES, FileKind.ARRAYS),
    **dict.fromkeys((".wav", ".wave", ".flac"), FileKind.AUDIO),
    **dict.fromkeys((".csv", ".tsv", ".tab"), FileKind.TABLES),
    **dict.fromkeys((".txt", ".text", ".lst", ".list"), FileKind.LISTS),
}
# Pillow only recognizes or only writes these, or would hand them to another program.
_NOT_DECODED = {None, "BUFR", "EPS", "GRIB", "HDF5", "MPEG", "PALM", "PDF", "WMF"}


def kind_of(path: Path) -> FileKind | None:
    if kind := _KINDS.get(suffix := path.suffix.lower()):
        return kind
    from PIL import Image

    return None if Image.registered_extensions().get(suffix) in _NOT_DECODED else FileKind.IMAGES
