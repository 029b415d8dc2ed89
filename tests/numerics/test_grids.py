"""The search for the step on which weights lie."""

import numpy as np
import pytest

from qrewrite.numerics.grids import grid_steps

INT8, INT4 = (-127, 127), (-8, 7)


def test_steps_come_back_exactly_from_short_and_sparse_rows():
    random = np.random.default_rng(0)
    integers = random.integers(-90, 110, (3000, 20)).astype(np.float32)
    integers[::2, :10], integers[:, -1], integers[5] = 0, 1, 0
    steps = random.uniform(1e-4, 1, 3000).astype(np.float32)
    steps[5] = 0
    assert np.array_equal(grid_steps(integers * steps[:, None], INT8), steps)


@pytest.mark.parametrize("stray", [0.501, 8, -9, np.inf, np.nan])
def test_one_value_off_the_grid_refutes_it(stray):
    rows = np.tile(np.arange(-8, 8, dtype=np.float32), (4, 1))
    assert grid_steps(rows, INT4).tolist() == [1] * 4
    rows[3, 12] = stray
    assert grid_steps(rows, INT4) is None
