"""Tiny seeded models, each built around one thing that troubles quantizers."""

import io
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from qrewrite.tflite.writer import to_bytes

from . import flat, tiny
from .examples import example

BAD_SAMPLE = 7
LABELS = b"circle\nsquare\ntriangle\n"
METADATA = b"three shapes, drawn in grey"


@dataclass(frozen=True)
class Case:
    content: bytes
    calibration: dict[str, np.ndarray]
    evaluation: dict[str, np.ndarray]


HARD_CASES: dict[str, Callable[[], Case]] = {}


def hard_case(builder):
    HARD_CASES[builder.__name__] = cache(builder)
    return HARD_CASES[builder.__name__]


def sampled(content, **draws):
    """Each draw takes a generator and gives one sample of its input."""

    def samples(seed, count):
        rng = np.random.default_rng(seed)
        return {name: np.stack([draw(rng) for _ in range(count)]) for name, draw in draws.items()}

    return Case(content, samples(1, 48), samples(2, 24))


def uniform(*shape, low=-1):
    return lambda rng: rng.uniform(low, 1, shape).astype(np.float32)


def faded(rows, columns, quietest):
    """Rows whose loudness spreads evenly, in dB, from `quietest` to 1."""

    def draw(rng):
        loudness = quietest ** rng.random((rows, 1))
        return np.float32(loudness * rng.uniform(-1, 1, (rows, columns)))

    return draw


def dense(x, units=8, features=8):
    return f"FULLY_CONNECTED({x}, random([{units}, {features}], -0.5, 0.5), random([{units}]))"


def conv(x, filters=6, channels=6, size=1, activation="NONE", weights=None, bias=None):
    weights = weights or f"random([{filters}, {size}, {size}, {channels}], -0.5, 0.5)"
    bias = bias or f"random([{filters}], -0.2, 0.2)"
    options = f"stride_h=1, stride_w=1, fused_activation_function={activation}"
    return f"CONV_2D({x}, {weights}, {bias}, {options})"


def on_images(graph, **let):
    """A graph over `x`, a small colour image with values from 0 to 1."""
    built = example(graph, x="input([1, 6, 6, 3], 0, 1)", **let)
    return sampled(built.content, x=uniform(1, 6, 6, 3, low=0))


STEM = conv("x", channels=3, size=3, activation="RELU")


@hard_case
def boxes_beside_scores():
    """Four coordinates in pixels and three probabilities leave in one tensor."""
    return on_images(
        "CONCATENATION(boxes, scores, axis=3) like [1, 6, 6, 7]",
        stem=STEM,
        boxes=f"MUL(LOGISTIC({conv('stem', 4)}), 512.0)",
        scores=f"LOGISTIC({conv('stem', 3)})",
    )


@hard_case
def padding_mask():
    """Attention in which padded positions get minus a billion."""
    built = example(
        dense("BATCH_MATMUL(SOFTMAX(ADD(scores, mask), beta=1.0), values)"),
        x="input([6, 8])",
        keep="input([1, 6], 0, 1)",
        values=dense("x"),
        scores=f"BATCH_MATMUL({dense('x')}, {dense('x')}, adj_y=true)",
        mask="MUL(SUB(1.0, keep), -1e9)",
    )
    return sampled(
        built.content,
        x=uniform(6, 8),
        keep=lambda rng: np.float32([np.arange(6) < rng.integers(2, 7)]),
    )


@hard_case
def lowest_float_padding():
    """A pooling whose border is filled with a value that must never win."""
    window = "filter_height=3, filter_width=3, stride_h=2, stride_w=2, padding=VALID"
    return on_images(
        conv(f"MAX_POOL_2D(padded, {window})"),
        stem=conv("x", channels=3, size=3),
        padded="PADV2(stem, [[0, 0], [1, 1], [1, 1], [0, 0]], -3.4028234e38)",
    )


@hard_case
def normalization_of_quiet_rows():
    """The variance of a quiet row rounds to zero just before its inverse root is taken."""
    built = example(
        dense("MUL(centred, RSQRT(ADD(variance, 1e-6)))", features=16),
        x="input([4, 16])",
        h="FULLY_CONNECTED(x, random([16, 16]))",
        mean="MEAN(h, [1], keep_dims=true)",
        centred="SUB(h, mean)",
        variance="MEAN(SQUARED_DIFFERENCE(h, mean), [1], keep_dims=true)",
    )
    return sampled(built.content, x=faded(4, 16, 0.1))


@hard_case
def logarithm_of_energies():
    """An audio front end: two projections, their power in bands, and its logarithm."""
    built = example(
        dense("LOG(ADD(bands, 1e-6))"),
        x="input([4, 16])",
        even="FULLY_CONNECTED(x, random([12, 16]))",
        odd="FULLY_CONNECTED(x, random([12, 16]))",
        bands="FULLY_CONNECTED(ADD(MUL(even, even), MUL(odd, odd)), random([8, 12], 0, 1))",
    )
    return sampled(built.content, x=faded(4, 16, 0.01))


