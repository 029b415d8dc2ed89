"""Rules that add, drop, split and replace ports."""

import numpy as np
import pytest

import qrewrite
from qrewrite.ir.edit import assemble
from qrewrite.ir.graph import Operator
from qrewrite.pipeline.editing.port_rules import editing_rules
from qrewrite.tflite.reader import read
from qrewrite.tflite.writer import to_bytes
from support import tiny
from support.editing import call, edited, kinds, rule
from support.tiny import WEIGHTS, noise, real

X = noise(1, 4)
UNSQUASH = "OUTPUT(TANH(x), **o)", "OUTPUT(x, **o)"


def three_heads():
    a, b, p, q, r = (real(name, 1, 4) for name in "abpqr")
    operators = [Operator("NEG", [a], [p]), Operator("ABS", [b], [q]), Operator("SUB", [p, a], [r])]
    return tiny.signed(assemble([b, a], operators, [p, q, r]))


def ports(summary):
    """The names in the signature, which must be the tensors' too."""
    model = read(summary.model)
    graph, (signature,) = model.graphs[0], model.signatures
    found = [each.name for each in graph.inputs], [each.name for each in graph.outputs]
    assert found == tuple(
        sorted(side, key=side.get) for side in (signature.inputs, signature.outputs)
    )
    return tuple(map(" ".join, found))


@pytest.mark.parametrize("phase", ["edit", "prepare"])
def test_dropping_an_output_drops_its_input(tmp_path, phase):
    summary = edited(three_heads(), rule(tmp_path, "OUTPUT(y, index=1)", "[]", phase))
    assert ports(summary) == ("a", "p r")
    assert summary.rules["mine"] == 1
    assert np.array_equal(call(summary, a=X)["r"], -2 * X)


@pytest.mark.parametrize(
    ("match", "replace", "inputs", "outputs"),
    [
        ("OUTPUT(y, index=0)", "[OUTPUT(y), OUTPUT(EXP(y))]", "b a", "p p/exp q r"),
        (
            "OUTPUT(ABS(x), **_)",
            '[OUTPUT(NEG(x), name="u"), OUTPUT(EXP(x), name="v")]',
            "b a",
            "p u v r",
        ),
        ("y @ ABS(x)", 'OUTPUT(EXP(y), name="more")', "b a", "p q r more"),
        ("y @ ABS(x)", "ADD(x, INPUT() like y)", "b a input_2", "p q r"),
        ("y @ ABS(x)", "ADD(x, INPUT(index=2) like y)", "b a input_2", "p q r"),
        ("y @ ABS(x)", 'EXP(INPUT(name="c") like x)', "a c", "p q r"),
        ("x @ INPUT(index=0)", "ADD(INPUT() like x, INPUT() like x)", "b input_1 a", "p q r"),
        ("x @ INPUT(index=0)", "[[1.0, 2.0, 3.0, 4.0]] * 1.0", "a", "p q r"),
    ],
)
def test_ports_get_their_places_and_names(tmp_path, match, replace, inputs, outputs):
    summary = edited(three_heads(), rule(tmp_path, match, replace))
    assert ports(summary) == (inputs, outputs)
    assert np.array_equal(call(summary, **dict.fromkeys(inputs.split(), X))["r"], -2 * X)


def test_normalization_is_baked_in(tmp_path):
    scaled = "MUL(CAST(INPUT(index=i) like x as uint8) as float32, 1 / 255)"
    pixels = np.random.default_rng(0).integers(0, 256, (40, 1, 4), np.uint8)
    summary = edited(
        tiny.dense(), rule(tmp_path, "x @ INPUT(index=i)", scaled), "int8", data=pixels
    )
    assert summary.sqnr > 25
    wanted = np.tanh(pixels[0] / 255 @ WEIGHTS.T)
    np.testing.assert_allclose(call(summary, x=pixels[0])["y"], wanted, atol=0.05)


def test_the_ports_of_a_branch_are_left_alone(tmp_path):
    summary = edited(tiny.branches(), rule(tmp_path, "OUTPUT(y, **_)", "OUTPUT(NEG(y))"))
    assert np.array_equal(call(summary, flag=np.array([True]), x=X)["y"], -2 * X)


def test_a_cut_by_a_version_1_rule_is_judged_as_a_cut(tmp_path):
    program = rule(tmp_path, *UNSQUASH, "prepare", "extends: builtin")
    by_rule = edited(tiny.dense(), program, "int8", data=noise(40, 4))
    by_flag = edited(tiny.dense(), None, "int8", data=noise(40, 4), cut_at="hidden")
    assert (by_rule.sqnr, by_rule.techniques) == (by_flag.sqnr, by_flag.techniques)
    assert (ports(by_rule), by_rule.rules["mine"]) == (("x", "y"), 1)
    assert "TANH" not in kinds(read(by_rule.model))


@pytest.mark.parametrize(
    ("match", "replace"),
    [
        ("x @ INPUT(index=i)", "cast(INPUT(index=i) like x as float32, x.format)"),
        ("OUTPUT(y, index=i)", "OUTPUT(DEQUANTIZE(y), index=i)"),
    ],
)
def test_converting_a_port_is_no_edit(tmp_path, match, replace):
    found = editing_rules(rule(tmp_path, match, replace, "prepare", "extends: builtin"))
    assert all(each.rule.position.file.installed for each in found)


@pytest.mark.parametrize(
    ("match", "replace", "phase", "message"),
    [
        ("OUTPUT(y, **_)", "[]", "edit", "drop every output"),
        ("y @ ABS(x)", 'OUTPUT(x, name="p")', "edit", "names a port 'p'"),
        ("OUTPUT(NEG(x), **_)", "x", "edit", "only an OUTPUT"),
        ("OUTPUT(y, index=1)", "[]", "lower", "phase: edit"),
    ],
)
def test_refusals(tmp_path, match, replace, phase, message):
    with pytest.raises(qrewrite.QRewriteError, match=message):
        edited(three_heads(), rule(tmp_path, match, replace, phase))


def test_explain_shows_an_edit(tmp_path):
    rule(tmp_path, *UNSQUASH)
    stories = qrewrite.explain(tmp_path / "rules.yaml", to_bytes(tiny.dense()), "mine").operators
    assert [(each.phase, each.fired) for story in stories for each in story.attempts] == [
        ("edit", True)
    ]


def test_statistics_describe_the_model_as_given(tmp_path):
    program, stats = rule(tmp_path, *UNSQUASH, "prepare"), tmp_path / "stats.json"
    model = to_bytes(tiny.dense())
    qrewrite.calibrate(model, stats, data=noise(40, 4), rules=tmp_path / "rules.yaml")
    summary = edited(model, program, "int8", stats=[stats])
    np.testing.assert_allclose(call(summary, x=X)["y"], X @ WEIGHTS.T, atol=0.05)


def test_an_edit_rule_can_have_examples(tmp_path):
    rule(tmp_path, *UNSQUASH)
    with (path := tmp_path / "rules.yaml").open("a") as file:
        file.write("    examples: ['TANH(NEG(input([4])))', {graph: 'NEG(input([4]))', fires: no}]")
    assert [each.problems for each in qrewrite.run_examples(path, update=True)] == [[], []]
