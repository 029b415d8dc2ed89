"""Draw a small data set of shapes, train a network on it with numpy, and write both here.

python examples/train.py
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from qrewrite.ir.constant import literal
from qrewrite.ir.edit import assemble
from qrewrite.ir.graph import Operator, Tensor
from qrewrite.ir.model import Model, Signature
from qrewrite.numerics.format import Array
from qrewrite.tflite.writer import to_bytes

HERE = Path(__file__).parent
SIZE = 16
SHAPES = "disc", "ring", "square", "frame", "triangle", "cross"
CONVOLUTIONS = (16, 1), (24, 2), (32, 2)  # Channels and stride; the filters are 3 by 3, unpadded.
STEPS, BATCH = 3000, 64

Layer = tuple[Array, Array]  # Weights as [outputs, inputs], and biases.


def draw(rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    """Noisy grey images in 0..1, each of one shape at any place, size and angle; and labels."""

    def each(low: float, high: float) -> Array:
        return rng.uniform(low, high, (count, 1, 1))

    labels = rng.integers(len(SHAPES), size=count)
    rows, columns = np.mgrid[:SIZE, :SIZE] - (SIZE - 1) / 2
    radius, angle = each(3.5, 6), each(0, 2 * np.pi)
    down, right = (rows - each(-2, 2)) / radius, (columns - each(-2, 2)) / radius
    x, y = (
        right * np.cos(angle) - down * np.sin(angle),
        right * np.sin(angle) + down * np.cos(angle),
    )
    circle, box = np.hypot(x, y) - 1, np.maximum(abs(x), abs(y)) - 0.85
    distances = [  # From each shape's outline; negative inside.
        circle,
        abs(circle + 0.2) - 0.2,
        box,
        abs(box + 0.2) - 0.2,
        np.maximum(abs(x) * 0.866 + y / 2, -y) - 0.6,
        np.maximum(np.minimum(abs(x), abs(y)) - 0.28, box - 0.15),
    ]
    ink = np.clip(0.5 - np.choose(labels[:, None, None], distances) * radius, 0, 1)
    images = each(0, 0.25) + ink * each(0.4, 0.75) + rng.normal(0, 0.14, ink.shape)
    levels = np.round(images.clip(0, 1) * 15) / 15  # Sixteen greys keep the files small.
    return levels[..., None].astype(np.float32), labels


def feature_shapes() -> Iterator[tuple[int, int]]:
    """The side and the channels of each convolution's result."""
    side = SIZE
    for channels, stride in CONVOLUTIONS:
        side = (side - 3) // stride + 1
        yield side, channels


def initial_layers(rng: np.random.Generator) -> list[Layer]:
    sides, widths = zip(*feature_shapes(), strict=True)
    fan_ins = [9 * width for width in (1, *widths[:-1])] + [sides[-1] ** 2 * widths[-1]]
    return [
        (rng.normal(0, (2 / n) ** 0.5, (width, n)).astype(np.float32), np.zeros(width, np.float32))
        for width, n in zip((*widths, len(SHAPES)), fan_ins, strict=True)
    ]


def forward(layers: list[Layer], images: Array) -> tuple[Array, list[Array], list[Array]]:
    """The logits, each layer's input, and that input as the rows that meet the weights."""
    features, rows = [images], []
    for (weights, bias), (_, stride) in zip(layers, CONVOLUTIONS, strict=False):
        patches = sliding_window_view(features[-1], (3, 3), (1, 2))[:, ::stride, ::stride]
        rows.append(patches.transpose(0, 1, 2, 4, 5, 3).reshape(-1, weights.shape[1]))
        features.append(np.maximum(rows[-1] @ weights.T + bias, 0).reshape(*patches.shape[:3], -1))
    rows.append(features[-1].reshape(len(images), -1))
    return rows[-1] @ layers[-1][0].T + layers[-1][1], features, rows


