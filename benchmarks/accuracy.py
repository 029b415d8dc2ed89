"""SQNR on the evaluation data, beside the peers, and what each technique contributes to it.

python benchmarks/accuracy.py [MODEL...] [--table peers|costs|techniques]
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from subprocess import CalledProcessError
from timeit import timeit
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from harness import PEERS, Command, case, judge, ours, peer, print_table, run, scratch

from qrewrite import apply
from qrewrite.ir.model import Signature
from qrewrite.tflite.reader import read
from qrewrite.tflite.writer import to_bytes

MODELS = [
    "resnet8",
    "dscnn_kws",
    "dscnn_kws_hybrid",
    "mobilenet_v1_vww",
    "lstm_mnist",
    "iris_landmark",
    "resnet18",
    "blazeface_fp16",
    "blazeface_sparse",
    "hand_landmark_fp16",
    "selfie_custom_op",
    "basic_pitch",
    "minilm",
    "distilbert_sst2",
]
WHOLLY_INT8 = "resnet8", "dscnn_kws", "mobilenet_v1_vww", "iris_landmark", "resnet18"
DISSECTED = "resnet8", "dscnn_kws", "mobilenet_v1_vww", "iris_landmark", "blazeface_fp16", "minilm"
# Each is switched off in turn, with every other setting as the default run chose it.
TECHNIQUES = "fuse", "saturate", "widen", "equalize", "round_weights", "correct_bias", "clip"
_UNLESS_TRIED = dict.fromkeys(TECHNIQUES, "false") | dict.fromkeys(TECHNIQUES[:3], "true")


def scores(name: str, command: Command, output: Path) -> dict[str, Any] | None:
    """None if the quantizer fails, or its result does not run."""
    try:
        run(command)
        return judge(case(name), output)
    except CalledProcessError:
        return None


def peer_sqnr(name: str, rival: str, output: Path) -> str:
    """A peer that fails on the file as it ships gets a float32 copy with a signature."""
    model, calib = case(name)[:2]
    if found := scores(name, peer(rival, "int8", model, output, calib), output):
        return str(found["sqnr_db"])
    copy = output.with_name("copy.tflite")
    _write_easier_copy(model, copy)
    found = scores(name, peer(rival, "int8", copy, output, calib), output)
    return f"{found['sqnr_db']}\\*" if found else "fails"


def _write_easier_copy(original: Path, copy: Path) -> None:
    model = read(apply("builtin", original, recipe="float32", verify=False).model or b"")
    inputs = {tensor.name: n for n, tensor in enumerate(model.graphs[0].inputs)}
    outputs = {f"output_{n}": n for n in range(len(model.graphs[0].outputs))}  # Judged by name.
    model.signatures = model.signatures or [Signature("serving_default", 0, inputs, outputs)]
    copy.write_bytes(to_bytes(model))


def beside_peers(models: Sequence[str], output: Path) -> Iterator[list[object]]:
    for name in models:
        model, calib = case(name)[:2]
        best, plain = (
            scores(name, ours(model, output, "--data", calib, "--recipe", recipe), output)
            for recipe in ("int8", "compat")
        )
        assert best and plain, name
        top1 = f"{best['top1_float']:.3f} to {best['top1']:.3f}" if "top1" in best else ""
        yield [
            name,
            f"**{best['sqnr_db']}**",
            plain["sqnr_db"],
            *(peer_sqnr(name, rival, output) for rival in PEERS),
            top1,
            sum(best["float_operators"].values()),
            f"{best['bytes'] / model.stat().st_size:.0%}",
        ]


def beside_compat(models: Sequence[str], output: Path) -> Iterator[list[object]]:
    for name in models:
        both = {recipe: output.with_name(recipe) for recipe in ("int8", "compat")}
        for recipe, path in both.items():
            run(ours(case(name).model, path, "--data", case(name).calib, "--recipe", recipe))
        sizes = [path.stat().st_size for path in both.values()]
        times = _latencies(list(both.values()))
        yield [name, f"{sizes[0] / sizes[1]:.2f}", f"{times[0] / times[1]:.2f}"]


def _latencies(paths: Sequence[Path]) -> list[float]:
    """The median of runs that take turns, so that a busy moment slows all alike."""
    interpreters = [Interpreter(str(path), num_threads=1) for path in paths]
    for interpreter in interpreters:
        interpreter.allocate_tensors()
        for port in interpreter.get_input_details():
            interpreter.set_tensor(port["index"], np.ones(port["shape"], port["dtype"]))
    turns = [[timeit(each.invoke, number=1) for each in interpreters] for _ in range(100)]
    return list(np.median(turns, 0))


def contributions(models: Sequence[str], output: Path) -> Iterator[list[object]]:
    for name in models:
        command = ours(case(name).model, output, "--data", case(name).calib)
        chosen = _UNLESS_TRIED | json.loads(run([*command, "--json"]))["techniques"]
        whole, losses = judge(case(name), output)["sqnr_db"], []
        for technique in TECHNIQUES:
            if chosen[technique] == "false":
                losses.append("")
                continue
            settings = {"share_ranges": "true"} | chosen | {technique: "false"}
            run([*command, *(f"--set={key}={value}" for key, value in settings.items())])
            losses.append(f"{whole - judge(case(name), output)['sqnr_db']:.1f}")
        yield [name, *losses]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--table", choices=["peers", "costs", "techniques"])
    arguments = parser.parse_args()
    scored = "`int8`", "`compat`", *PEERS.values(), "Top-1", "Float operators", "Size"
    tables = {
        "peers": (scored, beside_peers, MODELS),
        "costs": (["Size to `compat`'s", "Latency to `compat`'s"], beside_compat, WHOLLY_INT8),
        "techniques": ([f"`{each}`" for each in TECHNIQUES], contributions, DISSECTED),
    }
    with scratch() as folder:
        for name, (heading, rows, models) in tables.items():
            if arguments.table in (None, name):
                print_table(
                    ["Model", *heading], rows(arguments.models or models, folder / "out.tflite")
                )
