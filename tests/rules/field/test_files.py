"""Files as converters really write them, and interfaces as applications really use them."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from qrewrite.errors import ModelError, RequestError
from qrewrite.tflite import descriptions
from qrewrite.tflite.reader import read
from qrewrite.tflite.writer import to_bytes
from support.applying import applied
from support.examples import example, runner
from support.metadata import metadata
from support.running import sqnr
from support.shared import SHARED, needs_shared

FIELD = SHARED / "field"
BYTES = {"input_type": "int8", "output_type": "int8"}
LAYER = "FULLY_CONNECTED(x, random([16, 16]))"


def result_of(case, with_data=True, **request):
    data = FIELD / case / "calib.npz" if with_data else None
    return applied(runner(), FIELD / case / "model.tflite", data=data, **request)


def score(case, summary):
    original, data = (FIELD / case / "model.tflite").read_bytes(), FIELD / case / "eval.npz"
    return sqnr(original, summary.model, dict(np.load(data)), "serving_default")


def formats(summary):
    call = Interpreter(model_content=summary.model).get_signature_runner()
    ports = call.get_input_details() | call.get_output_details()
    return {name: port["quantization"] for name, port in ports.items()}


@needs_shared
def test_toco_input_range():
    summary = result_of("toco_input_range", with_data=False)
    assert score("toco_input_range", summary) >= 36


def test_ranges_on_the_ports_alone_are_no_calibration():
    built = example(f"ranged(TANH({LAYER}), -1, 1)", x="ranged(input([1, 16]), 0, 255)")
    summary = applied(runner(), built.content)
    assert summary.recipe == "dynamic" and "too few ranges" in summary.notes[-1]
    with pytest.raises(RequestError, match="stores too few"):
        applied(runner(), built.content, recipe="int8")


@needs_shared
@pytest.mark.parametrize("recipe", ["float32", "dynamic", "weight-only", "int4", "float16", "int8"])
def test_quant_spec(recipe):
    summary = result_of("quant_spec", with_data=recipe == "int8", recipe=recipe)
    # The original rounds its input to four bits. Weights that are half a step off give under 10 dB.
    assert summary.verified_on == ["xnnpack", "cpu"] and score("quant_spec", summary) >= 15


def test_an_unknown_option_survives_only_on_an_unchanged_operator(monkeypatch):
    older = descriptions.UNDERSTOOD_OPTIONS - {"keep_num_dims"}
    monkeypatch.setattr(descriptions, "UNDERSTOOD_OPTIONS", older)
    built = example("FULLY_CONNECTED(input([1, 2, 16]), random([16, 16]), keep_num_dims=true)")
    with pytest.raises(ModelError, match=r"option keep_num_dims.*--skip"):
        applied(runner(), built.content, recipe="dynamic")
    kept = applied(runner(), built.content, recipe="dynamic", skip="*")
    assert read(kept.model).graphs[0].operators[0].options["keep_num_dims"]


def test_the_mark_of_float16_weights_goes_with_them():
    model = read(
        example("FULLY_CONNECTED(input([1, 8]), DEQUANTIZE(halve(random([8, 8]))))").content
    )
    model.metadata.append(("reduced_precision_support", b"fp16accfp16"))
    for recipe, stays in ("float16", True), ("dynamic", False):
        result = read(applied(runner(), to_bytes(model), recipe=recipe).model)
        assert ("reduced_precision_support" in dict(result.metadata)) == stays


@needs_shared
def test_flex_op():
    with pytest.raises(ModelError, match=r"FlexErf is a Select.*dynamic.*without --data"):
        result_of("flex_op")
    assert result_of("flex_op", with_data=False).operators["int8 weights"] == 2


@needs_shared
def test_raw_pixels_uint8():
    summary = result_of("raw_pixels_uint8", input_type="uint8", input_ranges={"image": (0, 255)})
    assert formats(summary)["image"] == (1, 0) and score("raw_pixels_uint8", summary) >= 30


@pytest.mark.parametrize("mean, fits", [([128], True), ([120, 110, 100], False)])
def test_a_uint8_input_takes_the_pixels_that_its_metadata_describes(mean, fits):
    built = example("TANH(x)", x="input([1, 4, 4, 3], -0.5, 0.5)")
    model = read(built.content)
    model.metadata.append(("TFLITE_METADATA", metadata(mean, [64] * len(mean))))
    summary = applied(runner(), to_bytes(model), data=built.data, input_type="uint8")
    [port] = Interpreter(model_content=summary.model).get_input_details()
    assert (port["quantization"] == (1 / 64, 128)) == fits
    assert ("pixels as they are" if fits else "Normalize and quantize") in summary.notes[-1]


@needs_shared
def test_explicit_state():
    summary = result_of("explicit_state", pairs={"h_next": "h", "c_next": "c"}, **BYTES)
    found = formats(summary)
    assert found["h"] == found["h_next"] != found["c"] == found["c_next"]
    assert summary.sqnr >= 25


def test_a_fixed_range_holds_for_the_paired_output_and_warns_of_clipping():
    built = example("y", x="input([1, 16], -3, 3)", y="TANH(x)")
    request = {"input_ranges": {"x": (-2, 2)}, "pairs": {"y": "x"}, **BYTES}
    summary = applied(runner(), built.content, data=built.data, recipe="int8", **request)
    graph = read(summary.model).graphs[0]
    assert graph.inputs[0].format == graph.outputs[0].format
    assert graph.inputs[0].format.scale == pytest.approx(4 / 255)
    assert any("clips them" in each for each in summary.warnings)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"input_ranges": {"z": (0, 1)}}, "--input-range: .*z"),
        ({"input_ranges": {"x": (1, 0)}}, "the lower first"),
        ({"input_ranges": {"x": (0, 1)}, "recipe": "dynamic"}, "has no effect"),
        ({"pairs": {"x": "y"}}, "--pair: .*output"),
        ({"pairs": {"y": "x"}, "input_type": "int8"}, "one type"),
    ],
)
def test_a_wrong_range_or_pair_is_refused(flags, message):
    built = example("y", x="input([1, 16])", y="TANH(x)")
    with pytest.raises(RequestError, match=message):
        applied(runner(), built.content, data=built.data, **flags)


@needs_shared
def test_if_weight_operands():
    summary = result_of("if_weight_operands", with_data=False)
    assert summary.bytes_after <= 0.4 * summary.bytes_before
    assert score("if_weight_operands", summary) >= 35


@pytest.mark.parametrize("recipe", ["dynamic", "float16", "int8"])
def test_weights_that_a_loop_carries_are_stored_once(recipe):
    carried = {"h": "input([2, 64])", "w": "input([64, 64])", "turn": "input([], dtype=int32)"}
    built = example(
        "loop[0]",
        [
            {"let": carried, "graph": "LESS(turn, 2)"},
            {"let": carried, "graph": "[FULLY_CONNECTED(h, w), w, ADD(turn, 1)]"},
        ],
        loop="WHILE(input([2, 64]), random([64, 64], -0.2, 0.2), 0, cond_subgraph_index=1,"
        " body_subgraph_index=2, results=3) like [[2, 64], [64, 64], []]"
        " as [float32, float32, int32]",
    )
    summary = applied(runner(), built.content, data=built.data, recipe=recipe)
    assert summary.bytes_after < (0.65 if recipe == "float16" else 0.45) * summary.bytes_before
    assert summary.sqnr >= 25


@needs_shared
def test_batch_reshape_micro():
    pytest.importorskip("tflite_micro")
    assert "micro" in result_of("batch_reshape_micro", target="micro").verified_on


@needs_shared
def test_loop_then_growth():
    """Its tensors take 40 MB each, so this checks two samples' ranges on those same samples."""
    case = FIELD / "loop_then_growth"
    original, data = (case / "model.tflite").read_bytes(), np.load(case / "calib.npz")["x"][:2]
    summary = applied(runner(), original, data={"x": data}, recipe="compat")
    assert sqnr(original, summary.model, {"x": data}, "serving_default") >= 28


def test_a_result_that_is_all_float_or_no_smaller_says_why():
    idle = applied(runner(), example("TANH(input([4]))").content)
    assert any("all float: no layer has constant weights" in each for each in idle.notes)
    once = applied(runner(), example(LAYER, x="input([1, 16])").content)
    again = applied(runner(), once.model)
    assert any("no smaller: the input's weights were compressed" in each for each in again.notes)
