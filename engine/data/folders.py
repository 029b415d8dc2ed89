"""Finds the data files in a folder, in the order in which people number them."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import DataError

ARRAY_SUFFIXES = frozenset({".npy", ".npz"})
_LITTER = frozenset({"thumbs.db", "desktop.ini", "__macosx"})  # What file managers leave.


def files_in(folder: Path) -> list[Path]:
    """The files at any depth that are not hidden, with frame2 before frame10."""

    def order(path: Path) -> tuple[list[tuple[str, int]], str]:
        pieces = re.findall(r"(\D*)(\d*)", path.as_posix().lower())
        return [(text, int(digits or -1)) for text, digits in pieces], str(path)

    found = (path.relative_to(folder) for path in _walk(folder, set()))
    return [folder / path for path in sorted(found, key=order)]


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Links are followed, to each folder once. A broken one counts as a file, to be told of."""
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    try:
        for path in sorted(folder.iterdir()):
            if path.name.startswith(".") or path.name.lower() in _LITTER:
                continue
            if path.is_dir():
                yield from _walk(path, seen)
            elif path.is_file() or not path.exists():
                yield path
    except OSError as error:
        raise DataError(f"cannot read {folder}: {error.strerror}") from None


def named_paths(data: object) -> list[Path]:
    """Those that `data` is, if it is one or a list of them. A string may be a sample instead."""
    if isinstance(data, str | os.PathLike):
        return [Path(data)]
    items = data if isinstance(data, list | tuple) else ()
    return list(map(Path, items)) if all(map(_is_path, items)) else []


def _is_path(item: object) -> bool:
    # Unlike `Path.exists`, this takes any text.
    return isinstance(item, os.PathLike) or (isinstance(item, str) and os.path.exists(item))  # noqa: PTH110


def with_suffix(paths: Iterable[Path], suffixes: frozenset[str]) -> list[Path]:
    return [path for path in paths if path.suffix.lower() in suffixes]
