"""Results go to standard output and all else to standard error, always as plain text."""

import json
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from math import isfinite
from pathlib import Path
from typing import Any

from ..errors import RequestError

JSON_VERSION = 1
_CLOSED_PIPE = 141  # What a shell reports for a program that SIGPIPE ended.


def printable(text: object) -> str:
    """One line, with whatever could steer a terminal spelt out as an escape."""
    line = str(text)
    if line.isprintable():
        return line
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)


def emit(text: str) -> None:
    """Print a result."""
    try:
        print(_printable_lines(text), flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit.
        if isinstance(error, BrokenPipeError):
            sys.exit(_CLOSED_PIPE)
        raise RequestError(f"cannot write to standard output: {error.strerror}") from None


def emit_json(result: Any) -> None:
    """Print a dataclass or a dict. Fields hidden from its repr are left out."""
    emit(json.dumps({"version": JSON_VERSION} | _plain(result), indent=2))


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        _tell("warning", "bold yellow", message)


def complain(message: str) -> None:
    _tell("error", "bold red", message)


def table(rows: Iterable[Sequence[object]], right: Collection[int] = (), indent: int = 0) -> str:
    """Aligned columns, with those numbered in `right` set flush right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]

    def line(row: list[str]) -> str:
        padded = (
            cell.rjust(width) if place in right else cell.ljust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        return (" " * indent + "  ".join(padded)).rstrip()

    return "\n".join(map(line, cells))


@contextmanager
def progress_bar(quiet: bool = False) -> Iterator[Callable[[str, int, int], None] | None]:
    """What to pass as `progress`. It draws only on a terminal, and leaves nothing behind."""
    if quiet or not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = [
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    ]
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Reading", total=None)
        yield lambda label, done, total: bar.update(
            task, description=printable(label), completed=done, total=total
        )


def _tell(label: str, style: str, message: str) -> None:
    from rich.console import Console
    from rich.text import Text

    text = Text.assemble((f"{label}:", style), " ", _printable_lines(message))
    Console(stderr=True).print(text, soft_wrap=True)


def _printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.removesuffix("\n").split("\n")))


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value) if field.repr}
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float) and not isfinite(value):
        return None  # JSON has no word for these.
    return str(value) if isinstance(value, Path) else value
