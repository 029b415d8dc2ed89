import numpy as np
import pytest
from numpy.testing import assert_array_equal

from qrewrite.numerics.dtypes import limits, numpy_type
from qrewrite.numerics.fixed_point import requantize, split_multiplier
from qrewrite.numerics.format import affine
from support import flat

PAIRS = [
    *(("int8", target) for target in ("int8", "uint8", "int16", "int32")),
    *(("int16", target) for target in ("int8", "int16", "int32")),
    *(("int32", target) for target in ("int8", "int16")),
    ("uint8", "int8"),
]
# Powers of two make ties, large ratios saturate, and the extremes underflow and wrap.
RATIOS = [1, 1 / 2, 1 / 4, 3 / 8, 1 / 256, 1 / 7.3, 0.999999, 1.5, 257, 2**-20, 1e-11, 2**17 + 1]


@pytest.mark.parametrize("source, target", PAIRS)
def test_requantize_matches_tflite_micro(source, target):
    pytest.importorskip("tflite_micro")
    rng, (low, high) = np.random.default_rng(2), limits(source)
    values = [np.arange(-1100, 1100).clip(low, high), rng.integers(low, high, 2000), [low, high]]
    stored = np.concatenate(values).astype(numpy_type(source))
    for ratio in RATIOS:
        zeros = [int(rng.integers(0, 128)) if "int8" in dtype else 0 for dtype in (source, target)]
        before, after = (source, ratio * 0.03, zeros[0]), (target, 0.03, zeros[1])
        tensors = [flat.tensor("x", stored.shape, *before), flat.tensor("y", stored.shape, *after)]
        expected = flat.run_micro(flat.pack(flat.single("QUANTIZE", tensors)), stored)
        result = requantize(stored, affine(*before), affine(*after))
        assert_array_equal(result, expected, f"at the ratio {ratio}", strict=True)


def test_a_mantissa_that_rounds_up_to_one_is_halved():
    assert split_multiplier(1 - 2**-40) == split_multiplier(1) == (2**30, 1)
    assert split_multiplier(2**-40) == split_multiplier(0) == (0, 0)


def test_channels_convert_by_way_of_float():
    source, target = affine("int8", [1, 2], axis=0), affine("int16", 0.5)
    assert requantize(np.int8([3, -3]), source, target).tolist() == [6, -12]
