"""Thousands of like-signed products of 16 and 8 bits pass what 32 bits hold."""

import pytest

from support.examples import example
from support.running import quantized, sqnr

SLIDING = "padding=VALID, stride_h=1, stride_w=1"
IMAGE = "input([1, 4, 4, 256], 0.5, 1)"
LAYERS = {
    "dense": "FULLY_CONNECTED(input([1, 4096], 0.5, 1), random([2, 4096], 0.5, 1), BIAS)",
    "convolution": f"CONV_2D({IMAGE}, random([2, 4, 4, 256], 0.5, 1), BIAS, {SLIDING})",
    "depthwise": "DEPTHWISE_CONV_2D(input([1, 48, 48, 2], 0.5, 1), random([1, 48, 48, 2], 0.5, 1),"
    f" BIAS, depth_multiplier=1, {SLIDING})",
    "transposed": f"TRANSPOSE_CONV([1, 7, 7, 2], random([2, 4, 4, 256], 0.5, 1), {IMAGE}, BIAS,"
    f" {SLIDING})",
}


@pytest.mark.parametrize("bias_type", [None, "int32"])
@pytest.mark.parametrize(
    "layer, bias",
    # LiteRT runs no float convolution of the other two kinds without a bias.
    [*((layer, "random([2])") for layer in LAYERS), ("dense", "none"), ("transposed", "none")],
)
def test_it_does_not_overflow(layer, bias, bias_type):
    built = example(LAYERS[layer].replace("BIAS", bias))
    data = {name: values[:4] for name, values in built.data.items()}
    summary = quantized(built.content, data, precision="a16w8", compat=False, bias_type=bias_type)
    assert "int16" in summary.operators
    assert sqnr(built.content, summary.model, data) > 40


def test_nor_does_a_product_of_two_activations():
    built = example("BATCH_MATMUL(input([1, 2, 512], 0.5, 1), input([1, 512, 2], 0.5, 1))")
    summary = quantized(built.content, built.data, "int16x8", allow_float=False)
    assert sqnr(built.content, summary.model, built.data) > 40
