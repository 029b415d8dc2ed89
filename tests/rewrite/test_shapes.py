"""New operators get their shapes from the real kernels, which also fold constants."""

import pytest

import qrewrite
from qrewrite.tflite.reader import read
from support.examples import example
from support.rewriting import assert_same_results, outline, rule, rules, write


def applied(tmp_path, built, *items, **options):
    path = write(tmp_path, rules(*items, head="version: 2\nextends: builtin"))
    options = {"settings": {"precision": "float"}} | options
    return read(qrewrite.apply(path, built.content, verify=False, **options).model)


@pytest.mark.parametrize("rows", [3, -1])
def test_inner_results_need_no_like(tmp_path, rows):
    built = example(f"SQUARE(input([{rows}, 4]))")
    turned = "replace: TRANSPOSE(MUL(TRANSPOSE(x, [1, 0]), TRANSPOSE(x, [1, 0])), [1, 0])"
    model = applied(tmp_path, built, rule("SQUARE(x)", turned))
    [product] = [op.outputs[0] for op in model.graphs[0].operators if op.kind == "MUL"]
    assert (product.shape_signature or product.shape) == (4, rows)
    assert_same_results(built, model)


def test_a_template_can_read_a_drafts_shape(tmp_path):
    built = example("SQUARE(input([3, 4]))")
    lines = "let: {s: 'SUM(x, [1])'}", "when: s.shape == [3]", "replace: MUL(x, x)"
    assert outline(applied(tmp_path, built, rule("SQUARE(x)", *lines))) == "MUL(x, x)"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (
            "RESHAPE(TRANSPOSE(x, [1, 0]) like [3, 4], [3, 4])",
            r"gives the shape \[4, 3\], not \[3, 4\]",
        ),
        ("TRANSPOSE(x, [1, 0])", r"gives the shape \[4, 3\]"),
        ("NEG(RESHAPE(x, [5]))", "LiteRT refuses this RESHAPE"),
    ],
)
def test_a_wrong_shape_is_refused_at_the_rule(tmp_path, template, message):
    with pytest.raises(qrewrite.RuleError, match=rf"rules.yaml:7:.*{message}"):
        applied(
            tmp_path, example("SQUARE(input([3, 4]))"), rule("SQUARE(x)", f"replace: {template}")
        )


@pytest.mark.parametrize(
    "constant",
    [
        "CUMSUM(random([2, 4]), 1)",
        "CAST(ARG_MAX(random([4, 3]), 1, output_type=INT32) as int32) as float32",
    ],
)
def test_any_operator_on_constants_is_folded(tmp_path, constant):
    built = example(f"ADD(input([2, 4]), {constant})")
    model = applied(tmp_path, built)
    assert outline(model) == "ADD(x, const)"
    assert_same_results(built, model)


def test_folding_does_not_copy_a_large_shared_constant(tmp_path):
    built = example(
        "[ADD(x, w), MUL(x, TRANSPOSE(w, [1, 0]))]", x="input([64, 64])", w="random([64, 64])"
    )
    kinds = [op.kind for op in applied(tmp_path, built).graphs[0].operators]
    assert "TRANSPOSE" in kinds


def test_a_kernel_that_checks_the_stored_rank_still_gives_its_shape(tmp_path):
    built = example("SQUARE(input([4]))")
    halves = "CONCATENATION(SLICE(MUL(x, x), [0], [1]), SLICE(MUL(x, x), [1], [3]))"
    assert_same_results(built, applied(tmp_path, built, rule("SQUARE(x)", f"replace: {halves}")))
