"""A model as text."""

from ..ir.text import render
from ..pipeline.model_sources import ModelSource, source_of
from ..tflite.reader import read


def show(model: ModelSource, *, full_names: bool = True) -> str:
    """One operator a line, with formats inline and large constants as a digest.

    `full_names=False` shortens long names, as the command line does.
    """
    return render(read(source_of(model)), full_names=full_names)
