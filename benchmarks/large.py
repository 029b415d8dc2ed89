"""Time and memory on generated models up to and past the 2 GB of a flatbuffer, and the cost
of data on a small model with wide layers.

python benchmarks/large.py [GIGABYTES...]
"""

import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from harness import MIB, cost, ours, peak_bytes, print_table, run, scratch

from qrewrite.ir.constant import derived
from qrewrite.ir.edit import assemble
from qrewrite.ir.graph import Operator, Tensor
from qrewrite.ir.model import Model
from qrewrite.numerics.format import Array
from qrewrite.tflite.writer import write

WIDTH = 4096
GIGABYTES = 0.5, 4.5  # At the second, the float16 result too is past 2 GB.
RECIPES = "dynamic", "int4", "float16"
WIDE = [64, 8192, 64, 8192, 64]  # The widest layers whose inputs' second moments are taken.
SAMPLES = 1024


def chain(widths: Sequence[int]) -> Model:
    """Dense layers, whose weights are drawn only as they are written."""

    def weights(layer: int) -> Tensor:
        shape = _, width = widths[layer + 1], widths[layer]

        def rows(start: int, stop: int) -> Array:
            random = np.random.default_rng([layer, start])
            return (random.random((stop - start, width), np.float32) - 0.5) * (12 / width) ** 0.5

        return Tensor(f"w{layer}", "float32", shape, data=derived("float32", shape, rows))

    x = [Tensor(f"x{n}", "float32", (1, width)) for n, width in enumerate(widths)]
    pairs = enumerate(pairwise(x))
    layers = [Operator("FULLY_CONNECTED", [a, weights(n)], [b]) for n, (a, b) in pairs]
    return Model([assemble(x[:1], layers, x[-1:])])


def rows(folder: Path, sizes: Sequence[float]) -> Iterator[list[object]]:
    model, output = folder / "model.tflite", folder / "out.tflite"
    for gigabytes in sizes:
        with model.open("wb") as file:
            write(chain([WIDTH] * (1 + round(gigabytes * 1e9 / (4 * WIDTH**2)))), file)
        copying = cost(["cp", model, output]).seconds
        for recipe in RECIPES:
            output.unlink()
            command = ours(model, output, "--recipe", recipe)
            seconds = cost([*command, "--no-verify"]).seconds
            peak = peak_bytes([*command, "--no-verify"]) // MIB
            run(command)  # It must run too.
            before, after = (f"{path.stat().st_size / 1e9:.2f}" for path in (model, output))
            yield [before, f"`{recipe}`", after, f"{seconds:.1f}", f"{copying:.1f}", peak]


def wide_rows(folder: Path) -> Iterator[list[object]]:
    model, data = folder / "wide.tflite", folder / "wide.npy"
    with model.open("wb") as file:
        write(chain(WIDE), file)
    np.save(data, np.random.default_rng(0).standard_normal((SAMPLES, WIDE[0]), np.float32))
    command = ours(model, folder / "out.tflite", "--recipe", "int4", "--data", data)
    seconds, peak = cost(command).cpu_seconds, peak_bytes(command) // MIB
    yield [f"{model.stat().st_size / 1e6:.1f}", max(WIDE), SAMPLES, f"{seconds:.1f}", peak]


if __name__ == "__main__":
    with scratch() as folder:
        heading = "GB in", "Recipe", "GB out", "Seconds", "`cp`", "MiB"
        print_table(heading, rows(folder, [*map(float, sys.argv[1:])] or GIGABYTES))
        print_table(("MB in", "Width", "Samples", "CPU seconds", "MiB"), wide_rows(folder))
