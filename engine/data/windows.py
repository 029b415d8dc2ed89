"""Cuts a recording, with a row for each step and a column for each channel, into samples."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path

import numpy as np

from ..errors import DataError
from ..numerics.format import Array
from .interface import EntryPoint
from .limits import check_amount
from .scaling import Scaling

Columns = str | Sequence[str | int]


@dataclass(frozen=True)
class RecordingOptions:
    """How tables and audio become samples.

    `columns` are names, numbers from 1, or spans such as "2-4". A sample has `window` rows, by
    default what fills the input, and starts `hop` rows after the one before. `decimal` is "." or
    ",", for a table whose numbers could be read either way.
    """

    columns: Columns = ()
    window: int | None = None
    hop: int | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        for name, rows in ("window", self.window), ("hop", self.hop):
            if rows is not None and rows < 1:
                raise DataError(f"the {name} cannot be {rows}; give 1 row or more")
        if self.decimal not in (None, ".", ","):
            raise DataError(f"the decimal mark cannot be {self.decimal!r}; give . or ,")


def chosen_columns(columns: Columns, names: list[str], path: Path) -> list[int]:
    """Their places from 0. A name comes before a number, and its case does not matter."""
    folded, places = [name.casefold() for name in names], []
    for column in columns.split(",") if isinstance(columns, str) else columns:
        text = str(column).strip()
        span = re.fullmatch(r"(\d+)(?:-(\d+))?", text)
        known, name = (names, text) if text in names else (folded, text.casefold())
        if isinstance(column, str) and known.count(name) == 1:
            places.append(known.index(name))
        elif span and 1 <= int(span[1]) <= int(span[2] or span[1]) <= len(names):
            places += range(int(span[1]) - 1, int(span[2] or span[1]))
        else:
            named = ", ".join(repr(name) for name in names[:20] if name)
            raise DataError(
                f"{path} has no single column {text!r}. Give --columns numbers from 1 to "
                f"{len(names)}" + (f", or names such as {named}" if named else "")
            )
    return places


class Windows:
    def __init__(self, entry: EntryPoint, options: RecordingOptions) -> None:
        if (
            len(entry.inputs) != 1
            or not entry.inputs[0].rank
            or entry.inputs[0].pattern[1:].count(-1) > 1
        ):
            raise DataError(
                "tables and audio need a model with one input and at most one free length, but "
                f"this one takes {', '.join(map(str, entry.inputs))}. Give arrays in an .npz file"
            )
        self._slot, self._options = entry.inputs[0], options
        self._shape = self._slot.pattern[1:] or self._slot.pattern
        self._axes = [length for length in self._shape if length != 1]
        self._padded = self._left_out = 0

    def takes(self, channels: int) -> bool:
        """Whether the input has an axis for so many channels."""
        return len(self._axes) == 2 and channels in self._axes

    def cut(self, steps: Array, path: Path, scaling: Scaling, pads: bool) -> Iterator[Array]:
        """With `pads`, zeros complete a recording that is shorter than one window."""
        length, channels = self._length(steps, path), steps.shape[1]
        if len(steps) < length:
            if not pads:
                raise DataError(
                    f"{path} has {len(steps)} rows, and input {self._slot} takes {length} at a "
                    "time. Give a longer recording"
                )
            steps = np.pad(steps, [(0, length - len(steps)), (0, 0)])
            self._padded += 1
        starts = range(0, len(steps) - length + 1, self._options.hop or length)
        check_amount(len(starts), len(starts) * length * channels * 4, str(path))
        self._left_out += len(steps) - starts[-1] - length
        is_planar = self.takes(channels) and self._axes[1] != channels
        for start in starts:
            window = scaling.applied(steps[start : start + length])
            yield (window.T if is_planar else window).reshape(self._shape)

    def remarks(self) -> Iterator[str]:
        if self._padded:
            yield f"recordings shorter than the input were padded with silence: {self._padded}"
        if self._left_out:
            yield (
                "steps at the end of a recording that fill no window were left out: "
                f"{self._left_out:,}"
            )

    def _length(self, steps: Array, path: Path) -> int:
        """How many rows make a sample."""
        rows, channels = len(steps), int(steps.shape[1])
        asked, size = self._options.window, prod(self._shape)
        is_flat = len(self._axes) <= 1
        # Rows are joined end to end only on request: a column of labels might just divide the size.
        fits = self.takes(channels) or (is_flat and (channels == 1 or asked is not None))
        if size < 0 and fits:
            return asked or rows
        if size == channels and asked in (None, 1):
            return 1
        if fits and size == (asked or size // channels) * channels:
            return size // channels
        has = f"{channels} column{'s' * (channels != 1)}" + (
            f" in windows of {asked} rows" if asked else ""
        )
        raise DataError(
            f"{path} gives {has}, which does not fit input {self._slot}. Choose the columns with "
            "--columns, and the rows to a sample with --window"
        )
