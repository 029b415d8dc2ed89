"""Writes a file whole or not at all, and never over something that the run reads."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import RequestError


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before the work is done, a file that could not or must not be written."""
    with _explained(path):
        if path.exists() and not path.is_file():
            what = "a folder" if path.is_dir() else "a pipe or device"
            raise RequestError(f"the output {path} is {what}; name a file")
        for source in inputs:
            if path.exists() and source.exists() and path.samefile(source):
                raise RequestError(
                    f"the output {path} is the input {source}, which would be lost; name another"
                )
        if not path.parent.is_dir():
            raise RequestError(f"there is no folder {path.parent}; make it, or name another output")
        with _draft(_followed(path)):
            pass


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a new file beside `path`, which takes its place if the block succeeds."""
    target = _followed(path)
    with _explained(path), _draft(target) as draft:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file)  # Some file systems report a full disk only now.
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def _followed(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Unlike `resolve`, it accepts a loop of links.


@contextmanager
def _draft(target: Path) -> Iterator[Path]:
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
    try:
        draft.touch(exist_ok=False)
        yield draft
    finally:
        if draft.exists():
            draft.unlink()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RequestError(f"cannot write {path}: {error.strerror}; choose another place") from None
