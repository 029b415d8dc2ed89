"""Values that 8 bits cannot hold: indices, spectra, packed states and sensors' readings."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import qrewrite
from qrewrite.tflite.reader import read
from support.applying import applied
from support.entries import operators
from support.examples import example, runner
from support.shared import SHARED, needs_shared

# Nothing is float for speed, so whatever is float is so for accuracy.
FIXED = {"recipe": "int8", "settings": {"fast_path": False}}
RESOLVERS = OpResolverType.AUTO, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES


def results(content, data, resolver):
    interpreter = Interpreter(model_content=bytes(content), experimental_op_resolver_type=resolver)
    run = interpreter.get_signature_runner()
    runs = [run(**dict(zip(data, row, strict=True))) for row in zip(*data.values(), strict=True)]
    return [np.array([each[name] for each in runs], float) for name in sorted(runs[0])]


def worst_sqnr(original, result, data):
    wanted = results(original, data, RESOLVERS[0])
    return min(
        10 * np.log10(np.sum(want**2) / (np.sum((want - got) ** 2) + 1e-30))
        for resolver in RESOLVERS
        for want, got in zip(wanted, results(result, data, resolver), strict=True)
    )


def quantized(built, **request):
    return applied(runner(), built.content, data=built.data, **FIXED | request)


def operand_types(summary, kind):
    return {op.inputs[0].dtype for op in operators(read(summary.model), kind)}


@needs_shared
@pytest.mark.parametrize(
    ("name", "flags", "least"),
    [
        ("grid_sample", {"recipe": "int8"}, 28),
        ("float_token_ids", {}, 30),
        ("stft_magnitude", {"recipe": "int8"}, 30),
        ("stft_magnitude", FIXED, 30),
        ("log_mel_only", {"data": None}, 25),
        ("packed_lstm_state", {"recipe": "int8"}, 25),
        ("sensor_norm", {"target": "micro"}, 33),
    ],
)
def test_a_case_from_the_field_reaches_its_figure(name, flags, least):
    folder = SHARED / "field" / name
    original = (folder / "model.tflite").read_bytes()
    summary = applied(runner(), original, **{"data": folder / "calib.npz"} | flags)
    assert worst_sqnr(original, summary.model, dict(np.load(folder / "eval.npz"))) >= least


@needs_shared
def test_word_ids_that_arrive_as_float_cannot_be_int8():
    folder = SHARED / "field" / "float_token_ids"
    with pytest.raises(qrewrite.QRewriteError, match=r"(?s)ids.*as indices"):
        applied(runner(), folder / "model.tflite", data=folder / "calib.npz", input_type="int8")


@pytest.mark.parametrize("recipe", ["int8", "int16x8"])
def test_an_index_is_exact(recipe):
    built = example("CAST(ADD(MUL(ABS(input([64], 0, 99)), 40.0), 3.0)) as int32")
    summary = quantized(built, recipe=recipe)
    assert [operand_types(summary, kind) for kind in ("MUL", "ADD")] == [{"float32"}] * 2


def test_a_count_of_comparisons_is_exact():
    built = example(
        "CAST(SUM(CAST(near) as float32, [1])) as int32",
        near="LESS(ABS(SUB(input([2, 900]), input([2, 900]))), 0.7)",
    )
    summary = quantized(built)
    assert all(operand_types(summary, kind) == {"float32"} for kind in ("SUB", "LESS", "SUM"))


def test_boxes_are_decoded_in_float_after_integer_layers():
    built = example(
        "(NON_MAX_SUPPRESSION_V4(boxes, scores, 4, 0.5, 0.0) like [[4], []] as [int32, int32])[0]",
        features="FULLY_CONNECTED(input([8, 40]), random([4, 40]), random([4]))",
        boxes="ADD(MUL(features, random([8, 4])), random([8, 4], 0, 600))",
        scores="LOGISTIC(REDUCE_MAX(features, [1]))",
    )
    summary = quantized(built)
    assert operand_types(summary, "ADD") == operand_types(summary, "LOGISTIC") == {"float32"}
    assert operand_types(summary, "FULLY_CONNECTED") == {"int8"}


@pytest.mark.parametrize("head", ["ARG_MAX(y, 1, output_type=INT32)", "GREATER(TANH(y), 0.5)"])
def test_layers_and_their_residual_stream_stay_integer(head):
    built = example(
        head,
        x="FULLY_CONNECTED(input([4, 8]), random([8, 8]), random([8]))",
        stream="ADD(x, FULLY_CONNECTED(x, random([8, 8]), random([8])))",
        y="SUB(stream, FULLY_CONNECTED(stream, random([8, 8]), random([8])))",
    )
    summary = quantized(built)
    assert operand_types(summary, "FULLY_CONNECTED") == operand_types(summary, "ADD") == {"int8"}


def test_a_comparison_stays_integer_on_a_microcontroller():
    summary = quantized(example("GREATER(TANH(input([4, 8])), 0.5)"), target="micro")
    assert operand_types(summary, "TANH") == operand_types(summary, "GREATER") == {"int8"}


def test_a_small_state_keeps_its_detail_beside_a_large_one():
    built = example(
        ["TANH(SLICE(x, [0, 0], [8, 1]))", "TANH(SLICE(x, [0, 1], [8, 1]))"], x="input([8, 2])"
    )
    [(name, samples)] = built.data.items()
    data = {name: samples * np.float32([0.5, 60])}
    assert applied(runner(), built.content, data=data, **FIXED).sqnr > 40