@hard_case
def uneven_channels():
    """A depthwise layer undoes gains that span a factor of a thousand."""
    return on_images(
        conv("DEPTHWISE_CONV_2D(spread, undoing, random([6], -0.2, 0.2), stride_h=1, stride_w=1,"
             " depth_multiplier=1)"),
        gains="[0.03, 0.1, 0.5, 2, 8, 30]",
        filters="random([6, 3, 3, 3], -0.3, 0.5) * along(gains, 0, 4)",
        undoing="random([1, 3, 3, 6]) / along(gains, 3, 4)",
        spread=conv("x", weights="filters", bias="random([6], 0, 0.2) * gains", activation="RELU"),
    )  # fmt: skip


@hard_case
def vanishing_weights():
    """In two channels the bias would need more than 32 bits at the weights' own scale."""
    return on_images(
        conv(conv("x", weights="filters", bias="[0.1, 2.0, -0.1, 0.2, -1.5, 0.0]")),
        filters="random([6, 3, 3, 3], -0.5, 0.5) * along([1, 1e-9, 1, 1, 1e-9, 1], 0, 4)",
    )


@hard_case
def branch_that_never_fires():
    """One side of an addition is zero on every sample."""
    return on_images(
        conv("ADD(stem, dead)"),
        stem=STEM,
        dead=conv("stem", activation="RELU", bias="full([6], -50.0)"),
    )


@hard_case
def one_bias_at_two_scales():
    built = example(
        "ADD(FULLY_CONNECTED(x, random([8, 8]), bias),"
        " FULLY_CONNECTED(MUL(x, 20.0), random([8, 8], -0.002, 0.002), bias))",
        x="input([2, 8])",
        bias="constant(random([8]))",
    )
    return sampled(built.content, x=uniform(2, 8))


@hard_case
def tied_embedding():
    """Integer inputs, and a table that is looked up and also serves as the last layer."""
    built = example(
        "FULLY_CONNECTED(MEAN(MUL(GATHER(table, ids), CAST(keep) as float32), [1]), table)",
        ids="input([1, 5], 0, 299, int32)",
        keep="input([1, 5, 1], 0, 1, int32)",
        table="constant(random([300, 16]))",
    )
    return sampled(
        built.content,
        ids=lambda rng: rng.integers(300, size=(1, 5), dtype=np.int32),
        keep=lambda rng: np.int32(np.arange(5) < rng.integers(2, 6)).reshape(1, 5, 1),
    )


@cache
def _plain():
    return on_images(conv(STEM, 3))


def _with_one_sample_times(factor):
    images = _plain().calibration["x"].copy()
    images[BAD_SAMPLE] *= factor
    return replace(_plain(), calibration={"x": images})


@hard_case
def nan_sample():
    return _with_one_sample_times(np.nan)


@hard_case
def unscaled_sample():
    return _with_one_sample_times(255)


@hard_case
def free_image_size():
    """The file, the calibration and the evaluation each have a size of their own."""
    built = example(
        conv("MUL(stem, gate)"),
        x="input([1, -1, -1, 3], 0, 1)",
        stem=STEM,
        gate=f"LOGISTIC({conv('MEAN(stem, [1, 2], keep_dims=true)')})",
    )
    small, large = (sampled(built.content, x=uniform(1, *s, 3, low=0)) for s in [(9, 9), (14, 11)])
    return replace(small, evaluation=large.evaluation)


@hard_case
def attached_labels():
    """Metadata within the file, and an archive behind it."""
    model = flat.unpack(_plain().content)
    flat.add_metadata(model, "TFLITE_METADATA", METADATA)
    file = io.BytesIO(flat.pack(model))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("labels.txt", LABELS)
    return replace(_plain(), content=file.getvalue())


@hard_case
def layers_in_branches():
    built = example(
        dense("chosen[0]"),
        [{"graph": dense("input([2, 8])")}, {"graph": f"TANH({dense('input([2, 8])')})"}],
        flag="input([1], dtype=bool)",
        x="input([2, 8])",
        h=dense("x"),
        chosen="IF(flag, h, then_subgraph_index=1, else_subgraph_index=2, results=1) like [h]",
    )
    return sampled(built.content, flag=lambda rng: rng.random(1) < 0.5, x=uniform(2, 8))


@hard_case
def sequence_lstm():
    """Its state and its gates have ranges that no tensor of the graph shows."""
    return sampled(to_bytes(tiny.lstm()), x=uniform(1, 6, 4))
