import numpy as np
import pytest

from qrewrite.tflite.reader import read
from qrewrite.tflite.writer import to_bytes
from support import flat, tiny
from support.examples import example
from support.running import operators, quantized, sqnr
from support.shared import SHARED, corpus, needs_shared


def restored(content):
    result = quantized(content, recipe="float32").model
    tensors = [tensor for op in operators(result) for tensor in op.tensors()]
    assert not [tensor for tensor in tensors if tensor.format or tensor.dtype == "float16"]
    return result


@pytest.fixture(scope="module")
def network():
    return example(
        "SOFTMAX(FULLY_CONNECTED(ADD(RESHAPE(conv, [1, 64]), row), random([32, 64], -0.2, 0.2)),"
        " beta=1.0)",
        conv="CONV_2D(input([1, 4, 4, 2]), random([4, 3, 3, 2]), random([4]),"
        " stride_h=1, stride_w=1)",
        row="EMBEDDING_LOOKUP(input([1], 0, 31, int32), random([32, 64]))",
    )


@pytest.mark.parametrize(
    "recipe, settings, least",
    [
        ("compat", {}, 25),
        ("compat", {"input_type": "uint8", "output_type": "uint8"}, 25),
        ("int16x8", {"input_type": "int16", "bias_type": "int32"}, 25),
        ("dynamic", {}, 25),
        ("weight-only", {}, 25),
        ("float16", {}, 50),
        ("int4", {}, 10),
    ],
)
def test_the_result_of_every_recipe(network, recipe, settings, least):
    narrow = quantized(network.content, network.data, recipe, **settings).model
    assert len(narrow) != len(network.content)
    result = restored(narrow)
    assert [op.kind for op in operators(result)] == [op.kind for op in operators(network.content)]
    assert sqnr(network.content, result, network.data) > least


@pytest.mark.parametrize(
    "model, data",
    [
        (tiny.lstm(layer_norm=True), {"x": tiny.noise(8, 1, 6, 4)}),
        (tiny.running_sum(), {"x": tiny.noise(8, 1, 1)}),
        (tiny.branches(), {"flag": np.arange(8).reshape(8, 1) % 2 == 0, "x": tiny.noise(8, 1, 4)}),
    ],
    ids=["lstm", "variable", "branches"],
)
def test_state_and_subgraphs(model, data):
    content = to_bytes(model)
    narrow = quantized(content, data, allow_float=False).model
    assert sqnr(content, restored(narrow), data) > 30


def test_uint8_layers_get_back_the_activation_that_their_range_implied():
    built = example(
        "CONV_2D(x, w, b, stride_h=1, stride_w=1) as format(uint8, 6 / 255)",
        x="input([1, 4, 4, 2], -4, 4, format(uint8, 8 / 255, 128))",
        w="constant(random([4, 3, 3, 2]), format(uint8, 0.009, 120))",
        b="constant(random([4]), format(int32, 8 / 255 * 0.009))",
    )
    assert sqnr(built.content, restored(built.content), built.data) > 35


def test_a_float_model_is_left_as_it_is(network):
    assert restored(network.content) == to_bytes(network.model)


@needs_shared
@pytest.mark.parametrize("name", ["dscnn_kws_hybrid", "blazeface_sparse"])
def test_shipped_models(name):
    content = (corpus() / name / "model.tflite").read_bytes()
    [samples] = np.load(corpus() / name / "eval.npz").values()
    data = {read(content).graphs[0].inputs[0].name: samples[:2]}
    assert sqnr(content, restored(content), data) > 25


@needs_shared
def test_a_model_from_the_converter():
    content = (SHARED / "corpus" / "calibrated" / "fc_qat.tflite").read_bytes()
    data = {"input_1": np.abs(tiny.noise(4, 1, 28, 28)) / 8}
    assert sqnr(content, restored(content), data) > 25


@pytest.mark.parametrize("dtype, zero", [("int8", -7), ("uint8", 200), ("int16", 0)])
def test_constants_become_what_tflite_micro_computes(dtype, zero):
    pytest.importorskip("tflite_micro")
    limits = np.iinfo(dtype)
    stored = np.arange(limits.min, limits.max + 1).astype(dtype)
    tensors = [flat.tensor("q", stored.shape, dtype, 0.0123, zero), flat.tensor("y", stored.shape)]
    wanted = flat.run_micro(flat.pack(flat.single("DEQUANTIZE", tensors)), stored)
    result = restored(flat.pack(flat.single("DEQUANTIZE", tensors, {0: stored})))
    np.testing.assert_array_equal(read(result).graphs[0].outputs[0].data.array(), wanted)


def test_every_float16_becomes_what_litert_computes():
    stored = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    tensors = [flat.tensor("q", stored.shape, "float16"), flat.tensor("y", stored.shape)]
    [wanted] = flat.run(flat.pack(flat.single("DEQUANTIZE", tensors, version=3)), stored)
    result = restored(flat.pack(flat.single("DEQUANTIZE", tensors, {0: stored}, version=3)))
    np.testing.assert_array_equal(read(result).graphs[0].outputs[0].data.array(), wanted)
