import numpy as np
import pytest
from ai_edge_litert.interpreter import OpResolverType
from numpy.testing import assert_array_equal

from qrewrite.numerics.codec import dequantize, quantize, round_away, to_float16
from qrewrite.numerics.dtypes import limits, numpy_type
from qrewrite.numerics.format import Format, affine
from qrewrite.numerics.packing import pack
from qrewrite.numerics.scales import bias_format, symmetric
from support import flat

pytestmark = pytest.mark.filterwarnings("error")

CPU = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES


def around_ties(count):
    ties = np.arange(-count, count, dtype=np.float32) + np.float32(0.5)
    return np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])


def test_halves_round_away_from_zero():
    values = np.float32([0.5, -0.5, 2.5, -2.5, 0.49999997, 8388609, np.inf])
    assert round_away(values).tolist() == [1, -1, 3, -3, 0, 8388609, np.inf]


def test_the_fast_path_rounds_like_the_plain_one():
    values = around_ties(32767)
    assert_array_equal(quantize(values, affine("int16", 1)), round_away(values))


@pytest.mark.parametrize("dtype, zero", [("int8", 0), ("int8", -37), ("int16", 0), ("int16", 5)])
@pytest.mark.parametrize("scale", [0.25, 0.0137])
def test_quantize_matches_tflite_micro(dtype, zero, scale):
    pytest.importorskip("tflite_micro")
    values = np.append(around_ties(200), np.float32([1e6, -1e6])) * np.float32(scale)
    tensors = [flat.tensor("x", values.shape), flat.tensor("y", values.shape, dtype, scale, zero)]
    expected = flat.run_micro(flat.pack(flat.single("QUANTIZE", tensors)), values)
    assert_array_equal(quantize(values, affine(dtype, scale, zero)), expected)


@pytest.mark.parametrize("dtype", ["int2", "int4", "uint8", "int8", "int16", "int32", "int64"])
@pytest.mark.parametrize("zero", [0, 1])
def test_infinities_saturate_and_nan_is_the_zero_point(dtype, zero):
    low, high = limits(dtype)
    stored = quantize([-np.inf, np.inf, -3e38, 3e38, np.nan], affine(dtype, 1e-3, zero))
    assert stored.dtype == numpy_type(dtype)
    assert stored.tolist() == [low, high, low, high, zero]


def test_a_bias_keeps_24_bits_and_saturates_symmetrically():
    format = bias_format(np.float32([1]), "int64")
    assert quantize([1073741953, -1e30], format).tolist() == [1073741952, -(2**63 - 1)]


def test_weights_stay_in_the_narrow_range():
    assert quantize([-9, 0.5, 2.5], symmetric(7, "int4")).tolist() == [-7, 1, 3]
    assert quantize([-8, 8], symmetric(8, "int4", steps=8)).tolist() == [-8, 7]


def test_each_block_has_its_own_scale():
    format = Format("int4", np.float32([[1, 2], [4, 8]]), np.zeros(1, np.int64), block=2)
    values = np.float32([[1, -2, 2, 6], [4, -28, 8, 16]])
    assert quantize(values, format).tolist() == [[1, -2, 1, 3], [1, -7, 1, 2]]
    assert_array_equal(dequantize(quantize(values, format), format), values)


def test_scalars_keep_their_shape():
    format = affine("int8", 0.5, 3)
    assert quantize(1.0, format).shape == dequantize(5, format).shape == ()
    assert dequantize(quantize(1.0, format), format) == 1


@pytest.mark.parametrize("resolver", [CPU, OpResolverType.BUILTIN_REF])
@pytest.mark.parametrize(
    "dtype, axis",
    [
        *((dtype, axis) for dtype in ("int2", "int4", "uint8", "int8") for axis in (None, 0, 2)),
        ("int16", None),
    ],
)
def test_dequantize_matches_litert(dtype, axis, resolver):
    rng, shape, (low, high) = np.random.default_rng(1), (3, 5, 7), limits(dtype)
    count = 1 if axis is None else shape[axis]
    scale = rng.uniform(1e-3, 3, count)
    zero = 0 if dtype == "int16" else rng.integers(low, high + 1, count)
    stored = rng.integers(low, high + 1, shape).astype(numpy_type(dtype))
    tensors = [flat.tensor("q", shape, dtype, scale, zero, axis or 0), flat.tensor("y", shape)]
    model = flat.single("DEQUANTIZE", tensors, {0: pack(stored, dtype)})
    (expected,) = flat.run(flat.pack(model), resolver=resolver)
    found = dequantize(stored, affine(dtype, scale, zero, axis))
    # The vectorized kernel rounds `stored * scale` and `zero * scale` before it subtracts them.
    slack = (
        np.spacing(np.float32(scale[0] * (high - low))) if (resolver, axis) == (CPU, None) else 0
    )
    np.testing.assert_allclose(found, expected, rtol=0, atol=2 * slack)


def test_float16_never_overflows():
    halves = to_float16(np.float32([1e9, -np.inf, 0.1]))
    assert halves.tolist() == [65504, -65504, float(np.float16(0.1))]
