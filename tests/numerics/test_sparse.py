import numpy as np
import pytest

from qrewrite.numerics.sparse import Compressed, Sparsity


def rows(segments, indices):
    return Compressed(np.uint8(segments), np.uint8(indices))


def test_compressed_rows():
    sparsity = Sparsity((0, 1), (), (3, rows([0, 2, 2, 3], [0, 3, 1])))
    assert sparsity.count((3, 4)) == 3
    dense = sparsity.densify(np.int8([6, 9, 5]), (3, 4))
    assert dense.tolist() == [[6, 0, 0, 9], [0, 0, 0, 0], [0, 5, 0, 0]]


def test_compressed_columns():
    sparsity = Sparsity((1, 0), (), (2, rows([0, 1, 2], [2, 0])))
    assert sparsity.densify(np.int8([6, 9]), (3, 2)).tolist() == [[0, 9], [0, 0], [6, 0]]


def test_blocks():
    sparsity = Sparsity((0, 1, 2, 3), (0, 1), (2, rows([0, 1, 2], [1, 0]), 2, 2))
    dense = sparsity.densify(np.arange(1, 9), (4, 4))
    assert dense.tolist() == [[0, 0, 1, 2], [0, 0, 3, 4], [5, 6, 0, 0], [7, 8, 0, 0]]


@pytest.mark.parametrize(
    "sparsity, cause",
    [
        (Sparsity((0,), (), (2,)), "rank"),
        (Sparsity((0, 1), (), (2, 5)), "dense level"),
        (Sparsity((0, 1), (), (2, rows([0, 1], [0]))), "segments"),
        (Sparsity((0, 1), (), (2, rows([0, 1, 2], [0, 4]))), "out of range"),
        (Sparsity((0, 1), (), (2, rows([0, 2, 1], [0]))), "out of range"),
        (Sparsity((0, 1, 2), (7,), (2, 2, 2)), "wrong dimension"),
        (Sparsity((0, 1, 2), (1,), (2, 1, 3)), "divide"),
    ],
)
def test_a_layout_that_does_not_fit_is_refused(sparsity, cause):
    with pytest.raises(ValueError, match=cause):
        sparsity.count((2, 4))
