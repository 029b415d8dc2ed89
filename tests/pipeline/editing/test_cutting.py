"""--cut-at and --rename."""

from zipfile import ZipInfo

import numpy as np
import pytest

import qrewrite
from qrewrite.ir.edit import assemble
from qrewrite.ir.graph import Operator, Tensor
from qrewrite.tflite.reader import read
from qrewrite.tflite.writer import to_bytes
from support import tiny
from support.editing import call, edited, kinds
from support.tiny import WEIGHTS, noise, real

X = noise(1, 4)


def staged():
    """y = tanh(a) + b"""
    a, b, hidden, y = (real(name, 1, 4) for name in ("a", "b", "hidden", "y"))
    operators = [Operator("TANH", [a], [hidden]), Operator("ADD", [hidden, b], [y])]
    return tiny.signed(assemble([b, a, real("idle", 1)], operators, [y]))


def test_a_cut_is_judged_against_the_cut_float_model():
    original = to_bytes(tiny.dense())
    summary = edited(original, recipe="int8", data=noise(40, 4), cut_at="hid*")
    assert summary.sqnr_by_output["hidden"] > 30
    assert (summary.warnings, summary.bytes_before) == ([], len(original))
    np.testing.assert_allclose(call(summary, x=X)["hidden"], X @ WEIGHTS.T, atol=0.05)


def test_outputs_come_in_graph_order():
    model = read(edited(tiny.dense(), cut_at=["y", "hidden"]).model)
    assert model.signatures[0].outputs == {"hidden": 0, "y": 1}


@pytest.mark.parametrize("form", [dict, lambda sample: [list(sample.values())]])
def test_dead_inputs_go_and_their_data_is_accepted(form):
    data = form({"b": 9 * X, "a": X, "idle": noise(1)})
    summary = edited(staged(), data=data, cut_at="hidden")
    assert read(summary.model).signatures[0].inputs == {"a": 0, "idle": 1}
    assert not [warning for warning in summary.warnings if "ignored" in warning]
    found = call(summary, a=X, idle=noise(1))["hidden"]
    np.testing.assert_allclose(found, np.tanh(X), atol=1e-5)


def test_a_dead_branch_loses_its_weights():
    flag, x, early, y = Tensor("flag", "bool", (1,)), *(real(n, 1, 4) for n in ("x", "early", "y"))
    options = {"then_subgraph_index": 1, "else_subgraph_index": 2}
    operators = [Operator("NEG", [x], [early]), Operator("IF", [flag, early], [y], options)]
    model = tiny.signed(assemble([flag, x], operators, [y]), tiny.times(2), tiny.times(3))
    summary = edited(model, cut_at="early")
    assert [len(graph.tensors) for graph in read(summary.model).graphs] == [2, 0, 0]
    assert np.array_equal(call(summary, x=X)["early"], -X)


def test_state_that_the_cut_reads_is_still_written():
    summary = edited(tiny.running_sum(), cut_at="before")
    assert {"CALL_ONCE", "ASSIGN_VARIABLE"} <= set(kinds(read(summary.model)))
    assert call(summary, x=noise(1, 1))["before"] == 100


def test_a_quantized_tensor_keeps_its_format():
    (output,) = read(edited(tiny.integer_dense(), cut_at="hidden").model).graphs[0].outputs
    assert (output.dtype, output.format.scale.item()) == ("int8", pytest.approx(4 / 127))


def test_other_signatures_stay_whole():
    model = tiny.two_signatures()
    model.graphs[0] = tiny.dense().graphs[0]
    summary = edited(model, cut_at="hidden", rename={"triple": "thrice", "triple/y": "z"})
    assert list(call(summary, "double", x=X)) == ["hidden"]
    assert np.array_equal(call(summary, "thrice", x=X[:, :2])["z"], 3 * X[:, :2])


@pytest.mark.parametrize(
    ("model", "asked", "message"),
    [
        (tiny.dense, {"cut_at": ["y", "hiden"]}, "matches nothing.*hidden"),
        (tiny.dense, {"cut_at": "weights"}, "is a constant"),
        (tiny.dense, {"cut_at": "x"}, "is an input"),
        (tiny.loop, {"cut_at": "body/y"}, "inside a loop"),
        (tiny.dense, {"rename": {"hidden": "h"}}, "input, output or signature"),
        (tiny.dense, {"rename": {"x": "y"}}, "two ports named 'y'"),
        (tiny.difference, {"rename": {"a": "b"}}, "two inputs named 'b'"),
        (tiny.two_signatures, {"rename": {"double": "triple"}}, "two signatures"),
    ],
)
def test_refusals(model, asked, message):
    with pytest.raises(qrewrite.RequestError, match=message):
        edited(model(), **asked)


def test_two_inputs_can_trade_names():
    summary = edited(tiny.difference(), rename={"a": "b", "b": "a"})
    assert [each.name for each in read(summary.model).graphs[0].inputs] == ["b", "a"]
    assert np.array_equal(call(summary, a=0 * X, b=X)["y"], X)


@pytest.mark.parametrize("key", ["x", "hidden", "serving_default/x", "run/hidden"])
def test_data_may_use_old_or_new_names(key):
    names = {"x": "hidden", "serving_default": "run"}
    summary = edited(tiny.dense(), recipe="int8", data={key: noise(20, 4)}, rename=names)
    assert summary.sqnr > 25
    assert list(call(summary, "run", hidden=X)) == ["y"]


def test_metadata_goes_only_when_it_does_not_fit():
    model = tiny.dense()
    model.metadata = [("TFLITE_METADATA", b"ports"), ("licence", b"free")]
    model.extras["attachments"] = [(ZipInfo("labels.txt"), b"cat")]
    renamed = read(edited(model, rename={"y": "z"}).model)
    assert "TFLITE_METADATA" in dict(renamed.metadata)
    assert renamed.extras["attachments"]
    summary = edited(model, cut_at="hidden")
    result = read(summary.model)
    assert dict(result.metadata).keys() - {"min_runtime_version"} == {"licence"}
    assert not result.extras.get("attachments")
    assert "TFLITE_METADATA, 'labels.txt'" in summary.notes[0]


def test_the_file_that_tune_saves_repeats_the_edits(tmp_path):
    model, data, saved = to_bytes(tiny.dense()), {"x": noise(20, 4)}, tmp_path / "tuned.yaml"
    edits = {"cut_at": "hidden", "rename": {"x": "it's"}, "input_shapes": {"x": (1, 4)}, "batch": 1}
    tuned = qrewrite.tune("builtin", model, data=data, min_sqnr=20, save_rules=saved, **edits)
    assert qrewrite.apply(saved, model, data=data).model == tuned.model
    assert list(call(tuned, **{"it's": X})) == ["hidden"]


def test_edits_need_no_built_in_rules(tmp_path):
    (path := tmp_path / "none.yaml").write_text("version: 2")
    summary = qrewrite.apply(path, to_bytes(tiny.dense()), cut_at="hidden", batch=1)
    assert kinds(read(summary.model)) == ["FULLY_CONNECTED"]
    assert not qrewrite.apply(path, summary.model, rename={"x": "z"}).notes
