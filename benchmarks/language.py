"""A language model under each recipe, beside AI Edge Quantizer's.

python benchmarks/language.py FOLDER [--max-size 95MB] [--passages 8] [--only TEXT]

The folder holds model.tflite, with prefill and decode signatures, its tokenizer.json, calib.txt to
calibrate on and eval.txt to score on. CPU time and memory are those of the whole command.
"""

import argparse
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from decoding import closeness, predictions
from harness import ABSENT, FAILS, MIB, Command, apart, ours, peak_bytes, peer, print_table, scratch
from peers import NOT_INSTALLED
from tokenizers import Tokenizer

FILES = "model.tflite", "tokenizer.json", "calib.txt", "eval.txt"
HEADING = (
    "Quantized by",
    "KL",
    "Top-1 agreement",
    "MB",
    "Tokens a second",
    "CPU seconds",
    "Peak MiB",
)
# Each of the peer's recipes, with its algorithm after a colon where that is not the usual one.
PEER_MODES = {
    "int4": "dynamic_wi4b32_afp32",
    "int4, OCTAV": "dynamic_wi4b32_afp32:OCTAV",
    "int4, GPTQ with text": "dynamic_wi4b32_afp32:GPTQ",
    "int4 by channel, rotated": "dynamic_wi4c_hr_afp32",
    "int8": "dynamic_wi8_afp32",
    "int8, rotated": "dynamic_wi8c_hr_afp32",
}


def tokens(folder: Path, name: str) -> np.ndarray:
    tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text("utf-8")).compile()
    return np.array(tokenizer.encode((folder / name).read_text("utf-8")).ids)


def commands(folder: Path, max_size: str, output: Path) -> dict[str, Command]:
    model, tokenizer, calib, _ = (folder / name for name in FILES)
    text: Command = "--data", calib, "--tokenizer", tokenizer
    np.save(ids := output.with_name("calib.npy"), tokens(folder, calib.name))
    return {
        "`int4`": ours(model, output, "--recipe", "int4"),
        "`int4` with text": ours(model, output, "--recipe", "int4", *text),
        f"`int4` with text, `--max-size {max_size}`": ours(
            model, output, "--recipe", "int4", *text, "--max-size", max_size
        ),
        "`dynamic` with text": ours(model, output, "--recipe", "dynamic", *text),
    } | {f"AEQ {name}": peer("aeq", mode, model, output, ids) for name, mode in PEER_MODES.items()}


def spent(command: Command) -> tuple[str, int]:
    """CPU seconds and peak MiB. One run gives both, as sampling costs the command no CPU time."""
    before, peak, after = os.times(), peak_bytes(command), os.times()
    earlier, later = (times.children_user + times.children_system for times in (before, after))
    return f"{later - earlier:.0f}", peak // MIB


def megabytes(path: Path) -> str:
    return f"{path.stat().st_size / 1e6:.4g}"


def rows(given: argparse.Namespace, work: Path) -> Iterator[list[object]]:
    model, output, wanted = given.folder / FILES[0], work / "out.tflite", work / "float.npy"
    ids = tokens(given.folder, FILES[-1])
    want, rate = apart(predictions, model, ids, given.passages)
    np.save(wanted, want)
    yield ["Nothing", 0, 1, megabytes(model), f"{rate:.1f}", "-", "-"]
    for name, command in commands(given.folder, given.max_size, output).items():
        if given.only not in name:
            continue
        try:
            costs = spent(command)
            kl, agreement, rate = apart(closeness, wanted, output, ids, given.passages)
        except (subprocess.CalledProcessError, RuntimeError, ValueError) as error:
            is_absent = getattr(error, "returncode", None) == NOT_INSTALLED
            yield [name, ABSENT if is_absent else FAILS, *"-" * (len(HEADING) - 2)]
        else:
            yield [name, f"{kl:.3g}", f"{agreement:.3f}", megabytes(output), f"{rate:.1f}", *costs]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--max-size", default="95MB")
    parser.add_argument("--passages", type=int, default=8, help="how many to score on")
    parser.add_argument("--only", default="", help="measure the rows whose names have this text")
    arguments = parser.parse_args()
    if absent := [name for name in FILES if not (arguments.folder / name).exists()]:
        parser.error(f"{arguments.folder} lacks {', '.join(absent)}")
    with scratch() as folder:
        print_table(HEADING, rows(arguments, folder))
