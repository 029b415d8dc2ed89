"""With `extends: builtin/ops`, a file changes only what it matches."""

import qrewrite
from qrewrite.tflite.reader import read
from qrewrite.tflite.writer import to_bytes
from support.examples import example
from support.rewriting import assert_same_results, rule, rules, write

HEAD = "version: 2\nextends: builtin/ops"
UPSAMPLED = "TRANSPOSE_CONV([1, 4, 4, 2], w, input([1, 2, 2, 2]), stride_h=2, stride_w=2)"


def test_weights_stay_narrow_and_a_new_operand_raises_the_version(tmp_path):
    built = example(
        f"ADD({UPSAMPLED}, random([2]))", w="DEQUANTIZE(random([2, 2, 2, 2], dtype=float16))"
    )
    folded = rule("ADD(y @ TRANSPOSE_CONV(_, _, _, **_), b @ const)", "replace: rebuild(y.op, b=b)")
    model = read(qrewrite.apply(write(tmp_path, rules(folded, head=HEAD)), built.content).model)
    assert [(op.kind, op.version) for op in model.graphs[0].operators] == [
        ("DEQUANTIZE", 3),
        ("TRANSPOSE_CONV", 3),
    ]
    assert_same_results(built, model)


def test_only_a_changed_operator_gets_another_version(tmp_path):
    built = example(
        f"[{UPSAMPLED}, FULLY_CONNECTED(input([1, 2]), random([2, 2]))]", w="random([2, 2, 2, 2])"
    )
    model = built.model
    for operator in model.graphs[0].operators:
        operator.version = 1
    biased = rule("TRANSPOSE_CONV(_, _, _, **_)", "set: {root.b: '[0.0, 0.0]'}")
    summary = qrewrite.apply(write(tmp_path, rules(biased, head=HEAD)), to_bytes(model))
    assert [op.version for op in read(summary.model).graphs[0].operators] == [3, 1]
