"""Each form of pattern, on a graph that it matches and on one that it must not."""

import pytest

from support.examples import example
from support.rewriting import rewrite, rule, rules

ENTRIES = """
properties: {clamps: false}
ops:
  - {op: "y @ MUL(a, b)", commutative: true}
  - {op: y @ RELU(x), properties: {clamps: true}}
  - {op: y @ RELU6(x), properties: {clamps: x.rank == 2}}
"""
CONCATENATION = "CONCATENATION(x, z, NEG(x), axis=1)"
DENSE = "FULLY_CONNECTED(x, random([2, 4]), {})"
TOP = "TOPK_V2(x, 2) as [float32, int32]"
HALVES = "SPLIT(1, x, num_splits=2, results=2)"


def found(match, graph, shown="root.kind", when="true"):
    """What a message's hole holds at each match."""
    check = f"check: [{{that: false, warn: '{{{shown}}}'}}]"
    text = rules(rule(match, f"when: {when}", check), head=ENTRIES)
    outcome = rewrite(text, example(graph, x="input([1, 4])", z="input([1, 4])"))
    return [warning.rpartition(": ")[2] for warning in outcome.warnings]


@pytest.mark.parametrize(
    ("match", "graph", "shown", "expected"),
    [
        ("NEG(ABS(a))", "NEG(ABS(x))", "a", "'x'"),
        ("ADD(a, a)", "ADD(z, z)", "a", "'z'"),
        ("ADD(_, _)", "ADD(x, z)", "root.kind", "ADD"),
        ("y @ NEG(t @ ABS(_))", "NEG(ABS(x))", "[y, t]", "['neg', 'abs']"),
        ("ADD(_, k @ const)", "ADD(x, 2.0)", "item(k)", "2"),
        ("FULLY_CONNECTED(_, _, b?)", DENSE.format("none"), "b", "none"),
        ("FULLY_CONNECTED(_, _, b?)", "FULLY_CONNECTED(x, random([2, 4]))", "b", "none"),
        ("FULLY_CONNECTED(_, _)", DENSE.format("none"), "root.kind", "FULLY_CONNECTED"),
        ("FULLY_CONNECTED(_, _, b? @ const)", DENSE.format("[1.0, 2.0]"), "b.values", "[1, 2]"),
        ("CONCATENATION(*all, **_)", CONCATENATION, "all", "['x', 'z', 'neg']"),
        ("CONCATENATION(_, *rest, **_)", CONCATENATION, "rest", "['z', 'neg']"),
        ("CONCATENATION(*rest, NEG(_), **_)", CONCATENATION, "rest", "['x', 'z']"),
        ("(v, i) @ TOPK_V2(_, _)", TOP, "[v.dtype, i.dtype]", "[float32, int32]"),
        ("(*ys) @ SPLIT(_, _, **_)", HALVES, "ys.shape", "[[1, 2], [1, 2]]"),
        ("NEG(t @ SPLIT(_, _, **_)[1])", f"NEG({HALVES}[1])", "t", "'split_2'"),
        ("CONCATENATION(*_, axis=a)", CONCATENATION, "a", "1"),
        ("CONCATENATION(*_, axis=1)", CONCATENATION, "root.axis", "1"),
        ("CONCATENATION(*_, axis=-1)", "CONCATENATION(x, z, axis=-1)", "root.axis", "-1"),
        ("LEAKY_RELU(_, alpha=0.1)", "LEAKY_RELU(x, alpha=0.1)", "root.alpha", "0.1"),
        ("SUM(_, _, keep_dims=true)", "SUM(x, [1], keep_dims=true)", "root.keep_dims", "true"),
        ("SQUEEZE(_, squeeze_dims=[0])", "SQUEEZE(x, squeeze_dims=[0])", "root.kind", "SQUEEZE"),
        ("ADD(_, _, fused_activation_function=f)", "ADD(x, z)", "f", "NONE"),
        ("ADD|SUB(_, _)", "SUB(x, z)", "root.kind", "SUB"),
        ("$op(_)", "ABS(x)", "op", "ABS"),
        ("$op($op(_))", "NEG(NEG(x))", "op", "NEG"),
        ("clamps(x=a)", "RELU6(z)", "a", "'z'"),
        ("clamps(NEG(a))", "RELU(NEG(x))", "a", "'x'"),
        ("MUL(k @ const, a)", "MUL(x, 2.0)", "a", "'x'"),
        ("MUL(a, LOGISTIC(a))", "MUL(LOGISTIC(z), z)", "a", "'z'"),
        ("[NEG(a), t @ ABS(a)]", "[NEG(x), ABS(z), ABS(x)]", "t", "'abs_2'"),
        ("[NEG(t), t @ ABS(a)]", "NEG(ABS(z))", "a", "'z'"),
        ("[t @ NEG(_), y @ ABS(EXP(t))]", "ABS(EXP(NEG(x)))", "y", "'abs'"),
        ("y @ INPUT(index=1)", "ADD(x, z)", "y", "'z'"),
        ("OUTPUT(NEG(a))", "NEG(z)", "a", "'z'"),
    ],
)
def test_match(match, graph, shown, expected):
    assert found(match, graph, shown) == [expected]


@pytest.mark.parametrize(
    ("match", "graph"),
    [
        ("NEG(ABS(a))", "NEG(EXP(x))"),
        ("ADD(a, a)", "ADD(x, z)"),
        ("ADD(_, k @ const)", "ADD(x, z)"),
        ("SUB(k @ const, _)", "SUB(x, 2.0)"),
        ("FULLY_CONNECTED(_, _, b)", DENSE.format("none")),
        ("FULLY_CONNECTED(_, _)", DENSE.format("[1.0, 2.0]")),
        ("FULLY_CONNECTED(_, _, b? @ const)", DENSE.format("NEG([1.0, 2.0])")),
        ("CONCATENATION(_, _, _, _, *_, **_)", CONCATENATION),
        ("(a, b, c) @ SPLIT(_, _, **_)", HALVES),
        ("NEG(SPLIT(_, _, **_)[1])", f"NEG({HALVES}[0])"),
        ("NEG(SPLIT(_, _, **_))", f"NEG({HALVES}[1])"),
        ("CONCATENATION(*_, axis=0)", CONCATENATION),
        ("ADD(_, _)", "ADD(x, z, fused_activation_function=RELU)"),
        ("ADD|SUB(_, _)", "MUL(x, z)"),
        ("$op($op(_))", "NEG(ABS(x))"),
        ("clamps(x=a)", "RELU6(RESHAPE(x, [4]))"),
        ("clamps(x=a)", "TANH(x)"),
        ("[NEG(a), ABS(a)]", "[NEG(x), ABS(z)]"),
    ],
)
def test_near_miss(match, graph):
    assert found(match, graph) == []


def test_a_guard_backtracks_into_the_other_order():
    assert found("MUL(a, b)", "MUL(x, z)", "b", when="a.name == 'z'") == ["'x'"]


def test_a_guard_backtracks_into_another_reader():
    graph = "[NEG(x), ADD(x, 1.0), ADD(x, 2.0)]"
    assert found("[NEG(a), 't @ ADD(a, k)']", graph, "t", when="item(k) == 2") == ["'add_2'"]
