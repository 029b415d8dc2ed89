from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from qrewrite.ir import constant
from qrewrite.ir.constant import decoded, derived, encoded, halved, literal
from qrewrite.numerics.codec import dequantize, quantize
from qrewrite.numerics.format import Format, affine
from qrewrite.numerics.packing import pack
from qrewrite.numerics.scales import symmetric

pytestmark = pytest.mark.filterwarnings("error")

VALUES = np.random.default_rng(0).standard_normal((37, 3, 9), np.float32)
BLOCKS = np.abs(VALUES).reshape(-1, 3, 3).max(-1) / 7
FORMATS = {
    "tensor": affine("uint8", 0.02, 120),
    "rows": symmetric(np.abs(VALUES).max((1, 2)), "int4", 0),
    "columns": symmetric(np.abs(VALUES).max((0, 1)), "int2", 2),
    "blocks": Format("int4", BLOCKS, np.zeros(1, np.int64), block=3),
}


@pytest.fixture(autouse=True)
def tiny_chunks(monkeypatch):
    monkeypatch.setattr(constant, "CHUNK_ELEMENTS", 90)


def stored_bytes(data):
    return b"".join(piece().tobytes() for piece in data.pieces())


@pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)
def test_chunks_give_what_the_whole_would(format):
    data, expected = encoded(literal(VALUES), format), quantize(VALUES, format)
    assert len(data.spans()) > 5
    assert_array_equal(data.array(), expected, strict=True)
    assert_array_equal(data.rows(3, 8), expected[3:8])
    assert stored_bytes(data) == pack(expected, format.dtype).tobytes()
    assert data.digest() == literal(expected, format.dtype).digest()
    assert_array_equal(decoded(data, format).array(), dequantize(expected, format), strict=True)


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_measures_leave_out_values_that_are_not_finite(axis):
    clean, dirty = VALUES.copy(), VALUES.copy()
    clean[5], clean[20, 1, :2] = 0, 0
    dirty[5], dirty[20, 1, :2] = np.nan, (np.inf, -np.inf)
    data = literal(dirty)
    others = tuple({0, 1, 2} - {axis % 3})
    assert_array_equal(data.absmax(axis), np.abs(clean).max(others), strict=True)
    assert data.absmax().tolist() == [np.abs(clean).max()]
    assert data.extent() == (clean.min(), clean.max())


def test_the_lowest_integer_has_a_positive_magnitude():
    assert literal(np.int8([[-128, 3]])).absmax(1).tolist() == [128, 3]


@pytest.mark.parametrize("values", [np.zeros((0, 3)), np.zeros((3, 0)), np.full(2, np.nan)])
def test_nothing_to_measure(values):
    data = literal(values, "float32")
    assert data.extent() == (0, 0)
    assert data.absmax(0).tolist() == [0] * len(values)
    assert encoded(data, affine("int8", 1)).array().shape == values.shape


def test_scalars():
    data = encoded(literal(-2.0, "float32"), affine("int8", 0.5))
    assert (data.shape, data.array().shape, data.array().item()) == ((), (), -4)
    assert data.absmax().tolist() == [4]


def test_a_constant_cannot_be_changed():
    values = np.ones(4, np.float32)
    data = literal(values)
    values[0] = 9
    assert data.array().tolist() == [1] * 4
    for array in data.array(), halved(data).array(), halved(literal(VALUES)).array():
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_a_recipe_runs_only_on_demand_and_in_chunks():
    asked = []

    def rows(start, stop):
        asked.append(stop - start)
        return VALUES[start:stop]

    data = halved(derived("float32", VALUES.shape, rows))
    assert not asked
    assert_array_equal(decoded(data, None).array(), VALUES.astype(np.float16))
    assert max(asked) == 3 and sum(asked) == 37


def test_a_recipe_may_measure_another_constant():
    inner = literal(VALUES)
    outer = derived("float32", VALUES.shape, lambda a, b: VALUES[a:b] / inner.absmax())
    assert outer.absmax().tolist() == [1]


def test_equal_recipes_have_one_origin():
    source, format = literal(VALUES), FORMATS["rows"]
    assert encoded(source, format).origin == encoded(source, replace(format)).origin
    assert encoded(source, format).origin != encoded(source, replace(format, limits=None)).origin
    assert encoded(source, format).origin != encoded(literal(-VALUES), format).origin