def gradients(layers: list[Layer], images: Array, labels: Array) -> list[Layer]:
    """Of the mean cross-entropy."""
    logits, features, rows = forward(layers, images)
    odds = np.exp(logits - logits.max(1, keepdims=True))
    truth = np.eye(len(SHAPES), dtype=np.float32)[labels]
    slope = (odds / odds.sum(1, keepdims=True) - truth) / len(labels)
    found = []
    for depth in reversed(range(len(layers))):
        found.append((slope.T @ rows[depth], slope.sum(0)))
        if depth:
            slope = slope @ layers[depth][0]
            if depth < len(CONVOLUTIONS):
                slope = overlap(slope, features[depth], CONVOLUTIONS[depth][1])
            slope = slope.reshape(features[depth].shape) * (features[depth] > 0)
            slope = slope.reshape(-1, slope.shape[-1])
    return found[::-1]


def overlap(rows: Array, source: Array, stride: int) -> Array:
    """Add each patch back onto the pixels of `source` that it was cut from."""
    total, side = np.zeros_like(source), (source.shape[1] - 3) // stride + 1
    patches = rows.reshape(len(source), side, side, 3, 3, -1)
    for y, x in np.ndindex(3, 3):
        total[:, y::stride, x::stride][:, :side, :side] += patches[:, :, :, y, x]
    return total


def train(rng: np.random.Generator) -> list[Layer]:
    """Adam with a falling rate, on fresh images at every step."""
    layers = initial_layers(rng)
    state = [(p, np.zeros_like(p), np.zeros_like(p)) for layer in layers for p in layer]
    for step in range(1, STEPS + 1):
        slopes = [slope for layer in gradients(layers, *draw(rng, BATCH)) for slope in layer]
        rate = 0.006 * (1 - step / STEPS) * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        for (parameter, mean, square), slope in zip(state, slopes, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope**2 - square)
            parameter -= rate * mean / (np.sqrt(square) + 1e-8)
    return layers


def build(layers: list[Layer]) -> Model:
    image = Tensor("image", "float32", (1, SIZE, SIZE, 1))
    operators: list[Operator] = []

    def add(kind: str, name: str, shape: tuple[int, ...], *data: Array, **options: object) -> None:
        source = operators[-1].outputs[0] if operators else image
        constants = [
            Tensor(f"{name}/{role}", "float32", values.shape, data=literal(values))
            for role, values in zip(("weights", "bias"), data, strict=False)
        ]
        result = Tensor(name, "float32", shape)
        operators.append(Operator(kind, [source, *constants], [result], options))

    for depth, (side, channels) in enumerate(feature_shapes()):
        (weights, bias), stride = layers[depth], CONVOLUTIONS[depth][1]
        add(
            "CONV_2D",
            f"conv{depth + 1}",
            (1, side, side, channels),
            weights.reshape(channels, 3, 3, -1),
            bias,
            padding="VALID",
            stride_h=stride,
            stride_w=stride,
            fused_activation_function="RELU",
        )
    add("FULLY_CONNECTED", "logits", (1, len(SHAPES)), *layers[-1])
    add("SOFTMAX", "probabilities", (1, len(SHAPES)), beta=1.0)
    graph = assemble([image], operators, operators[-1].outputs, name="main")
    signature = Signature("serving_default", 0, {"image": 0}, {"probabilities": 0})
    return Model([graph], [signature], description=f"Tells shapes apart: {', '.join(SHAPES)}")


def main() -> None:
    rng = np.random.default_rng(0)
    layers = train(rng)
    calibration, _ = draw(rng, 100)
    images, labels = draw(rng, 400)
    (HERE / "shapes.tflite").write_bytes(to_bytes(build(layers)))
    np.savez_compressed(HERE / "calib.npz", image=calibration[:, None])
    np.savez_compressed(HERE / "eval.npz", image=images[:, None])
    np.save(HERE / "labels.npy", labels.astype(np.uint8))
    print(f"top-1 on eval.npz: {np.mean(forward(layers, images)[0].argmax(1) == labels):.3f}")


if __name__ == "__main__":
    main()
