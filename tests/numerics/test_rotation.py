import numpy as np
import pytest

from qrewrite.numerics.rotation import rotate


@pytest.mark.parametrize("size", [1, 7, 64, 96, 576, 1024])
def test_the_map_is_orthogonal_and_spreads_every_channel(size):
    matrix = rotate(np.eye(size, dtype=np.float32), size)
    np.testing.assert_allclose(matrix @ matrix.T, np.eye(size), atol=1e-5)
    assert np.abs(matrix).max() < 1.42 / size**0.5


def test_equal_values_do_not_gather_in_one_place():
    assert np.abs(rotate(np.ones(576, np.float32), 576)).max() < 5


def test_blocks_are_rotated_alike_and_apart():
    rows = np.random.default_rng(0).normal(size=(3, 48)).astype(np.float32)
    one_by_one = np.hstack([rotate(part, 24) for part in np.hsplit(rows, 2)])
    np.testing.assert_allclose(rotate(rows, 24), one_by_one, atol=1e-6)
