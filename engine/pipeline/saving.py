"""Writes a file whole or not at all, and never over something that the run reads."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..errors import RequestError

_SOURCE_SUFFIXES = ".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp"


def refuse_source_file(output: str | os.PathLike[str]) -> None:
    """A model under such a name would be taken for the C array that it is not."""
    if os.fspath(output).lower().endswith(_SOURCE_SUFFIXES) and not os.path.isdir(output):  # noqa: PTH112
        raise RequestError(
            f"the output {os.fspath(output)} would hold a binary model, not source code; write a "
            ".tflite file, and then run `qrewrite embed MODEL -o FOLDER`"
        )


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


def write_together(folder: Path, texts: Mapping[Path, Iterable[str]], mark: str) -> None:
    """Write all of these files or none, each under the line `mark`, making `folder` if need be.

    Only a file that starts with that line is replaced.
    """
    with _explained(folder), ExitStack() as undo:
        if not folder.is_dir():
            if folder.exists():
                raise RequestError(f"the output {folder} is a file; name a folder")
            for each in [*reversed(folder.parents), folder]:
                if not each.exists():
                    each.mkdir()
                    undo.callback(each.rmdir)
        for path in texts:
            check_output(path)
            if path.exists() and not _starts_with(path, mark):
                raise RequestError(
                    f"{path} was not written by this command, and would be lost; move it, or "
                    "choose another folder or --name"
                )
        with ExitStack() as renames:
            for path, pieces in texts.items():
                draft = renames.enter_context(replacing(path))
                with draft.open("w", encoding="utf-8", newline="\n") as file:
                    print(mark, file=file)
                    file.writelines(pieces)
                    file.flush()
                    os.fsync(file)  # Before any of them takes its place.
        undo.pop_all()


def _starts_with(path: Path, line: str) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(len(line)) == line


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
