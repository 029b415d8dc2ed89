import numpy as np
import pytest

from qrewrite.ir.constant import literal
from qrewrite.ir.edit import assemble
from qrewrite.ir.graph import Operator, Tensor
from qrewrite.ir.model import Model, Signature
from qrewrite.ir.verify import InvalidModelError, verify
from qrewrite.numerics.format import Format, affine


@pytest.fixture
def model():
    x, y, z = (Tensor(name, "int8", (2, 4), affine("int8", 1)) for name in "xyz")
    operators = [Operator("ABS", [x], [y]), Operator("NEG", [y], [z], rule="Negate")]
    model = Model([assemble([x], operators, [z])])
    verify(model)
    return model


def blocks(scale, block):
    return Format("int8", np.float32(scale), np.zeros(1, np.int64), block=block)


@pytest.mark.parametrize(
    "field, value, cause",
    [
        ("format", affine("int8", 0), "not positive"),
        ("format", affine("int8", [1, 0], axis=0), "not positive"),
        ("format", affine("int8", np.nan), "not positive"),
        ("format", affine("int8", np.inf), "not finite"),
        ("format", affine("int8", 1, 128), "zero point 128"),
        ("format", affine("int16", 1), "format for int16"),
        ("format", affine("int8", [1, 1], axis=1), "2 scales along axis 1"),
        ("format", affine("int8", [1, 1]), "no axis"),
        ("format", blocks([[1], [1]], 2), "2 blocks of 2"),
        ("format", blocks([[1], [1e5]], 4), "not finite when stored"),
        ("dtype", "int3", "unknown type"),
        ("shape", (-1, 4), "negative shape"),
        ("data", literal(np.zeros((2, 4), np.int8)), "writes to the constant"),
        ("readers", {}, "wrong list of readers"),
        ("producer", None, "not the only producer"),
    ],
)
def test_a_broken_tensor(model, field, value, cause):
    setattr(model.graphs[0].operators[0].outputs[0], field, value)
    with pytest.raises(InvalidModelError, match=cause):
        verify(model)


def test_data_of_another_shape():
    tensor = Tensor("c", "int8", (3,), data=literal(np.int8([1, 2])))
    with pytest.raises(InvalidModelError, match=r"is int8\[3\] but holds int8\[2\]"):
        verify(Model([assemble([], [], [tensor])]))


def test_a_constant_channel_may_have_a_scale_of_zero():
    tensor = Tensor("c", "int8", (2,), affine("int8", [1, 0], axis=0), literal(np.int8([1, 0])))
    assert verify(Model([assemble([], [], [tensor])])) is None


def test_a_wrong_order_names_the_rule(model):
    entry, first, second, end = model.graphs[0].nodes
    model.graphs[0].nodes = dict.fromkeys([entry, second, first, end])
    with pytest.raises(InvalidModelError, match=r"rule Negate.*before it is made"):
        verify(model)


def test_a_tensor_outside_its_graph(model):
    model.graphs[0].tensors.popitem()
    with pytest.raises(InvalidModelError, match="not in its graph"):
        verify(model)


@pytest.mark.parametrize("graph, port", [(1, 0), (0, 1)])
def test_a_stale_signature(model, graph, port):
    model.signatures.append(Signature("run", graph, {"x": port}, {}))
    with pytest.raises(InvalidModelError, match="names a missing"):
        verify(model)
