"""The hard cases with default flags, scored apart from the engine on samples that it never saw."""

import io
import zipfile
from functools import cache

import numpy as np
import pytest

import scoring
from support import flat
from support.applying import applied
from support.examples import runner
from support.hard_cases import BAD_SAMPLE, HARD_CASES, LABELS, METADATA
from support.running import float_layers, quantized

LEAST_DB = {
    "attached_labels": 35,
    "boxes_beside_scores": 35,
    "branch_that_never_fires": 33,
    "free_image_size": 35,
    "layers_in_branches": 35,
    "logarithm_of_energies": 35,
    "lowest_float_padding": 35,
    "nan_sample": 35,
    "normalization_of_quiet_rows": 27,
    "one_bias_at_two_scales": 35,
    "padding_mask": 35,
    "sequence_lstm": 35,
    "tied_embedding": 33,
    "uneven_channels": 35,
    "unscaled_sample": 35,
    "vanishing_weights": 35,
}
FLOAT_LAYERS = {"logarithm_of_energies": 3}  # Those before the logarithm.


@cache
def summary_of(name):
    case = HARD_CASES[name]()
    return applied(runner(), case.content, data=case.calibration, recipe="int8")


@pytest.mark.parametrize("name", HARD_CASES)
def test_a_hard_case_reaches_its_figure(name):
    case, summary = HARD_CASES[name](), summary_of(name)
    for xnnpack in True, False:
        score = scoring.score(case.content, summary.model, case.evaluation, xnnpack)
        assert score.sqnr_db >= LEAST_DB[name]
    assert len(float_layers(summary.model)) <= FLOAT_LAYERS.get(name, 0)
    is_warned = any(f"sample {BAD_SAMPLE} " in warning for warning in summary.warnings)
    assert is_warned == name.endswith("_sample")
    assert zipfile.is_zipfile(io.BytesIO(summary.model)) == (name == "attached_labels")


@pytest.mark.parametrize(
    "name",
    ["logarithm_of_energies", "normalization_of_quiet_rows", "padding_mask", "uneven_channels"],
)
def test_plain_ranges_miss_the_figure(name):
    """Or the case would not be hard. The others need no accuracy rule, or spoil only a part."""
    case = HARD_CASES[name]()
    plain = quantized(case.content, case.calibration, "compat").model
    assert scoring.score(case.content, plain, case.evaluation).sqnr_db < LEAST_DB[name]


@pytest.mark.parametrize("xnnpack", [True, False])
def test_boxes_and_scores_both_survive_in_one_output(xnnpack):
    case, result = HARD_CASES["boxes_beside_scores"](), summary_of("boxes_beside_scores").model
    [wanted] = scoring.outputs(case.content, case.evaluation).values()
    [found] = scoring.outputs(result, case.evaluation, xnnpack).values()
    for part in np.s_[..., :4], np.s_[..., 4:]:
        assert scoring.sqnr_db(wanted[part], found[part]) > 35


def test_metadata_and_labels_are_carried_over():
    result = summary_of("attached_labels").model
    model = flat.unpack(result)
    entries = {each.name: model.buffers[each.buffer].data.tobytes() for each in model.metadata}
    assert entries[b"TFLITE_METADATA"] == METADATA
    assert zipfile.ZipFile(io.BytesIO(result)).read("labels.txt") == LABELS


def test_a_free_size_stays_free():
    graph = flat.unpack(summary_of("free_image_size").model).subgraphs[0]
    assert graph.tensors[graph.inputs[0]].shapeSignature.tolist() == [1, -1, -1, 3]
