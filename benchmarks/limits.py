"""Time and memory at ten times the usual input, and how soon input past a limit is refused.

python benchmarks/limits.py [growth | refusals]
"""

import os
import resource
import struct
import subprocess
import sys
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import MIB, Command, cost, ours, peak_bytes, print_table, scratch

from qrewrite.ir.constant import literal
from qrewrite.ir.edit import assemble
from qrewrite.ir.graph import Operator, Tensor
from qrewrite.ir.model import Model
from qrewrite.tflite import faults
from qrewrite.tflite.writer import to_bytes

SHAPE = 1, 16, 16, 32
USUAL = {"layers": 15, "rules": 100, "samples": 50}
RULE = """
  - rule: drop_factor_{n}
    phase: prepare
    match: y @ CONV_2D(x, w, b?)
    when: w.size == {n} + 0.5
    replace: x
"""
CAP_BYTES, CAP_SECONDS = 8 << 30, 30


def job(folder: Path, layers: int, rules: int, samples: int) -> Command:
    """The default recipe on a chain of convolutions, with more rules that try every layer."""
    random = np.random.default_rng(0)
    tensors = [Tensor(f"t{n}", "float32", SHAPE) for n in range(layers + 1)]
    options = {"stride_h": 1, "stride_w": 1, "fused_activation_function": "RELU6"}
    operators = []
    for n in range(layers):
        values = random.normal(0, 0.08, (32, 3, 3, 32)), random.normal(0, 0.1, 32)
        constants = [
            Tensor(f"c{n}/{x.ndim}", "float32", x.shape, data=literal(x, "float32")) for x in values
        ]
        operators.append(Operator("CONV_2D", [tensors[n], *constants], [tensors[n + 1]], options))
    model, data, yaml = folder / "model.tflite", folder / "data.npz", folder / "rules.yaml"
    model.write_bytes(to_bytes(Model([assemble(tensors[:1], operators, tensors[-1:])])))
    np.savez(data, random.random((samples, *SHAPE), np.float32))
    yaml.write_text("extends: builtin\nrules:" + "".join(RULE.format(n=n) for n in range(rules)))
    return ours(model, folder / "out.tflite", "--data", data, rules=yaml)


def growth(folder: Path) -> Iterator[list[object]]:
    for grown in None, *USUAL:
        sizes = {name: size * (10 if name == grown else 1) for name, size in USUAL.items()}
        command = job(folder, **sizes)
        yield [*sizes.values(), f"{cost(command).cpu_seconds:.1f}", peak_bytes(command) // MIB]


def crowded(lists: int, tables: int) -> bytes:
    """A flatbuffer of subgraphs that each list the same empty tensors."""
    head = struct.pack("<I4s5H2x3H2x2H", 32, b"TFL3", 10, 8, 0, 0, 4, 6, 8, 4, 4, 4)
    root = struct.pack("<iII", 24, 4, lists)
    graphs = b"".join(struct.pack("<I", 4 * (lists - n)) for n in range(lists))
    graph = struct.pack("<iII", len(head + root + graphs) - 20, 4, tables)
    offsets = 4 * np.arange(tables, 0, -1, dtype="<u4")
    body = head + root + graphs + graph + offsets.tobytes()
    return body + struct.pack("<i", len(body) - 28) + bytes(8 * lists * tables)


def excesses(folder: Path) -> Iterator[tuple[str, Command]]:
    command, longest = job(folder, 1, 1, 1), faults.MAX_LIST_LENGTH
    model, data = folder / "model.tflite", folder / "data.npz"
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open("t0.npy", "w") as member:
            header = {"descr": "<f4", "fortran_order": False, "shape": (1 << 20, *SHAPE)}
            np.lib.format.write_array_header_1_0(member, header)
        archive.getinfo("t0.npy").file_size = 1 << 40
    yield "An archive of 32 GiB", command
    feed = f"import itertools, numpy, qrewrite as q; x = numpy.ones({SHAPE}, 'float32')"
    call = f"q.apply('builtin', {str(model)!r}, data=itertools.repeat(x))"
    yield "An endless generator", [sys.executable, "-c", f"{feed}; {call}"]
    model.write_bytes(crowded(1, longest + 1))
    yield "Too many tensors in a subgraph", command
    model.write_bytes(crowded(faults.MAX_TABLES // longest + 1, longest))
    yield "Too many tables", command


def refusals(folder: Path) -> Iterator[list[object]]:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (CAP_SECONDS, CAP_SECONDS))

    for name, command in excesses(folder):
        before, start = sum(os.times()[2:4]), time.perf_counter()
        ended = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
        assert ended.returncode == 1 and "limit" in ended.stderr, ended.stderr
        yield [name, f"{sum(os.times()[2:4]) - before:.1f}", f"{time.perf_counter() - start:.1f}"]


if __name__ == "__main__":
    with scratch() as work:
        if "growth" not in sys.argv:
            print_table(["Input", "CPU seconds", "Seconds"], refusals(work))
        if "refusals" not in sys.argv:
            print_table(["Layers", "Added rules", "Samples", "CPU seconds", "MiB"], growth(work))
