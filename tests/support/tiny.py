"""Tiny models with results that are easy to predict, for the tests of the runtime."""

import numpy as np
from flatbuffers import flexbuffers

from qrewrite.ir.constant import literal
from qrewrite.ir.edit import assemble
from qrewrite.ir.graph import Operator, Tensor
from qrewrite.ir.model import Model, Signature
from qrewrite.numerics.format import affine
from qrewrite.tflite.writer import to_bytes

WEIGHTS = np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32)


def real(name, *shape, **fields):
    return Tensor(name, "float32", shape, **fields)


def constant(name, values, dtype="float32"):
    data = literal(values, dtype)
    return Tensor(name, dtype, data.shape, data=data)


def find(model, name):
    return next(t for graph in model.graphs for t in graph.tensors if t.name == name)


def save(model, folder, name="model.tflite"):
    path = folder / name
    path.write_bytes(to_bytes(model))
    return path


def noise(*shape, seed=1):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def signed(graph, *inner):
    inputs = {tensor.name: port for port, tensor in enumerate(graph.inputs)}
    outputs = {tensor.name: port for port, tensor in enumerate(graph.outputs)}
    return Model([graph, *inner], [Signature("serving_default", 0, inputs, outputs)])


def times(factor, shape=(1, 4), prefix="", **fields):
    """A graph in which y = x * factor."""
    x, y = real(f"{prefix}x", *shape, **fields), real(f"{prefix}y", *shape, **fields)
    return assemble([x], [Operator("MUL", [x, constant("factor", factor)], [y])], [y])


def doubler(*shape, **fields):
    return signed(times(2, shape, **fields))


def dense(weights=WEIGHTS):
    """y = tanh(hidden), hidden = x @ weights.T"""
    x, hidden, y = real("x", 1, 4), real("hidden", 1, 3), real("y", 1, 3)
    operands = [x, constant("weights", weights), constant("bias", np.zeros(3))]
    operators = [Operator("FULLY_CONNECTED", operands, [hidden]), Operator("TANH", [hidden], [y])]
    return signed(assemble([x], operators, [y]))


def integer_dense(input_scale=1 / 127):
    """`dense` with int8 throughout, its interface included."""

    def int8(name, shape, scale, **fields):
        return Tensor(name, "int8", shape, affine("int8", scale), **fields)

    step = np.abs(WEIGHTS).max() / 127
    x, hidden = int8("x", (1, 4), input_scale), int8("hidden", (1, 3), 4 / 127)
    weights = int8("weights", (3, 4), step, data=literal(np.round(WEIGHTS / step), "int8"))
    bias = constant("bias", np.zeros(3), "int32")
    bias.format = affine("int32", step * input_scale)
    y = int8("y", (1, 3), 1 / 128)
    operators = [
        Operator("FULLY_CONNECTED", [x, weights, bias], [hidden], version=4),
        Operator("TANH", [hidden], [y], version=2),
    ]
    return signed(assemble([x], operators, [y]))


def difference():
    """y = a - b, with a signature that lists b first and tensors that have other names."""
    a, b, y = real("first:0", 1, 4), real("second:0", 1, 4), real("y", 1, 4)
    graph = assemble([a, b], [Operator("SUB", [a, b], [y])], [y])
    return Model([graph], [Signature("serving_default", 0, {"b": 1, "a": 0}, {"y": 0})])


def lookup():
    ids, y = Tensor("ids", "int32", (1, 2)), real("y", 1, 2, 4)
    return signed(assemble([ids], [Operator("GATHER", [constant("w", WEIGHTS), ids], [y])], [y]))


def two_signatures():
    """`double` takes four values and `triple` two; both call them x."""
    graphs = [times(2, (1, 4), "double/"), times(3, (1, 2), "triple/")]
    keys = enumerate(["double", "triple"])
    return Model(graphs, [Signature(key, graph, {"x": 0}, {"y": 0}) for graph, key in keys])


