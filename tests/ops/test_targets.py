"""What the targets claim, against the real TFLite Micro and the real Vela."""

from importlib.util import find_spec

import numpy as np
import pytest

from qrewrite.authoring.examples.building import saved
from qrewrite.data.samples import load_samples
from qrewrite.runtime.scoring import Reference
from qrewrite.runtime.verification import check_runs
from qrewrite.tflite.reader import read
from support.applying import applied
from support.command import CALIBRATION, EVALUATION, MODEL
from support.entries import INTEGER_TYPES, example_of, operators, quantized, sqnr
from support.examples import builtin, example, runner
from support.shared import corpus, needs_shared

needs_micro = pytest.mark.skipif(not find_spec("tflite_micro"), reason="needs the micro extra")
needs_vela = pytest.mark.skipif(not find_spec("ethosu"), reason="needs the ethos-u extra")

THIRD_PARTY = ["resnet8", "dscnn_kws", "mobilenet_v1_vww"]
TINY_MODELS = ["shapes", *(pytest.param(name, marks=needs_shared) for name in THIRD_PARTY)]
# Both refuse the LSTM's example, which has the older, shorter list of operands. lstm_mnist serves.
LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"


def claims(target):
    program = builtin()
    return {
        (kind, precision)
        for kind, entry in program.rules.ops.items()
        for precision in program.precisions_on(kind, program.rules.targets[target])
        if precision in INTEGER_TYPES and entry.examples and kind != LSTM
    }


def vela(model):
    """The kinds of operator that it leaves on the CPU."""
    verdict = check_runs(runner(), saved(runner(), model), model, None, "vela")
    assert verdict.ok, verdict.message
    return {operator.split()[0] for operator in verdict.cpu_operators}


def files_of(name):
    """The model, its calibration samples and its evaluation samples."""
    if name == "shapes":
        return MODEL, CALIBRATION, EVALUATION
    return [corpus() / name / file for file in ("model.tflite", "calib.npz", "eval.npz")]


def whole_model(name, target, **settings):
    path, calibration, _ = files_of(name)
    with np.load(calibration) as arrays:
        data = {key: values[:32] for key, values in arrays.items()}
    return applied(runner(), path, data=data, target=target, settings=settings)


@needs_micro
@pytest.mark.parametrize(("kind", "precision"), sorted(claims("micro")))
def test_micro_runs_what_its_target_claims(kind, precision):
    built = example_of(kind)
    assert sqnr(built, quantized(built, precision, "micro"), "micro") > 25


@needs_micro
@pytest.mark.parametrize("precision", INTEGER_TYPES)
def test_micro_runs_a_softmax_whose_operand_is_always_zero(precision):
    built = example("SOFTMAX(input([2, 8], 0, 0), beta=1.0)")
    assert sqnr(built, quantized(built, precision, "micro"), "micro") > 25


@needs_vela
@pytest.mark.parametrize(("kind", "precision"), sorted(claims("ethos-u") - claims("micro")))
def test_the_npu_takes_what_its_target_claims_beyond_micro(kind, precision):
    model = quantized(example_of(kind), precision, "ethos-u")
    assert operators(model, kind)[0].outputs[0].dtype == INTEGER_TYPES[precision]
    assert kind not in vela(model)


@needs_micro
def test_what_micro_lacks_stays_float_with_the_reason():
    built = example("TANH(EXP(input([8])))")
    summary = applied(runner(), built.content, data=built.data, target="micro")
    assert [(each.kind, each.reason) for each in summary.departures] == [
        ("EXP", "the target micro has no a8w8 kernel for it")
    ]
    assert "micro" in summary.verified_on


@needs_micro
def test_micro_never_gets_a_bias_that_it_would_misread():
    built = example(
        "TRANSPOSE_CONV([1, 4, 4, 2], random([2, 2, 2, 2]), input([1, 2, 2, 2]), random([2]),"
        " stride_h=2, stride_w=2)"
    )
    assert sqnr(built, quantized(built, "a16w8", "micro", bias_type="int32"), "micro") > 25


@needs_micro
@pytest.mark.parametrize("name", [*TINY_MODELS, pytest.param("lstm_mnist", marks=needs_shared)])
def test_micro_scores_within_3_db_of_litert(name):
    summary, (path, _, evaluation) = whole_model(name, "micro"), files_of(name)
    assert summary.departures == []
    original, model = read(path.read_bytes()), read(summary.model)
    samples = load_samples(evaluation, original).take(24)
    reference, result = Reference(runner(), path, original, samples), saved(runner(), model)
    micro, litert = (reference.score(result, model, engine=e).sqnr for e in ("micro", "xnnpack"))
    assert micro > litert - 3


@needs_vela
@pytest.mark.parametrize("name", TINY_MODELS)
def test_vela_leaves_nothing_on_the_cpu(name):
    summary = whole_model(name, "ethos-u", input_type="int8", output_type="int8")
    assert "vela" in summary.verified_on
    assert [warning for warning in summary.warnings if "Vela" in warning] == []
