"""The graphs that converters emit, through the whole of `apply`."""

import pytest

from support.applying import applied
from support.examples import example, runner

BINARY = ["ADD", "SUB", "MUL", "DIV", "SQUARED_DIFFERENCE", "MINIMUM", "PRELU"]
SHAPES = {
    "repeated": "ADD({op}(x, x), x)",
    "constant_first": "{op}(random([4, 4], 3, 4), x)",
    "all_constant": "ADD(x, {op}(random([4, 4]), random([4, 4], 1, 2)))",
    "input_is_output": "[{op}(x, 3.0), x]",
    "scalars": "{op}(input([], 3, 4), input([], 1, 2))",
    "rank_6": "{op}(input([2, 1, 2, 1, 2, 2], 3, 4), input([2, 1, 1, 1, 2, 1], 1, 2))",
    "dynamic": "{op}(input([-1, 4], 3, 4), random([4], 1, 2))",
}
OTHERS = [
    "CONCATENATION(x)",
    "CONCATENATION(x, x, random([4, 4], 0, 9))",
    "CONCATENATION(x, input([0, 4]))",
    "PACK(input([]), 2.0, values_count=2)",
    "(SPLIT(0, x, num_splits=2, results=2))[1]",
    "RESHAPE(x, new_shape=[16])",
    "ADD(x, FILL(SHAPE(x, out_type=INT32), 2.0))",
    "MEAN(x, constant([], int32))",
    "SUM(x, [1, -1], keep_dims=true)",
    "MAXIMUM(x, -inf)",
    "ADD(x, 0.0, fused_activation_function=RELU6)",
    "MUL(x, 0.4, fused_activation_function=RELU_N1_TO_1)",
    "PADV2(x, [[1, 1], [0, 0]], input([]))",
    "PAD(x, constant([[1, 1], [0, 0]], int64))",
    "GATHER(random([9, 4]), input([3], 0, 8, int64))",
    "SELECT([true, false, true, true], x, MUL(x, 2.0))",
    "SELECT_V2(GREATER(ROUND(x), 1.0) as bool, x, 0.0)",
    "BATCH_MATMUL(x, x, adj_x=true)",
    "FULLY_CONNECTED(x, random([3, 4]))",
    "LEAKY_RELU(SUB(x, 1.5), alpha=-2.0)",
]


def check(graph, recipe):
    built = example(graph, x="input([4, 4], 1, 2)")  # Unused in some.
    summary = applied(runner(), built.content, data=built.data, recipe=recipe)
    assert summary.verified_on == ["xnnpack", "cpu"]
    assert summary.sqnr > 22


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("op", BINARY)
def test_arithmetic(op, shape):
    # The recipes take turns, so each operator and each shape meets both.
    turn = BINARY.index(op) + list(SHAPES).index(shape)
    check(SHAPES[shape].format(op=op), "int16x8" if turn % 2 else "int8")


@pytest.mark.parametrize("recipe", ["int8", "int16x8"])
@pytest.mark.parametrize("graph", OTHERS)
def test_other_families(graph, recipe):
    check(graph, recipe)