def branches():
    """y = x * 2 if flag else x * -3"""
    flag, x, y = Tensor("flag", "bool", (1,)), real("x", 1, 4), real("y", 1, 4)
    choice = Operator("IF", [flag, x], [y], {"then_subgraph_index": 1, "else_subgraph_index": 2})
    inner = times(2, prefix="then/"), times(-3, prefix="else/")
    return signed(assemble([flag, x], [choice], [y]), *inner)


def composite():
    x, y = real("x", 1, 4), real("y", 1, 4)
    options = {"name": "test.double", "decomposition_subgraph_index": 1}
    options["composite_attributes"] = bytes(flexbuffers.Dumps({}))
    call = Operator("STABLEHLO_COMPOSITE", [x], [y], options)
    return signed(assemble([x], [call], [y]), times(2, prefix="inner/"))


def loop(factor=0.5):
    """Multiplies x by the factor while it is above 1."""
    x, y, tested, go = real("x", 1), real("y", 1), real("tested", 1), Tensor("go", "bool", (1,))
    condition = assemble([tested], [Operator("GREATER", [tested, constant("1", 1)], [go])], [go])
    repeat = Operator("WHILE", [x], [y], {"cond_subgraph_index": 1, "body_subgraph_index": 2})
    return signed(assemble([x], [repeat], [y]), condition, times(factor, (1,), "body/"))


def running_sum():
    """y = the sum of every x so far, kept in a resource variable that starts at 100."""

    def handle():
        return Operator("VAR_HANDLE", [], [Tensor("handle", "resource", ())], {"shared_name": "s"})

    first, start = handle(), real("start", 1, 1)
    setting_up = [
        first,
        Operator("ADD", [constant("sixty", [[60]]), constant("forty", [[40]])], [start]),
        Operator("ASSIGN_VARIABLE", [*first.outputs, start], []),
    ]
    second, x, before, y = handle(), real("x", 1, 1), real("before", 1, 1), real("y", 1, 1)
    operators = [
        Operator("CALL_ONCE", [], [], {"init_subgraph_index": 1}),
        second,
        Operator("READ_VARIABLE", [*second.outputs], [before]),
        Operator("ADD", [before, x], [y]),
        Operator("ASSIGN_VARIABLE", [*second.outputs, y], []),
    ]
    return signed(assemble([x], operators, [y]), assemble([], setting_up, []))


def lstm(steps=6, time_major=False, layer_norm=False):
    """Four inputs and three cells. The gates are in the order input, forget, cell, output."""
    front = (steps, 1) if time_major else (1, steps)
    x, y = real("x", *front, 4), real("y", *front, 3)
    operands = [
        x,
        *(constant(f"forward{gate}", 2 * noise(3, 4, seed=gate)) for gate in range(4)),
        *(constant(f"recurrent{gate}", noise(3, 3, seed=4 + gate)) for gate in range(4)),
        *[None] * 3,
        *(constant(f"bias{gate}", np.zeros(3)) for gate in range(4)),
        *[None] * 2,
        *(real(name, 1, 3, is_variable=True) for name in ("state", "cell")),
        *(constant(f"norm{gate}", np.ones(3)) if layer_norm else None for gate in range(4)),
    ]
    options = {"fused_activation_function": "TANH"} | ({"time_major": True} if time_major else {})
    intermediates = [real(f"intermediate{place}") for place in range(5)]
    layer = Operator("UNIDIRECTIONAL_SEQUENCE_LSTM", operands, [y], options, intermediates)
    return signed(assemble([x], [layer], [y]))


def aborting():
    """An integer addition whose output scale makes LiteRT abort the process."""
    x = Tensor("x", "int8", (1, 4), affine("int8", 1.0))
    y = Tensor("y", "int8", (1, 4), affine("int8", 1e-9))
    return signed(assemble([x], [Operator("ADD", [x, x], [y], version=2)], [y]))
