"""Operator versions, `min_runtime_version` and --runtime."""

import pytest

import qrewrite
from qrewrite.tflite.reader import read
from support.entries import operators, quantized
from support.examples import example


def min_runtime(model):
    return dict(model.metadata)["min_runtime_version"].rstrip(b"\0").decode()


@pytest.mark.parametrize(
    ("graph", "precision", "version", "release"),
    [
        ("TANH(input([4]))", "a8w8", 2, "1.14.0"),
        ("TANH(input([4]))", "a16w8", 3, "2.3.0"),
        ("SUB(input([4]), input([4]))", "a16w8", 5, "2.4.0"),
        ("SUB(input([1, 1, 1, 2, 2]), input([2]))", "a8w8", 3, "2.3.0"),
        ("LOG(input([4], 1, 2))", "a8w8", 2, "2.15.0"),  # Later than 2.3, though not as text.
        ("TRANSPOSE(input([1, 1, 1, 2, 2]), [0, 1, 2, 4, 3])", "a8w8", 4, "2.3.0"),
        (
            "RESIZE_BILINEAR(input([1, 2, 2, 1]), [4, 4], half_pixel_centers=true)",
            "a8w8",
            3,
            "2.2.0",
        ),
        ("DIV(input([4]), 3.0)", "a8w8", 1, "2.20.0"),  # Its kernel came with no new version.
    ],
)
def test_versions_follow_types_and_options(graph, precision, version, release):
    model = quantized(example(graph), precision)
    [operator] = operators(model, graph.split("(")[0])
    assert (operator.version, min_runtime(model)) == (version, release)


@pytest.mark.parametrize(
    ("graph", "precision", "too_old", "oldest"),
    [
        ("LOG(input([4], 1, 2))", "a8w8", (2, 14, 0), (2, 15, 0)),
        ("NEG(input([4]))", "a8w8", (2, 19, 0), (2, 20, 0)),
        ("TILE(input([4]), [2])", "a16w8", (2, 21, 0), (2, 22, 0)),
    ],
)
def test_an_operator_is_integer_from_its_release_on(graph, precision, too_old, oldest):
    built, kind = example(graph), graph.split("(")[0]
    [before] = operators(quantized(built, precision, runtime=too_old), kind)
    [after] = operators(quantized(built, precision, runtime=oldest), kind)
    assert not before.outputs[0].format and after.outputs[0].format


def test_runtime_leaves_float_what_it_cannot_run_and_says_why():
    built = example("TANH(NEG(ADD(input([8]), input([8]))))")
    summary = qrewrite.apply(
        "builtin", built.content, data=built.data, runtime="2.13", settings={"fast_path": False}
    )
    assert [(each.kind, each.reason) for each in summary.departures] == [
        ("NEG", "it needs runtime 2.20, and --runtime is 2.13")
    ]
    assert summary.operators["int8"] == 2
    assert min_runtime(read(summary.model)) == "1.14.0"
