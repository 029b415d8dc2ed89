"""SQNR on the evaluation data, beside the peers, and what each technique contributes to it.

python benchmarks/accuracy.py [MODEL...] [--table peers|techniques]
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

from harness import PEERS, Command, case, judge, ours, peer, print_table, run, scratch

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
    from qrewrite import apply
    from qrewrite.ir.model import Signature
    from qrewrite.tflite.reader import read
    from qrewrite.tflite.writer import to_bytes

    model = read(apply("builtin", original, recipe="float32", verify=False).model or b"")
    sides = model.graphs[0].inputs, model.graphs[0].outputs
    inputs, outputs = ({tensor.name: n for n, tensor in enumerate(side)} for side in sides)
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
            *(f"{best[key] / plain[key]:.2f}" for key in ("bytes", "median_ms")),
        ]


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
    parser.add_argument("models", nargs="*", default=MODELS)
    parser.add_argument("--table", choices=["peers", "techniques"])
    arguments = parser.parse_args()
    with scratch() as folder:
        output = folder / "out.tflite"
        if arguments.table != "techniques":
            heading = "Model", "`int8`", "`compat`", *PEERS.values(), "Top-1", "Float operators"
            costs = "Size of original", "Size to `compat`", "Latency to `compat`"
            print_table([*heading, *costs], beside_peers(arguments.models, output))
        if arguments.table != "peers":
            names = (f"`{technique}`" for technique in TECHNIQUES)
            print_table(["Model", *names], contributions(arguments.models, output))
