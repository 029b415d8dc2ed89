"""The models of ../shared with default flags, scored on samples that the engine never saw."""

import io
import zipfile
from functools import cache

import numpy as np
import pytest

import scoring
from support.applying import applied
from support.examples import runner
from support.running import float_layers
from support.shared import SHARED, corpus, needs_shared

pytestmark = needs_shared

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

BY_DEFAULT = {"resnet8": 28.9, "mobilenet_v1_vww": 34.8, "lstm_mnist": 42, "iris_landmark": 30}


@cache
def summary_of(folder, **flags):
    return applied(runner(), folder / "model.tflite", data=folder / "calib.npz", **flags)


def sqnr_db(folder, xnnpack=True, **flags):
    result = summary_of(folder, **flags).model
    return scoring.score(folder / "model.tflite", result, folder / "eval.npz", xnnpack).sqnr_db


@pytest.mark.parametrize("flags", [{}, {"recipe": "int8"}], ids=["default", "int8"])
@pytest.mark.parametrize(("name", "least"), CASES.items())
def test_a_hard_case_reaches_its_figure(name, least, flags):
    folder = SHARED / "cases" / name
    summary = summary_of(folder, **flags)
    assert min(sqnr_db(folder, xnnpack, **flags) for xnnpack in (True, False)) >= least
    if flags:
        assert len(float_layers(summary.model)) <= (3 if name == "log_spectrum" else 0)
    assert any("sample 11" in each for each in summary.warnings) == name.endswith("calibration")
    assert zipfile.is_zipfile(io.BytesIO(summary.model)) == (name == "metadata_and_labels")


@pytest.mark.parametrize("xnnpack", [True, False])
def test_boxes_and_scores_both_survive_in_one_output(xnnpack):
    folder = SHARED / "cases" / "detect_head_concat"
    [wanted] = scoring.outputs(folder / "model.tflite", folder / "eval.npz").values()
    [found] = scoring.outputs(summary_of(folder).model, folder / "eval.npz", xnnpack).values()
    for part in np.s_[..., :4], np.s_[..., 4:]:
        assert scoring.sqnr_db(wanted[part], found[part]) > 35


@pytest.mark.parametrize(("name", "least"), CORPUS.items())
def test_a_real_model_reaches_its_figure_in_int8(name, least):
    integer = {"recipe": "int8", "allow_float": False}
    assert summary_of(corpus() / name, **integer).operators.keys() == {"int8", "conversion"}
    assert sqnr_db(corpus() / name, **integer) >= least


@pytest.mark.parametrize(("name", "least"), BY_DEFAULT.items())
def test_the_default_reaches_its_figure_on_the_fast_path(name, least):
    assert summary_of(corpus() / name).partitions == 1
    assert sqnr_db(corpus() / name) >= least


@pytest.mark.parametrize("name", ["blazeface_sparse", "selfie_custom_op", "basic_pitch"])
def test_an_awkward_file_is_quantized_as_it_ships(name):
    data = {key: values[:2] for key, values in np.load(corpus() / name / "calib.npz").items()}
    summary = applied(runner(), corpus() / name / "model.tflite", data=data, recipe="compat")
    assert "xnnpack" in summary.verified_on
    assert float_layers(summary.model) == []
