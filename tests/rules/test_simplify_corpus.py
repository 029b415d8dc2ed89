"""`simplify` on the small models of ../shared keeps their results, and leaves nothing to do."""

import numpy as np
import pytest

import scoring
from support.applying import applied
from support.examples import runner
from support.shared import SHARED, corpus, needs_shared

pytestmark = needs_shared

CORPUS = ["basic_pitch", "blazeface_sparse", "dscnn_kws", "iris_landmark", "lstm_mnist", "resnet8"]
KERAS = ["autoenc", "conv1d", "effnet", "gru", "tabular", "unet", "yolo"]


def folder_of(name):
    return SHARED / "corpus" / "keras" / name if name in KERAS else corpus() / name


def simplified(model):
    return applied(runner(), model, recipe="simplify").model


@pytest.mark.parametrize("name", CORPUS + KERAS)
def test_keeps_the_result_and_settles(name, tmp_path):
    original = folder_of(name) / "model.tflite"
    with np.load(folder_of(name) / "eval.npz") as stored:
        np.savez(tmp_path / "few.npz", **{key: stored[key][:2] for key in stored})
    result = tmp_path / "simple.tflite"
    result.write_bytes(simplified(original))

    assert scoring.score(original, result, tmp_path / "few.npz").sqnr_db >= 80
    assert simplified(result) == result.read_bytes()


def test_dilated_sequence_convolutions_lose_their_slicing():
    kinds = scoring.float_operators(simplified(folder_of("conv1d") / "model.tflite"))
    assert kinds["CONV_2D"] == 4
    assert not kinds["SPACE_TO_BATCH_ND"] and not kinds["BATCH_TO_SPACE_ND"]
