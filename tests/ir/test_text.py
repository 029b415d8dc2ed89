import numpy as np

from qrewrite.ir.constant import encoded, literal
from qrewrite.ir.edit import assemble
from qrewrite.ir.graph import Operator, Tensor
from qrewrite.ir.model import Model, Signature
from qrewrite.ir.text import describe, render
from qrewrite.numerics.format import Range, affine
from qrewrite.numerics.scales import symmetric


def weights(values):
    source = literal(values, "float32")
    format = symmetric(source.absmax(0), "int8", 0)
    return Tensor("w", "int8", source.shape, format, encoded(source, format))


def test_a_whole_model():
    x = Tensor("x", "float32", (1, 2), range=Range(-1, 0.1), shape_signature=(-1, 2))
    y = Tensor("y", "int8", (1, 2), affine("int8", 0.1, -3))
    operator = Operator(
        "FULLY_CONNECTED", [x, weights([[127, 0], [-254, 2]]), None], [y], {"keep_num_dims": True}
    )
    operator.version = 4
    graph = assemble([x], [operator], [y], [Tensor("spare", "bool", ())], "main")
    signature = Signature("run", 0, {"in": 0}, {"out": 0})
    assert render(Model([graph], [signature], [("note", b"1.5\0\0")])).splitlines() == [
        "graph 0 main",
        "  input x: float32[1?,2] {range=-1.0..0.1}",
        "  const w: int8[2,2] {scale=[1.0, 2.0] axis=0} = [127, 0, -127, 1]",
        "  y: int8[1,2] {scale=0.1 zero=-3} = FULLY_CONNECTED(x, w, _, keep_num_dims=true) v4",
        "  output y",
        "  unused spare: bool[]",
        "",
        "signature run = graph 0 (in=0) -> (out=0)",
        'metadata note = "1.5"',
    ]


def test_awkward_names_stay_distinct_and_on_one_line():
    tensors = [Tensor(name, "bool", ()) for name in ("a", "a", "a#2", "", "", "_", "\x1b[1m\n")]
    lines = render(Model([assemble(tensors, [], [])])).splitlines()[1:]
    names = [line.removeprefix("  input ").removesuffix(": bool[]") for line in lines]
    assert names == ["a", "a#2", '"a#2"', '""', '""#2', '"_"', r'"\u001b[1m\n"']


def test_only_the_exact_form_sees_the_last_digit():
    values = np.random.default_rng(0).standard_normal((12, 12), np.float32)
    nudged = np.nextafter(values, np.float32(9))
    for make in weights, lambda array: Tensor("c", "float32", (12, 12), data=literal(array)):
        assert describe(make(values)) != describe(make(nudged))
        assert describe(make(values), exact=False) == describe(make(nudged), exact=False)
        assert describe(make(values), exact=False) != describe(make(2 * values), exact=False)


def test_snapshots_round_encoded_values_but_not_plain_integers():
    data = literal(np.int32([32767, 123456]))
    assert describe(Tensor("n", "int32", (2,), data=data), False).endswith("[32767, 123456]")
    bias = Tensor("b", "int32", (2,), affine("int32", 1), data)
    assert describe(bias, False).endswith("[32800, 123000]")


def test_snapshots_see_changes_that_keep_the_extent():
    def shown(values):
        return describe(Tensor("w", "int4", values.shape, data=literal(values, "int4")), False)

    values = np.random.default_rng(0).integers(-8, 8, (8, 32))
    rounded_otherwise = values.copy()
    rounded_otherwise.flat[np.flatnonzero(values == 0)[:2]] = 1, -1
    texts = [shown(each) for each in (values, rounded_otherwise, values[::-1])]
    assert all("<-8..7 sum=" in text for text in texts)
    assert len(set(texts)) == 3


def test_the_sum_leaves_out_what_is_not_finite():
    def shown(last):
        return describe(Tensor("c", "float32", (10,), data=literal([*range(9), last])), False)

    assert shown(-np.inf) == shown(np.nan) == shown(0.0)
