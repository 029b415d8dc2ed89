"""Notices that a model's file has changed under a run, which opens it more than once."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from stat import S_ISREG

from ..errors import ModelError


class Watch:
    """Remembers how some files are now. A model that is given as bytes needs no watching."""

    def __init__(self, *origins: Path | bytes) -> None:
        self._stamps = {each: _stamp(each) for each in origins if isinstance(each, Path)}

    def check(self) -> None:
        for path, stamp in self._stamps.items():
            if stamp and _stamp(path) != stamp:
                raise ModelError(
                    f"{path} was changed or removed during the run. Run again once it is "
                    "complete, or pass a copy of it."
                ) from None

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        """A changed file can fail in any way at all, and the change is what to report."""
        try:
            yield
        except Exception:
            self.check()
            raise


@contextmanager
def unchanged(*origins: Path | bytes) -> Iterator[None]:
    """Ends with a `ModelError` if one of these files changes during the block."""
    watch = Watch(*origins)
    with watch.explaining_failures():
        yield
    watch.check()


def _stamp(path: Path) -> tuple[int, int, int] | None:
    with suppress(OSError):
        if S_ISREG((status := path.stat()).st_mode):
            return status.st_ino, status.st_size, status.st_mtime_ns
    return None
