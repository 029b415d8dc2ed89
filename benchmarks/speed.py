"""Time and memory of whole processes, in turn with a peer on the same work.

python benchmarks/speed.py [MODEL...] [--runs N] [--no-memory]
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from harness import MIB, PEERS, case, cost, ours, peak_bytes, peer, print_table, scratch

# The model, our flags, and the peer with its mode.
WORK = [
    ("resnet18", "--recipe compat", "aeq", "int8"),
    ("minilm", "--recipe compat", "legacy", "int8"),
    ("distilbert_sst2", "--recipe compat", "legacy", "int8"),
    ("distilbert_sst2", "--recipe int8", "aeq", "int8"),
    ("smollm2", "--recipe dynamic --no-verify", "aeq", "dynamic_wi8_afp32"),
]


def rows(output: Path, models: Sequence[str], runs: int, memory: bool) -> Iterator[list[object]]:
    for name, flags, rival, mode in WORK:
        if models and name not in models:
            continue
        model = case(name).model
        calib = case(name).calib if mode == "int8" else None
        data: list[str | Path] = ["--data", calib] if calib else []
        both = ours(model, output, *flags.split(), *data), peer(rival, mode, model, output, calib)
        turns = [[cost(command).seconds for command in both] for _ in range(runs)]
        own, other = map(median, zip(*turns, strict=True))
        peaks = [peak_bytes(command) // MIB if memory else "-" for command in both]
        times = f"{own:.1f}", f"{other:.1f}", f"{other / own:.1f}"
        yield [f"{name}, `{flags}`", PEERS[rival], *times, *peaks]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--no-memory", dest="memory", action="store_false")
    heading = "Work", "Peer", "Seconds", "Peer's", "Times as fast", "MiB", "Peer's"
    with scratch() as folder:
        print_table(heading, rows(folder / "out.tflite", **vars(parser.parse_args())))
