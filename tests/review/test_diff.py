from qrewrite import diff
from qrewrite.cli.differences import describe
from qrewrite.ir.constant import literal
from qrewrite.ir.edit import assemble
from qrewrite.ir.graph import Operator
from qrewrite.ir.model import Model
from qrewrite.tflite.reader import read
from qrewrite.tflite.writer import to_bytes
from support import tiny
from support.command import MODEL


def chain(**kinds):
    tensors = [tiny.real(name, 4) for name in ["x", *kinds]]
    steps = zip(kinds.values(), tensors, tensors[1:], strict=False)
    operators = [Operator(kind, [x], [y]) for kind, x, y in steps]
    return to_bytes(Model([assemble(tensors[:1], operators, tensors[-1:])]))


def outline(changes):
    return [(change.status, change.kind, change.name) for change in changes]


def test_a_model_equals_its_copy():
    assert describe(diff(MODEL, to_bytes(read(MODEL)))) == "No differences."


def test_one_changed_weight_is_one_line():
    model = read(MODEL)
    weights = tiny.find(model, "conv2/weights")
    values = weights.data.array().copy()
    values.flat[7] *= 1 + 2**-20
    weights.data = literal(values)
    (change,) = diff(MODEL, to_bytes(model))
    assert outline([change]) == [("changed", "CONV_2D", "conv2")]
    assert [line.split(":")[0] for line in change.before + change.after] == [
        "const conv2/weights"
    ] * 2


def test_operators_are_added_removed_and_replaced_in_place():
    before, after = chain(a="ABS", b="NEG", c="EXP"), chain(b="SIN", c="EXP", d="COS")
    assert outline(diff(before, after)) == [
        ("removed", "ABS", "a"),
        ("changed", "SIN", "b"),
        ("added", "COS", "d"),
        ("changed", "OUTPUT", "d"),
    ]


def test_subgraphs_and_signatures_count():
    text = describe(diff(to_bytes(tiny.doubler(1, 4)), to_bytes(tiny.two_signatures())))
    assert "added MUL triple/y in graph 1\n" in text
    assert "changed model\n- signature serving_default" in text
