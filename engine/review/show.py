"""A model as text."""

from ..ir.text import render
from ..pipeline.model_sources import ModelSource, source_of
from ..tflite.reader import read


def show(model: ModelSource) -> str:
    """One operator a line, with formats inline and large constants as a digest."""
    return render(read(source_of(model)))
