import numpy as np
import pytest
from ai_edge_litert import _pywrap_tensorflow_lite_calibration_wrapper as oracle
from numpy.testing import assert_array_equal

from qrewrite.numerics.codec import quantize
from qrewrite.numerics.dtypes import limits
from qrewrite.numerics.format import Range, affine
from qrewrite.numerics.scales import asymmetric, bias_format, bias_guard, symmetric
from qrewrite.tflite.reader import read
from support import flat

pytestmark = pytest.mark.filterwarnings("error")

TINY = np.finfo(np.float32).tiny
EXTREMES = [0, 1e-45, 1e-30, 3e38, 1e300, np.inf, np.nan]


def test_the_documented_examples():
    assert asymmetric(Range(-1, 2.2), "int8") == affine("int8", 0.012549019418656826, -48)
    assert asymmetric(Range(-1, 2.2), "uint8") == affine("uint8", 0.012549019418656826, 80)
    assert symmetric(2.2, "int16") == affine("int16", 6.714072515023872e-05)


def test_a_range_is_widened_to_hold_zero():
    assert asymmetric(Range(1, 255), "int8") == affine("int8", 1, -128)
    assert asymmetric(Range(-255, -9), "int8") == affine("int8", 1, 127)


def test_an_all_zero_tensor_has_a_scale_of_one():
    assert symmetric(0, "int8") == affine("int8", 1)


@pytest.mark.parametrize("dtype", ["int2", "int4", "int8", "int16"])
def test_products_of_scales_are_always_normal(dtype):
    formats = [asymmetric(Range(-low, high), dtype) for low in EXTREMES for high in EXTREMES]
    guarded = bias_guard(np.zeros(len(EXTREMES)), np.array(EXTREMES), 1e-30)
    formats += [symmetric(np.array(EXTREMES), dtype, 0), symmetric(guarded, dtype, 0)]
    scales = np.concatenate([format.scale for format in formats])
    products = np.outer(scales, scales).reshape(-1)
    assert products.min() >= TINY and np.isfinite(products).all()
    assert np.isfinite(bias_format(products, "int32").reciprocal).all()
    low, high = limits(dtype)
    assert all(low <= format.zero.min() <= format.zero.max() <= high for format in formats)


def quantized_by_the_oracle(weights, bias, span, activations, per_channel):
    """The input, weights and bias of a convolution that the C++ quantized."""
    rows, columns = weights.shape[0], weights.shape[-1]
    shapes = {"x": [1, 1, 1, columns], "w": weights.shape, "b": [rows], "y": [1, 1, 1, rows]}
    tensors = [flat.tensor(name, shape) for name, shape in shapes.items()]
    for tensor in tensors[0], tensors[3]:
        tensor.quantization = flat.schema.QuantizationParametersT([span.min], [span.max])
    strides = flat.options("Conv2DOptions", strideW=1, strideH=1)
    content = flat.pack(flat.single("CONV_2D", tensors, {1: weights, 2: bias}, **strides))
    wrapper = oracle.CalibrationWrapper(content, [], [])
    kind, wide = np.dtype(activations).num, np.dtype("i4" if activations == "int8" else "i8").num
    result = wrapper.QuantizeModel(kind, kind, False, kind, wide, not per_channel, False)
    return read(result).graphs[0].operators[0].inputs


@pytest.mark.parametrize("activations", ["int8", "int16"])
@pytest.mark.parametrize("per_channel", [True, False])
def test_formats_and_integers_match_the_cpp_quantizer(activations, per_channel):
    rng = np.random.default_rng(3)
    for _ in range(25):
        magnitudes = 10 ** rng.uniform(-9, 1, (16, 1, 1, 1)) * 10 ** rng.uniform(-9, 0)
        weights = (rng.standard_normal((16, 1, 1, 300)) * magnitudes).astype(np.float32)
        bias = rng.standard_normal(16, np.float32)
        span = Range(*np.sort(rng.standard_normal(2, np.float32) * 5).tolist())
        x, w, b = quantized_by_the_oracle(weights, bias, span, activations, per_channel)

        if activations == "int8":
            assert x.format == asymmetric(span, "int8")
        else:
            assert x.format == symmetric(max(map(abs, span)), "int16")
        absmax = np.abs(weights).max((1, 2, 3) if per_channel else None)
        format = symmetric(bias_guard(absmax, bias, x.format.scale.item()), "int8", 0)
        assert w.format == format
        assert_array_equal(w.data.array(), quantize(weights, format))
        format = bias_format(x.format.scale * format.scale, b.dtype)
        assert b.format == format
        assert_array_equal(b.data.array(), quantize(bias, format))
