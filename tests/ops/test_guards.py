"""Data beyond the calibrated range saturates. It neither stops the interpreter nor wraps around."""

import numpy as np
import pytest

from qrewrite.authoring.examples.building import evaluate
from support.entries import INTEGER_TYPES, operators, quantized
from support.examples import example, runner

each_precision = pytest.mark.parametrize("precision", INTEGER_TYPES)


def result(graph, precision, *values):
    model = quantized(example(graph), precision)
    assert operators(model, graph.split("(")[0])[0].outputs[0].format
    [[output]] = evaluate(runner(), model, [np.float32([values])], 1)
    return output.tolist()


@each_precision
@pytest.mark.parametrize("sign", [1, -1])
def test_a_divisor_of_zero_gives_the_largest_quotient(precision, sign):
    low, high = sorted([sign, 2 * sign])
    quotients = result(f"DIV([1.0, 1.0], input([2], {low}, {high}))", precision, 0, 2 * sign)
    assert quotients == pytest.approx([sign, sign / 2], abs=0.03)


@each_precision
def test_the_root_of_a_negative_is_zero(precision):
    roots = result("SQRT(SUB(input([2], 2, 5), 1.0))", precision, 0.5, 5)
    assert roots == pytest.approx([0, 2], abs=0.03)


@each_precision
def test_the_negation_of_what_saturates_is_positive(precision):
    opposites = result("NEG(input([2], -1, 3))", precision, -50, 3)
    assert opposites == pytest.approx([3 if precision == "a16w8" else 1, -3], abs=0.03)
