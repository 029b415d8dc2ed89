from dataclasses import replace

import numpy as np
import pytest

from qrewrite import RequestError
from qrewrite.ir.model import Model, Signature
from qrewrite.tflite.reader import read
from qrewrite.tflite.writer import to_bytes
from support import tiny
from support.examples import example
from support.running import operators, quantized, result_types, sqnr

TYPES = ["float32", "int8", "uint8", "int16"]
DENSE, DATA = to_bytes(tiny.dense()), {"x": tiny.noise(16, 1, 4)}


def ports(content):
    graph = read(content).graphs[0]
    return [(tensor.name, tensor.dtype) for tensor in (*graph.inputs, *graph.outputs)]


@pytest.mark.parametrize("precision", ["a8w8", "a16w8"])
@pytest.mark.parametrize("taken, given", [*zip(TYPES, TYPES[1:] + TYPES[:1], strict=True)])
def test_ports_change_type_and_keep_their_names(taken, given, precision):
    result = quantized(DENSE, DATA, input_type=taken, output_type=given, precision=precision).model
    assert ports(result) == [("x", taken), ("y", given)]
    assert sqnr(DENSE, result, DATA, "serving_default") > 35


@pytest.mark.parametrize("precision", ["a8w8", "a16w8"])
def test_tflite_micro_has_every_conversion_that_uint8_ports_need(precision):
    pytest.importorskip("tflite_micro")
    types = {"input_type": "uint8", "output_type": "uint8"}
    summary = quantized(DENSE, DATA, target="micro", precision=precision, **types)
    assert "micro" in summary.verified_on


@pytest.mark.parametrize("dtype, precision", [("int8", "a8w8"), ("int16", "a16w8")])
def test_ports_of_the_recipes_own_type_need_no_conversion(dtype, precision):
    result = quantized(DENSE, DATA, input_type=dtype, output_type=dtype, precision=precision).model
    assert [op.kind for op in operators(result)] == ["FULLY_CONNECTED", "TANH"]


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_an_integer_model_changes_its_ports_without_data(dtype):
    unsigned = quantized(DENSE, DATA, input_type="uint8", output_type="uint8").model
    direct = quantized(DENSE, DATA, input_type=dtype, output_type=dtype).model
    result = quantized(unsigned, recipe=None, input_type=dtype, output_type=dtype).model
    assert [op.kind for op in operators(result)] == [op.kind for op in operators(direct)]
    assert sqnr(direct, result, DATA) > 100


def test_an_input_that_is_an_output_twice_and_one_that_nothing_reads():
    built = example("[x, x, RELU(x)]", x="input([2, 4])", unread="input([3])")
    result = quantized(built.content, built.data, input_type="int8", output_type="uint8").model
    assert [dtype for _, dtype in ports(result)] == ["int8"] * 2 + ["uint8"] * 3
    assert sqnr(built.content, result, built.data) > 40


def test_a_dynamic_size_stays_dynamic():
    built = example("RELU(input([-1, 4]))")
    result = quantized(built.content, built.data, input_type="uint8", output_type="uint8").model
    graph = read(result).graphs[0]
    assert {tensor.shape_signature for tensor in (*graph.inputs, *graph.outputs)} == {(-1, 4)}


def test_like_inputs_go_by_their_signature_and_not_by_their_order():
    content = to_bytes(tiny.difference())
    data = {"b": 50 * tiny.noise(16, 1, 4), "a": tiny.noise(16, 1, 4, seed=2)}
    result = quantized(content, data, input_type="int8", output_type="int8").model
    a, b = read(result).graphs[0].inputs
    assert b.format.scale / a.format.scale == pytest.approx(50, rel=0.1)
    assert sqnr(content, result, data, "serving_default") > 35


def test_every_signature_is_calibrated_and_retyped():
    graphs = [tiny.dense().graphs[0], tiny.dense(-3 * tiny.WEIGHTS).graphs[0]]
    signatures = [Signature(key, n, {"x": 0}, {"y": 0}) for n, key in enumerate(["one", "two"])]
    content = to_bytes(Model(graphs, signatures))
    data = {"one": DATA, "two": {"x": DATA["x"] / 10}}
    result = quantized(content, data, input_type="uint8", output_type="int8").model
    assert result_types(result, "FULLY_CONNECTED") == ["int8", "int8"]
    assert [graph.inputs[0].dtype for graph in read(result).graphs] == ["uint8", "uint8"]
    assert min(sqnr(content, result, data[key], key) for key in data) > 35


def test_a_signature_without_data_cannot_take_integers():
    content = to_bytes(tiny.two_signatures())
    with pytest.raises(RequestError, match=r"'triple/x'.*no range"):
        quantized(content, {"double": DATA}, input_type="int8")


def test_a_signature_that_the_model_calls_cannot_take_integers():
    model = tiny.branches()
    model = replace(model, signatures=[*model.signatures, Signature("then", 1, {"x": 0}, {"y": 0})])
    flags = {"flag": np.arange(16).reshape(16, 1) % 2 == 0}
    with pytest.raises(RequestError, match="itself calls this signature"):
        quantized(to_bytes(model), {"serving_default": DATA | flags}, input_type="int8")
