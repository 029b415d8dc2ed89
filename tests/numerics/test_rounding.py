import numpy as np
import pytest

from qrewrite.numerics.rounding import compensated, covariance


def layer(columns, rows=24, seed=0):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(2000, 8)) @ rng.normal(size=(8, columns))
    inputs += 0.3 * rng.normal(size=inputs.shape)
    weights = rng.normal(size=(rows, columns)).astype(np.float32)
    return weights, inputs, (inputs.T @ inputs / len(inputs)).astype(np.float32)


def noise(weights, rounded, inputs):
    return np.mean((inputs @ (weights - rounded).T) ** 2)


@pytest.mark.parametrize("per_block", [False, True])
def test_errors_cancel_on_correlated_inputs(per_block):
    weights, inputs, second = layer(96)
    blocks = np.abs(weights).reshape(24, 3 if per_block else 1, -1).max(-1) / 7
    scale = blocks.repeat(32, 1) if per_block else blocks
    integers = compensated(weights, second, scale, (-8, 7), 0.01)
    assert integers.min() >= -8 and integers.max() <= 7
    nearest = np.rint(weights / scale) * scale
    assert noise(weights, integers * scale, inputs) < noise(weights, nearest, inputs) / 4


@pytest.mark.parametrize("second", [np.eye(40), np.zeros((40, 40)), -np.eye(40)])
def test_without_correlation_each_weight_goes_to_the_nearest(second):
    weights = layer(40)[0]
    scale = np.abs(weights).max(1, keepdims=True) / 127
    integers = compensated(weights, second, scale, (-127, 127), 0.01)
    np.testing.assert_array_equal(integers, np.rint(weights / scale))


def test_groups_are_rounded_apart():
    weights, _, second = layer(9)
    scale = np.full((1, 1), 0.05, np.float32)
    both = compensated(
        np.stack([weights, weights]), np.stack([second, np.eye(9)]), scale, (-127, 127), 0.01
    )
    np.testing.assert_array_equal(both[0], compensated(weights, second, scale, (-127, 127), 0.01))
    np.testing.assert_array_equal(both[1], np.rint(weights / scale))


def test_covariance_ignores_an_offset():
    inputs = layer(5)[1] + 3
    found = covariance(inputs.T @ inputs / len(inputs), inputs.mean(0))
    np.testing.assert_allclose(found, np.cov(inputs.T, bias=True), atol=1e-9)
