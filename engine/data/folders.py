"""Finds the data files in a folder, in the order in which people number them."""

import re
from collections.abc import Iterable
from pathlib import Path

ARRAY_SUFFIXES = frozenset({".npy", ".npz"})


def files_in(folder: Path) -> list[Path]:
    """The files at any depth that are not hidden, with frame2 before frame10."""

    def order(path: Path) -> tuple[list[tuple[str, int]], str]:
        pieces = re.findall(r"(\D*)(\d*)", path.as_posix().lower())
        return [(text, int(digits or -1)) for text, digits in pieces], str(path)

    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    shown = (path for path in found if not any(part.startswith(".") for part in path.parts))
    return [folder / path for path in sorted(shown, key=order)]


def with_suffix(paths: Iterable[Path], suffixes: frozenset[str]) -> list[Path]:
    return [path for path in paths if path.suffix.lower() in suffixes]
