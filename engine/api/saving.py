"""Writes a file whole or not at all."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import RequestError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a new file beside `path`, which takes its place if the block succeeds."""
    path = path.resolve()
    draft = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        try:
            draft.touch(exist_ok=False)
            yield draft
            draft.replace(path)
        finally:
            if draft.exists():
                draft.unlink()
    except OSError as error:
        raise RequestError(f"cannot write {path}: {error.strerror}; choose another place") from None
