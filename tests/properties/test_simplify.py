import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from qrewrite.ir.text import render
from qrewrite.tflite.reader import read
from support.applying import applied
from support.examples import runner
from support.layout_graphs import LayoutGraph


def simplified(content):
    return applied(runner(), content, recipe="simplify").model


def answers(content, sample):
    plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=plain)
    return interpreter.get_signature_runner()(x=sample)


def interface(content):
    graph = read(content).graphs[0]
    return [(t.name, t.shape_signature or t.shape) for t in (*graph.inputs, *graph.outputs)]


def operators(content):
    return len(read(content).graphs[0].operators)


@pytest.mark.parametrize("seed", [*range(80), 375])  # The last tempts LiteRT to overwrite.
def test_simplify_keeps_the_result_adds_no_operator_and_settles(seed):
    graph = LayoutGraph(seed)
    result = simplified(graph.content)
    assert interface(result) == interface(graph.content)
    for sample in graph.samples():
        found = answers(result, sample)
        for name, wanted in answers(graph.content, sample).items():
            np.testing.assert_allclose(found[name], wanted, rtol=1e-4, atol=1e-5, strict=True)
    assert operators(result) <= operators(graph.content)
    assert render(read(simplified(result))) == render(read(result))
