import numpy as np
import pytest
from numpy.testing import assert_array_equal

from qrewrite.numerics.dtypes import DTYPES, byte_size, limits, numpy_type
from qrewrite.numerics.packing import pack, unpack, unpack_strings
from qrewrite.tflite.layout import enum_values


def test_every_type_of_the_schema_is_known():
    assert set(DTYPES) == {name.lower() for name in enum_values("TensorType")}


def test_the_first_element_takes_the_low_bits():
    assert pack(np.int8([1, -8, -1]), "int4").tobytes() == b"\x81\x0f"
    assert pack(np.int8([1, -2, -1, 0, 1]), "int2").tolist() == [0b00_11_10_01, 0b01]


@pytest.mark.parametrize("dtype", ["int2", "int4", "uint4", "int8", "int32"])
def test_any_run_of_elements_unpacks(dtype):
    low, high = limits(dtype)
    values = np.random.default_rng(0).integers(low, high + 1, 23).astype(numpy_type(dtype))
    packed = pack(values, dtype)
    assert packed.size == byte_size(dtype, 23)
    for start in range(24):
        for stop in range(start, 24):
            assert_array_equal(unpack(packed, dtype, start, stop), values[start:stop], strict=True)


def test_strings():
    octets = np.frombuffer(np.int32([2, 16, 18, 21]).tobytes() + b"noyes", np.uint8)
    assert unpack_strings(octets).tolist() == [b"no", b"yes"]
    with pytest.raises(ValueError, match="offsets"):
        unpack_strings(octets[:-1])
    with pytest.raises(ValueError, match="count"):
        unpack_strings(octets[:12])
