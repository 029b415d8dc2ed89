"""The models of ../shared, with default flags, scored by its judge on data that we never see."""

import zipfile

import numpy as np
import pytest

from qrewrite.pipeline.departures import precision_of
from support.applying import applied
from support.examples import runner
from support.running import RESOLVERS, operators, stream
from support.shared import SHARED, corpus, judge, needs_shared

pytestmark = needs_shared

LAYERS = {"CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "UNIDIRECTIONAL_SEQUENCE_LSTM"}
CASES = {
    "channel_spread": 30,
    "dead_branch": 30,
    "detect_head_concat": 35,
    "dynamic_size": 30,
    "fused_lstm": 30,
    "if_branches": 26,
    "int_ids_tied_embedding": 30,
    "layer_norm": 25,
    "log_spectrum": 30,
    "metadata_and_labels": 30,
    "nan_in_calibration": 33,
    "outlier_in_calibration": 33,
    "pad_lowest_maxpool": 30,
    "padding_mask_1e9": 26,
    "shared_bias": 35,
    "tiny_weights_big_bias": 35,
}
# The small ones. benchmarks/accuracy.py has the rest.
CORPUS = {"resnet8": 27.5, "dscnn_kws": 30.5, "dscnn_kws_hybrid": 26.8, "mobilenet_v1_vww": 33.5}


def quantize(folder, output):
    summary = applied(runner(), folder / "model.tflite", data=folder / "calib.npz")
    output.write_bytes(summary.model)
    return summary


def float_layers(content):
    layers = [op for op in operators(content) if op.kind in LAYERS]
    return [op.name for op in layers if precision_of(op) not in ("int8", "int16")]


@pytest.mark.parametrize(("name", "least"), CASES.items())
def test_a_hard_case_reaches_its_figure(name, least, tmp_path):
    folder, output = SHARED / "cases" / name, tmp_path / "result.tflite"
    summary = quantize(folder, output)
    for xnnpack in True, False:
        scores = judge(folder / "model.tflite", output, folder / "eval.npz", xnnpack)
        assert scores["sqnr_db"] >= least
    assert len(float_layers(summary.model)) <= (3 if name == "log_spectrum" else 0)
    assert any("sample 11" in each for each in summary.warnings) == name.endswith("calibration")
    assert zipfile.is_zipfile(output) == (name == "metadata_and_labels")


@pytest.mark.parametrize("resolver", RESOLVERS)
def test_boxes_and_scores_both_survive_in_one_output(resolver, tmp_path):
    folder = SHARED / "cases" / "detect_head_concat"
    result, data = quantize(folder, tmp_path / "result").model, dict(np.load(folder / "eval.npz"))
    original = (folder / "model.tflite").read_bytes()
    wanted, found = (stream(each, data, resolver, "serving_default") for each in (original, result))
    for part in np.s_[..., :4], np.s_[..., 4:]:
        assert np.sum(wanted[part] ** 2) > 10**3.5 * np.sum((wanted - found)[part] ** 2)


@pytest.mark.parametrize(("name", "least"), CORPUS.items())
def test_a_real_model_reaches_its_figure_in_int8(name, least, tmp_path):
    folder, output = corpus() / name, tmp_path / "result.tflite"
    summary = quantize(folder, output)
    assert summary.operators.keys() == {"int8", "conversion"}
    assert judge(folder / "model.tflite", output, folder / "eval.npz")["sqnr_db"] >= least


@pytest.mark.parametrize("name", ["blazeface_sparse", "selfie_custom_op", "basic_pitch"])
def test_an_awkward_file_is_quantized_as_it_ships(name):
    data = {key: values[:2] for key, values in np.load(corpus() / name / "calib.npz").items()}
    summary = applied(runner(), corpus() / name / "model.tflite", data=data, recipe="compat")
    assert "xnnpack" in summary.verified_on
    assert float_layers(summary.model) == []
