"""The text of a snapshot, and when two count as the same."""

import re
from collections.abc import Iterator

from ...ir.model import Model
from ...ir.text import quote, render
from ...rewrite.values import show

SUFFIX = ".snap"

# Formats, ranges and constants' values: what follows from a calibration.
_MEASURED = re.compile(r"(\{.*?\}|(?<= = )[<\[]-?\d.*)")
_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)")


def section(title: str, model: Model, with_notes: bool = False) -> str:
    """`with_notes` adds the settings and marks that rules have left on the graph."""
    notes = "".join(f"  note {note}\n" for note in _notes(model)) if with_notes else ""
    return f"# {title}\n{render(Model(model.graphs), exact=False)}{notes}"


def _notes(model: Model) -> Iterator[str]:
    for graph in model.graphs:
        owners = [(op.name, op.settings) for op in graph.operators]
        for name, notes in owners + [(tensor.name, tensor.marks) for tensor in graph.tensors]:
            shown = [f"{key}={show(v)}" for key, v in sorted(notes.items()) if v is not None]
            if shown:
                yield f"{quote(name)}: {', '.join(shown)}"


def alike(one: str, other: str) -> bool:
    """Equal, but that one measured number may round the other way, as on another processor."""
    (frame, numbers), (other_frame, other_numbers) = _parts(one), _parts(other)
    if frame != other_frame:
        return False
    changes = {pair for pair in zip(numbers, other_numbers, strict=True) if pair[0] != pair[1]}
    return len(changes) <= 1 and all(_are_neighbours(*pair) for pair in changes)


def _parts(text: str) -> tuple[list[str], list[str]]:
    pieces = _MEASURED.split(text)
    measured = [_NUMBER.split(piece) for piece in pieces[1::2]]
    frame = pieces[::2] + ["0".join(parts[::2]) for parts in measured]
    return frame, [number for parts in measured for number in parts[1::2]]


def _are_neighbours(one: str, other: str) -> bool:
    """Whether they are a step apart in the third digit."""
    least = min(abs(float(one)), abs(float(other)))
    step = 10.0 ** (int(f"{least:e}".partition("e")[2]) - 2)
    return abs(float(one) - float(other)) < 1.5 * step
