"""The C++ quantizer that LiteRT ships, and a way to compare its results with ours."""

import numpy as np
from ai_edge_litert import _pywrap_tensorflow_lite_calibration_wrapper as native

from qrewrite.tflite.reader import read


def quantized(content, interface="float32", activation="int8", bias="int32", per_channel=True):
    """The C++'s result for a model with stored ranges."""
    ports, activations, biases = (np.dtype(name).num for name in (interface, activation, bias))
    wrapper = native.CalibrationWrapper(content, [], [])
    return wrapper.QuantizeModel(ports, ports, True, activations, biases, not per_channel, False)


def calibrated(content, feeds):
    """The model with the ranges that the C++ calibrator finds."""
    content = native.AddIntermediateTensors(content)
    wrapper = native.CalibrationWrapper(content, [], [])
    for feed in feeds:
        wrapper.Prepare()
        wrapper.FeedTensor(feed)
    return wrapper.Calibrate()


def dataflow(content):
    """A line for each operator, with its formats and integer constants, in no set order.

    Conversions appear within their readers' lines, as the C++ repeats one that we share.
    """
    lines = []
    for graph in read(content).graphs:
        numbers = {}
        for op in graph.nodes:
            if op.kind not in ("QUANTIZE", "DEQUANTIZE"):
                numbers[op] = len(numbers)
                operands = ", ".join(_operand(tensor, numbers) for tensor in op.inputs)
                results = ", ".join(map(_type, [*op.outputs, *op.intermediates]))
                lines.append(f"{op.kind}({operands}) -> {results}")
    return lines


def _operand(tensor, numbers):
    if tensor is None:
        return "_"
    if tensor.data:
        return f"{_type(tensor)} {tensor.data.array().ravel()[:8]} {tensor.data.digest()}"
    source = tensor.producer
    if source is None:
        return f"{_type(tensor)} state"
    if source in numbers:
        return f"#{numbers[source]}.{source.outputs.index(tensor)}"
    return f"({_operand(source.inputs[0], numbers)} as {_type(tensor)})"


def _type(tensor):
    format = tensor.format
    return (
        f"{tensor.dtype}{format.scale.tolist()}{format.zero.tolist()}" if format else tensor.dtype
    )
