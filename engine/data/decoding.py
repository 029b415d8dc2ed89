"""Reads a table or a list as text, in whatever encoding it was saved."""

from pathlib import Path

from ..errors import DataError
from . import limits


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    try:
        if path.stat().st_size > limits.MAX_TABLE_BYTES:
            raise DataError(
                f"{path} is over the limit of {limits.MAX_TABLE_BYTES >> 20} MiB. A few hundred "
                "samples are enough: give a part of it"
            )
        content = path.read_bytes()
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None
    # Digits are too little to tell all code pages apart by, and read alike in these.
    encodings = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "latin_1"]
    if (match := from_bytes(content, cp_isolation=encodings, threshold=1).best()) is None:
        raise DataError(f"{path} is not text; save it as UTF-8")
    return str(match).removeprefix("\ufeff")
