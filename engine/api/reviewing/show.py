"""A model as text."""

from ...ir.text import render
from ...tflite.reader import read
from ..sources import ModelSource, source_of


def show(model: ModelSource) -> str:
    """One operator a line, with formats inline and large constants as a digest."""
    return render(read(source_of(model)))
