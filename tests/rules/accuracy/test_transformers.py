"""The faults of transformers at fixed scales, on small models that have one each."""

import numpy as np
import pytest

from support.examples import example
from support.running import float_layers, quantized, result_types, sqnr

# Every setting that a trial would change is given, so that each case is quantized once.
CHOSEN = {
    "fuse": True,
    "share_ranges": True,
    "widen": True,
    "equalize": 0.5,
    "round_weights": False,
    "correct_bias": False,
    "clip": False,
}
NORMAL = "MUL(x, RSQRT(MEAN(MUL(x, x), [1], keep_dims=true)))"


def drawn(seed, count, *shape):
    return {"x": np.random.default_rng(seed).normal(size=(count, *shape)).astype(np.float32)}


def dense(x, rows, columns, bias=0):
    weights = f"random([{rows}, {columns}]) * {(3 / columns) ** 0.5}"
    return f"FULLY_CONNECTED({x}, {weights}, random([{rows}]) + {bias})"


@pytest.mark.parametrize(("allow_float", "wide"), [(True, "float32"), (False, "int16")])
def test_attention_over_many_places(allow_float, wide):
    projected = dense("normal", 8, 8)
    built = example(
        dense(f"BATCH_MATMUL(SOFTMAX(MUL(scores, 0.1), beta=1.0), {projected})", 8, 8),
        x="input([600, 8])",
        normal=NORMAL,
        scores=f"BATCH_MATMUL({projected}, {projected}, adj_y=true)",
    )
    calibration, evaluation = drawn(1, 4, 600, 8), drawn(2, 2, 600, 8)
    cured = quantized(built.content, calibration, "int8", allow_float=allow_float, **CHOSEN).model
    assert result_types(cured, "SOFTMAX") == [wide]
    assert result_types(cured, "FULLY_CONNECTED") == ["int8"] * 4
    assert sqnr(built.content, cured, evaluation) > 30
    assert sqnr(built.content, quantized(built.content, calibration).model, evaluation) < 15


def test_neurons_that_the_samples_hardly_wake():
    built = example(
        dense(f"GELU(MUL({dense('normal', 512, 32, bias=-2.5)}, 4.0))", 32, 512),
        x="input([8, 32])",
        normal=NORMAL,
    )
    calibration, evaluation = drawn(1, 8, 8, 32), drawn(2, 32, 8, 32)
    cured, trusting = (
        quantized(built.content, calibration, "int8", **settings).model
        for settings in (CHOSEN, CHOSEN | {"loud_share": 1})
    )
    assert not float_layers(cured)
    assert sqnr(built.content, cured, evaluation) > sqnr(built.content, trusting, evaluation) + 6


def test_a_huge_token_before_an_int16_normalization():
    built = example(
        dense("MUL(SUB(x, centre), RSQRT(ADD(variance, 1e-12)))", 8, 64),
        x="input([8, 64])",
        centre="MEAN(x, [1], keep_dims=true)",
        variance="MEAN(SQUARED_DIFFERENCE(x, centre), [1], keep_dims=true)",
    )
    calibration, evaluation = drawn(1, 16, 8, 64), drawn(2, 8, 8, 64)
    for samples in calibration, evaluation:
        samples["x"][:, 0, 0] = 300
    cured = quantized(built.content, calibration, "int8", allow_float=False, **CHOSEN).model
    assert result_types(cured, "RSQRT") == ["int16"]
    assert sqnr(built.content, cured, evaluation) > 25
