"""Runs a model as a device that computes in float16 would, on LiteRT's own kernels."""

from dataclasses import replace
from io import BytesIO

from qrewrite.ir.edit import Editor, schedule
from qrewrite.ir.graph import Operator
from qrewrite.tflite.reader import read
from qrewrite.tflite.writer import write


def rounding_to_float16(content):
    """The model, with each float input, constant and result cast to float16 and back."""
    model = read(content)
    for graph in model.graphs:
        editor = Editor(graph)
        for tensor in [each for each in graph.tensors if each.dtype == "float32" and each.readers]:
            blank = replace(tensor, data=None, producer=None, extras={})
            half = replace(blank, name=f"{tensor.name}/half", dtype="float16", readers={})
            rounded = replace(blank, name=f"{tensor.name}/rounded", readers={})
            readers = list(tensor.readers)
            editor.add(Operator("CAST", [tensor], [half]), 0)
            editor.add(Operator("CAST", [half], [rounded]), 0)
            editor.redirect(tensor, rounded, readers)
        schedule(graph)
    write(model, file := BytesIO())
    return file.getvalue()
